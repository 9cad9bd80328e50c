"""Labels to dense numbers and back. This is the only place that does either."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._native import data as native
from pyminer._native import objects
from pyminer._sparse import is_sparse
from pyminer._types import AnyArray, Codes, Hashes, Integers, RaggedCodes

# An Arrow array, or an object array for values that Arrow would change, such as 7 beside "7".
Column: TypeAlias = Any


def as_column(values: Any) -> Column:
    """Turn a list, iterator, NumPy, pandas, polars or Arrow column into a Column."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _arrow.one_chunk(values)
    if isinstance(values, str | bytes):
        raise TypeError(f"expected a list of values, got the single value {values!r:.60}")
    dtype = getattr(_not_sparse(values), "dtype", None)
    if isinstance(dtype, np.dtype):
        values = np.asarray(values)
        if values.ndim != 1:
            raise ValueError(f"expected one column of values, got the shape {values.shape}")
        if dtype.kind == "M" and np.datetime_data(dtype)[0] in ("D", "s", "ms", "us"):
            is_outside = (values < np.datetime64("0001")) | (values >= np.datetime64("10000"))
            if is_outside.any():
                raise ValueError(f"the date {values[is_outside][0]} is not in the years 1 to 9999")
        if dtype.kind in "iufbmM":
            return pa.array(np.ascontiguousarray(values, dtype.newbyteorder("=")), from_pandas=True)
        values = values.tolist()
    elif hasattr(values, "iloc") and dtype is not None:  # a Series has no Arrow stream in pandas 2
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError):  # categories of mixed types
            return _arrow.one_chunk(pa.array(values))
    elif hasattr(values, "__arrow_c_stream__") and str(dtype) != "Object":
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
            return _arrow.one_chunk(pa.chunked_array(values))
    return _from_collected(*objects.collect(values))


def as_rows(rows: Any) -> tuple[Integers, Column]:
    """Turn an iterable of iterables, or a column of lists, into offsets and one Column."""
    if hasattr(_not_sparse(rows), "dtype") and getattr(rows, "ndim", 1) == 1:
        rows = as_column(rows)
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        if _arrow.is_list(rows.type):
            return _arrow.list_parts(rows)
        rows = rows.to_pylist()
    offsets, collected = objects.collect_rows(rows)
    return offsets, _from_collected(*collected)


def as_columns(records: Iterable[Any], width: int) -> list[Column]:
    """Turn equally long tuples into Columns. Without any, there are `width` empty ones."""
    collected = objects.collect_columns(_not_sparse(records), width)
    return [_from_collected(*column) for column in collected]


def as_arrow(column: Column, purpose: str) -> pa.Array:
    """Return the column in Arrow, or say why `purpose` cannot have it."""
    if isinstance(column, pa.Array):
        return column
    kinds = sorted({type(value).__name__ for value in column if value is not None})
    if len(kinds) <= 1 or kinds == ["float", "int"]:
        with suppress(pa.ArrowException, OverflowError):
            return _arrow.one_chunk(pa.array(column.tolist()))
    raise TypeError(f"{purpose} needs values of one plain type, but got {' and '.join(kinds)}")


def object_array(values: Sequence[Any]) -> AnyArray:
    return np.fromiter(values, object, len(values))


def concatenate(columns: Sequence[Column]) -> Column:
    """Join columns end to end. Every value stays as it is, also where their types differ."""
    columns = [column for column in columns if len(column)] or list(columns[:1])
    if len(columns) == 1:
        return columns[0]
    arrays = [_widened(_arrow.decoded(c)) for c in columns if isinstance(c, pa.Array)]
    if len(arrays) == len(columns) and len({array.type for array in arrays}) == 1:
        return pa.concat_arrays(arrays)
    return as_column([value for column in columns for value in column.tolist()])


def concatenate_rows(parts: Sequence[tuple[Integers, Column]]) -> tuple[Integers, Column]:
    if len(parts) <= 1:
        return parts[0] if parts else (np.zeros(1, np.int64), pa.nulls(0))
    lengths = np.concatenate([np.diff(offsets) for offsets, _ in parts])
    return _arrow.offsets_of(lengths), concatenate([values for _, values in parts])


def spellings(label: Any) -> list[Any]:
    """Return what a label could be in a text file: 7 and "7" for either, but only "007" for that."""
    if isinstance(label, int | str) and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", str(label)):
        return [int(label), str(label)]
    return [label]


