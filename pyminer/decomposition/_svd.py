"""From an operator to singular values, components and their variances. Workers run this too."""

import math
import operator as operators
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import engines
from pyminer._blas import serial_blas
from pyminer._config import require_memory
from pyminer._matrices import Matrix
from pyminer._native import decomposition as native
from pyminer._native.matrix import first_non_finite
from pyminer._types import AnyArray, Floats
from pyminer.data.row_batches import RowBatch
from pyminer.decomposition import _products
from pyminer.decomposition._eigen import LARGEST_GRAM, RANGE, Pairs, Solver
from pyminer.decomposition._operators import InMemory, Operator, Partitioned
from pyminer.engines.partitions import Broadcast


class Settings(NamedTuple):
    n_components: int
    energy: float | None = None
    by_power: bool = False
    tol: float = 1e-6
    max_iter: int = 10_000
    seed: int = 0


class Decomposition(NamedTuple):
    singular_values: Floats
    components: Floats
    variances: Floats
    total_variance: float
    total_energy: float
    n_iter: int
    has_converged: bool


def decompose(operator: Operator, settings: Settings) -> Decomposition:
    k, energy = settings[:2]
    shape = operator.n_rows, operator.moments.shape[1]
    if energy is None and k > min(shape):
        raise ValueError(
            f"n_components is {k}, but X has {shape[0]} sample(s) and {shape[1]} feature(s)"
        )
    solver, total = Solver(operator, *settings[2:]), float(operator.moments[1].sum())
    with serial_blas():
        if energy is None:
            values, vectors = solver.solve(k)
        else:
            values, vectors = _reach(solver, energy * total * (1 - 1e-12), min(shape))
        require_memory(24 * len(values) * shape[1], "The components", _products.WAYS_OUT)
        if isinstance(operator, InMemory) and operator.is_wide:
            is_exact = not settings.by_power and values[-1] > RANGE * values[0]
            vectors = operator.to_right(vectors / np.sqrt(values)[:, None] if is_exact else vectors)
            if not is_exact:
                vectors = np.ascontiguousarray(vectors)
                native.extend_basis(vectors, shape[1], 0, 0, settings.seed)
        _fix_signs(vectors)
        variances, total_variance = _variances(operator, values, vectors)
    outcome = solver.n_iter, solver.has_converged
    return Decomposition(np.sqrt(values), vectors, variances, total_variance, total, *outcome)


def decompose_matrix(matrix: Matrix, settings: Settings) -> Decomposition:
    # For a few components of a large sparse matrix, longer vectors cost less than a transposition.
    extra_cost = 1.5 * (settings.n_components + 8) ** 2 * (matrix.n_columns - matrix.n_rows)
    is_large = matrix.is_sparse and matrix.n_rows > LARGEST_GRAM
    by_columns = is_large and settings.energy is None and extra_cost < 10 * matrix.data.size
    return decompose(InMemory(matrix, by_columns), settings)


def decompose_partitions(partitions: engines.Partitions, settings: Settings) -> Decomposition:
    with partitions.persist() as kept:
        operator = Partitioned(kept)
        takes_one_pass = operator.gram_cost == 0 and not settings.by_power
        if takes_one_pass or not (kept.is_remote and kept.fits_one_process(operator.n_bytes, 4)):
            return decompose(operator, settings)
        # Each pass would send all rows to Python anew, which takes far longer than the products.
        found = kept.gathered().reduce(partial(_on_one_worker, settings), operators.iadd)
        return found[0]


def transform(matrix: Matrix, factors: AnyArray, name: str = "X") -> AnyArray:
    """Return the matrix times the factors, in float32 if the matrix is."""
    if matrix.n_columns != len(factors):
        raise ValueError(
            f"{name} has {matrix.n_columns} features, but TruncatedSVD is expecting {len(factors)} "
            "features as input"
        )
    dtype = matrix.data.dtype
    with serial_blas(), np.errstate(all="ignore"):
        product = _products.project(
            matrix, factors if matrix.is_sparse else factors.astype(dtype, copy=False)
        )
        product = product.astype(dtype, copy=False)
    if first_non_finite(product) >= 0:
        matrix.require_finite(name)
        raise ValueError(f"the result overflows: {name} is too large")
    return product


def transform_batch(
    factors: Broadcast[Floats], names: list[str], batch: pa.RecordBatch
) -> pa.RecordBatch:
    product = transform(Matrix(RowBatch.from_arrow(batch).X), factors.value)
    return pa.record_batch(list(product.T.astype(float, "C")), names)


def _on_one_worker(settings: Settings, partition: engines.Partition) -> list[Decomposition]:
    batches = list(map(RowBatch.from_arrow, partition))
    return [decompose_matrix(Matrix(RowBatch.join(batches).X), settings)] if batches else []


def _reach(solver: Solver, goal: float, most: int) -> Pairs:
    """Find the fewest pairs whose values sum to the goal."""
    k = min(16, most)
    while True:
        k = most if solver.by_power or solver.is_direct(k) else k
        values, vectors = solver.solve(k, goal)
        n_needed, rank = int(np.searchsorted(values.cumsum(), goal)) + 1, int((values > 0).sum())
        if n_needed <= len(values) or rank < len(values) or k == most:
            n_needed = max(min(n_needed, rank), 1)
            return values[:n_needed], vectors[:n_needed]
        # No later value is above the last, and most are well below it.
        k = min(max(2 * k, k + math.ceil(2 * (goal - values.sum()) / values[-1])), most)


def _fix_signs(vectors: Floats) -> None:
    """Make the largest entry of each row positive, or the first of those that tie within rounding."""
    # NumPy is slow to search along the long side of a thin array in the other order.
    rows = np.ascontiguousarray(vectors) if len(vectors) < 32 else vectors
    highs, lows = rows.max(axis=1), -rows.min(axis=1)
    signs = np.where(highs >= lows, 1.0, -1.0)
    for row in np.flatnonzero(abs(highs - lows) < 1e-6 * highs):
        signs[row] = np.sign(vectors[row, np.argmax(abs(vectors[row]) > (1 - 2e-6) * highs[row])])
    vectors *= signs[:, None]


def _variances(operator: Operator, values: Floats, vectors: Floats) -> tuple[Floats, float]:
    """The variance of the rows along each vector, and in all."""
    mean, squares = operator.moments / operator.n_rows
    centres, total = vectors @ mean, squares.sum() - mean @ mean
    variances = values / operator.n_rows - centres**2
    if (variances >= 1e-6 * centres**2).all():
        return variances, float(total)

    def spread(matrix: Matrix) -> Floats:  # far from the origin, those differences cancel
        along = ((_products.project(matrix, vectors.T) - centres) ** 2).sum(axis=0)
        return np.append(along, _products.column_moments(matrix, mean)[1].sum())

    found = operator.sum(spread) / operator.n_rows
    return found[:-1], float(found[-1])
