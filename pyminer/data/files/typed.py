"""Tables in files whose cells have types: Parquet and JSON Lines."""

import re
from collections.abc import Iterator, Sequence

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
        found = self._parse(next(file.blocks(Dialect(), size=1 << 20)), None).schema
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
        # Only strings are pinned: an integer column may still turn out to hold floats.
        pinned = [field for field in fields or [] if "string" in str(field.type)]
        others = "ignore" if fields and len(pinned) == len(fields) else "infer"
        options = json.ParseOptions(
            explicit_schema=pa.schema(pinned), unexpected_field_behavior=others
        )
        try:
            threads = json.ReadOptions(use_threads=_monitor.count_threads() > 1)
            return json.read_json(pa.BufferReader(block.text), threads, options)
        except pa.ArrowInvalid:
            pass
        try:  # as one piece, Arrow takes lines of any length, and counts rows from the start
            whole = json.ReadOptions(
                use_threads=False, block_size=min(len(block.text) + 1, 2**31 - 1)
            )
            return json.read_json(pa.BufferReader(block.text), whole, options)
        except pa.ArrowInvalid as error:
            problem, _, row = str(error).partition(" in row ")
            place = self._origin(block).place(
                int(row) if row.isdecimal() else _first_bad_row(block)
            )
            raise ValueError(f"{place}: {problem}") from None

    def _origin(self, block: Block) -> Origin:
        def place(row: int) -> str:
            starts = np.array([line.start() for line in _LINES.finditer(block.text.data)])
            return self.file.place(block.start + int(starts.take(row, mode="clip")))

        return Origin(place)


def _first_bad_row(block: Block) -> int:
    """Arrow does not say where the syntax is wrong."""
    from json import loads

    for row, line in enumerate(_LINES.finditer(block.text.data)):
        try:
            dict.keys(loads(line[0]))
        except (ValueError, TypeError):
            return row
    return 0


def _without_dates(field: pa.Field) -> pa.Field:
    """Arrow takes strings that look like dates for dates, which would change the user's labels."""
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_without_dates, kind)))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(_without_dates(kind.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(kind) else field
