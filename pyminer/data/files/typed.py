"""Tables in files whose cells have types: Parquet and JSON Lines."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from json import loads
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, _monitor
from pyminer.data.cells import Kind, Origin
from pyminer.data.files.source import Block, Dialect, InputFile

Chunks = Iterator[tuple[list[pa.Array], Origin]]
_LINES = re.compile(rb"\S.*")


def kind_of_type(kind: pa.DataType) -> Kind:
    if pa.types.is_dictionary(kind):
        return "text" if _arrow.is_text(kind.value_type) else "label"
    if _arrow.is_number(kind) or pa.types.is_boolean(kind):
        return "number"
    if pa.types.is_temporal(kind):
        return "time"
    return "text" if _arrow.is_text(kind) else "set" if _arrow.is_list(kind) else "any"


class TypedFile:
    def __init__(self, file: InputFile, schema: pa.Schema) -> None:
        self.file, self.schema = file, schema
        self.names: list[str] | None = schema.names
        self.width = len(schema)

    def kind_of(self, position: int) -> Kind:
        return kind_of_type(self.schema.types[position])


class ParquetFile(TypedFile):
    def __init__(self, file: InputFile) -> None:
        from pyarrow import parquet

        with file.open_seekable() as stream:
            super().__init__(file, parquet.read_schema(stream))

    def chunks(self, positions: Sequence[int]) -> Chunks:
        from pyarrow import parquet

        names = [self.schema.names[position] for position in positions]
        with self.file.open_seekable() as stream:
            reader = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            # The stated size is still encoded, and a dictionary can hide long repeated strings.
            row_bytes = (
                4 * sum(g.total_byte_size for g in groups) / max(reader.metadata.num_rows, 1)
            )
            n_rows = int(_config.batch_bytes() / max(row_bytes, 16 * len(names), 1)) + 1
            threads = _monitor.count_threads() > 1
            first = 1
            for batch in reader.iter_batches(n_rows, columns=names, use_threads=threads):
                yield [_arrow.one_chunk(batch[name]) for name in names], self._origin(first)
                first += len(batch)
        if first == 1:
            yield [pa.array([], self.schema.types[p]) for p in positions], self._origin(first)

    def _origin(self, first: int) -> Origin:
        return Origin(lambda row: f"{self.file.name}, row {first + row}")


class JsonLinesFile(TypedFile):
    """Its columns are the keys that occur in its first megabyte."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        block = next(file.blocks(Dialect(), size=1 << 20))
        try:
            found = self._parse(block, None).schema
        except ValueError:  # one key of mixed types must not stop the reading of the others
            found = self._schema_of_mixed(block)
        super().__init__(file, pa.schema(map(_without_dates, found)))

    def chunks(self, positions: Sequence[int]) -> Chunks:
        fields = [self.schema.field(position) for position in positions]
        for block in self.file.blocks(Dialect()):
            table = self._parse(block, list(dict.fromkeys(fields)))
            columns = [
                table[field.name] if field.name in table.schema.names else pa.nulls(len(table))
                for field in fields
            ]
            yield list(map(_arrow.one_chunk, columns)), self._origin(block)

    def _parse(self, block: Block, fields: list[pa.Field] | None) -> pa.Table:
        from pyarrow import json

        if not (block.text[:4096] > ord(" ")).any() and not (block.text > ord(" ")).any():
            return pa.schema(fields or []).empty_table()
        known = [field for field in fields or [] if "null" not in str(field.type)]
        is_closed = len(known) == len(fields or [None]) and "struct" not in str(known)
        others = "ignore" if is_closed else "infer"  # a later record's struct may have more keys
        with suppress(pa.ArrowInvalid):
            threads = json.ReadOptions(use_threads=_monitor.count_threads() > 1)
            return _read_json(block, threads, known, others)
        # As one piece, Arrow takes lines of any length, and counts rows from the start.
        whole = json.ReadOptions(use_threads=False, block_size=min(len(block.text) + 1, 2**31 - 1))
        with suppress(pa.ArrowInvalid):
            return _read_json(block, whole, known, others)
        try:  # a column of integers may turn out to hold floats
            texts = [field for field in known if "string" in str(field.type)]
            return _read_json(block, whole, texts, others if texts == known else "infer")
        except pa.ArrowInvalid as error:
            problem, _, row = str(error).partition(" in row ")
            at = int(row) if row.isdecimal() else len(list(_leading_objects(block)))
            raise ValueError(f"{self._origin(block).place(at)}: {problem}") from None

    def _schema_of_mixed(self, block: Block) -> list[pa.Field]:
        """Give each key the type of its first value."""
        fields: dict[str, pa.Field] = {}
        n_rows = 0
        for record in _leading_objects(block):
            n_rows += 1
            for key, value in record.items():
                if key not in fields or fields[key].type == pa.null():
                    fields[key] = pa.field(key, pa.null())
                    with suppress(pa.ArrowException, OverflowError):
                        fields[key] = pa.field(key, pa.scalar(value).type)
        if n_rows < len(_LINES.findall(block.text.data)):
            raise ValueError(f"{self._origin(block).place(n_rows)}: this is not one JSON object")
        return list(fields.values())

    def _origin(self, block: Block) -> Origin:
        def place(row: int) -> str:
            starts = np.array([line.start() for line in _LINES.finditer(block.text.data)])
            return self.file.place(block.start + int(starts.take(row, mode="clip")))

        return Origin(place)


def _read_json(block: Block, reading: Any, fields: list[pa.Field], others: str) -> pa.Table:
    from pyarrow import json

    parsing = json.ParseOptions(explicit_schema=pa.schema(fields), unexpected_field_behavior=others)
    return json.read_json(pa.BufferReader(block.text), reading, parsing)


def _leading_objects(block: Block) -> Iterator[dict[str, Any]]:
    """Yield records up to the first bad line, which Arrow does not name."""
    with suppress(ValueError, TypeError):
        for line in _LINES.finditer(block.text.data):
            yield dict.copy(loads(line[0]))


def _without_dates(field: pa.Field) -> pa.Field:
    """Arrow takes strings that look like dates for dates, which would change the user's labels."""
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_without_dates, kind)))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(_without_dates(kind.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(kind) else field
