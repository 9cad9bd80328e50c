"""Documents in files: a line or a file each, and the whole records of tables."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, _config
from pyminer._labels import as_arrow
from pyminer._native import data as native
from pyminer._types import Bytes
from pyminer.data.files.delimited import DelimitedFile
from pyminer.data.files.json_lines import JsonLinesFile
from pyminer.data.files.source import Block, Dialect, InputFile
from pyminer.data.tables import OpenFile
from pyminer.engines.blobs import coalesce


class DocumentFile(InputFile):
    """Read in small blocks, since parsing one takes ten times its size."""

    def blocks(self, dialect: Dialect, start: int | None = None, size: int = 0) -> Iterator[Block]:
        modest = min(max(self.estimated_bytes >> 10, 1 << 20), _config.batch_bytes())
        return super().blocks(dialect, start, size or modest)


def read_lines(files: list[InputFile]) -> Iterator[pa.RecordBatch]:
    for file in files:
        for lines in _lines_of(file):
            yield pa.record_batch({"text": pc.ascii_rtrim(lines, "\r\n")})


def read_whole(files: list[InputFile], data: Any) -> Iterator[pa.RecordBatch]:
    """A file's id is its name, within the folder if `data` is one."""
    given = data if isinstance(data, list | tuple) else [data]
    folder = Path(given[0]).expanduser() if len(given) == 1 else None

    def read(file: InputFile) -> pa.RecordBatch:
        path = Path(file.name)
        name = path.relative_to(folder).as_posix() if folder and folder.is_dir() else file.name
        blocks = file.blocks(Dialect(), size=min(file.estimated_bytes + 1, _config.batch_bytes()))
        text = b"".join(block.text.data for block in blocks)
        spelled = os.fsencode(name).decode(errors="backslashreplace")
        return pa.record_batch({"id": [spelled], "text": pa.array([text], _arrow.TEXT)})

    return coalesce(map(read, files), 1 << 20)


def all_columns(file: OpenFile) -> Iterator[pa.RecordBatch]:
    """Yield the records of a table. Cells of a text file stay text, and JSON has all its keys."""
    if isinstance(file, JsonLinesFile):
        for block in file.file.blocks(Dialect()):
            if found := file.columns_of(block):
                yield pa.record_batch({k: as_arrow(c, f"the key {k!r}") for k, c in found.items()})
        return
    names = [str(name) for name in file.names or range(file.width)]
    for columns in file.chunks(range(file.width), lambda columns, _: columns):
        if isinstance(file, DelimitedFile):
            columns = [column.cast(_arrow.TEXT) for column in columns]
        yield pa.record_batch(columns, names)


def spelling_of(file: OpenFile | InputFile) -> tuple[Any, ...]:
    """The extension under which a file's records can be copied, and what else must be equal."""
    if isinstance(file, DelimitedFile) and file.file.format != "xlsx":
        extension = "tsv" if file.layout.dialect.separator == "\t" else "csv"
        return (
            extension if file.layout.dialect.separator else "txt",
            file.layout.dialect,
            file.names,
        )
    if isinstance(file, InputFile):
        return ("txt",)
    return ("jsonl" if isinstance(file, JsonLinesFile) else None,)


def header_as_written(file: OpenFile | InputFile) -> bytes:
    """All that precedes the records, after the byte-order mark if there is one."""
    if not isinstance(file, DelimitedFile):
        return b""
    return file.file.head(file.layout.start)


def records_as_written(file: OpenFile | InputFile) -> Iterator[pa.Array]:
    """Yield the text of each record of a text file, with its line end."""
    if isinstance(file, InputFile):
        yield from _lines_of(file)
    elif isinstance(file, DelimitedFile):
        for block in file.file.blocks(file.layout.dialect, file.layout.start):
            text = file.without_row_count(block).text
            starts, text = native.split(text, *file.layout.dialect)[1], _ended(text)
            yield _arrow.strings((np.append(starts, len(text)), text))
    else:
        yield from _lines_of(file.file)


def _lines_of(file: InputFile) -> Iterator[pa.Array]:
    """Yield the lines that are not blank, with their ends."""
    for block in file.blocks(Dialect()):
        if len(text := _ended(block.text)):
            ends = np.flatnonzero(text <= ord("\r"))
            following = text.take(ends + 1, mode="clip")
            is_lone_return = (text[ends] == ord("\r")) & (following != ord("\n"))
            ends = ends[(text[ends] == ord("\n")) | is_lone_return]
            lines = _arrow.strings((np.append(0, ends + 1), text))
            is_blank = pc.ascii_is_space(lines)
            yield lines.filter(pc.invert(is_blank)) if is_blank.true_count else lines


def _ended(text: Bytes) -> Bytes:
    is_ended = len(text) == 0 or text[-1] in (ord("\n"), ord("\r"))
    return text if is_ended else np.append(text, np.uint8(ord("\n")))
