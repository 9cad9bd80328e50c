"""Any input as a stream of Python records, for functions that the user writes."""

from collections.abc import Iterator, Mapping
from typing import Any

from pyminer._paths import names_files
from pyminer.data.cells import Field
from pyminer.data.files.options import FileOptions
from pyminer.data.files.source import Dialect, InputFile
from pyminer.data.tables import FileTable, SourceTable, open_table

_ROWS_AT_ONCE = 4096


def read_records(data: Any) -> Iterator[Any]:
    """Yield dicts for a table, lines for other text, and the elements of any other iterable."""
    if names_files(data):
        for file in InputFile.all_in(data, FileOptions()):
            is_table = file.format in ("csv", "tsv", "xlsx", "jsonl", "parquet")
            yield from _rows(FileTable([file])) if is_table else _lines(file)
    elif table := open_table(data, FileOptions()):
        yield from _rows(table)
    else:
        yield from data.items() if isinstance(data, Mapping) else data


def _rows(table: SourceTable) -> Iterator[dict[Any, Any]]:
    table.find_all_columns()
    fields = {str(at): Field(at, "any") for at in range(len(table.names))}
    if isinstance(table, FileTable):
        chunks: Any = (batch.columns for batch in table.partitions(fields).batches())
    else:
        chunks = [list(table.read(fields).values())]
    for columns in chunks:
        for start in range(0, len(columns[0]) if columns else 0, _ROWS_AT_ONCE):
            cells = [column[start : start + _ROWS_AT_ONCE].tolist() for column in columns]
            yield from (
                dict(zip(table.names, row, strict=True)) for row in zip(*cells, strict=True)
            )


def _lines(file: InputFile) -> Iterator[str]:
    for block in file.blocks(Dialect(), size=1 << 18):
        yield from map(bytes.decode, block.text.tobytes().splitlines())
