"""The sparse matrix that recommenders work on. It may be mapped from a file."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pyminer._arrow import offsets_of
from pyminer._native import data as native_data
from pyminer._native import recommend as native
from pyminer._types import AnyArray, Codes, Integers

Singles: TypeAlias = NDArray[np.float32]
NOTHING = np.empty(0, np.float32)


class SparseRows:
    """CSR with 64-bit offsets, 32-bit columns and float32 values. Kernels take its `view`."""

    def __init__(self, offsets: Integers, columns: Codes, values: Singles, n_columns: int) -> None:
        self.offsets, self.columns, self.values = offsets, columns, values
        self.n_rows, self.n_columns = len(offsets) - 1, n_columns

    @classmethod
    def of(cls, result: tuple[Any, ...], n_columns: int) -> "SparseRows":
        """Wrap what a kernel returned."""
        return cls(result[0], result[1], result[2], n_columns)

    @classmethod
    def identity(cls, n: int) -> "SparseRows":
        return cls(np.arange(n + 1), every(n), np.ones(n, np.float32), n)

    @classmethod
    def empty(cls, n_rows: int, n_columns: int) -> "SparseRows":
        return cls(np.zeros(n_rows + 1, np.int64), every(0), NOTHING, n_columns)

    @classmethod
    def from_scipy(cls, csr: Any) -> "SparseRows":
        offsets, columns = csr.indptr.astype(np.int64), csr.indices.astype(np.int32, copy=False)
        return cls(offsets, columns, csr.data.astype(np.float32, copy=False), csr.shape[1])

    def to_scipy(self) -> Any:
        from scipy import sparse

        offsets = self.offsets.astype(np.int32 if len(self.values) < 2**31 else np.int64)
        return sparse.csr_array((self.values, self.columns, offsets), (self.n_rows, self.n_columns))

    @cached_property
    def view(self) -> native.SparseView:
        parts: Any = (
            np.require(a, None, ("C", "A")) for a in (self.offsets, self.columns, self.values)
        )
        return native.SparseView(next(parts), next(parts), next(parts), self.n_columns)

    @cached_property
    def lengths(self) -> Integers:
        return self.offsets[1:] - self.offsets[:-1]

    def repeat(self, of_rows: AnyArray) -> AnyArray:
        """Give each entry the value of its row."""
        return np.repeat(of_rows, self.lengths)

    def entry_rows(self) -> Codes:
        return self.repeat(every(self.n_rows))

    def ranks(self) -> Integers:
        """Number the entries of each row from 1."""
        return np.arange(1, len(self.columns) + 1) - self.repeat(self.offsets[:-1])

    def with_values(self, values: AnyArray) -> "SparseRows":
        values = values.astype(np.float32, copy=False)
        return SparseRows(self.offsets, self.columns, values, self.n_columns)

    def where(self, is_kept: AnyArray) -> "SparseRows":
        if is_kept.all():
            return self
        offsets = offsets_of(is_kept)[self.offsets]
        return SparseRows(offsets, self.columns[is_kept], self.values[is_kept], self.n_columns)

    def take(self, rows: AnyArray) -> "SparseRows":
        rows = rows.astype(np.int64)
        offsets, columns = native_data.take_rows((self.offsets, self.columns), rows)
        _, bits = native_data.take_rows((self.offsets, self.values.view(np.int32)), rows)
        return SparseRows(offsets, columns, bits.view(np.float32), self.n_columns)

    def transposed(self) -> "SparseRows":
        return SparseRows.of(native.transpose(self.view), self.n_rows)

    def holds(self, rows: Codes, columns: Codes) -> AnyArray:
        """Whether each pair has an entry. The rows must be sorted."""
        probes = SparseRows.identity(self.n_columns)
        return native.match_pairs(probes.view, self.view, columns, rows)[1] > 0

    def loads(self, size: int) -> Iterator[tuple[slice, slice, "SparseRows"]]:
        """Yield runs of whole rows: which rows, which entries, and those as a matrix."""
        for rows in runs(self.offsets, size):
            offsets = self.offsets[rows.start : rows.stop + 1]
            entries = slice(offsets[0], offsets[-1])
            parts = offsets - offsets[0], self.columns[entries], self.values[entries]
            yield rows, entries, SparseRows(*parts, self.n_columns)


def every(n: int) -> Codes:
    return np.arange(n, dtype=np.int32)


def which(is_chosen: AnyArray) -> Codes:
    return np.flatnonzero(is_chosen).astype(np.int32)


def runs(offsets: Integers, size: int) -> Iterator[slice]:
    """Cut rows into the fewest equal runs that are over `size` by at most one row."""
    n_runs = max(-(-int(offsets[-1]) // size), 1)
    cuts = np.searchsorted(offsets, np.arange(1, n_runs) * (offsets[-1] / n_runs))
    return (slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))


def inverse(values: AnyArray, negligible: float = 0) -> AnyArray:
    """Return 1 / values, and 0 for those that are negligible."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > negligible)
