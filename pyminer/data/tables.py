"""One interface to a table, whether it is a frame, files, or a frame on Spark or Dask."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, engines
from pyminer._checks import is_integer
from pyminer._labels import Column, as_arrow, as_column, as_columns, concatenate
from pyminer._paths import names_files
from pyminer._tables import is_pandas_frame
from pyminer.data.cells import Converter, Field, Kind, Origin
from pyminer.data.files.ahead import map_ahead
from pyminer.data.files.delimited import DelimitedFile
from pyminer.data.files.json_lines import JsonLinesFile
from pyminer.data.files.layout import folded
from pyminer.data.files.options import FileOptions
from pyminer.data.files.source import InputFile, fit_in_memory
from pyminer.data.files.typed import ParquetFile, kind_of_type
from pyminer.data.label_types import LabelJudge
from pyminer.engines.cluster import column_names, column_type

Fields: TypeAlias = Mapping[str, Field]
ColumnKey: TypeAlias = str | int
_ROW_NUMBERS = ("", "Unnamed: 0", "__index_level_0__")  # what pandas and R call theirs


class SourceTable(ABC):
    """`read` and `partitions` take fields by the name to give each in the result."""

    description = "the frame"
    in_memory = True  # whether `read` is advisable
    options = FileOptions()  # those for numbers and dates apply to the text in a frame too
    names: list[Any]  # positions, where the table has no header

    def position(self, column: ColumnKey, parameter: str) -> int:
        """Find a column by its name, in any letter case, or by its number from 0."""
        for spell in (lambda name: name, lambda name: str(name).strip().casefold(), folded):
            found = [at for at, name in enumerate(self.names) if spell(name) == spell(column)]
            if len(found) > 1:
                raise ValueError(f"{parameter}: {self.description} has several columns {column!r}")
            if found:
                return found[0]
            if is_integer(column) and 0 <= int(column) < len(self.names):
                return int(column)
        if self.find_all_columns():
            return self.position(column, parameter)
        names = [str(name) for name in self.names]
        listed = difflib.get_close_matches(str(column), names, 20, 0) if len(names) > 20 else names
        is_unsplit = isinstance(self, FileTable) and len(names) == 1 and str(column) in names[0]
        raise ValueError(
            f"{parameter}: {self.description} has no column {column!r}. "
            f"It has {', '.join(listed) or 'none'}.{' To split that, pass sep=.' * is_unsplit}"
        )

    def other_positions(self, taken: Container[int] = ()) -> list[int]:
        """The columns that are neither taken nor row numbers."""
        names = enumerate(self.names)
        return [at for at, name in names if at not in taken and name not in _ROW_NUMBERS]

    def find_all_columns(self) -> bool:
        """Add the columns that only later rows have, as in JSON. Return whether there were any."""
        return False

    @abstractmethod
    def kind_of(self, position: int) -> Kind:
        """What a column seems to hold, judging by its type or its first cells."""

    @abstractmethod
    def read(self, fields: Fields) -> dict[str, Column]: ...

    @abstractmethod
    def partitions(self, fields: Fields) -> engines.Partitions: ...


def open_table(data: Any, options: FileOptions, named: Iterable[Any] = ()) -> SourceTable | None:
    """Return data as a table, or None if it is another Python object.

    `named` are the user's column arguments, which help to find a file's header.
    """
    if names_files(data):
        return FileTable(InputFile.all_in(data, options), named)
    if table := _open_frame(data):
        table.options = options
    return table


def are_dicts(data: Any) -> bool:
    """Whether data is a list of records, each a dict."""
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def _open_frame(data: Any) -> SourceTable | None:
    if engines.on_cluster(data):
        return ClusterTable(data)
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy polars frame
        data = data.collect()
    if isinstance(data, pa.RecordBatchReader):
        data = data.read_all()
    if isinstance(data, pa.Table | pa.RecordBatch):
        return FrameTable(data.schema.names, data.columns)
    if is_pandas_frame(data):
        return PandasTable(data)
    if hasattr(data, "get_columns"):
        return FrameTable(data.columns, data.get_columns())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return FrameTable(data.dtype.names, [data[name] for name in data.dtype.names])
    return None


class FrameTable(SourceTable):
    def __init__(self, names: Iterable[Any], columns: Sequence[Any]) -> None:
        self.names, self._columns = list(names), list(columns)
        self._converted: dict[int, Column] = {}

    @classmethod
    def of_records(cls, records: Any, width: int = 0) -> "FrameTable":
        """Make a table of a 2-D array, or of an iterable of dicts or of equally long tuples.

        `width` is the number of columns if there is no tuple to tell it.
        """
        if isinstance(records, np.ndarray):
            if records.ndim != 2:
                raise ValueError(f"expected an array of rows, got the shape {records.shape}")
            return cls(range(records.shape[1]), list(records.T))
        records = list(records) if isinstance(records, Iterator) else records
        if are_dicts(records):
            return cls._of_dicts(records)
        columns = as_columns(records, width)
        return cls(range(len(columns)), columns)

    @classmethod
    def _of_dicts(cls, records: list[Any]) -> "FrameTable":
        for row, record in enumerate(records):
            if type(record) is not dict and not isinstance(record, Mapping):
                raise TypeError(f"row {row} must be a dict like the first, but is {record!r:.60}")
        names = dict.fromkeys(chain.from_iterable(records))
        what = f"A table of {len(records):,} dicts with {len(names):,} keys"
        _config.require_memory(16 * len(records) * len(names), what, "Pass a sparse matrix.")
        return cls(names, [[record.get(name) for record in records] for name in names])

    def kind_of(self, position: int) -> Kind:
        column = self._column(position)
        if isinstance(column, pa.Array):
            return kind_of_type(column.type)
        cells = [cell for cell in column[:100] if cell is not None]
        if any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in cells):
            return "set"
        return "number" if all(isinstance(cell, int | float) for cell in cells) else "any"

    def read(self, fields: Fields) -> dict[str, Column]:
        origin = Origin(lambda row: f"row {row}", None, self.options)
        return _convert(
            fields, [self._column(f.position) for f in fields.values()], self.names, origin
        )

    def partitions(self, fields: Fields) -> engines.Partitions:
        return engines.MemoryPartitions([_batch(self.read(fields))])

    def plain_numbers(self, positions: list[int]) -> Any:
        """Return these columns as a matrix if that needs no conversion, or else None."""
        columns = [self._columns[position] for position in positions]
        if not all(map(_holds_plain_numbers, columns)):
            return None
        from pyminer._matrices import from_columns  # which imports SciPy

        return from_columns([column.to_numpy() for column in columns])

    def _column(self, position: int) -> Column:
        if position not in self._converted:
            self._converted[position] = as_column(self._given(position))
        return self._converted[position]

    def _given(self, position: int) -> Any:
        return self._columns[position]


class PandasTable(FrameTable):
    """pandas is slow to hand out columns, so only those that are read are asked for."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.columns.tolist(), ())
        self._frame = frame

    def plain_numbers(self, positions: list[int]) -> Any:
        dtypes = set(self._frame.dtypes.to_numpy()[positions])
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
            return None
        is_whole = positions == list(range(len(self.names)))
        chosen = self._frame if is_whole else self._frame.iloc[:, positions]
        return chosen.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)

    def _given(self, position: int) -> Any:
        return self._frame.iloc[:, position]


