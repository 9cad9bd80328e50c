"""Recognises and checks SciPy's sparse matrices, without importing SciPy for other input."""

import sys
from typing import Any


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(data)


def checked_csr(matrix: Any) -> Any:
    """Return a sparse matrix as CSR with its indices checked. It may share the matrix's memory."""
    from scipy import sparse

    if matrix.ndim != 2:
        raise ValueError(f"expected a sparse matrix, got the shape {matrix.shape}")
    # SciPy trusts the indices when it converts, and its full check changes the matrix it is run on.
    if matrix.format in ("csr", "csc", "bsr"):
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        matrix.check_format(full_check=True)
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this if there is no value
            raise ValueError("the sparse matrix's indptr is not in order")
    elif matrix.format == "coo":
        matrix = sparse.coo_array((matrix.data, matrix.coords), matrix.shape)
    return sparse.csr_array(matrix)
