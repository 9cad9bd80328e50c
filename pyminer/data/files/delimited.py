"""Tables in text files. Arrow reads the regular ones, and the native splitter all others."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pyminer import _arrow, _monitor
from pyminer._native import data as native
from pyminer.data.cells import Kind, Origin, is_set
from pyminer.data.files.dialect import split_rows
from pyminer.data.files.layout import all_are, find_layout, is_numeric
from pyminer.data.files.source import Block, Dialect, InputFile, quick_size
from pyminer.data.files.typed import Finish, T
from pyminer.data.numbers import MISSING_NUMBERS, is_number

_TOTALS = re.compile(rb'[\r\n]("?(?:grand )?totals?\b[^\r\n]*)[\s,;|]*\Z', re.IGNORECASE)
_ROW_COUNT = re.compile(rb"(?:^|(?<=[\r\n]))\(\d+ rows?(?: affected)?\)\s*\Z")


class DelimitedFile:
    def __init__(self, file: InputFile, named: Sequence[str]) -> None:
        self.file = file
        self.layout = find_layout(file, named)
        self.names = self.layout.header
        self.width = self.layout.width
        self._suits_arrow = len(self.layout.dialect.separator.encode()) == 1

    def first_cells(self, position: int) -> list[str]:
        return [row[position].strip() for row in self.layout.rows if position < len(row)]

    def kind_of(self, position: int) -> Kind:
        cells = self.first_cells(position)
        if all_are(is_set, cells):
            return "set"
        return "number" if is_numeric(cells) or _are_spoiled_numbers(cells) else "text"

    def chunks(
        self, positions: Sequence[int], finish: Finish[T], whole: bool = False
    ) -> Iterator[T]:
        """The columns are strings, or integers where those print as they were written."""
        dialect = self.layout.dialect

        def parse(block: Block) -> T:
            block = self.without_row_count(block)
            self._refuse_totals(block)
            quotes = dialect.quotes and block.has_quotes()  # Arrow is faster without them
            columns = (
                self._integers(block, positions)
                or self._by_arrow(block, positions, quotes)
                or self._by_splitter(block, positions)
            )
            self._refuse_second_header(block, positions, columns)
            place = partial(place_of_row, self.file, block, dialect)
            options, width = self.file.options, self.width if quotes else None
            return finish(
                columns, Origin(place, dialect.separator, options, self.layout.decimal, width)
            )

        size = quick_size(len(positions)) if whole else 0
        return self.file.map_blocks(parse, dialect, self.layout.start, size)

    def without_row_count(self, block: Block) -> Block:
        """The clients of databases end a table with a line such as `(3 rows)`."""
        tail = block.text[-64:].tobytes() if block.is_last and self.names else b""
        found = _ROW_COUNT.search(tail)
        return block._replace(text=block.text[: -len(found[0])]) if found else block

    def _refuse_second_header(
        self, block: Block, positions: Sequence[int], columns: list[pa.Array]
    ) -> None:
        """Files that were joined end to end repeat their header, perhaps after a byte-order mark."""
        if not self.names or self.width < 2 or not columns:
            return
        position, cells = max(zip(positions, columns, strict=True), key=lambda pair: pair[0])
        name = self.names[position]
        if not _arrow.is_text(cells.type) or not name:
            return
        is_name = pc.equal(cells, pa.scalar(name, cells.type))
        if not is_name.true_count:
            return
        rows = pc.indices_nonzero(is_name)
        for at, column in enumerate(self._by_splitter(block, range(self.width))):
            rows = rows.filter(
                pc.equal(pc.utf8_trim(column.take(rows), '\ufeff" '), self.names[at])
            )
        if len(rows):
            place = place_of_row(self.file, block, self.layout.dialect, rows[0].as_py())
            raise ValueError(f"{place} repeats the header: remove it, or pass the parts as a glob")

    def _refuse_totals(self, block: Block) -> None:
        """A spreadsheet's last row may be no data. It has a word above numbers, or gaps above text."""
        tail = block.text[-4096:].tobytes() if block.is_last and self.width > 1 else b""
        if b"otal" not in tail.lower() or not (last := _TOTALS.search(tail)):
            return
        row = split_rows(last[1].replace(b'"', b""), self.layout.dialect)[0][0]
        if row[0].lower().rstrip(":") not in ("total", "totals", "grand total"):
            return
        above = [self.first_cells(at)[:-1] for at in range(self.width)]
        has_gaps = any(not cell and all(cells) for cell, cells in zip(row, above, strict=False))
        if (
            all_are(is_number, row[1:])
            and row[0] not in above[0]
            and (has_gaps or is_numeric(above[0]))
        ):
            place = self.file.place(block.start + len(block.text) - len(tail) + last.start(1))
            raise ValueError(f"{place} looks like a row of totals, which is no data: remove it")

    def _integers(self, block: Block, positions: Sequence[int]) -> list[pa.Array] | None:
        rows = native.split_integers(block.text, *self.layout.dialect)
        if rows is None or not self.width or (np.diff(rows[0]) != self.width).any():
            return None
        return [pa.array(rows[1][position :: self.width]) for position in positions]

    def _by_arrow(
        self, block: Block, positions: Sequence[int], quotes: bool
    ) -> list[pa.Array] | None:
        if not self._suits_arrow or not positions:
            return None
        separator = self.layout.dialect.separator
        threads = _monitor.count_threads() > 1 and len(block.text) > 1 << 18
        piece = 1 << 20 if threads else min(len(block.text) + 1, 2**31 - 1)
        names = [str(position) for position in range(self.width)]
        wanted = [names[position] for position in dict.fromkeys(positions)]
        try:
            table = csv.read_csv(
                pa.py_buffer(block.text),
                csv.ReadOptions(column_names=names, use_threads=threads, block_size=piece),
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
        maybe_blank = np.ones(len(table), bool)
        for at, column in enumerate(columns):
            if native.are_clean(_arrow.string_parts(column)):
                maybe_blank[:] = False
                continue
            columns[at] = pc.ascii_trim(column, " \t")
            if quotes and not columns[at].equals(column):
                self._suits_arrow = False  # it does not say which blanks were within quotes
                return None
            maybe_blank &= np.diff(_arrow.string_parts(columns[at])[0]) == 0
        return None if maybe_blank.any() else columns  # Arrow keeps rows that are all blank

    def _by_splitter(self, block: Block, positions: Sequence[int]) -> list[pa.Array]:
        offsets, starts, parts = native.split(block.text, *self.layout.dialect)
        lengths = np.diff(offsets)
        # Separators may trail a row, as long as no text follows them.
        expected_end = np.minimum(offsets[:-1] + self.width, offsets[1:])
        wrong = (lengths < self.width) | (parts[0][offsets[1:]] != parts[0][expected_end])
        if wrong.any():
            row, seen = wrong.argmax(), repr(self.layout.dialect.separator or " ")
            hint = (
                ". Pass skip= if the table starts below, or sep= if that is not " + seen
                if row < 20
                else ""
            )
            raise ValueError(
                f"{self.file.place(block.start + starts[row])}: expected {self.width} cells, "
                f"found {lengths[row]}{hint}"
            )
        cells = _arrow.strings(parts)
        return [cells.take(offsets[:-1] + position) for position in positions]


def place_of_row(file: InputFile, block: Block, dialect: Dialect, row: int) -> str:
    starts = native.split(block.text, *dialect)[1]
    return file.place(block.start + int(starts[row]))


def _are_spoiled_numbers(cells: list[str]) -> bool:
    """Numbers with a spreadsheet's errors, or fractions with one odd cell. They are no categories."""
    odd = {c for c in cells if not is_number(c) and c.lower() not in MISSING_NUMBERS}
    numbers = [cell for cell in cells if is_number(cell)]
    if numbers and all(re.fullmatch(r"#[A-Z/0]+[!?]", cell) for cell in odd):
        return True
    return len(odd) == 1 and sum("." in c or "," in c for c in set(numbers)) >= 10
