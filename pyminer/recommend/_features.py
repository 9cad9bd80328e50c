"""Item features, from any of their forms to labelled sparse rows of length 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pyminer import _arrow
from pyminer._labels import Column, Labels, Sets, as_arrow, as_column, as_rows, encode, object_array
from pyminer._matrices import Matrix
from pyminer._sparse import is_sparse
from pyminer._tables import is_pandas_frame
from pyminer._types import Integers
from pyminer.data.cells import Field
from pyminer.data.files.options import FileOptions
from pyminer.data.rating_columns import find_usual, has_word
from pyminer.data.tables import FrameTable, SourceTable, open_table
from pyminer.recommend._rows import SparseRows, inverse


def read_features(features: Any, item_header: str | None) -> tuple[Labels, SparseRows]:
    """Return the sorted items and their rows. `item_header` names the items in the ratings."""
    try:
        ids, matrix = _read(features, item_header)
        codes, items = encode(ids)
    except (ValueError, TypeError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"item_features: {error}"
        ) from None
    if not all(matrix.shape):
        raise ValueError("item_features needs at least one item and one feature")
    if codes.min() < 0:
        raise ValueError(f"item_features has no item in row {codes.argmin()}")
    if len(items) < len(codes):
        raise ValueError(
            f"item_features lists the item {items.objects[np.bincount(codes).argmax()]!r} twice"
        )
    matrix = sparse.csr_array(matrix, dtype=np.float64)[np.argsort(codes)]
    # Scaled by its largest value first, a row's squares neither overflow nor vanish.
    matrix.data *= np.repeat(
        inverse(abs(matrix).max(axis=1).toarray().ravel(), 1e-300), np.diff(matrix.indptr)
    )
    matrix.data *= np.repeat(inverse(np.sqrt(matrix.power(2).sum(axis=1))), np.diff(matrix.indptr))
    return items, SparseRows.from_scipy(matrix)


def _read(features: Any, item_header: str | None) -> tuple[Column, Any]:
    if is_sparse(features) or isinstance(features, np.ndarray | list):
        matrix = _checked(features)
        return Labels.range(matrix.shape[0]).values, matrix
    if isinstance(features, Mapping) or (
        hasattr(features, "index") and hasattr(features, "to_frame")
    ):
        ids, cells = list(features.keys()), object_array([cell for _, cell in features.items()])
        return as_column(ids), _read_column(FrameTable(["features"], [cells]), 0)
    table = open_table(features, FileOptions())
    if table is None:
        raise TypeError(f"expected a frame, a file, a dict or a matrix, got {features!r:.60}")
    at = (
        table.names.index(item_header)
        if item_header in table.names
        else find_usual(table.names, "item")
    )
    if at is None and is_pandas_frame(features) and not _starts_with_ids(features):
        ids = as_column(features.index)
    else:
        at = at or 0
        ids = table.read({"item": Field(at, "label")})["item"]
    blocks = [
        _read_column(table, position) for position in range(len(table.names)) if position != at
    ]
    return ids, sparse.hstack([sparse.csr_array((len(ids), 0)), *blocks], "csr")


def _starts_with_ids(frame: Any) -> bool:
    """Whether a frame was read without index_col, so that its index only numbers the rows."""
    is_numbered = frame.index.name is None and frame.index.dtype.kind == "i"
    return (
        is_numbered
        and any(has_word(name, "id") for name in frame.columns[:1])
        and frame.iloc[:, 0].is_unique
    )


def _read_column(table: SourceTable, position: int) -> Any:
    """A number is a feature, and so is each place in equally long lists of numbers, and each tag."""
    kind = table.kind_of(position)
    if kind == "number":
        numbers = table.read({"x": Field(position, "number", required=True)})["x"]
        return sparse.csr_array(_arrow.to_numpy(numbers)[:, None])
    cells = table.read({"x": Field(position, "any")})["x"]
    if kind != "set":
        if not isinstance(cells, pa.Array):
            raise TypeError(
                f"the column {table.names[position]!r} must hold numbers, text or lists"
            )
        cells = pc.split_pattern(_arrow.decoded(cells).cast(_arrow.TEXT), "|")
    offsets, values = _flatten(cells)
    lengths = np.diff(offsets)
    if _arrow.is_text(values.type):
        values = pc.utf8_trim_whitespace(values)
        values = pc.if_else(pc.equal(values, ""), None, values)
    elif len(values) and (_arrow.is_number(values.type) or values.type == pa.bool_()):
        if lengths.min() == lengths.max():
            return sparse.csr_array(_checked(_arrow.to_numpy(values).reshape(len(lengths), -1)))
        if not pa.types.is_integer(values.type):
            raise ValueError(
                f"the vectors in the column {table.names[position]!r} differ in length"
            )
    tags = Sets.encode(offsets, values)
    return sparse.csr_array(
        (np.ones(len(tags.codes)), tags.codes, tags.offsets), (tags.n_rows, len(tags.labels))
    )


def _flatten(cells: Column) -> tuple[Integers, pa.Array]:
    if not isinstance(cells, pa.Array) and all(isinstance(cell, np.ndarray) for cell in cells):
        return _arrow.list_parts(pa.array(cells))  # with no Python object for each number
    offsets, values = as_rows(cells)
    return offsets, as_arrow(values, "a list of features")


def _checked(features: Any) -> Any:
    matrix = Matrix(features)
    matrix.require_finite("the matrix")
    return matrix.data