class Labels:
    """The labels of the numbers 0, 1, 2 and so on. `encode` makes them, sorted."""

    def __init__(self, values: Column) -> None:
        self.values = values

    @classmethod
    def range(cls, n: int, start: int = 0) -> "Labels":
        return cls(pa.array(np.arange(start, start + n, dtype=np.int64)))

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels, (self.values,)

    @cached_property
    def objects(self) -> list[Any]:
        return self.values.tolist()

    @property
    def label_type(self) -> type | None:
        """int or str, if all labels are that: how a fitted model reads later files."""
        if not isinstance(self.values, pa.Array) or len(self) == 0:
            return None
        kind = self.values.type
        return int if pa.types.is_integer(kind) else str if _arrow.is_text(kind) else None

    def take(self, codes: AnyArray) -> Column:
        return self.values.take(codes)

    def to_numpy(self) -> AnyArray:
        if isinstance(self.values, pa.Array) and _arrow.is_number(self.values.type):
            return _arrow.to_numpy(self.values)
        return object_array(self.objects)

    def find(self, values: Any) -> Codes:
        """Return the number of each value, or -1 where it is not a label."""
        if not isinstance(values, list | tuple) or len(values) > 64:
            values = as_column(values)
            if isinstance(values, pa.Array) and isinstance(self.values, pa.Array):
                values = _widened(_arrow.decoded(values))
                if values.type == self.values.type and 8 * len(values) > len(self):
                    return _arrow.to_numpy(pc.index_in(values, self.values).fill_null(-1))
            values = values.tolist()
        number_of = self._numbers.get
        return np.array([number_of(value, -1) for value in values], np.int32)

    def locate(self, values: Any, noun: str) -> Codes:
        """Like `find`, but a value that is not a label raises "unknown <noun>"."""
        if not isinstance(values, list | tuple):
            values = as_column(values)
        codes = self.find(values)
        if len(codes) and codes.min() < 0:
            at = int(codes.argmin())
            value = objects.plain(as_column(values[at : at + 1]).tolist()[0])
            hint = ""
            if self.label_type and not isinstance(value, self.label_type):
                hint = f" (a {type(value).__name__}; the labels are {self.label_type.__name__})"
            raise ValueError(f"unknown {noun} {value!r}{hint}")
        return codes

    def refuse_retyped(self, values: Iterable[Any], noun: str) -> None:
        """Where unknown labels are normal, raise for "7" if 7 is a label, and the other way round."""
        for value in map(objects.plain, values):
            is_other_type = self.label_type and not isinstance(value, self.label_type)
            if is_other_type and any(other in self._numbers for other in spellings(value)):
                self.locate([value], noun)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {label: number for number, label in enumerate(self.objects)}


class Sets(NamedTuple):
    """Rows of distinct label numbers. Kernels take it as it is, for their (offsets, values)."""

    offsets: Integers
    codes: Codes
    labels: Labels

    @classmethod
    def encode(cls, offsets: Integers, values: Column) -> "Sets":
        """Number the values, and drop the missing ones and the repeats within a row."""
        return cls.from_codes(offsets, *encode(values))

    @classmethod
    def from_codes(cls, offsets: Integers, codes: Codes, labels: Labels) -> "Sets":
        """Drop -1 and the repeats within a row. This overwrites `codes`."""
        offsets = native.keep_distinct(offsets, codes, len(labels))
        return cls(offsets, codes[: offsets[-1]], labels)

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def ragged(self) -> RaggedCodes:
        return self.offsets, self.codes

    def take(self, rows: AnyArray) -> "Sets":
        return Sets(*native.take_rows(self.ragged, rows.astype(np.int64, copy=False)), self.labels)

    def to_tuples(self) -> AnyArray:
        return objects.make_tuples(self.offsets, self.codes, self.labels.objects)

    def to_arrow(self) -> pa.Array:
        labels = as_arrow(self.labels.values, "Arrow")
        if labels.type == pa.int64():
            return _arrow.lists(self.offsets, native.take(labels.to_numpy(), self.codes))
        if labels.type == _arrow.TEXT:
            parts = native.take_rows(_arrow.string_parts(labels), self.codes)
            return _arrow.lists(self.offsets, _arrow.strings(parts))
        return _arrow.lists(self.offsets, labels.take(self.codes))


