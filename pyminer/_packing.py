"""Values as JSON plus plain arrays, with their types kept. Unpacking runs no code from the data."""

import datetime
import decimal
import math
import os
import uuid
from collections.abc import Callable, KeysView, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer import _arrow
from pyminer._labels import Labels, as_column, object_array
from pyminer._sparse import checked_csr, is_sparse
from pyminer._tables import is_pandas_frame, make_table
from pyminer._types import AnyArray

_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# Types that survive as text. A subclass comes before its parent.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "time": (datetime.time, str, datetime.time.fromisoformat),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
}


def pack(value: Any, arrays: dict[str, AnyArray]) -> Any:
    """Return JSON for the value, and add the arrays that it refers to. Raises TypeError."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    kind, content = _pack_tagged(value, arrays)
    return {kind: content}


def _pack_tagged(value: Any, arrays: dict[str, AnyArray]) -> tuple[str, Any]:
    for name, (kind, to_text, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return name, to_text(value)
    if isinstance(value, Labels):
        return "labels", pack(value.values, arrays)
    if isinstance(value, pa.Array):
        if _arrow.is_text(value.type) and not value.null_count:
            offsets, text = _arrow.string_parts(value)
            return "strings", pack((offsets - offsets[0], text[offsets[0] : offsets[-1]]), arrays)
        plain = pa.types.is_primitive(value.type) and not getattr(value.type, "tz", None)
        if plain and not value.null_count and not pa.types.is_time(value.type):
            return "arrow", pack(_arrow.to_numpy(value), arrays)
        value = object_array(value.to_pylist())
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return "objects", [pack(item, arrays) for item in value.tolist()]
        arrays[name := f"array{len(arrays)}"] = value
        return "array", name
    if is_sparse(value):
        matrix = checked_csr(value)
        return "sparse", pack((matrix.data, matrix.indices, matrix.indptr, matrix.shape), arrays)
    if is_pandas_frame(value):
        columns = [(name, as_column(column)) for name, column in value.items()]
        return "frame", pack((value.index.name, as_column(value.index), columns), arrays)
    if isinstance(value, pa.Table) or hasattr(value, "get_columns"):  # polars comes back as Arrow
        table = pa.table(value)
        return "table", pack({name: as_column(table[name]) for name in table.column_names}, arrays)
    if isinstance(value, os.PathLike):
        return "path", os.fspath(value)
    if isinstance(value, Mapping) or (hasattr(value, "index") and hasattr(value, "items")):
        return "dict", [[pack(key, arrays), pack(item, arrays)] for key, item in value.items()]
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return name, [pack(item, arrays) for item in value]
    if isinstance(value, range | KeysView) or hasattr(value, "tolist"):  # such as pandas' Index
        return "list", [pack(item, arrays) for item in value]
    raise TypeError(f"a {type(value).__name__}")


def unpack(packed: Any, arrays: Mapping[str, AnyArray]) -> Any:
    if not isinstance(packed, dict):
        return packed
    [(kind, content)] = packed.items()
    if kind in _AS_TEXT:
        return _AS_TEXT[kind][2](content)
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](unpack(item, arrays) for item in content)
    match kind:
        case "array":
            array = arrays[content]
            return np.asarray(array, array.dtype.newbyteorder("="), order="C")
        case "objects":
            return object_array([unpack(item, arrays) for item in content])
        case "dict":
            return {unpack(key, arrays): unpack(item, arrays) for key, item in content}
        case "arrow":
            return pa.array(unpack(content, arrays))
        case "strings":
            strings = _arrow.strings(unpack(content, arrays))
            strings.validate(full=True)
            return strings
        case "sparse":
            *parts, shape = unpack(content, arrays)
            return checked_csr(sparse.csr_array(tuple(parts), shape))
        case "frame":
            name, index, columns = unpack(content, arrays)
            frame = make_table(dict(columns), "pandas").infer_objects()
            return frame.set_axis(index.tolist()).rename_axis(name)
        case "table":
            columns = unpack(content, arrays)
            return pa.table({name: pa.array(column) for name, column in columns.items()})
        case "path":
            return Path(content)
        case "labels":
            values = unpack(content, arrays)
            if isinstance(values, pa.Array) or (values.dtype == object and values.ndim == 1):
                return Labels(values)
    raise ValueError(f"it holds an unknown kind of value, {kind!r}")
