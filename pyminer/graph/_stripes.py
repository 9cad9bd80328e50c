"""A graph that stays on disk or on a cluster, as stripes of adjacency lists.

The edges are shuffled so that all listings of an edge meet. Each partition then builds a small graph
by the rules of `Graph`, and keeps its lists. A pass over them multiplies a vector by the matrix.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, _config
from pyminer._labels import Column, Labels, concatenate, encode
from pyminer._native import graph as native
from pyminer._types import Codes, Floats, Integers
from pyminer.data.adjacency import Edges
from pyminer.data.edge_sources import edges_of
from pyminer.data.graph import Graph
from pyminer.engines import Partition, Partitions
from pyminer.engines.partitions import Broadcast

_BYTES_PER_NODE = 120


class Sums(NamedTuple):
    """Values to add to some nodes, or without `nodes` to all."""

    nodes: Codes | None
    values: Floats


class Stripes:
    """Has the attributes of a `Graph` that PageRank reads, with a function as `incoming`."""

    def __init__(self, labels: Labels, lists: Partitions) -> None:
        self.labels, self._lists = labels, lists
        totals = self._add_up(_weights_in, (len(labels), 2))
        self.out_weights, self.loop_weights = np.ascontiguousarray(totals.T)

    def incoming(self, shares: Floats) -> Floats:
        return self._add_up(partial(_pull, shares), shares.shape)

    def _add_up(self, read: Callable[[pa.RecordBatch], Sums], shape: tuple[int, ...]) -> Floats:
        merge = partial(_merge, shape)
        total = self._lists.reduce(partial(_sum_batches, read, shape), merge)
        return merge(Sums(None, np.zeros(shape)), total).values


@contextmanager
def striped(graph: Graph) -> Iterator[Stripes]:
    listed = graph.partitions()
    labels = Labels(listed.reduce(_nodes_in, lambda a, b: _distinct([a, b])))
    shared = listed.broadcast(labels)
    numbered = listed.map_batches(partial(_number, shared, graph.directed))
    build = partial(_build_lists, shared, graph.directed, graph.repeats)
    with numbered.shuffle(["key"]).map_partitions(build).persist() as lists:
        yield Stripes(labels, lists)


def _nodes_in(partition: Partition) -> Column:
    found = [pa.nulls(0)]
    for batch in partition:
        found.append(_distinct([batch["source"], batch["target"]]))
        if sum(map(len, found[1:])) > len(found[0]):  # merging only then keeps the time linear
            found = [_distinct(found)]
    return _distinct(found)


def _distinct(columns: list[Column]) -> Column:
    nodes = encode(concatenate(columns))[1].values
    _config.require_memory(
        _BYTES_PER_NODE * len(nodes) + nodes.nbytes, "The graph's nodes", "Raise memory_limit."
    )
    return nodes


def _number(labels: Broadcast[Labels], directed: bool, batch: pa.RecordBatch) -> pa.RecordBatch:
    edges = edges_of(dict(zip(batch.schema.names, batch.columns, strict=True))).checked()
    own, known = edges.labels, labels.value
    if known.label_type is str:
        numbers = _arrow.to_numpy(pc.index_in(own.values, known.values))
    elif known.label_type is int:
        numbers = np.searchsorted(known.to_numpy(), own.to_numpy()).astype(np.int32)
    else:
        numbers = known.locate(own.values, "node")
    sources, targets = numbers[edges.sources], numbers[edges.targets]
    columns = {"source": sources, "target": targets}
    columns["key"] = targets if directed else np.minimum(sources, targets)
    return pa.record_batch(columns | ({} if edges.weights is None else {"weight": edges.weights}))


def _build_lists(
    labels: Broadcast[Labels], directed: bool, repeats: str | None, partition: Partition
) -> Iterator[pa.RecordBatch]:
    if not (batches := list(partition)):
        return
    table = pa.Table.from_batches(batches)
    ends, weights, own = edges_of(
        dict(zip(table.schema.names, map(_arrow.one_chunk, table.columns), strict=True))
    )
    nodes = own.to_numpy().astype(np.int32)
    lists = Edges(ends, weights, Labels(labels.value.take(nodes))).incoming(directed, repeats)
    columns = {"node": nodes, "sources": _arrow.lists(lists.offsets, nodes[lists.neighbors])}
    if lists.weights is not None:
        columns["weights"] = _arrow.lists(lists.offsets, lists.weights)
    stripe = pa.record_batch(columns).filter(pa.array(np.diff(lists.offsets) > 0))
    n_rows = max(len(stripe) * _config.batch_bytes() // stripe.nbytes, 1)
    yield from (stripe[at : at + n_rows] for at in range(0, len(stripe), n_rows))


def _lists_in(batch: pa.RecordBatch) -> tuple[Integers, Codes, Floats | None]:
    offsets, sources = _arrow.list_parts(batch["sources"])
    weights = batch["weights"].flatten().to_numpy() if "weights" in batch.schema.names else None
    return offsets, sources.to_numpy(), weights


def _pull(shares: Floats, batch: pa.RecordBatch) -> Sums:
    return Sums(batch["node"].to_numpy(), native.multiply(_lists_in(batch), shares))


def _weights_in(batch: pa.RecordBatch) -> Sums:
    offsets, sources, weights = _lists_in(batch)
    weights = np.ones(len(sources)) if weights is None else weights
    is_loop = sources == np.repeat(batch["node"].to_numpy(), np.diff(offsets))
    codes, distinct = encode(pa.array(sources))
    totals = np.column_stack([np.bincount(codes, weights), np.bincount(codes, weights * is_loop)])
    return Sums(distinct.to_numpy().astype(np.int32), np.asarray(totals, float))


def _sum_batches(
    read: Callable[[pa.RecordBatch], Sums],
    shape: tuple[int, ...],
    batches: Iterable[pa.RecordBatch],
) -> Sums:
    total = Sums(np.empty(0, np.int32), np.empty((0, *shape[1:])))
    for batch in batches:
        total = _merge(shape, total, read(batch))
    return total


def _merge(shape: tuple[int, ...], total: Sums, more: Sums) -> Sums:
    """Sums stay a list of nodes while that is much shorter than a value for each node."""
    if total.nodes is not None:
        if more.nodes is not None and 4 * (len(total.nodes) + len(more.nodes)) < shape[0]:
            return Sums(
                np.concatenate([total.nodes, more.nodes]),
                np.concatenate([total.values, more.values]),
            )
        total = _merge(shape, Sums(None, np.zeros(shape)), total)
    if more.nodes is None:
        return Sums(None, total.values + more.values)
    np.add.at(total.values, more.nodes, more.values)
    return total
