"""Turns a column of cells into what a data class asks for, or names the cell that is wrong."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._labels import Column, as_arrow, as_rows
from pyminer._native import data as native
from pyminer.data.dates import looks_like_date, parse_dates
from pyminer.data.files.options import FileOptions
from pyminer.data.label_types import plain_integers, whole_numbers
from pyminer.data.numbers import BLANKS, is_number, parse_numbers

Kind = Literal["label", "text", "number", "time", "set", "any"]
# NumPy prints no commas, and Python would join ['tea' 'jam'] to one string.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\d++)(\s++(?=['"\d-]))?""")


@dataclass(frozen=True)
class Field:
    """A column to read, by its position in the table.

    label   as it is. From a text file: trimmed, and an integer if all labels of its `domain` are.
    text    a string, untrimmed
    number  a finite float64, at least `minimum`
    time    a float64: a number as it is, a date as seconds since 1970
    set     a list of labels. In a text file, a JSON array, or a list as Python prints it.
    any     as it is; from a text file, a string
    """

    position: int
    kind: Kind
    required: bool = False
    domain: str | None = None  # shared by columns that hold the same things, such as nodes
    minimum: float = -np.inf


class Origin(NamedTuple):
    """Where a column comes from."""

    place: Callable[[int], str]  # names a row, as "row 3" or "a.csv, line 4"
    separator: str | None = None  # None unless the cells come from a text file
    options: FileOptions = FileOptions()
    decimal: str = "."  # the likely decimal mark
    # Where cells may have been quoted: how many a row has, or 0 if that varies.
    width: int | None = None