def encode(column: Column) -> tuple[Codes, Labels]:
    """Return a fresh array with the number of each value, -1 if missing, and the sorted labels."""
    if not isinstance(column, pa.Array):
        return _encode_objects(column)
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
        column = pc.add(
            _arrow.with_nulls(column, _arrow.to_numpy(pc.is_nan(column).fill_null(True))), 0.0
        )
    if column.null_count:
        codes = np.full(len(column), -1, np.int32)
        present = column.is_valid()
        codes[_arrow.to_numpy(present)], labels = encode(_arrow.one_chunk(column).filter(present))
        return codes, labels
    kind = column.type
    if len(column) == 0 and pa.types.is_null(kind):
        return np.empty(0, np.int32), Labels.range(0)
    if pa.types.is_dictionary(kind):
        positions, used = encode(column.indices)
        numbers, labels = encode(_arrow.one_chunk(column.dictionary).take(used.values))
        return numbers[positions], labels
    if kind != pa.int32():
        column = _widened(_arrow.one_chunk(column))
    if column.type in (pa.int32(), pa.int64()):
        codes, integers = native.encode(column.to_numpy())
        return codes, Labels(pa.array(integers))
    if _arrow.is_text(kind) or _arrow.is_binary(kind):
        codes, parts = native.encode(_arrow.string_parts(column))
        return codes, Labels(_arrow.strings(parts, column.type))
    if pa.types.is_nested(getattr(kind, "storage_type", kind)):
        raise TypeError(
            f"a label must be a single value, such as text, but the column holds {kind}"
        )
    distinct = pc.unique(column).sort()
    return _arrow.to_numpy(pc.index_in(column, distinct)).copy(), Labels(distinct)


def encode_together(columns: Sequence[Column]) -> tuple[list[Codes], Labels]:
    """Number several columns that share their labels, such as both ends of the edges."""
    codes, labels = encode(concatenate(columns))
    return np.split(codes, np.cumsum([len(column) for column in columns[:-1]], dtype=int)), labels


def hash_rows(columns: Sequence[Column]) -> Hashes:
    """Hash the labels of each row, to the same number in every process."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if not isinstance(column, pa.Array):
            column = pa.array(map(repr, column), _arrow.TEXT)
        column = _arrow.decoded(column)
        if pa.types.is_integer(column.type):
            native.hash_into(column.fill_null(0).cast(pa.int64(), safe=False).to_numpy(), hashes)
            continue
        if pa.types.is_floating(column.type):
            column = pc.add(column.cast(pa.float64()), 0.0)  # -0.0 equals 0.0
        text = column if _arrow.is_binary(column.type) else column.cast(_arrow.TEXT)
        native.hash_into(_arrow.string_parts(text), hashes)
    return hashes


def _not_sparse(values: Any) -> Any:
    """SciPy would iterate over a sparse matrix without checking its indices."""
    if is_sparse(values):
        raise TypeError("expected a list or a column of values, got a sparse matrix")
    return values


def _widened(array: pa.Array) -> pa.Array:
    """Make integers of any width int64, unless they are too large for it."""
    if pa.types.is_integer(array.type) and array.type != pa.int64():
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.int64())
    return array


def _from_collected(values: Any, missing: list[int]) -> Column:
    if isinstance(values, list):
        return object_array(values)
    array = _arrow.strings(values) if isinstance(values, tuple) else pa.array(values)
    if not missing:
        return array
    if len(missing) == len(array):
        return pa.nulls(len(array))
    is_missing = np.zeros(len(array), bool)
    is_missing[missing] = True
    return _arrow.with_nulls(array, is_missing)


def _encode_objects(column: AnyArray) -> tuple[Codes, Labels]:
    values = column.tolist()
    try:
        distinct = _sorted(value for value in dict.fromkeys(values) if value is not None)
    except TypeError as error:
        raise TypeError(f"a label must be a single hashable value: {error}") from None
    numbers = {None: -1} | {label: number for number, label in enumerate(distinct)}
    codes = np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))
    return codes, Labels(as_column(distinct))


def _sorted(labels: Iterable[Any]) -> list[Any]:
    """Sort numbers first, then each other type by its name. What has no order goes by its repr."""
    by_type: dict[str, list[Any]] = {}
    for label in labels:
        name = "" if isinstance(label, int | float) else type(label).__name__
        by_type.setdefault(name, []).append(label)
    for group in by_type.values():
        group.sort(key=repr)
        with suppress(TypeError):
            group[:] = sorted(group)
    return [label for name in sorted(by_type) for label in by_type[name]]
