"""Tables in text files. Arrow reads the regular ones, and the native splitter all others."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pyminer import _arrow, _monitor
from pyminer._native import data as native
from pyminer.data.cells import Kind, Origin
from pyminer.data.files.layout import find_layout, is_numeric
from pyminer.data.files.source import Block, Dialect, InputFile


class DelimitedFile:
    def __init__(self, file: InputFile, named: Sequence[str]) -> None:
        self.file = file
        self.layout = find_layout(file, named)
        self.names = self.layout.header
        self.width = self.layout.width

    def kind_of(self, position: int) -> Kind:
        cells = [row[position] for row in self.layout.rows if position < len(row)]
        if any(cells) and all(cell[0] + cell[-1] == "[]" for cell in cells if cell):
            return "set"
        return "number" if is_numeric(cells) else "text"

    def chunks(self, positions: Sequence[int]) -> Iterator[tuple[list[pa.Array], Origin]]:
        """Yield the columns as strings, or as integers where those print as they were written."""
        dialect = self.layout.dialect
        for block in self.file.blocks(dialect, self.layout.start):
            columns = (
                self._integers(block, positions)
                or self._by_arrow(block, positions)
                or self._by_splitter(block, positions)
            )
            yield (
                columns,
                Origin(partial(place_of_row, self.file, block, dialect), dialect.separator),
            )

    def _integers(self, block: Block, positions: Sequence[int]) -> list[pa.Array] | None:
        rows = native.split_integers(block.text, *self.layout.dialect)
        if rows is None or not self.width or (np.diff(rows[0]) != self.width).any():
            return None
        return [pa.array(rows[1][position :: self.width]) for position in positions]

    def _by_arrow(self, block: Block, positions: Sequence[int]) -> list[pa.Array] | None:
        separator, quotes, _ = self.layout.dialect
        if len(separator.encode()) != 1 or not positions:
            return None
        quotes = quotes and block.has_quotes()  # Arrow is faster without them
        names = [str(position) for position in range(self.width)]
        wanted = [names[position] for position in dict.fromkeys(positions)]
        try:
            table = csv.read_csv(
                pa.py_buffer(block.text),
                csv.ReadOptions(column_names=names, use_threads=_monitor.count_threads() > 1),
                csv.ParseOptions(
                    delimiter=separator, quote_char=quotes and '"', newlines_in_values=quotes
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(wanted, _arrow.TEXT),
                    include_columns=wanted,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [_arrow.one_chunk(table[names[position]]) for position in positions]
        return None if _needs_splitter(columns) else columns

    def _by_splitter(self, block: Block, positions: Sequence[int]) -> list[pa.Array]:
        offsets, starts, parts = native.split(block.text, *self.layout.dialect)
        lengths = np.diff(offsets)
        # Separators may trail a row, as long as no text follows them.
        expected_end = np.minimum(offsets[:-1] + self.width, offsets[1:])
        wrong = (lengths < self.width) | (parts[0][offsets[1:]] != parts[0][expected_end])
        if wrong.any():
            row = wrong.argmax()
            hint = ". If the table starts below it, pass skip=" if row < 20 else ""
            raise ValueError(
                f"{self.file.place(block.start + starts[row])}: expected {self.width} cells, "
                f"found {lengths[row]}{hint}"
            )
        cells = _arrow.strings(parts)
        return [cells.take(offsets[:-1] + position) for position in positions]


def place_of_row(file: InputFile, block: Block, dialect: Dialect, row: int) -> str:
    starts = native.split(block.text, *dialect)[1]
    return file.place(block.start + int(starts[row]))


def _needs_splitter(columns: list[pa.Array]) -> bool:
    """Arrow keeps rows that are all blank, and sees no quote after a space."""
    maybe_blank = np.ones(len(columns[0]), bool)
    for column in columns:
        offsets, text = _arrow.string_parts(column)
        if native.are_clean((offsets, text)):
            maybe_blank[:] = False
            continue
        if len(text) == 0:
            continue
        is_spaced = text.take(offsets[:-1], mode="clip") == ord(" ")
        if is_spaced.any():
            trimmed = pc.ascii_ltrim(column, " ")
            if pc.starts_with(trimmed, '"').true_count:
                return True
            offsets = _arrow.string_parts(trimmed)[0]
        maybe_blank &= offsets[:-1] == offsets[1:]
    return bool(maybe_blank.any())
