"""Columns whose offset dwarfs their spread, such as times, lose their signal to rounding in sums of
squares. Moving them near zero changes only the intercept, which is not penalised."""

from typing import Any

import numpy as np
from scipy import sparse

from pyminer._config import require_memory
from pyminer._matrices import Matrix
from pyminer._types import Floats

# Far means this many times the range of some rows, and at least _LEAST.
_N_ROWS, _MOST_OFFSET, _LEAST = 32, 1e4, 1e3


def far_centres(matrix: Matrix) -> Floats | None:
    """Return a value of each column that lies far from zero, and 0 for the others; or else None."""
    first = matrix.data.data[: matrix.data.indptr[1]] if matrix.is_sparse else matrix.data[0]
    if not np.abs(first).max(initial=0) > _LEAST:
        return None
    rows = matrix.data[:: matrix.n_rows // _N_ROWS + 1]
    columns: Any = slice(None)
    if matrix.is_sparse:  # only a column that every row holds can be far
        columns = rows.indices[: rows.indptr[1]]
        rows = rows[:, columns].toarray()
    with np.errstate(all="ignore"):
        is_far = np.abs(rows[0]) > np.maximum(_MOST_OFFSET * np.ptp(rows, axis=0), _LEAST)
    if not is_far.any():
        return None
    centres = np.zeros(matrix.n_columns)
    centres[columns] = np.where(is_far, rows[0], 0)
    return centres


def centred(matrix: Matrix, centres: Floats) -> Matrix:
    require_memory(20 * matrix.data.size, "A centred copy of X", "Subtract the columns' means.")
    if not matrix.is_sparse:
        return Matrix(matrix.data - centres)
    ones = sparse.csr_array(np.ones((matrix.n_rows, 1)))
    return Matrix(sparse.csr_array(matrix.data) - ones @ sparse.csr_array(centres[None]))