class Converter:
    def __init__(self, field: Field, name: str, origin: Origin) -> None:
        self.field, self.name, self.origin = field, name, origin

    def convert(self, column: Column, label_type: type | None) -> Column:
        match self.field.kind:
            case "label" if self.origin.separator is not None:
                column = self._labels(column, label_type)
            case "number":
                column = self._numbers(self._arrow(column))
            case "time":
                column = self._times(self._arrow(column))
            case "text":
                column = self._texts(column)
            case "set" if self.origin.separator is not None:
                column = self._sets(column)
        if self.field.required:
            self._refuse_missing(column)
        return column

    def _fail(self, row: Any, problem: str, kind: type[Exception] = ValueError) -> NoReturn:
        raise kind(f"{self.origin.place(int(row))}, column {self.name}: {problem}")

    def _refuse_missing(self, column: Column) -> None:
        if not isinstance(column, pa.Array):
            missing = np.fromiter((cell is None for cell in column), bool, len(column))
        elif column.null_count or pa.types.is_floating(column.type):
            missing = _arrow.to_numpy(column.is_null(nan_is_null=True))
        else:
            return
        if missing.any():
            self._fail(missing.argmax(), "the value is missing or NaN")

    def _arrow(self, column: Column) -> pa.Array:
        if not isinstance(column, pa.Array) and any(isinstance(cell, str) for cell in column):
            return pa.array([None if cell is None else str(cell) for cell in column], _arrow.TEXT)
        return _arrow.decoded(as_arrow(column, f"the column {self.name}"))

    def _labels(self, cells: pa.Array, label_type: type | None) -> pa.Array:
        if pa.types.is_integer(cells.type):
            return cells.cast(_arrow.TEXT) if label_type is str else cells
        parse = whole_numbers if label_type is int else plain_integers
        if label_type is not str and (integers := parse(cells)) is not None:
            return integers
        if label_type is int:
            row = _first_failure(cells, lambda part: parse(part) is not None)
            self._fail(
                row, f"{cells[row].as_py()!r:.60} is not a plain integer, as labels are here"
            )
        self._refuse_swallowed_rows(cells)
        if native.are_clean(_arrow.string_parts(cells)):
            return cells
        labels = pc.utf8_trim(cells, BLANKS)
        is_blank = pc.equal(pc.binary_length(labels), 0)
        return pc.if_else(is_blank, None, labels) if is_blank.true_count else labels

    def _refuse_swallowed_rows(self, cells: pa.Array) -> None:
        """A stray quote that a later one happens to close makes one label of the rows between."""
        _, separator, options, _, width = self.origin
        if (
            width is None
            or options.quotes
            or not native.contains(_arrow.string_parts(cells)[1], "\n")
        ):
            return
        n_lines, n_cuts = (
            pc.count_substring(cells, part).to_numpy() for part in ("\n", separator or " ")
        )
        is_rows = (n_lines > 0) & (n_cuts > 0) & ((n_cuts == n_lines * (width - 1)) | (width == 0))
        if is_rows.any():
            self._fail(
                is_rows.argmax(),
                "a quote seems not to be closed, since its cell holds whole rows. Pass quotes=True "
                "if that is meant, or quotes=False if quotes are ordinary text in this file",
            )

    def _texts(self, column: Column) -> pa.Array:
        if isinstance(column, pa.Array):
            column = _arrow.decoded(column)
            if _arrow.is_text(column.type) or self.origin.separator is not None:
                return column.cast(_arrow.TEXT)
        cells = column.tolist()
        for row, cell in enumerate(cells):
            if cell is not None and not isinstance(cell, str):
                self._fail(row, f"{cell!r:.60} is not text", TypeError)
        return pa.array(cells, _arrow.TEXT)

    def _sets(self, cells: pa.Array) -> pa.Array:
        texts = cells.cast(_arrow.TEXT).to_pylist()
        sets = [_read_set(text.strip() or "[]") for text in texts]
        if None in sets:
            self._fail(sets.index(None), f"{texts[sets.index(None)]!r:.60} is not a JSON array")
        offsets, values = as_rows(sets)
        return _arrow.lists(offsets, as_arrow(values, f"the column {self.name}"))

    def _numbers(self, column: pa.Array) -> pa.Array:
        if _arrow.is_text(column.type):
            marks = self.origin.options.decimal, self.origin.decimal
            column = parse_numbers(column, *marks, self._fail)
        elif not _arrow.is_number(column.type) and column.type not in (pa.bool_(), pa.null()):
            raise TypeError(f"the column {self.name} must hold numbers, but holds {column.type}")
        column = column.cast(pa.float64(), safe=False)
        values = _arrow.to_numpy(column)
        lowest = max(self.field.minimum, np.finfo(float).min)
        if len(values) and not (values.min() >= lowest and values.max() < np.inf):
            wrong = np.isinf(values) | (values < lowest)
            if wrong.any():
                value = values[wrong.argmax()]
                rule = "finite" if np.isinf(value) else f"at least {lowest:g}"
                self._fail(wrong.argmax(), f"the number must be {rule}, but is {value:g}")
            column = pa.array(values, from_pandas=True)  # NaN becomes missing
        return column

    def _times(self, column: pa.Array) -> pa.Array:
        if _arrow.is_text(column.type):
            first_cells = "\n".join(cell[:60] for cell in column[:100].to_pylist() if cell)
            if looks_like_date(first_cells):
                column = parse_dates(column, self.origin.options.dayfirst, self._fail)
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            microseconds = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
        return self._numbers(column)


def is_set(cell: str) -> bool:
    return _read_set(cell) is not None and not is_number(cell)  # (1,5) is an accountant's -1.5


def _read_set(cell: str) -> list[Any] | None:
    """pyminer.write gives JSON, and pandas whatever Python prints."""
    if cell.startswith("frozenset({"):
        cell = cell.removeprefix("frozenset(").removesuffix(")")
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    for read in (json.loads, _read_printed):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            items = read(cell)
            is_whole = isinstance(items, list | tuple | set) and ... not in items
            return list(items) if is_whole else None
    return None


def _read_printed(cell: str) -> Any:
    if cell.startswith("["):
        cell = _ITEM.sub(lambda item: item[1] + "," * bool(item[2]), cell)
    return ast.literal_eval(cell)


def _first_failure(cells: pa.Array, is_fine: Callable[[pa.Array], bool]) -> int:
    """Find by halving what Arrow reports without a position."""
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_fine(cells[low:middle]) else (low, middle)
    return low