def _holds_plain_numbers(column: Any) -> bool:
    """Whether a column of Arrow or polars has integers or floats, and no gaps."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        kind = column.type
        return (pa.types.is_floating(kind) or pa.types.is_integer(kind)) and not column.null_count
    kind = getattr(column, "dtype", None) if hasattr(column, "has_nulls") else None
    return str(kind) in ("Float64", "Float32", "Int64", "Int32") and not column.has_nulls()


class FileTable(SourceTable):
    """Files with the same columns. Those with a header may have them in any order."""

    def __init__(self, files: list[InputFile], named: Iterable[Any] = ()) -> None:
        names = [name for name in named if isinstance(name, str)]
        opened = [_open_file(file, names) for file in files]
        self.files = [file for file in opened if file.width] or opened[:1]  # a shard may be empty
        self.description = self.files[0].file.name
        self.in_memory = fit_in_memory(files)
        self.names = list(self.files[0].names or range(self.files[0].width))
        self.options = files[0].options
        self._label_type = self.options.label_type

    def find_all_columns(self) -> bool:
        first, n_known = self.files[0], len(self.names)
        if isinstance(first, JsonLinesFile):
            first.find_all_columns()
            self.names = list(first.names or ())
        return len(self.names) > n_known

    def kind_of(self, position: int) -> Kind:
        return self.files[0].kind_of(position)

    def read(self, fields: Fields) -> dict[str, Column]:
        chunks = list(self._chunks(fields, {}, whole=True))
        as_text = self._text_labels(fields, lambda _: chunks)

        def join(role: str) -> Column:
            parts = [chunk[role] for chunk in chunks]
            return concatenate([p.cast(_arrow.TEXT) for p in parts] if role in as_text else parts)

        n_large = len(fields) if len(chunks) > 2 else 0
        return dict(zip(fields, map_ahead(join, fields, n_large), strict=True))

    def partitions(self, fields: Fields) -> engines.Partitions:
        # Labels are integers only if all are, and finding that out takes a pass of its own.
        types = dict.fromkeys(self._text_labels(fields, lambda some: self._chunks(some, {})), str)
        return engines.FilePartitions(lambda: map(_batch, self._chunks(fields, types)))

    def _text_labels(
        self, fields: Fields, chunks_of: Callable[[Fields], Iterable[dict[str, Column]]]
    ) -> set[str]:
        """Which label columns of text files must be strings, since their domain holds one."""
        if self._label_type or not any(isinstance(file, DelimitedFile) for file in self.files):
            return set()
        labels = {role: field for role, field in fields.items() if field.kind == "label"}
        domains = {role: field.domain or role for role, field in labels.items()}
        judges = {domain: LabelJudge(self.description) for domain in domains.values()}
        for chunk in chunks_of(labels) if labels else ():
            for role, domain in domains.items():
                judges[domain].add(chunk[role])
            if all(judge.has_text for judge in judges.values()):
                break
        return {role for role, domain in domains.items() if judges[domain].verdict() is str}

    def _chunks(
        self, fields: Fields, types: Mapping[str, type], whole: bool = False
    ) -> Iterator[dict[str, Column]]:
        label_types = {role: types.get(role, self._label_type) for role in fields}

        def convert(columns: list[Column], origin: Origin) -> dict[str, Column]:
            return _convert(fields, columns, self.names, origin, label_types)

        for file in self.files:
            positions = [self._position_in(file, field.position) for field in fields.values()]
            yield from file.chunks(positions, convert, whole)

    def _position_in(self, file: "OpenFile", position: int) -> int:
        if file.names == self.files[0].names or not (file.names and self.files[0].names):
            if position >= file.width:
                raise ValueError(f"{file.file.name} has no column {position}")
            return position
        if isinstance(file, JsonLinesFile) and self.names[position] not in file.names:
            file.find_all_columns()
        other = FrameTable(file.names, [])
        other.description = file.file.name
        return other.position(self.names[position], "data")


class ClusterTable(SourceTable):
    in_memory = False

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.names = column_names(frame)

    def kind_of(self, position: int) -> Kind:
        return kind_of_type(column_type(self.frame, position))

    def read(self, fields: Fields) -> dict[str, Column]:
        table = self.partitions(fields).collect(pa.schema(dict.fromkeys(fields, pa.null())))
        return {role: _arrow.one_chunk(table[role]) for role in fields}

    def partitions(self, fields: Fields) -> engines.Partitions:
        names, options = self.names, self.options
        wanted = [names[field.position] for field in fields.values()]

        def convert(partition: engines.Partition) -> Iterator[pa.RecordBatch]:
            origin = Origin(lambda row: f"a row of partition {partition.index}", None, options)
            for batch in partition:
                columns = [_arrow.decoded(batch[name]) for name in wanted]
                yield _batch(_convert(fields, columns, names, origin))

        return engines.partitions_of(self.frame, list(dict.fromkeys(wanted))).map_partitions(
            convert
        )


OpenFile: TypeAlias = DelimitedFile | ParquetFile | JsonLinesFile


def _open_file(file: InputFile, named: list[str]) -> OpenFile:
    if file.format == "parquet":
        return ParquetFile(file)
    if file.format == "jsonl":
        return JsonLinesFile(file)
    if file.format in ("csv", "tsv", "text", "xlsx"):
        return DelimitedFile(file, named)
    raise ValueError(f"{file.name} seems to be in the format {file.format!r}, which is not a table")


def _convert(
    fields: Fields,
    columns: Sequence[Column],
    names: Sequence[Any],
    origin: Origin,
    label_types: Mapping[str, type | None] | None = None,
) -> dict[str, Column]:
    return {
        role: Converter(field, repr(names[field.position]), origin).convert(
            column, (label_types or {}).get(role)
        )
        for (role, field), column in zip(fields.items(), columns, strict=True)
    }


def _batch(columns: Mapping[str, Column]) -> pa.RecordBatch:
    return pa.record_batch({role: as_arrow(column, role) for role, column in columns.items()})
