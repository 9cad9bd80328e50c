"""Where a sketch's items come from: a Python object, a frame, files, or a frame on a cluster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, engines
from pyminer._checks import is_integer
from pyminer._native import data as native
from pyminer._native.streams import Batch
from pyminer._paths import expand, names_files
from pyminer._types import AnyArray
from pyminer.data.cells import Converter, Field, Origin
from pyminer.data.files.options import FileKeywords, FileOptions
from pyminer.data.files.pipe import open_once
from pyminer.data.files.source import Dialect, InputFile
from pyminer.data.tables import ColumnKey, FileTable, FrameTable, SourceTable, open_table
from pyminer.streams._batches import Tuples, batches_of, with_counts

Columns: TypeAlias = ColumnKey | Sequence[ColumnKey] | None
_TABLE_FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx")
_NO_SEPARATOR: Any = b"\xff"  # never occurs in UTF-8
_LINE_BLOCK_BYTES = 1 << 22


class Source:
    """Items, with their counts if there are any. It can be read once.

    Either `items` is an object in memory, or `partitions` has records. Their columns are "item", or
    "0", "1" and so on for the parts of a tuple, and perhaps "count".
    """

    def __init__(self, data: Any, column: Columns, counts: Any, options: FileKeywords) -> None:
        count_key = counts if isinstance(counts, str) or is_integer(counts) else None
        self.items, self.counts = data, counts if count_key is None else None
        self.partitions: engines.Partitions | None = None
        keys = list(column) if isinstance(column, list | tuple) else [column]
        named = [key for key in (*keys, count_key) if key is not None]
        if not keys:
            raise ValueError("column must name at least one column")
        self.table = self._open(data, named, options)
        if self.table is None:
            return
        fields = _fields(self.table, column, count_key)
        self.positions = [field.position for field in fields.values()]
        if isinstance(data, pa.RecordBatchReader):  # it may be endless, so it is not loaded
            records = (b.select(self.positions).rename_columns(list(fields)) for b in data)
            self.partitions = engines.FilePartitions(lambda: records)
        elif isinstance(self.table, FrameTable):
            columns = self.table.read(fields)
            self.items, self.counts = _items_of(columns), columns.get("count", self.counts)
        else:
            self.partitions = self.table.partitions(fields)
        if self.is_remote and self.counts is not None:
            raise TypeError("on a cluster, counts must name a column")

    @property
    def is_remote(self) -> bool:
        return self.partitions is not None and self.partitions.is_remote

    def batches(self, seed: int) -> Iterator[Batch]:
        if self.partitions is None:
            batches = batches_of(self.items, seed)
        else:
            batches = read_records(self.partitions.batches(), seed)
        return batches if self.counts is None else with_counts(batches, self.counts)

    def _open(self, data: Any, named: list[Any], options: FileKeywords) -> SourceTable | None:
        if names_files(data):
            return self._open_files(data, named, options)
        if options:
            raise TypeError(f"{min(options)}= is not an option, unless the items are in files")
        if type(data) in (list, tuple) or (type(data) is np.ndarray and not data.dtype.names):
            return FrameTable.of_records(data, len(named)) if named else None
        if isinstance(data, pa.RecordBatchReader):
            return FrameTable(data.schema.names, [])
        if type(data).__name__ == "Column" and type(data).__module__.startswith("pyspark"):
            raise TypeError("for a column on Spark, pass its DataFrame and column=")
        table = open_table(data, FileOptions())
        if table is None and named:
            raise TypeError(f"a {type(data).__name__} has no columns to name")
        return table

    def _open_files(self, data: Any, named: list[Any], options: FileKeywords) -> SourceTable | None:
        if unknown := options.keys() - FileKeywords.__annotations__.keys():
            raise TypeError(f"{min(unknown)}= is not an option")
        given = FileOptions(**options)
        given = replace(given, label_type=given.label_type or str)
        files = [open_once(path, given) for path in expand(data)]
        if named or given.sep is not None or any(file.format in _TABLE_FORMATS for file in files):
            table = FileTable(files, named)
            if table.names:
                return table
            files = []  # they are empty
        self.partitions = engines.FilePartitions(lambda: _read_lines(files))
        return None


def read_records(records: Iterable[pa.RecordBatch], seed: int) -> Iterator[Batch]:
    for record in records:
        columns = dict(zip(record.schema.names, record.columns, strict=True))
        batches = batches_of(_items_of(columns), seed)
        if "count" in columns:
            batches = with_counts(batches, _as_numbers(columns["count"]))
        yield from batches


def _items_of(columns: Mapping[str, Any]) -> Any:
    if "item" in columns:
        return columns["item"]
    return Tuples([column for role, column in columns.items() if role != "count"])


def _as_numbers(counts: pa.Array) -> pa.Array:
    """Text files give strings. Integers are tried first, since a float could round them."""
    if not _arrow.is_text(counts.type):
        return counts
    with suppress(pa.ArrowInvalid):
        return counts.cast(pa.int64())
    try:
        return counts.cast(pa.float64())
    except pa.ArrowInvalid as error:
        raise ValueError(f"counts must be whole numbers: {error}") from None


def _fields(table: SourceTable, column: Columns, counts: ColumnKey | None) -> dict[str, Field]:
    taken = [] if counts is None else [table.position(counts, "counts")]
    if isinstance(column, list | tuple):
        positions = {str(at): table.position(key, "column") for at, key in enumerate(column)}
    elif column is not None:
        positions = {"item": table.position(column, "column")}  # type: ignore[arg-type]
    else:
        # pandas writes its index under a blank name.
        free = [at for at, name in enumerate(table.names) if at not in taken and name != ""]
        if len(free) != 1:
            names = ", ".join(map(str, table.names[:20])) or "none"
            raise ValueError(f"pass column= to pick the items: {table.description} has {names}")
        positions = {"item": free[0]}
    fields = {role: Field(position, "label") for role, position in positions.items()}
    return fields | ({"count": Field(taken[0], "label", required=True)} if taken else {})


def _read_lines(files: list[InputFile]) -> Iterator[pa.RecordBatch]:
    """Each line is an item, without the blanks around it. A blank line is a missing one."""
    for file in files:
        if file.format == "npy":
            raise ValueError(f"{file.name} is an array: pass numpy.load(path, mmap_mode='r')")
        n_skipped = int(bool(file.options.header))
        for block in file.blocks(Dialect(), size=min(_LINE_BLOCK_BYTES, _config.batch_bytes())):
            _, starts, parts = native.split(block.text, _NO_SEPARATOR, False, False)
            lines = _arrow.strings(parts)[n_skipped:]
            if file.options.label_type is int:
                lines = _as_integers(lines, file, block.start + starts[n_skipped:])
            n_skipped = 0 if len(starts) else n_skipped
            yield pa.record_batch({"item": lines})
            if (n_blank := _count_lines(block.text) - len(starts)) > 0:
                yield pa.record_batch({"item": pa.nulls(n_blank, lines.type)})


def _count_lines(text: AnyArray) -> int:
    """Lines end in LF or CRLF, or in an old Mac's CR. The last need not end."""
    n_ends = np.count_nonzero(text == ord("\n")) or np.count_nonzero(text == ord("\r"))
    return int(n_ends) + (len(text) > 0 and text[-1] not in b"\r\n")


def _as_integers(lines: pa.Array, file: InputFile, starts: Any) -> pa.Array:
    origin = Origin(lambda row: file.place(int(starts[row])), "")
    return Converter(Field(0, "label"), "0", origin).convert(lines, int)
