"""Rows with weights: what every algorithm here works on. Workers run this too."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pyminer._config import require_memory
from pyminer._matrices import Matrix, stack
from pyminer._native import cluster as native
from pyminer._state import Array, Field, Sizes
from pyminer._types import Floats


class Points:
    def __init__(self, X: Any, weights: Floats | None = None) -> None:
        self.matrix = X if isinstance(X, Matrix) else Matrix(X)
        self.X, self.width = self.matrix.data, self.matrix.n_columns
        if weights is not None:
            self.weights = np.ascontiguousarray(weights, float)

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self))

    def __len__(self) -> int:
        return self.matrix.n_rows

    def __getitem__(self, rows: Any) -> "Points":
        return Points(self.X[rows], self.weights[rows])

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        if len(parts) == 1:
            return parts[0]
        if len(widths := {part.width for part in parts}) > 1:
            raise ValueError(f"the rows have different numbers of features: {sorted(widths)}")
        return Points(stack([p.X for p in parts]), np.concatenate([p.weights for p in parts]))

    def counted(self) -> "Points":
        """Without the rows of weight 0."""
        return self if self.weights.all() else self[np.flatnonzero(self.weights)]

    def dense(self) -> "Points":
        if not self.matrix.is_sparse:
            return self
        ways_out = "Reduce the columns with TruncatedSVD, or use KMeans, which keeps rows sparse."
        require_memory(8 * len(self) * self.width, "A dense copy of the rows", ways_out)
        return Points(self.X.toarray(), self.weights)

    def at_unit_length(self) -> "Points":
        """A row of zeros has no direction, and gets the weight 0."""
        values, has_length = native.unit_rows(self.matrix.view)
        X, weights = self.X, self.weights * has_length
        if not self.matrix.is_sparse:
            return Points(values.reshape(X.shape), weights)
        columns, offsets = X.indices[X.indptr[0] : X.indptr[-1]], X.indptr - X.indptr[0]
        return Points(sparse.csr_array((values, columns, offsets), X.shape), weights)

    def to_state(self) -> tuple[Any, ...]:
        """Plain arrays, which are not the user's own."""
        X = self.X
        arrays = (X.data, X.indices, X.indptr) if self.matrix.is_sparse else (X,)
        return self.width, self.weights.copy(), *(array.copy() for array in arrays)

    @staticmethod
    def from_state(state: tuple[Any, ...]) -> "Points":
        width, weights, *arrays = state
        X = (
            arrays[0]
            if len(arrays) == 1
            else sparse.csr_array(tuple(arrays), (len(weights), width))
        )
        return Points(X, weights)


class StoredPoints(Field):
    """What `Points.to_state` returns."""

    def __init__(self, rows: str) -> None:
        self.rows = rows

    def check(self, value: Any, sizes: Sizes) -> None:
        try:
            points = Points.from_state(value)
        except (TypeError, IndexError, OverflowError) as error:
            raise ValueError(f"does not hold rows: {error}") from None
        sizes.match(self.rows, len(points))
        sizes.match("n_features", points.width)
        Array(np.float64, self.rows).check(value[1], sizes)
        points.matrix.require_finite()
        if not ((points.weights > 0) & (points.weights < np.inf)).all():
            raise ValueError("has weights that are not positive")


def in_blocks(batches: Iterable[Points], size: int) -> Iterator[Points]:
    """Cut the rows that count into blocks of this size. The last may be shorter."""
    waiting: list[Points] = []
    room = size
    for batch in map(Points.counted, batches):
        start = 0
        while len(batch) - start >= room:
            yield Points.join([*waiting, batch[start : start + room]])
            waiting, start, room = [], start + room, size
        if start < len(batch):
            waiting.append(batch[start:] if start else batch)
            room -= len(batch) - start
    if waiting:
        yield Points.join(waiting)


def require_rows(n_rows: int | np.integer, name: str, n_clusters: int) -> None:
    """`n_rows` counts those of positive weight."""
    if n_rows == 0:
        raise ValueError("X has no rows, or all their weights are zero")
    if n_rows < n_clusters:
        raise ValueError(
            f"{name} is {n_clusters:,}, but X has only {n_rows:,} sample(s) that count"
        )


def require_width(name: str, centers: Floats | None, width: int) -> None:
    if centers is not None and centers.shape[1] != width:
        raise ValueError(f"{name} has {centers.shape[1]:,} columns, but X has {width:,} features")
