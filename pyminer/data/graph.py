"""Graph: nodes with any labels, and the edges between them."""

from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np

from pyminer import engines
from pyminer._checks import check_bool, check_choice
from pyminer._labels import Labels
from pyminer._native import graph as native
from pyminer._paths import names_files
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._types import AnyArray, Floats
from pyminer.data.adjacency import Adjacency, link
from pyminer.data.base import Data, preview_of
from pyminer.data.edge_sources import Columns
from pyminer.data.files.options import FileKeywords
from pyminer.data.graph_files import open_files
from pyminer.data.graph_objects import open_object
from pyminer.data.tables import ColumnKey


class _Loaded(NamedTuple):
    labels: Labels
    incoming: Adjacency
    out_weights: Floats
    loop_weights: Floats


class Graph(Data):
    """A graph, built once for any number of models.

    Parameters
    ----------
    data
        An (m, 2) array, tuples, dicts, a frame, a dict of each node's neighbours, a sparse adjacency
        matrix, a NetworkX or igraph graph, or files: edge lists, adjacency lists or Matrix Market.
    directed
        False makes each edge go both ways. A graph that is undirected by its type stays so.
    source, target
        Columns, by name or number. By default, the first two.
    weight
        The column of weights, or True for the third. Matrices bring their values, and NetworkX and
        igraph graphs this attribute, by default "weight". False ignores those. An edge of weight 0
        is no edge.
    repeats
        A repeated edge counts "once", the default without weights, or as the "sum" of its weights,
        the default with them. Either way an undirected edge listed in both directions is one edge,
        and its two weights must agree. "total" adds up those too.
    **options
        For files: format, sep, header, skip, encoding, decimal, quotes, sheet and label_type.

    Attributes
    ----------
    nodes : array
        The labels, sorted. A node's number is its position here.
    incoming, outgoing : Adjacency (offsets, neighbors, weights)
        The sources and the targets of each node, by number, in read-only arrays. `outgoing` is built
        on first use. In an undirected graph they are one object, which lists a loop once.
    out_weights, loop_weights : array
        For each node, the total weight of the edges that leave it, and the weight of its loop.
    labels : Labels
        Turns numbers into labels and back.
    in_memory : bool
        False for large files and for Spark and Dask frames. Any of the above loads them.

    Examples
    --------
    >>> graph = Graph([("ann", "bo"), ("bo", "cy"), ("ann", "cy"), ("ann", "bo")])
    >>> graph
    <Graph: 3 nodes, 3 directed edges>
    >>> graph.nodes.tolist(), graph.outgoing.offsets.tolist(), graph.outgoing.neighbors.tolist()
    (['ann', 'bo', 'cy'], [0, 2, 3, 3], [1, 2, 2])
    """

    def __init__(
        self,
        data: Any,
        *,
        directed: bool = True,
        source: ColumnKey | None = None,
        target: ColumnKey | None = None,
        weight: ColumnKey | bool | None = None,
        repeats: str | None = None,
        **options: Unpack[FileKeywords],
    ) -> None:
        columns = Columns(source, target, weight)
        super().__init__(data, options, directed=directed, repeats=repeats, **columns._asdict())
        directed = check_bool("directed", directed)
        self.repeats = check_choice("repeats", repeats, (None, "once", "sum", "total"))
        opener = open_files if names_files(data) else open_object
        self._source = opener(data, self._options, columns)
        self.directed = directed and self._source.directed
        self.in_memory = self._source.in_memory
        if self.in_memory:
            self._loaded = self._load()
            del self._source  # the edges as listed take more memory than the graph

    @property
    def labels(self) -> Labels:
        return self._loaded.labels

    @property
    def incoming(self) -> Adjacency:
        return self._loaded.incoming

    @property
    def out_weights(self) -> Floats:
        return self._loaded.out_weights

    @property
    def loop_weights(self) -> Floats:
        return self._loaded.loop_weights

    @cached_property
    def outgoing(self) -> Adjacency:
        return self.incoming.reversed() if self.directed else self.incoming

    @property
    def nodes(self) -> AnyArray:
        return self.labels.to_numpy()

    @property
    def n_nodes(self) -> int:
        return len(self.labels)

    @property
    def n_edges(self) -> int:
        """The distinct edges, loops included. An undirected edge counts once."""
        n_listed = len(self.incoming.neighbors)
        if self.directed:
            return n_listed
        return (n_listed + int(np.count_nonzero(self.loop_weights))) // 2

    @property
    def weighted(self) -> bool:
        return self.incoming.weights is not None

    def both_ways(self) -> Adjacency:
        """Return each node's neighbours in either direction. Of two weights, the larger counts."""
        lists = self.incoming
        if not self.directed:
            return lists
        return link(lists.owners(), *lists[1:], lists.n_nodes, mirror=True)[0]

    def to_scipy(self) -> Any:
        """Return the adjacency matrix, of sources by targets in the order of `nodes`."""
        return self.outgoing.to_scipy()

    def partitions(self) -> engines.Partitions:
        """For a graph that is not in memory: batches of source, target and, if any, weight.

        Edges come as they were listed. A row without a target only names a node.
        """
        if self.in_memory:
            raise ValueError("this graph is in memory: use its adjacency lists")
        return self._source.partitions()

    def _summary(self) -> str:
        if not self.in_memory:
            return "read pass by pass"
        kind = ("weighted " if self.weighted else "") + ("" if self.directed else "un") + "directed"
        return f"{count(self.n_nodes, 'node')}, {count(self.n_edges, f'{kind} edge')}"

    def _preview(self) -> Any:
        if not self.in_memory:
            return None
        offsets, sources, weights = self.incoming
        sources = sources[:PREVIEW_ROWS]
        targets = np.searchsorted(offsets, np.arange(len(sources)), "right") - 1
        ends = {"source": self.labels.take(sources), "target": self.labels.take(targets)}
        return preview_of(ends if weights is None else ends | {"weight": weights})

    @cached_property
    def _loaded(self) -> _Loaded:
        return self._load()

    def _load(self) -> _Loaded:
        edges = self._source.read().checked()
        incoming = edges.incoming(self.directed, self.repeats)
        return _Loaded(edges.labels, incoming, *native.sum_out_weights(incoming))
