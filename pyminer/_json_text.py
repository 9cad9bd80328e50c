"""Arrow columns spelled as JSON, without a Python call for each plain cell."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow

_dumps = json.JSONEncoder(ensure_ascii=False, default=str).encode


def json_of(column: pa.Array) -> pa.Array:
    """Return the JSON of each cell. A missing one stays missing."""
    column = _arrow.decoded(column)
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column.cast(_arrow.TEXT)
    if pa.types.is_floating(kind):
        return _of_floats(column if kind == pa.float32() else column.cast(pa.float64()))
    if _arrow.is_text(kind):
        return _of_texts(column)
    if _arrow.is_list(kind):
        offsets, values = _arrow.list_parts(column)
        items = _arrow.lists(offsets, json_of(values).fill_null("null"))
        arrays = _joined("[", pc.binary_join(items, _text(", ")), "]")
        return (
            _arrow.with_nulls(arrays, np.asarray(column.is_null())) if column.null_count else arrays
        )
    if pa.types.is_struct(kind) and kind.num_fields:
        objects = json_objects([field.name for field in kind], column.flatten())
        return _arrow.with_nulls(objects, np.asarray(column.is_null()))
    return _one_by_one(column)


def json_objects(names: Iterable[str], columns: Iterable[pa.Array], end: str = "") -> pa.Array:
    """Return an object for each row of one or more columns."""
    parts: list[Any] = []
    for name, column in zip(names, columns, strict=True):
        parts += [f"{', ' if parts else '{'}{_dumps(name)}: ", json_of(column).fill_null("null")]
    return _joined(*parts, "}" + end)


def _of_floats(column: pa.Array) -> pa.Array:
    column = pc.if_else(pc.is_finite(column), column, None)  # JSON has no infinity or NaN
    texts = column.cast(_arrow.TEXT)
    # Arrow spells 2.0 as 2, which would read back as an integer.
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
    return pc.if_else(is_whole, _joined(texts, ".0"), texts) if is_whole.true_count else texts


def _of_texts(column: pa.Array) -> pa.Array:
    text = _arrow.string_bytes(column)
    if ((text < ord(" ")) | (text == ord('"')) | (text == ord("\\"))).any():
        distinct = pc.dictionary_encode(column)
        return _one_by_one(distinct.dictionary).take(distinct.indices)
    return _joined('"', column, '"')


def _one_by_one(column: pa.Array) -> pa.Array:
    cells = column.to_pylist()
    return pa.array([None if cell is None else _dumps(cell) for cell in cells], _arrow.TEXT)


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        *(_text(p) if isinstance(p, str) else p for p in (*parts, ""))
    )


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, _arrow.TEXT)
