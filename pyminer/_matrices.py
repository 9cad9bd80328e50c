"""Dense and sparse matrices, checked once and then read in place by kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from pyminer._config import require_memory
from pyminer._native import matrix as native
from pyminer._sparse import checked_csr
from pyminer._types import AnyArray

_WAYS_OUT = "Pass a C-ordered array or a CSR matrix of floats, or raise memory_limit."


class Matrix:
    """`data` is an array with contiguous rows, or CSR without duplicates, of float32 or float64.

    Input of that form is not copied. `view` is what kernels take as a MatrixView.
    """

    def __init__(self, data: Any) -> None:
        held = None if isinstance(data, np.ma.MaskedArray) else native.hold(data)
        if held is None:
            data = _as_csr(data) if sparse.issparse(data) else _as_array(data)
            held = native.hold(data)
        if held and not held[1]:
            data = sparse.csr_array(data, copy=True)
            data.sum_duplicates()
            held = native.hold(data)
        assert held is not None
        self.is_sparse: bool = sparse.issparse(data)
        self.data: Any = data if self.is_sparse else np.asarray(data)
        self.view = held[0]
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self.data,)

    def require_finite(self, name: str = "X", columns: Sequence[Any] | None = None) -> None:
        """Raise a ValueError that names the first NaN or infinity."""
        row = native.first_non_finite(self.view)
        if row >= 0:
            cells = sparse.coo_array(self.data[row : row + 1])
            at = np.isfinite(cells.data).argmin()
            column = int(cells.col[at]) if columns is None else columns[cells.col[at]]
            value = "NaN" if np.isnan(cells.data[at]) else "infinity"
            raise ValueError(f"{name} holds {value} in row {row}, column {column!r}")


def from_columns(columns: Sequence[AnyArray]) -> AnyArray:
    """Join columns of numbers into a matrix, which is float32 only if they all are."""
    is_single = all(column.dtype == np.float32 for column in columns)
    dtype = np.dtype(np.float32 if is_single else np.float64)
    shape = len(columns[0]), len(columns)
    require_memory(shape[0] * shape[1] * dtype.itemsize, "A matrix of the rows", _WAYS_OUT)
    interleave = native.interleave_float32 if is_single else native.interleave_float64
    return interleave(tuple(np.require(c, dtype, ("C", "A")) for c in columns)).reshape(shape)


def stack(parts: Sequence[Any]) -> Any:
    """Put arrays or CSR matrices below each other."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), "csr")
    return np.concatenate(parts)


def _float_type(dtype: Any) -> Any:
    if dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64)


def _as_array(data: Any) -> AnyArray:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(_float_type(data.dtype)), np.nan)
    array = np.asarray(data)
    if array.ndim != 2:
        raise ValueError(
            f"expected a matrix with a row for each example, got the shape {array.shape}. "
            "Reshape your data with reshape(1, -1) for one row, or reshape(-1, 1) for one feature."
        )
    dtype = _float_type(array.dtype)
    if (
        array.dtype == dtype
        and array.flags.f_contiguous
        and array.shape[0] > 64 * array.shape[1] > 0
    ):
        return from_columns(list(array.T))
    require_memory(array.size * dtype.itemsize, "A copy of the matrix as floats", _WAYS_OUT)
    return np.require(array, dtype, ("C", "A"))


def _as_csr(matrix: Any) -> Any:
    matrix = checked_csr(matrix)
    index = np.promote_types(matrix.indices.dtype, matrix.indptr.dtype)
    matrix.data = np.require(matrix.data, _float_type(matrix.dtype), ("C", "A"))
    matrix.indices = np.require(matrix.indices, index, ("C", "A"))
    matrix.indptr = np.require(matrix.indptr, index, ("C", "A"))
    return matrix
