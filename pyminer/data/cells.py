"""Turns a column of cells into what a data class asks for, or names the cell that is wrong."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._labels import Column, as_arrow, as_rows
from pyminer._native import data as native

Kind = Literal["label", "text", "number", "time", "set", "any"]
_BLANKS = " \t\r\n\xa0\0"  # real exports have no-break spaces, and the odd stray NUL
MISSING_NUMBERS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Field:
    """A column to read, by its position in the table.

    label   as it is. From a text file: trimmed, and an integer if all labels of its `domain` are.
    text    a string, untrimmed
    number  a finite float64, at least `minimum`
    time    a float64: a number as it is, a date as seconds since 1970
    set     a list of labels. In a text file, a JSON array.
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
            missing = np.equal(column, None)  # type: ignore[call-overload]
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
        if label_type is not str and (integers := plain_integers(cells)) is not None:
            return integers
        if label_type is int:
            row = _first_failure(cells, lambda part: plain_integers(part) is not None)
            self._fail(
                row, f"{cells[row].as_py()!r:.60} is not a plain integer, as labels are here"
            )
        if native.are_clean(_arrow.string_parts(cells)):
            return cells
        labels = pc.utf8_trim(cells, _BLANKS)
        is_blank = pc.equal(pc.binary_length(labels), 0)
        return pc.if_else(is_blank, None, labels) if is_blank.true_count else labels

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
        sets = []
        for row, cell in enumerate(cells.to_pylist()):
            try:
                sets.append(list.copy(json.loads(cell.strip() or "[]")))
            except (ValueError, TypeError, AttributeError):
                self._fail(row, f"{cell!r:.60} is not a JSON array")
        offsets, values = as_rows(sets)
        return _arrow.lists(offsets, as_arrow(values, f"the column {self.name}"))

    def _numbers(self, column: pa.Array) -> pa.Array:
        if _arrow.is_text(column.type):
            column = self._parse_numbers(column)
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

    def _parse_numbers(self, cells: pa.Array) -> pa.Array:
        if self.origin.separator == ";":  # where 1.200 beside 950 may well be a whole number
            has_point = pc.match_substring(cells, ".")
            grouped = pc.match_substring_regex(
                cells.filter(has_point), r"^ *[-+]?[1-9]\d{0,2}\.\d{3} *$"
            )
            if 0 < grouped.true_count == len(grouped) < len(cells) / 2:
                row = pc.index(has_point, True).as_py()
                self._fail(row, f"the point in {cells[row].as_py()!r} may or may not be decimal")
        if (numbers := cast_or_none(cells, pa.float64())) is not None:
            return numbers
        cleaned = pc.utf8_trim(cells, _BLANKS)
        is_missing = pc.is_in(pc.ascii_lower(cleaned), pa.array(MISSING_NUMBERS, _arrow.TEXT))
        cleaned = pc.if_else(is_missing, None, cleaned)
        has_comma = pc.match_substring(cleaned, ",")
        if has_comma.true_count and self.origin.separator is not None:
            # Beside semicolons a comma is decimal. Elsewhere 1,234 could also be a whole number.
            grouped = pc.match_substring_regex(cleaned, r"^[-+]?[1-9]\d{0,2}(,\d{3})+$")
            doubtful = self.origin.separator != ";" and grouped.true_count == has_comma.true_count
            if doubtful or pc.match_substring(cleaned, ".").true_count:
                row = pc.index(has_comma, True).as_py()
                self._fail(
                    row, f"the comma in {cells[row].as_py()!r:.60} may or may not be decimal"
                )
            cleaned = pc.replace_substring(cleaned, ",", ".")
        if (numbers := cast_or_none(cleaned, pa.float64())) is None:
            row = _first_failure(cleaned, lambda part: cast_or_none(part, pa.float64()) is not None)
            self._fail(row, f"{cells[row].as_py()!r:.60} is not a number")
        return numbers

    def _times(self, column: pa.Array) -> pa.Array:
        if _arrow.is_text(column.type):
            is_date = pc.match_substring_regex(column[:1000], r"\d[-/.:]\d+[-/.:]\d|\pL{3}.*\d{2}")
            if is_date.true_count:
                column = self._parse_dates(pc.utf8_trim(column, _BLANKS))
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            microseconds = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
        return self._numbers(column)

    def _parse_dates(self, cells: pa.Array) -> pa.Array:
        import pandas

        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        if (dates := cast_or_none(cells, pa.timestamp("us"))) is not None:
            return dates
        distinct = pc.dictionary_encode(cells)
        texts = distinct.dictionary.to_pandas()
        readings = [
            pandas.to_datetime(texts, format="mixed", dayfirst=first, errors="coerce", utc=True)
            for first in (False, True)
        ]
        # Only a date that starts with its day or its month can be read in two ways.
        parts = texts.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]")
        day_first = (parts[0].astype(float) > 12).any() or (parts[1] == ".").any()
        month_first = (parts[2].astype(float) > 12).any()
        dates = readings[0].mask(parts[0].notna() & day_first, readings[1])
        unsettled = parts[0].notna() & (readings[0] != readings[1]) & (day_first == month_first)
        for wrong, problem in (
            (dates.isna(), "is not a date"),
            (unsettled, "could start with the day or the month. Write it as year-month-day"),
        ):
            if wrong.any():
                text = texts[wrong.argmax()]
                self._fail(pc.index(cells, text).as_py(), f"{text!r:.60} {problem}")
        return pa.array(dates).take(distinct.indices)


def plain_integers(cells: pa.Array) -> pa.Array | None:
    """Return the integers if each cell is blank or prints as written, unlike 007 or +7."""
    parsed = native.parse_integers(_arrow.string_parts(cells))
    if parsed is None:
        return None
    integers, n_blank = pa.array(parsed[0]), parsed[1]
    return (
        pc.if_else(pc.equal(pc.ascii_trim(cells, " "), ""), None, integers) if n_blank else integers
    )


def cast_or_none(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _first_failure(cells: pa.Array, is_fine: Callable[[pa.Array], bool]) -> int:
    """Find by halving what Arrow reports without a position."""
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_fine(cells[low:middle]) else (low, middle)
    return low
