"""Tables in files whose cells have types, and Parquet among them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

import pyarrow as pa

from pyminer import _arrow, _config, _monitor
from pyminer._labels import Column
from pyminer.data.cells import Kind, Origin
from pyminer.data.files.source import InputFile

T = TypeVar("T")
# What becomes of a chunk's columns. It may run on another thread. Where `chunks` is told that the
# `whole` file will be joined, it picks the size that is quickest.
Finish: TypeAlias = Callable[[list[Column], Origin], T]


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
        return kind_of_type(self.schema.field(position).type)


class ParquetFile(TypedFile):
    def __init__(self, file: InputFile) -> None:
        from pyarrow import parquet

        with file.open_seekable() as stream:
            super().__init__(file, parquet.read_schema(stream))

    def chunks(
        self, positions: Sequence[int], finish: Finish[T], whole: bool = False
    ) -> Iterator[T]:
        from pyarrow import parquet

        names = [self.schema.field(position).name for position in positions]
        with self.file.open_seekable() as stream:
            reader = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            # The stated size is still encoded, and a dictionary can hide long repeated strings.
            row_bytes = (
                4 * sum(g.total_byte_size for g in groups) / max(reader.metadata.num_rows, 1)
            )
            n_rows = int(_config.batch_bytes() / max(row_bytes, 16 * len(names), 1)) + 1
            options = {"columns": names, "use_threads": _monitor.count_threads() > 1}
            batches = reader.iter_batches(n_rows * (32 if whole else 1), **options)
            first = 1
            for batch in batches:
                yield finish([_arrow.one_chunk(batch[name]) for name in names], self._origin(first))
                first += len(batch)
        if first == 1:
            empty = [pa.array([], self.schema.field(position).type) for position in positions]
            yield finish(empty, self._origin(first))

    def _origin(self, first: int) -> Origin:
        return Origin(lambda row: f"{self.file.name}, row {first + row}", None, self.file.options)
