"""PLANET's driver: one pass for each level of all trees, and one that finishes the small nodes."""

import operator
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config
from pyminer._native import tree as native
from pyminer._types import Floats, Integers
from pyminer.engines import Partition, Partitions
from pyminer.tree._growth import ROWS, VALUES, WEIGHT, Examples, Forest, Plan, Trees, grow

# The columns of an open leaf, and its stages, as in csrc/tree/planet.hpp.
_NODE, _TREE, _DEPTH, _SEED, _STAGE = range(5)
_CANDIDATES, _ALL_FEATURES, _IN_MEMORY = range(3)
_N_BINS = 256
# Rows times features times trees that one worker gets through in a few seconds.
_WORK_FOR_ONE_WORKER = 2**29
# With no more levels than this to go, passes cost less than moving the rows.
_FEW_LEVELS = 4


def grow_in_passes(examples: Partitions, plan: Plan, n_rows: int) -> Forest:
    n_features = len(plan.bins[1])
    row_bytes = 8 * n_features + 32
    is_quick = not examples.is_remote or n_rows * n_features * plan.n_trees <= _WORK_FOR_ONE_WORKER
    if is_quick and examples.fits_one_process(n_rows * row_bytes, 4):
        return _grow_in_one_place(examples, plan)

    plan = plan._replace(problem=plan.problem._replace(counts_rows=True))
    n_values = max(plan.problem.n_classes, 1)
    links = np.tile(np.array([-1, -1, -1, 0], np.int32), (plan.n_trees, 1))
    trees = Trees(
        links, np.zeros((plan.n_trees, VALUES + n_values)), np.empty((0, 4), np.uint64), n_values
    )
    leaves, small = native.roots(plan.problem, plan.n_trees), []
    with examples.persist() as kept:
        while len(leaves):
            opened = []
            for group, size in _groups(leaves, plan, n_features):
                histograms, extremes = _count(kept, plan, trees, group, size)
                arrays, children = native.split_level(
                    trees, group, histograms, extremes, plan.bins, plan.problem
                )
                trees = Trees(*arrays)
                opened.append(children)
            leaves = np.concatenate(opened)
            is_light = trees.numbers[leaves[:, _NODE], ROWS] * row_bytes <= _config.batch_bytes()
            goes_deep = leaves[:, _DEPTH] < plan.problem.max_depth - _FEW_LEVELS
            is_small = (leaves[:, _STAGE] == _IN_MEMORY) | (is_light & goes_deep)
            small.append(leaves[is_small])
            leaves = leaves[~is_small]
        finished = _finish(kept, plan, trees, np.concatenate(small))
    arrays, starts = native.assemble(trees, plan.n_trees, finished, plan.max_leaves, plan.alpha)
    return Forest(Trees(*arrays), starts)


def _grow_in_one_place(examples: Partitions, plan: Plan) -> Forest:
    def grow_all(partition: Partition) -> list[Forest]:
        batches = list(partition)
        return [grow(Examples.from_arrow(pa.Table.from_batches(batches)), plan)] if batches else []

    return examples.gathered().reduce(grow_all, operator.iadd)[0]


def _groups(leaves: Integers, plan: Plan, n_features: int) -> Iterator[tuple[Integers, int]]:
    """Yield as many leaves at a time as have room for their histograms, with the size of those."""
    n_counted = np.where(leaves[:, _STAGE] == _CANDIDATES, plan.problem.max_features, n_features)
    sizes = n_counted * _N_BINS * (max(plan.problem.n_classes, 2) + 1)
    _config.require_memory(32 * sizes.max(), "The histograms of one node", "Set max_features.")
    turns = (np.cumsum(sizes) - sizes) // min(_config.memory_limit() // 64, 1 << 24)
    for turn in np.unique(turns):
        yield leaves[turns == turn], int(sizes[turns == turn].sum())


def _count(
    examples: Partitions, plan: Plan, trees: Trees, leaves: Integers, size: int
) -> tuple[Floats, Floats]:
    shared = examples.broadcast((plan.bins, plan.problem, trees, leaves))
    n_leaves = len(leaves)

    def summarize(partition: Partition) -> tuple[Floats, Floats]:
        histograms, extremes = np.zeros(size), np.full(2 * n_leaves, np.inf)
        for batch in partition:
            native.count_level(Examples.from_arrow(batch), *shared.value, histograms, extremes)
        return histograms, extremes

    return examples.reduce(
        summarize, lambda a, b: (operator.iadd(a[0], b[0]), np.minimum(a[1], b[1]))
    )


def _finish(
    examples: Partitions, plan: Plan, trees: Trees, leaves: Integers
) -> list[tuple[Integers, Trees, Integers]]:
    """Bring the rows of each leaf together, and grow its subtree there."""
    if not len(leaves):
        return []
    shared = examples.broadcast((plan, trees, leaves))

    def route(partition: Partition) -> Iterator[pa.RecordBatch]:
        plan, trees, leaves = shared.value
        for batch in partition:
            offsets, rows = native.rows_of_leaves(
                Examples.from_arrow(batch), plan.problem, trees, leaves
            )
            numbers = np.repeat(np.arange(len(leaves), dtype=np.int32), np.diff(offsets))
            for start in range(0, len(rows), len(batch)):  # a row may go to a leaf of each tree
                part = slice(start, start + len(batch))
                yield batch.take(rows[part]).append_column("leaf", pa.array(numbers[part]))

    def grow_here(partition: Partition) -> list[tuple[Integers, Trees, Integers]]:
        plan, trees, leaves = shared.value
        if not (batches := list(partition)):
            return []
        rows = _in_order(batches, ["leaf", "numbers"])
        numbers, begins = np.unique(_arrow.to_numpy(rows["leaf"]), return_index=True)
        own, ends = leaves[numbers], np.append(begins[1:], len(rows))
        starts = own, trees.numbers[own[:, _TREE], WEIGHT], begins, ends
        arrays, roots = native.grow(
            Examples.from_arrow(rows), plan.bins, plan.problem, *starts, 2**61, 0
        )
        return [(own[:, _NODE].copy(), Trees(*arrays), roots)]

    return examples.map_partitions(route).shuffle(["leaf"]).reduce(grow_here, operator.iadd)


def _in_order(batches: list[pa.RecordBatch], keys: list[str]) -> pa.Table:
    """A shuffle promises no order, and the mean of a leaf is summed in that of its rows."""
    table = pa.Table.from_batches(batches)
    order = np.lexsort([_arrow.to_numpy(table[key]) for key in reversed(keys)])
    return table if (order[1:] > order[:-1]).all() else table.take(order)
