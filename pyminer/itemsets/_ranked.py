"""The baskets with only their frequent items, as ranks, and the passes over them."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import perf_counter
from typing import NamedTuple, SupportsInt

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._labels import Labels, Sets
from pyminer._native import itemsets as native
from pyminer._types import AnyArray, Codes, Integers, RaggedCodes
from pyminer.data.baskets import Baskets
from pyminer.engines import Partition, Partitions
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._items import ItemCounts

UNLIMITED = 2**62


class Goal(NamedTuple):
    """What to mine."""

    min_count: int
    max_len: int = UNLIMITED
    kind: str = "all"
    most_sets: int = UNLIMITED  # well past this many, mining gives up with a MemoryError


class PassLog:
    """The rows of `passes_`. A pass is timed from the end of the one before."""

    COLUMNS = ("step", "candidates", "spared", "frequent", "bytes", "seconds")

    def __init__(self) -> None:
        self.rows: list[tuple[str, int, int, int, int, float]] = []
        self._last = perf_counter()

    def add(
        self, step: str, candidates: int, frequent: SupportsInt, n_bytes: int, spared: int = 0
    ) -> None:
        start, self._last = self._last, perf_counter()
        sizes = int(candidates), int(spared), int(frequent), int(n_bytes)
        self.rows.append((step, *sizes, self._last - start))


@dataclass(frozen=True)
class Ranked:
    partitions: Partitions  # their batches are read with `rows_of`
    labels: Labels  # of the frequent items, sorted
    codes: Codes  # the number in `labels` of each rank
    counts: Integers  # of each rank
    first_pass: ItemCounts
    log: PassLog

    @classmethod
    def of(cls, baskets: Baskets, first_pass: ItemCounts, min_count: int, log: PassLog) -> "Ranked":
        frequent = np.flatnonzero(first_pass.counts >= min_count)
        labels = Labels(first_pass.labels.take(frequent))
        codes = np.argsort(first_pass.counts[frequent], kind="stable").astype(np.int32)
        ranks = np.append(np.argsort(codes), -1).astype(np.int32)  # the last is for find's -1

        def rank(batch: Sets) -> pa.RecordBatch:
            return batch_of(native.renumber(batch.ragged, ranks[labels.find(batch.labels.values)]))

        counts = first_pass.counts[frequent[codes]]
        return cls(baskets.map(rank), labels, codes, counts, first_pass, log)

    @property
    def n_items(self) -> int:
        return len(self.codes)

    @property
    def n_baskets(self) -> int:
        return self.first_pass.n_baskets

    @property
    def nbytes(self) -> int:
        return 4 * int(self.counts.sum()) + 8 * self.n_baskets

    @property
    def singletons(self) -> Counted:
        return Counted.of_size(np.arange(self.n_items)[:, None], self.counts)

    @contextmanager
    def persisted(self) -> Iterator["Ranked"]:
        with self.partitions.persist() as partitions:
            yield replace(self, partitions=partitions)

    def holding_any(self, is_marked: AnyArray) -> "Ranked":
        """Keep the baskets with a marked rank. Sets that hold one keep their counts."""

        def select(batch: pa.RecordBatch) -> pa.RecordBatch:
            rows = Counted.uncounted(rows_of(batch))
            return batch_of(rows.where(rows.count_marked(is_marked)).sets)

        return replace(self, partitions=self.partitions.map_batches(select))

    def count(self, candidates: Counted, step: str, min_count: int) -> Counted:
        """Count the candidates, in one pass."""
        if not candidates.size:
            return candidates
        shared, n_items = self.partitions.broadcast(candidates.sets), self.n_items

        def summarize(partition: Partition) -> Integers:
            counts = Counted.uncounted(shared.value).counts
            for batch in partition:
                native.count_candidates(rows_of(batch), n_items, shared.value, counts)
            return counts

        counts = self.partitions.reduce(summarize, operator.iadd)
        self.log.add(step, len(counts), np.count_nonzero(counts >= min_count), candidates.nbytes)
        return Counted(candidates.sets, counts)

    def by_label(self, found: Counted) -> Counted:
        """Turn ranks into numbers of `labels`, and put the sets in the order of results."""
        return Counted(native.renumber(found.sets, self.codes), found.counts).in_order()


def rows_of(batch: pa.RecordBatch | pa.Table) -> RaggedCodes:
    offsets, ranks = _arrow.list_parts(batch["ranks"])
    return offsets, ranks.to_numpy()


def batch_of(rows: RaggedCodes) -> pa.RecordBatch:
    return pa.record_batch({"ranks": _arrow.lists(*rows)})


def joined_rows(batches: list[pa.RecordBatch]) -> RaggedCodes:
    return rows_of(pa.Table.from_batches(batches)) if batches else Counted.join([]).sets
