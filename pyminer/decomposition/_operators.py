"""X'X as the solvers see it, for rows in memory or on partitions. Workers run this too.

Vectors are the rows of a block. Costs are rough nanoseconds, and only choose between methods.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from pyminer import _monitor, engines
from pyminer._blas import serial_blas
from pyminer._matrices import Matrix
from pyminer._native import decomposition as native
from pyminer._types import Floats
from pyminer.data.row_batches import RowBatch
from pyminer.decomposition import _products

# Up to this width, the first pass over partitions also sums the Gram matrix.
_NARROW = 512


class Operator(Protocol):
    n_rows: int
    size: int  # the length of the vectors
    moments: Floats  # of the columns of X
    pass_cost: float  # of `apply`, apart from its vectors
    vector_cost: float
    gram_cost: float

    def apply(self, block: Floats) -> Floats: ...

    def gram(self) -> Floats: ...

    def sum(self, summarize: Callable[[Matrix], Floats]) -> Floats: ...


class InMemory:
    """It works on the shorter side: for a wide matrix, it is XX', unless `by_columns`."""

    pass_cost = 0.0

    def __init__(self, matrix: Matrix, by_columns: bool = False) -> None:
        self._matrix, self.n_rows = matrix, matrix.n_rows
        self.is_wide = matrix.n_rows < matrix.n_columns and not by_columns
        self.size = matrix.n_rows if self.is_wide else matrix.n_columns
        self.moments = _products.column_moments(matrix)
        _products.check_squares(matrix, self.moments[1])
        self.vector_cost, self.gram_cost = _costs(matrix.data.size, self.size, matrix.is_sparse)

    def apply(self, block: Floats) -> Floats:
        view = self._matrix.view
        if self.is_wide and not self._matrix.is_sparse:
            return native.dot_rows(view, native.combine_rows(view, block))
        return native.gram_product(self._tall.view, block)

    def gram(self) -> Floats:
        if self.is_wide and not self._matrix.is_sparse:
            return _products.dense_gram(self._matrix.data.T)
        return _products.gram_of(self._tall)

    def to_right(self, vectors: Floats) -> Floats:
        """Return left singular vectors of a wide matrix times X."""
        if self._matrix.is_sparse:
            return _products.project(self._tall, vectors.T).T
        return native.combine_rows(self._matrix.view, vectors)

    def sum(self, summarize: Callable[[Matrix], Floats]) -> Floats:
        return summarize(self._matrix)

    @cached_property
    def _tall(self) -> Matrix:
        return Matrix(self._matrix.data.T.tocsr()) if self.is_wide else self._matrix


class Partitioned:
    """Each product is a pass. The first pass, made here, finds the sizes and the moments."""

    def __init__(self, partitions: engines.Partitions) -> None:
        self._partitions = partitions
        found = partitions.reduce(partial(_sum_batches, _survey), _add)
        if not found:
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        counts, self.moments, self._gram = found
        self.n_rows, n_entries, is_sparse = counts.tolist()
        self.size = self.moments.shape[1]
        self.n_bytes = (12 if is_sparse else 8) * n_entries + 8 * self.n_rows
        self.pass_cost = 10.0 * n_entries + (3e8 if partitions.is_remote else 0)
        self.vector_cost, gram_cost = _costs(n_entries, self.size, is_sparse)
        self.gram_cost = 0 if self._gram.size else gram_cost + self.pass_cost

    def apply(self, block: Floats) -> Floats:
        shared = self._partitions.broadcast(np.array(block))
        return self.sum(lambda matrix: native.gram_product(matrix.view, shared.value))

    def gram(self) -> Floats:
        return self._gram if self._gram.size else self.sum(_products.gram_of)

    def sum(self, summarize: Callable[[Matrix], Floats]) -> Floats:
        _monitor.report(0, 0)
        of_partition = partial(_sum_batches, lambda matrix: [summarize(matrix)])
        return self._partitions.reduce(of_partition, _add)[0]


def _costs(n_entries: int, size: int, is_sparse: bool) -> tuple[float, float]:
    """Of one more vector in a product, and of the Gram matrix."""
    per_vector, per_column = (0.15, 0.15) if is_sparse else (0.05, 0.008)
    return n_entries * per_vector + 15_000, n_entries * size * per_column


def _survey(matrix: Matrix) -> list[Any]:
    moments = _products.column_moments(matrix)
    _products.check_squares(matrix, moments[1], "a batch of X")
    gram = _products.gram_of(matrix) if matrix.n_columns <= _NARROW else np.empty(0)
    return [np.array([matrix.n_rows, matrix.data.size, matrix.is_sparse]), moments, gram]


def _sum_batches(
    summarize: Callable[[Matrix], list[Any]], partition: engines.Partition
) -> list[Any]:
    totals: list[Any] = []
    with serial_blas():
        for batch in partition:
            totals = _add(totals, summarize(Matrix(RowBatch.from_arrow(batch).X)))
    return totals


def _add(left: list[Any], right: list[Any]) -> list[Any]:
    if not left or not right:
        return left or right
    if any(a.shape != b.shape for a, b in zip(left, right, strict=True)):
        raise ValueError("the rows have different numbers of features")
    return list(map(np.add, left, right))
