"""What a hierarchy is built from, in the form that the kernels take."""

import math
from collections.abc import Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pyminer import _arrow
from pyminer._config import require_memory
from pyminer._labels import concatenate, encode
from pyminer._matrices import Matrix
from pyminer._paths import names_files
from pyminer._types import Integers, RaggedCodes
from pyminer.cluster._ids import refuse_ids
from pyminer.data import model_inputs
from pyminer.data.baskets import Baskets
from pyminer.data.documents import Documents


def read_vectors(X: Any, keeps_means: bool) -> tuple[Matrix, dict[str, Any]]:
    """Return the rows, sparse only where that is the smaller form, and what describes them."""
    if isinstance(X, list) and X and isinstance(X[0], str | Set) and not names_files(X):
        raise TypeError("X must hold numbers. Strings take metric='edit', and sets 'jaccard'.")
    rows = model_inputs.as_rows(X)[0]
    matrix = model_inputs.load(X, rows, None, None)[0]
    if rows is None:
        matrix.require_finite()
    elif rows._selection.columns is None:
        refuse_ids(rows.feature_names or (), matrix.data)
    described = model_inputs.describe(rows, matrix.n_columns)
    if not matrix.is_sparse:
        return matrix, described
    data = matrix.data
    used, columns = np.unique(data.indices, return_inverse=True)
    data = sparse.csr_array((data.data, columns, data.indptr), (matrix.n_rows, max(len(used), 1)))
    n_rows, width = data.shape
    # For a linkage of means, rows that stay sparse need all distances kept.
    if n_rows * width <= 4 * data.nnz or (keeps_means and 16 * width < n_rows):
        require_memory(32 * n_rows * width, "The rows as points", "Raise memory_limit.")
        return Matrix(data.toarray()), described
    return Matrix(data.sorted_indices()), described


def read_distances(X: Any) -> tuple[Matrix, int]:
    """Return a square matrix, or condensed distances as one row, and the number of items."""
    if sparse.issparse(X):
        raise TypeError("precomputed distances must not be sparse, since a gap would count as 0")
    if (rows := model_inputs.as_rows(X)[0]) is not None:
        X = rows.X
    is_condensed = np.ndim(X) == 1
    if is_condensed and len(X) == 1:
        X, is_condensed = np.asarray(X) * (1 - np.eye(2)), False
    matrix = model_inputs.require_cells(Matrix(np.reshape(X, (1, -1)) if is_condensed else X))
    if is_condensed:
        return matrix, (1 + math.isqrt(1 + 8 * matrix.n_columns)) // 2
    if matrix.n_rows != matrix.n_columns:
        raise ValueError(f"precomputed distances must be square, got the shape {matrix.data.shape}")
    return matrix, matrix.n_rows


def read_sets(X: Any) -> Matrix:
    offsets, codes, labels = Baskets.wrap(_as_flags(X)).sets
    shape = len(offsets) - 1, max(len(labels), 1)
    return Matrix(sparse.csr_array((np.ones(len(codes), np.float32), codes, offsets), shape))


def read_strings(X: Any, by_length: bool) -> tuple[RaggedCodes, Integers]:
    """Return the strings, and the row of each.

    The kernel is quickest if characters are small numbers, and neighbours are equally long.
    """
    batches = Documents.wrap(X).partitions.batches()
    texts = concatenate([batch["text"] for batch in batches] or [pa.array([], _arrow.TEXT)])
    if texts.null_count:
        raise ValueError(f"string {pc.index(texts.is_null(), True)} is missing")
    lengths = pc.utf8_length(texts).to_numpy()
    rows = np.argsort(lengths, kind="stable") if by_length else np.arange(len(texts))
    points = np.frombuffer("".join(texts.take(rows).to_pylist()).encode("utf-32-le"), np.int32)
    return (_arrow.offsets_of(lengths[rows]), encode(pa.array(points))[0]), rows


def _as_flags(X: Any) -> Any:
    """Equally long rows of numbers that repeat 0 or 1 are vectors, and not lists of items."""
    is_nested = isinstance(X, list | tuple) and all(isinstance(row, list | tuple) for row in X)
    is_table = is_nested and len(set(map(len, X))) == 1 and all(map(np.isscalar, X[0]))
    cells = np.asarray(X) if is_table else X
    if not isinstance(cells, np.ndarray) or cells.ndim != 2 or cells.dtype.kind not in "iuf":
        return X
    zeros = cells == 0
    if (zeros | (cells == 1)).all():
        return cells
    if (zeros.sum(axis=1) > 1).any():
        raise ValueError(
            "the rows of X repeat 0, so they may be counts or padded lists of items. "
            "For metric='jaccard', pass X > 0 for counts, or else a list of sets."
        )
    return X
