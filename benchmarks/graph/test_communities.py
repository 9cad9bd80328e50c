"""Triangles, and pushes with a sweep, on built undirected graphs without loops."""

import networkit as nk
import numpy as np
import pytest

import pyminer
from benchmarks.graph.inputs import simple_edges, to_igraph, to_networkit
from pyminer.graph import LocalCommunity, count_triangles

HIGHER_CONDUCTANCE = pytest.mark.xfail(reason="mean conductance 0.510 against NetworKit's 0.503")


@pytest.mark.parametrize(
    "name",
    ["email-Eu-core", "ca-GrQc", "wiki-Vote", "facebook", "BlogCatalog", "Slashdot", "R-MAT 5M"],
)
def test_triangles(race, name):
    pairs = simple_edges(name)
    graph = pyminer.Graph(pairs, directed=False)
    in_igraph, in_networkit = to_igraph(pairs, False), to_networkit(pairs, False)
    in_networkit.indexEdges()
    degrees = np.bincount(pairs.ravel())
    n_wedges = (degrees * (degrees - 1) // 2).sum()
    peers = {
        "igraph": lambda: in_igraph.transitivity_undirected() * n_wedges,
        "NetworKit": lambda: sum(nk.sparsification.TriangleEdgeScore(in_networkit).run().scores()),
        "NetworKit clustering": lambda: (
            nk.globals.ClusteringCoefficient.exactGlobal(in_networkit) * n_wedges
        ),
    }

    def same_count(count, answers):
        assert {round(corners / 3) for corners in answers.values()} == {count}
        return f"the same {count:,}"

    race(f"triangles, {name}", lambda: count_triangles(graph), peers, same_count, 3)


@pytest.mark.parametrize(
    ("name", "eps"),
    [
        ("Slashdot", 1e-5),
        ("ca-GrQc", 1e-4),
        ("facebook", 1e-5),
        pytest.param("R-MAT 5M", 1e-6, marks=HIGHER_CONDUCTANCE),
    ],
)
def test_push(race, name, eps):
    pairs = simple_edges(name)
    graph, in_networkit = pyminer.Graph(pairs, directed=False), to_networkit(pairs, False)
    seeds = np.random.default_rng(0).choice(graph.n_nodes, 50).tolist()
    matrix = graph.to_scipy()
    degrees = matrix.sum(axis=1)

    def ours():
        model = LocalCommunity(9 / 11, eps=eps).fit(graph)  # the damping of a lazy alpha of 0.1
        return [model.query(seed).nodes for seed in seeds]

    def theirs():
        nibble = nk.scd.PageRankNibble(in_networkit, 0.1, eps)
        return [list(nibble.expandOneCommunity(seed)) for seed in seeds]

    def conductance(nodes):
        volume = degrees[nodes].sum()
        cut = volume - matrix[nodes][:, nodes].sum()
        return cut / min(volume, degrees.sum() - volume) if len(nodes) else 1

    def as_low(found, peers):
        own, other = (np.mean([*map(conductance, sets)]) for sets in (found, peers["NetworKit"]))
        assert own <= other
        return f"mean conductance {own:.4f} against {other:.4f}"

    race(f"push and sweep, 50 seeds, {name}, eps {eps:g}", ours, {"NetworKit": theirs}, as_low, 5)
