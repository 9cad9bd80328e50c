"""A table of itemsets with their counts, as the passes hand it to each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyminer._arrow import offsets_of
from pyminer._native import data as native_data
from pyminer._native import itemsets as native
from pyminer._types import AnyArray, Integers, RaggedCodes


class Counted(NamedTuple):
    sets: RaggedCodes  # each in ascending order
    counts: Integers

    @classmethod
    def of_size(cls, rows: AnyArray, counts: Integers) -> "Counted":
        """Take the sets from the rows of a matrix."""
        offsets = np.arange(len(rows) + 1) * rows.shape[1]
        return cls((offsets, rows.astype(np.int32).ravel()), counts)

    @classmethod
    def uncounted(cls, sets: RaggedCodes) -> "Counted":
        return cls(sets, np.zeros(len(sets[0]) - 1, np.int64))

    @classmethod
    def join(cls, tables: Sequence["Counted"]) -> "Counted":
        tables = [*tables, cls.of_size(np.empty((0, 1)), np.empty(0, np.int64))]
        offsets = offsets_of(np.concatenate([table.lengths for table in tables]))
        items = np.concatenate([table.sets[1] for table in tables])
        return cls((offsets, items), np.concatenate([table.counts for table in tables]))

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> Integers:
        return np.diff(self.sets[0])

    @property
    def nbytes(self) -> int:
        return self.sets[0].nbytes + self.sets[1].nbytes + self.counts.nbytes

    def where(self, is_kept: AnyArray) -> "Counted":
        rows = np.flatnonzero(is_kept)
        return Counted(native_data.take_rows(self.sets, rows), self.counts[rows])

    def count_marked(self, is_marked: AnyArray) -> Integers:
        """Return how many marked items each set holds."""
        running = offsets_of(is_marked[self.sets[1]])
        return np.diff(running[self.sets[0]])

    def in_order(self) -> "Counted":
        """Sort by descending count, then by length, then by items."""
        return Counted(*native.in_order(*self))

    def distinct(self) -> "Counted":
        """Forget the counts, drop repeats, and sort by length and then by items."""
        return Counted.uncounted(self.sets).in_order()

    def without(self, other: "Counted") -> "Counted":
        return self.where(native.SetIndex(other.sets).find(self.sets) < 0)
