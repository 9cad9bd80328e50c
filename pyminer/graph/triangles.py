"""Triangles, and the weights that motifs give to edges."""

from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from pyminer._checks import check_bool, check_choice
from pyminer._monitor import Monitor
from pyminer._native import graph as native
from pyminer._tables import make_table
from pyminer.data.adjacency import Adjacency, link
from pyminer.data.graph import Graph

# The edges of the directed triangles on the nodes a, b and c (Benson, Gleich and Leskovec, 2016).
_DIRECTED = {
    "M1": "ab bc ca",
    "M2": "ab ba bc ca",
    "M3": "ab ba bc cb ac",
    "M4": "ab ba bc cb ac ca",
    "M5": "ab bc ac",
    "M6": "ab ba ca cb",
    "M7": "ab ba ac bc",
}
MOTIFS = ("edge", "triangle", *_DIRECTED)


def count_triangles(graph: Any, *, per_node: bool = False, n_jobs: int | None = None) -> Any:
    """Count the triangles of a graph. Directions, weights and loops are ignored.

    With `per_node`, return the table (node, triangles, clustering) in the order of the labels.
    `clustering` is the share of a node's pairs of neighbours that are linked, or 0 if it has none.

    >>> edges = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]
    >>> count_triangles(edges)
    1
    >>> count_triangles(edges, per_node=True)["clustering"].round(2).tolist()
    [1.0, 1.0, 0.33, 0.0]
    """
    per_node = check_bool("per_node", per_node)
    with Monitor("count_triangles", n_jobs):
        graph = Graph.wrap(graph)
        lists = graph.both_ways()
        if not per_node:
            return native.count_triangles(lists)
        weighed = _weigh(lists._replace(weights=None), "triangle")
        counts = native.multiply(weighed, np.full(graph.n_nodes, 0.5))
    degrees = np.diff(lists.offsets) - (graph.loop_weights > 0)
    clustering = 2 * counts / np.maximum(degrees * (degrees - 1), 1)
    columns = {"node": graph.labels.values, "triangles": counts.astype(np.int64)}
    return make_table(columns | {"clustering": clustering}, graph.backend)


def motif_adjacency(graph: Any, motif: str = "triangle", *, n_jobs: int | None = None) -> Any:
    """Return the symmetric sparse matrix of how many instances of a motif hold each pair of nodes.

    Rows and columns follow `Graph.nodes`. See `MotifClustering` for the motifs.

    >>> motif_adjacency([(0, 1), (1, 2), (2, 0), (2, 3)], "M1").toarray()
    array([[0., 1., 1., 0.],
           [1., 0., 1., 0.],
           [1., 1., 0., 0.],
           [0., 0., 0., 0.]])
    """
    motif = check_choice("motif", motif, MOTIFS)
    with Monitor("motif_adjacency", n_jobs):
        return motif_lists(Graph.wrap(graph), motif).to_scipy()


def motif_lists(graph: Graph, motif: str) -> Adjacency:
    """Return the undirected graph without loops that a motif makes."""
    if motif == "edge":
        lists = graph.both_ways()
        return lists.without_loops() if graph.loop_weights.any() else lists
    if motif == "triangle" or not graph.directed:
        return _weigh(graph.both_ways()._replace(weights=None), motif)
    sources, targets = graph.incoming.neighbors, graph.incoming.owners()
    rows, columns = np.concatenate([sources, targets]), np.concatenate([targets, sources])
    ways = np.repeat([1.0, 2.0], len(sources))
    return _weigh(link(rows, columns, ways, graph.n_nodes, add=True)[0], motif)


def _weigh(both_ways: Adjacency, motif: str) -> Adjacency:
    return Adjacency(*native.weigh_by_triangles(both_ways, _wanted_shapes(motif)))


@cache
def _wanted_shapes(motif: str) -> int:
    """Set a bit for each way in which the kernel can meet the motif."""
    if motif == "triangle":
        return 2**64 - 1
    edges, wanted = _DIRECTED[motif].split(), 0
    for u, v, w in permutations("abc"):
        ways = [(pair in edges) + 2 * (pair[::-1] in edges) for pair in (u + v, u + w, v + w)]
        wanted |= 1 << (ways[0] | ways[1] << 2 | ways[2] << 4)
    return wanted
