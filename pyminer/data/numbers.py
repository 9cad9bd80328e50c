"""Numbers as people and spreadsheets write them: 1.5, 1,5, 1.234,5, 1 234, (12), 12-, $3."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._native import data as native

Fail: TypeAlias = Callable[[Any, str], NoReturn]  # takes a row, and what is wrong with it
BLANKS = " \t\r\n\xa0\0"  # real exports have no-break spaces, and the odd stray NUL
MISSING_NUMBERS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n")
_CURRENCIES, _GAPS = "$€£¥₹", "[ \xa0\u202f'\u2019]"
_MONEY = f"(?:[ \xa0]?[{_CURRENCIES}][ \xa0]?)?"
_DIGITS = rf"(?:[1-9]\d{{0,2}}(?:(?:[.,]|{_GAPS})\d{{3}})+|\d+|(?=[.,]\d))(?:[.,]\d*)?"
is_number = re.compile(rf"[-+\u2212(]?{_MONEY}-?{_DIGITS}(?:[eE][-+]?\d+)?{_MONEY}[-)]?").fullmatch
_WITH_FRACTION = re.compile(r"(?![-+]?[1-9]\d{0,2}[.,]\d{3}$)[-+]?\d[\d.,]*([.,])\d+").fullmatch


def cast_or_none(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        cells[:1].cast(kind)  # Arrow goes on after a bad cell, and each is slow
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def likely_decimal(rows: Iterable[list[str]], separator: str) -> str:
    """The decimal mark that a file's first rows show, or else the usual one beside its separator."""
    cells = {cell for row in rows for cell in row}
    if separator != ";" and "," not in "".join(cells):
        return "."
    found = filter(None, map(_WITH_FRACTION, cells))
    marks = {match[1] for match in found if match[0].count(match[1]) == 1}
    return marks.pop() if len(marks) == 1 else "," if separator == ";" else "."


def parse_numbers(cells: pa.Array, stated: str | None, likely: str, fail: Fail) -> pa.Array:
    """The decimal mark is the `stated` one, or else the only one that suits all cells.

    Where both do, as for 1,234, a mark counts as decimal only if it is the `likely` one.
    """
    if (numbers := _plain(cells, stated or likely)) is not None:
        return numbers
    cleaned = pc.utf8_trim(cells, BLANKS)
    is_missing = pc.is_in(pc.ascii_lower(cleaned), pa.array(MISSING_NUMBERS, _arrow.TEXT))
    cleaned = pc.if_else(is_missing, None, cleaned)
    if (numbers := _plain(cleaned, stated or likely)) is not None:
        return numbers

    def refuse(wrong: pa.Array, problem: str) -> None:
        if wrong.true_count:
            row = pc.index(wrong, True).as_py()
            fail(row, problem.format(f"{cells[row].as_py()!r:.60}"))

    cleaned = _respelled(cleaned)
    unfit = {mark: pc.invert(pc.match_substring_regex(cleaned, _shape(mark))) for mark in ".,"}
    refuse(pc.and_(*unfit.values()), "{} is not a number")
    mark = stated or min(".,", key=lambda mark: (unfit[mark].true_count, mark != likely))
    refuse(unfit[mark], f"{{}} is not a number where {mark!r} is the decimal mark")
    grouping = "." if mark == "," else ","
    if not stated and not unfit[grouping].true_count:
        problem = "may or may not be decimal: pass decimal='.' or decimal=','"
        name = "point" if grouping == "." else "comma"
        refuse(pc.match_substring(cleaned, grouping), f"the {name} in {{}} {problem}")
    plain = pc.replace_substring(pc.replace_substring(cleaned, grouping, ""), ",", ".")
    return plain.cast(pa.float64())


def _plain(cells: pa.Array, mark: str) -> pa.Array | None:
    if mark == ",":
        if native.contains(_arrow.string_parts(cells)[1], "."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    return cast_or_none(cells, pa.float64())


def _shape(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{'.' if mark == ',' else ','}]\d{{3}})+"
    return rf"^[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _respelled(cells: pa.Array) -> pa.Array:
    """Put minus signs in front, and drop gaps between thousands and a currency, if there is one."""
    text = _arrow.string_parts(cells)[1]
    rules = {"\u2212": ("\u2212", "-"), "(": (r"^\((.*)\)$", r"-\1"), "-": (r"^(.*)-$", r"-\1")}
    if sign := next((sign for sign in _CURRENCIES if native.contains(text, sign)), None):
        rules[sign] = f"^([-+]?)[{sign}][ \xa0]?|[ \xa0]?[{sign}]$", r"\1"
    for sign, (pattern, replacement) in rules.items():
        if native.contains(text, sign):
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    has_gaps = pc.match_substring_regex(cells, rf"^[-+]?\d{{1,3}}({_GAPS}\d{{3}})+([.,]\d*)?$")
    if has_gaps.true_count:
        cells = pc.if_else(has_gaps, pc.replace_substring_regex(cells, _GAPS, ""), cells)
    return cells
