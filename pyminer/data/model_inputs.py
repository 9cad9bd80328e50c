"""What a model of arrays is given, as a matrix or as `Rows`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyminer import engines
from pyminer._matrices import Matrix
from pyminer._paths import names_files
from pyminer._state import Array, Optional, Value
from pyminer.data.rows import Rows
from pyminer.data.tables import are_dicts

# What `describe` adds to a model's state.
STATE = {
    "n_features_in_": Value(int, size="n_features"),
    "feature_names_in_": Optional(Array(np.object_, "n_features")),
    "_columns": Optional(Array(np.object_, "n_columns")),  # if some hold vectors
    "_target": Optional(Value(str | int)),
    "_first_index": Optional(Value(int)),
    "_numbering": Optional(Value(list)),
}


def as_rows(X: Any, y: Any = None) -> tuple[Rows | None, Any]:
    """Wrap a table or files, for which a string y names the target. Plain matrices give None."""
    if isinstance(X, Rows):
        return X, y
    is_table = isinstance(X, Mapping) and not hasattr(X, "tocsr")
    is_table = (
        is_table or hasattr(X, "columns") or bool(getattr(getattr(X, "dtype", 0), "names", 0))
    )
    if is_table or are_dicts(X) or names_files(X) or engines.on_cluster(X):
        return (Rows(X, target=y), None) if isinstance(y, str | int) else (Rows(X), y)
    return None, y


def require_cells(matrix: Matrix) -> Matrix:
    for noun, size in (("sample", matrix.n_rows), ("feature", matrix.n_columns)):
        if size == 0:
            shape = matrix.n_rows, matrix.n_columns
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
    return matrix


def load(X: Any, rows: Rows | None, y: Any, weight: Any) -> tuple[Matrix, Any, Any]:
    """Return numbers, with the target and the weights of the rows unless others are given."""
    if rows is None:
        return require_cells(Matrix(X)), y, weight
    matrix, batch = rows.load_numbers()
    if batch.weight is not None and weight is not None:
        raise ValueError("the rows have a column of weights, so leave out sample_weight")
    weight = batch.weight if weight is None else weight
    return require_cells(matrix), batch.target if y is None else y, weight


def describe(rows: Rows | None, width: int) -> dict[str, Any]:
    """The attributes by which a fitted model reads later rows."""
    found: dict[str, Any] = {"n_features_in_": width}
    if rows is not None:
        if (names := rows.feature_names) is not None:
            found["feature_names_in_" if len(names) == width else "_columns"] = np.array(
                names, object
            )
        target = rows.target
        found["_target"] = int(target) if isinstance(target, np.integer) else target
        found["_first_index"] = rows.first_index
        found["_numbering"] = rows.numbering
    return found


def as_fitted(rows: Rows, state: Mapping[str, Any]) -> Rows:
    names = state.get("feature_names_in_", state.get("_columns"))
    return rows.as_fitted(
        None if names is None else names.tolist(),
        state["n_features_in_"],
        state.get("_target"),
        state.get("_first_index"),
        state.get("_numbering"),
    )
