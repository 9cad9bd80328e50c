"""Records in JSON: one on each line, or all in one array."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, _config, _monitor
from pyminer._labels import Column, as_column
from pyminer.data.cells import Origin
from pyminer.data.files.source import Block, Dialect, InputFile, quick_size
from pyminer.data.files.typed import Finish, T, TypedFile, kind_of_type
from pyminer.data.numbers import cast_or_none

_LINES = re.compile(rb"\S[^\r\n]*")
_LONG_INTEGER = pa.decimal128(38)
# Python and pandas write NaN for a missing value, though JSON has no such word.
_decode = json.JSONDecoder(
    parse_constant=lambda word: None if word == "NaN" else float(word)
).decode
_NULL = pa.field("", pa.null())
_has_half_pair = re.compile("[\ud800-\udfff]").search


class JsonLinesFile(TypedFile):
    """Its columns are the keys of its first records, until `find_all_columns` adds the others."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(file, pa.schema([]))
        if re.match(rb"\s*\[\s*[{\]]", file.head()[file.text_start :]):
            file.replace_text(_array_as_lines(file), "record")
        block = next(file.blocks(Dialect(), size=1 << 18))
        self._has_all_columns = block.is_last or not file.can_be_read_again
        self._add_columns([self._fields_of(block)])

    def find_all_columns(self) -> None:
        if not self._has_all_columns:
            self._add_columns(self.file.map_blocks(self._fields_of, Dialect()))
            self._has_all_columns = True

    def chunks(
        self, positions: Sequence[int], finish: Finish[T], whole: bool = False
    ) -> Iterator[T]:
        fields = [self.schema.field(position) for position in positions]

        def parse(block: Block) -> T:
            columns = self.columns_of(block, list(dict.fromkeys(fields)))
            return finish([_as_integers(columns[f.name]) for f in fields], self._origin(block))

        return self.file.map_blocks(parse, Dialect(), size=quick_size(1) if whole else 0)

    def columns_of(self, block: Block, fields: list[pa.Field] | None = None) -> dict[str, Column]:
        """Read these keys, or else all. Python reads what Arrow cannot, or names the bad line."""
        if (table := _by_arrow(block, fields)) is None:
            records = self._records(block)
            fields = _first_types(records) if fields is None else fields
            return {field.name: self._column(records, field, block) for field in fields}
        found = dict(zip(table.column_names, map(_arrow.one_chunk, table.columns), strict=True))
        return {field.name: pa.nulls(len(table)) for field in fields or ()} | found

    def _add_columns(self, found: Iterable[list[pa.Field]]) -> None:
        known = {field.name: field for field in self.schema}
        for fields in found:
            known |= {f.name: f for f in fields if known.get(f.name, _NULL).type == pa.null()}
        super().__init__(self.file, pa.schema(known.values()))

    def _fields_of(self, block: Block) -> list[pa.Field]:
        table = _by_arrow(block, None)
        return _first_types(self._records(block)) if table is None else list(table.schema)

    def _records(self, block: Block) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = []
        try:
            for line in _LINES.finditer(block.text.data):
                records.append(dict.copy(_decode(line[0].decode())))
        except (ValueError, TypeError, RecursionError):
            place = self._origin(block).place(len(records))
            raise ValueError(f"{place}: this is not one JSON object") from None
        return records

    def _column(self, records: list[dict[str, Any]], field: pa.Field, block: Block) -> Column:
        values = [record.get(field.name) for record in records]
        if field.type == pa.null():
            [field] = _first_types({field.name: value} for value in values)

        def fail(row: int, problem: str) -> NoReturn:
            raise ValueError(f"{self._origin(block).place(row)}, key {field.name!r}: {problem}")

        for row, value in enumerate(values):
            if value is not None and isinstance(value, str) != _arrow.is_text(field.type):
                fail(row, f"{value!r:.60} is not like the values above it, which are {field.type}")
            if isinstance(value, str) and _has_half_pair(value):
                fail(row, "the text holds half of a surrogate pair")
        return as_column(values)

    def _origin(self, block: Block) -> Origin:
        def place(row: int) -> str:
            starts = np.array([line.start() for line in _LINES.finditer(block.text.data)])
            return self.file.place(block.start + int(starts.take(row, mode="clip")))

        return Origin(place, None, self.file.options)


