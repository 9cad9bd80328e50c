"""The one writer of tables, for `pyminer.write` and the commands."""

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
from pyminer._json_text import json_objects, json_of
from pyminer._labels import as_arrow, as_column, as_rows
from pyminer._paths import split_suffixes
from pyminer._sheets import write_sheet
from pyminer._tables import is_pandas_frame

Batches = Iterator[pa.RecordBatch]
_BATCH_ROWS = 1 << 16
_FORMULA_STARTS = "-=+@\t\r"
_NUMBER = r"^ *[-+][0-9.,]+([eE][-+]?[0-9]+)? *$"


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
    if hasattr(table, "to_frame"):  # a Series
        table = table.to_frame()
    if is_pandas_frame(table):
        # An index of bare integers only numbers the rows. Any other holds the user's labels.
        if table.index.name is not None or (table.index.dtype.kind != "i" and len(table)):
            table = table.reset_index(drop=_repeats_column(table))
        columns = [_from_pandas(column, name) for name, column in table.items()]
        table = pa.table(columns, list(map(_column_name, table.columns)))
    elif not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"table must be a pandas, polars or Arrow table, got {type(table).__name__}"
        )
    table = pa.table(table)
    if table.num_columns == 0:
        raise ValueError("the table has no columns")
    return iter(table.to_batches(_BATCH_ROWS) or [pa.RecordBatch.from_pylist([], table.schema)])


def check_output(path: str | os.PathLike[str]) -> tuple[str, str | None]:
    """Return the format and compression for a path, so that a command can refuse it early."""
    extension, compression = split_suffixes(Path(path))
    if extension not in _WRITERS or (compression and extension in ("parquet", "xlsx")):
        known = ", ".join(f".{name}" for name in _WRITERS)
        raise ValueError(f"cannot tell which format to write {path} in: end its name with {known}")
    return extension, compression


def write_batches(
    batches: Iterable[pa.RecordBatch], path: str | os.PathLike[str], *, untyped: bool = False
) -> None:
    """Write one or more batches. `untyped` is as in `without_formulas`."""
    extension, compression = check_output(path)
    if extension in ("csv", "tsv"):
        batches = (without_formulas(batch, untyped) for batch in batches)
    with (
        replacing(path) as file,
        pa.output_stream(file, compression) if compression else nullcontext(file) as stream,
    ):
        _WRITERS[extension](iter(batches), stream)


def without_formulas(batch: pa.RecordBatch, untyped: bool = False) -> pa.RecordBatch:
    """Put an apostrophe before text that a spreadsheet would run.

    In `untyped` records, as copied from a text file, text such as -5 is a number and stays one.
    """

    def escape(column: pa.Array) -> pa.Array:
        column = _arrow.decoded(column)
        if not _arrow.is_text(column.type) and not _arrow.is_binary(column.type):
            return column
        offsets, text = _arrow.string_parts(column)
        first_bytes = text[offsets[:-1][offsets[:-1] < offsets[1:]]]
        if not np.isin(first_bytes, list(f" {_FORMULA_STARTS}".encode())).any():
            return column
        escaped = pc.replace_substring_regex(column, f"^( *[{_FORMULA_STARTS}])", r"'\1")
        if untyped:
            return pc.if_else(pc.match_substring_regex(column, _NUMBER), column, escaped)
        return escaped

    names = escape(pa.array(batch.schema.names, pa.string())).to_pylist()
    return pa.record_batch([escape(column) for column in batch.columns], names)


def write_csv(batches: Batches, file: BinaryIO, delimiter: str = ",") -> None:
    from pyarrow import csv

    for number, batch in enumerate(batches):
        options = csv.WriteOptions(include_header=number == 0, delimiter=delimiter)
        csv.write_csv(_flattened(batch), file, options)


def _write_json_lines(batches: Batches, file: BinaryIO) -> None:
    for batch in batches:
        lines = json_objects(batch.schema.names, batch.columns, "\n")
        file.write(_arrow.string_bytes(lines).data)


def _write_parquet(batches: Batches, file: BinaryIO) -> None:
    from pyarrow import parquet

    first = next(batches)
    schema = pa.schema(map(_storable, first.schema), first.schema.metadata)
    with parquet.ParquetWriter(file, schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch if batch.schema == schema else batch.cast(schema))


def _storable(field: pa.Field) -> pa.Field:
    """Arrow cannot write the categories of polars, which are views of strings."""
    kind = field.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return field.with_type(pa.dictionary(kind.index_type, pa.string(), kind.ordered))
    return field


_WRITERS: dict[str, Callable[[Batches, BinaryIO], None]] = {
    "csv": write_csv,
    "tsv": lambda batches, file: write_csv(batches, file, "\t"),
    "jsonl": _write_json_lines,
    "ndjson": _write_json_lines,
    "parquet": _write_parquet,
    "xlsx": lambda batches, file: write_sheet(
        pa.Table.from_batches(map(_flattened, batches)), file
    ),
}


def _repeats_column(frame: Any) -> bool:
    name = frame.index.name
    return name in frame and frame[name].tolist() == frame.index.tolist()


def _column_name(name: Any) -> str:
    """After `agg`, pandas has names such as ("price", "mean")."""
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def _from_pandas(column: Any, name: Any) -> pa.Array:
    purpose = f"writing the column {name!r}"
    # In Arrow, these are bare counts or structs.
    if str(getattr(column.dtype, "categories", column).dtype).startswith(("period", "interval")):
        column = column.astype(object).map(str, na_action="ignore")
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
    columns = [json_of(c) if pa.types.is_nested(c.type) else c for c in columns]
    return pa.record_batch(columns, batch.schema.names)
