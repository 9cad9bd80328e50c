"""The one writer of tables, for `pyminer.write` and the commands."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._atomic import replacing
from pyminer._labels import as_arrow, as_column, as_rows
from pyminer._paths import split_suffixes
from pyminer._tables import is_pandas_frame

Batches = Iterator[pa.RecordBatch]
_BATCH_ROWS = 1 << 16
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_575, 32_767


def write(table: Any, path: str | os.PathLike[str]) -> None:
    """Write a pandas, polars or Arrow table, whole or not at all.

    The extension picks the format: .csv, .tsv, .jsonl, .parquet or .xlsx. Text formats may add .gz,
    .bz2 or .zst. In CSV and xlsx a set of items is a JSON array. In CSV, text that a spreadsheet
    would run as a formula gets an apostrophe before it.

    >>> import pandas, pyminer
    >>> table = pandas.DataFrame({"items": [("salt, coarse", "tea")], "count": [3]})
    >>> pyminer.write(table, "sets.jsonl")
    >>> print(Path("sets.jsonl").read_text())
    {"items": ["salt, coarse", "tea"], "count": 3}
    """
    write_batches(batches_of(table), path)


def batches_of(table: Any) -> Batches:
    """Yield a table in batches, at least one."""
    if is_pandas_frame(table):
        if any(name is not None for name in table.index.names):
            table = table.reset_index()
        columns = [_from_pandas(column, name) for name, column in table.items()]
        table = pa.table(columns, [str(name) for name in table.columns])
    elif not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"table must be a pandas, polars or Arrow table, got {type(table).__name__}"
        )
    table = pa.table(table)
    return iter(table.to_batches(_BATCH_ROWS) or [pa.RecordBatch.from_pylist([], table.schema)])


def check_output(path: str | os.PathLike[str]) -> tuple[str, str | None]:
    """Return the format and compression for a path, so that a command can refuse it early."""
    extension, compression = split_suffixes(Path(path))
    if extension not in _WRITERS or (compression and extension in ("parquet", "xlsx")):
        known = ", ".join(f".{name}" for name in _WRITERS)
        raise ValueError(f"cannot tell which format to write {path} in: end its name with {known}")
    return extension, compression


def write_batches(
    batches: Iterable[pa.RecordBatch], path: str | os.PathLike[str], *, verbatim: bool = False
) -> None:
    """Write one or more batches. `verbatim` copies the user's own records without apostrophes."""
    extension, compression = check_output(path)
    if extension in ("csv", "tsv") and not verbatim:
        batches = map(without_formulas, batches)
    with (
        replacing(path) as file,
        pa.output_stream(file, compression) if compression else nullcontext(file) as stream,
    ):
        _WRITERS[extension](iter(batches), stream)


def without_formulas(batch: pa.RecordBatch) -> pa.RecordBatch:
    def escape(column: pa.Array) -> pa.Array:
        column = _arrow.decoded(column)
        if not _arrow.is_text(column.type) and not _arrow.is_binary(column.type):
            return column
        return pc.replace_substring_regex(column, r"^( *[-=+@\t\r])", r"'\1")

    names = escape(pa.array(batch.schema.names, pa.string())).to_pylist()
    return pa.record_batch([escape(column) for column in batch.columns], names)


def write_csv(batches: Batches, file: BinaryIO, delimiter: str = ",") -> None:
    from pyarrow import csv

    for number, batch in enumerate(batches):
        options = csv.WriteOptions(include_header=number == 0, delimiter=delimiter)
        csv.write_csv(_flattened(batch), file, options)


def _write_json_lines(batches: Batches, file: BinaryIO) -> None:
    for batch in batches:
        # JSON has no infinity or NaN, so those become null.
        columns = [
            pc.if_else(pc.is_finite(c), c, None) if pa.types.is_floating(c.type) else c
            for c in batch.columns
        ]
        rows = pa.record_batch(columns, batch.schema.names).to_pylist()
        file.write("".join(f"{_to_json(row)}\n" for row in rows).encode())


def _write_parquet(batches: Batches, file: BinaryIO) -> None:
    from pyarrow import parquet

    first = next(batches)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _write_xlsx(batches: Batches, file: BinaryIO) -> None:
    try:
        import xlsxwriter
    except ImportError:
        raise ImportError("writing .xlsx needs the package xlsxwriter") from None
    table = pa.Table.from_batches(map(_flattened, batches))
    if len(table) > _EXCEL_ROWS:
        raise ValueError(f"a sheet holds {_EXCEL_ROWS:,} rows, and the table has {len(table):,}")
    options = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        for at, name in enumerate(table.column_names):
            for row, value in enumerate([name, *table.column(at).to_pylist()]):
                # A sheet keeps 15 digits of a number, which would change a long id.
                long_id = isinstance(value, int) and abs(value) >= 10**15
                infinite = isinstance(value, float) and not math.isfinite(value)
                if not (isinstance(value, str) or long_id or infinite):
                    sheet.write(row, at, value)
                elif sheet.write_string(row, at, str(value)):
                    raise ValueError(f"{name} has a text of over {_EXCEL_CHARACTERS:,} characters")


_WRITERS: dict[str, Callable[[Batches, BinaryIO], None]] = {
    "csv": write_csv,
    "tsv": lambda batches, file: write_csv(batches, file, "\t"),
    "jsonl": _write_json_lines,
    "ndjson": _write_json_lines,
    "parquet": _write_parquet,
    "xlsx": _write_xlsx,
}
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _from_pandas(column: Any, name: Any) -> pa.Array:
    purpose = f"writing the column {name!r}"
    if (
        column.dtype == object
        and len(column)
        and isinstance(column.iloc[0], tuple | set | frozenset)
    ):
        offsets, values = as_rows(column.tolist())
        return _arrow.lists(offsets, as_arrow(values, purpose))
    return as_arrow(as_column(column), purpose)


def _flattened(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Replace lists and structs by their JSON, for formats whose cells hold one value."""
    columns = [_arrow.decoded(column) for column in batch.columns]
    columns = [_json_of(c) if pa.types.is_nested(c.type) else c for c in columns]
    return pa.record_batch(columns, batch.schema.names)


def _json_of(column: pa.Array) -> pa.Array:
    if not _arrow.is_list(column.type) or pa.types.is_nested(column.type.value_type):
        texts = [None if value is None else _to_json(value) for value in column.to_pylist()]
        return pa.array(texts, _arrow.TEXT)
    # Each distinct item is spelled once, and Arrow joins them.
    offsets, values = _arrow.list_parts(column)
    items = pc.dictionary_encode(_arrow.decoded(values), null_encoding="encode")
    spelled = pa.array(map(_to_json, items.dictionary.to_pylist()), _arrow.TEXT)
    opening, comma, closing, nothing = pa.array(["[", ", ", "]", ""], _arrow.TEXT)
    joined = pc.binary_join(_arrow.lists(offsets, spelled.take(items.indices)), comma)
    arrays = pc.binary_join_element_wise(opening, joined, closing, nothing)
    return _arrow.with_nulls(arrays, np.asarray(column.is_null()))