def _by_arrow(block: Block, fields: list[pa.Field] | None) -> pa.Table | None:
    if not _LINES.search(block.text[:4096].data) and not (block.text > ord(" ")).any():
        return pa.schema(fields or []).empty_table()
    known = [field for field in fields or [] if "null" not in str(field.type)]
    # A later record's struct may have more keys.
    is_closed = len(known) == len(fields or [None]) and "struct" not in str(known)
    table = _read(block, known, is_closed)
    if table is None and (texts := [f for f in known if "int" not in str(f.type)]) != known:
        table = _read(block, texts, False)  # integers may turn out to be floats, but not text
        kinds = {field.name: kind_of_type(field.type) for field in table.schema} if table else {}
        if any(kinds.get(f.name) not in (kind_of_type(f.type), "any", None) for f in known):
            return None
    if table is None:
        return None
    if fields is not None:
        table = table.select([f.name for f in fields if f.name in table.column_names])
    exact = [_exact(_without_dates(field), table[field.name]) for field in table.schema]
    return table if exact == list(table.schema) else _read(block, exact, True)


def _read(block: Block, fields: list[pa.Field], is_closed: bool) -> pa.Table | None:
    from pyarrow import json as arrow_json

    parsing = arrow_json.ParseOptions(
        pa.schema(fields), unexpected_field_behavior="ignore" if is_closed else "infer"
    )
    # Small pieces are quicker, but only as one piece does Arrow take lines of any length.
    threads = _monitor.count_threads() > 1 and len(block.text) > 1 << 20
    for piece in (1 << 20 if threads else 1 << 22, min(len(block.text) + 1, 2**31 - 1)):
        reading = arrow_json.ReadOptions(threads, piece)
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return arrow_json.read_json(pa.BufferReader(block.text), reading, parsing)
    return None


def _first_types(records: Iterable[dict[str, Any]]) -> list[pa.Field]:
    """Give each key the type of its first value."""
    types: dict[str, pa.DataType] = {}
    for record in records:
        for key, value in record.items():
            if types.setdefault(key, pa.null()) == pa.null():
                with suppress(pa.ArrowException, OverflowError):
                    types[key] = pa.string() if isinstance(value, str) else pa.scalar(value).type
    return list(pa.schema(types))


def _without_dates(field: pa.Field) -> pa.Field:
    """Arrow takes strings that look like dates for dates, which would change the user's labels."""
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_without_dates, kind)))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(_without_dates(kind.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(kind) else field


def _exact(field: pa.Field, column: pa.ChunkedArray) -> pa.Field:
    """Arrow reads integers beyond 63 bits, such as hashes, as floats, which would change them."""
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_exact(field.type.value_field, pc.list_flatten(column))))
    if field.type != pa.float64() or not 2**63 <= (pc.max(pc.abs(column)).as_py() or 0) < 1e38:
        return field
    return field.with_type(_LONG_INTEGER) if pc.floor(column).equals(column) else field


def _as_integers(column: Column) -> Column:
    is_long = isinstance(column, pa.Array) and column.type == _LONG_INTEGER
    return (cast_or_none(column, pa.uint64()) or column) if is_long else column


def _array_as_lines(file: InputFile) -> bytes:
    ways_out = "Save it as JSON Lines, with a record on each line, which is read in blocks."
    _config.require_memory(16 * file.estimated_bytes, file.name, ways_out)
    try:
        records = json.loads(b"".join(block.text.data for block in file.blocks(Dialect())))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"cannot read {file.name} as one JSON array: {error}") from None
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return "".join(lines).encode(errors="backslashreplace")
