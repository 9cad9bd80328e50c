"""Files with a row of labels on each line, such as baskets and adjacency lists."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._native import data as native
from pyminer._types import Integers
from pyminer.data.cells import Converter, Field, Origin
from pyminer.data.files.delimited import place_of_row
from pyminer.data.files.dialect import read_sample
from pyminer.data.files.source import Block, InputFile
from pyminer.data.label_types import label_type_of

Chunk = tuple[Integers, pa.Array]


class RaggedFile:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.sample = read_sample(file, ragged=True)

    def chunks(self, label_type: type | None) -> Iterator[Chunk]:
        """Yield offsets and labels. Without a type, each chunk is integers if it can be."""
        first = min(bool(self.file.options.header), len(self.sample.rows))
        rows = partial(self._rows, label_type=label_type)
        return self.file.map_blocks(rows, self.sample.dialect, self.sample.starts[first])

    def _rows(self, block: Block, label_type: type | None) -> Chunk:
        dialect = self.sample.dialect
        if label_type is not str and (rows := native.split_integers(block.text, *dialect)):
            return rows[0], pa.array(rows[1])
        offsets, _, parts = native.split(block.text, *dialect)
        place = partial(place_of_row, self.file, block, dialect)
        origin = Origin(
            lambda at: place(int(np.searchsorted(offsets, at, "right")) - 1),
            dialect.separator,
            self.file.options,
            width=0 if dialect.quotes and block.has_quotes() else None,
        )
        converter = Converter(Field(0, "label"), "of labels", origin)
        return offsets, converter.convert(_arrow.strings(parts), label_type)


def read_chunks(files: list[RaggedFile]) -> list[Chunk]:
    """All rows, with labels of one type."""
    first = files[0].file
    chunks = list(_chunks_of(files, first.options.label_type))
    if first.options.label_type or label_type_of((c[1] for c in chunks), first.name) is int:
        return chunks
    return [(offsets, labels.cast(_arrow.TEXT)) for offsets, labels in chunks]


def stream_chunks(files: list[RaggedFile]) -> Callable[[], Iterator[Chunk]]:
    """Return what makes a pass. Finding out the type of the labels takes one of its own."""
    first = files[0].file
    parts = (labels for _, labels in _chunks_of(files, None))
    return partial(_chunks_of, files, first.options.label_type or label_type_of(parts, first.name))


def _chunks_of(files: list[RaggedFile], label_type: type | None) -> Iterator[Chunk]:
    for file in files:
        yield from file.chunks(label_type)
