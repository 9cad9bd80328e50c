"""A matrix with a row for each candidate, and the labels of its rows and columns."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pyminer._config import require_memory
from pyminer._labels import Labels, as_column
from pyminer._model import querying
from pyminer._paths import names_files
from pyminer._types import Floats, RaggedCodes
from pyminer.data.rows import Rows
from pyminer.engines import on_cluster
from pyminer.submodular._amounts import (
    Positions,
    index_is_positions,
    is_pandas,
    labels_of,
    row_labels,
)
from pyminer.submodular._selector import Selector


class Features(NamedTuple):
    values: Any  # finite floats: an array with contiguous rows, or CSR without duplicates
    rows: Labels
    columns: Labels


class RowSelector(Selector):
    """A selector whose candidates are the rows of a matrix."""

    @querying
    def transform(self, X: Any) -> Any:
        """Return the chosen rows of X, in the order chosen. A `Rows` or a file gives a matrix."""
        is_table = (
            isinstance(X, Mapping) and not self._by_label and all(isinstance(key, str) for key in X)
        )
        if is_table or isinstance(X, Rows) or names_files(X) or on_cluster(X):
            X = Rows.wrap(X).X
        return super().transform(X)


def read_features(X: Any) -> Features:
    rows = Rows.wrap(X)
    matrix, _ = rows.load_numbers()
    if matrix.n_rows == 0 or matrix.n_columns == 0:
        raise ValueError(f"X needs a row and a column, but has the shape {matrix.data.shape}")
    require_memory(24 * matrix.n_columns, "The columns of X", "Drop those that are empty.")
    columns = Positions.range(matrix.n_columns)
    if is_pandas(X) and X.shape[1:] == (matrix.n_columns,):
        columns = columns if index_is_positions(X.columns) else labels_of(X.columns)
    elif len(rows.feature_names or ()) == matrix.n_columns:
        columns = Labels(as_column(rows.feature_names))
    return Features(matrix.data, row_labels(X, matrix.n_rows), columns)


def entries_of(matrix: Any) -> tuple[RaggedCodes, Floats]:
    """Return a CSR matrix as kernels take it."""
    if matrix.shape[1] >= 2**31:
        raise ValueError(f"X must have under 2**31 columns, but has {matrix.shape[1]:,}")
    offsets, size = matrix.indptr.astype(np.int64), matrix.nnz
    columns = np.require(matrix.indices[:size], np.int32, ["C", "A"])
    return (offsets, columns), np.require(matrix.data[:size], np.float64, ["C", "A"])
