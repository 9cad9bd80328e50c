"""Whether the labels of a text file are integers or text."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._native import data as native

_INTEGER = r"(0|-?[1-9]\d*)"
# pandas writes 6.0 in a column with gaps, and R writes 1e+05.
_RESPELLED = rf"{_INTEGER}(\.0+|(\.\d+)?e\+\d\d)"
_ROUNDED = r"\d[.,]\d+E\+[12]\d"  # what a spreadsheet leaves of a long id
_ODD_NUMBERS = (_RESPELLED, _ROUNDED)
_ANY_NUMBER = "|".join([_INTEGER, *_ODD_NUMBERS])


def plain_integers(cells: pa.Array) -> pa.Array | None:
    """Return the integers if each cell is blank or prints as written, unlike 007 or +7."""
    parsed = native.parse_integers(_arrow.string_parts(cells))
    if parsed is None:
        return None
    integers, n_blank = pa.array(parsed[0]), parsed[1]
    return (
        pc.if_else(pc.equal(pc.ascii_trim(cells, " "), ""), None, integers) if n_blank else integers
    )


def whole_numbers(cells: pa.Array) -> pa.Array | None:
    """Like `plain_integers`, but 6.0 and 1e+05 count too, as far as floats are exact."""
    if (integers := plain_integers(cells)) is not None:
        return integers
    is_respelled = _matching(cells, _RESPELLED)
    floats = pc.if_else(is_respelled, cells, "0").cast(pa.float64())
    if not pc.floor(floats).equals(floats) or (pc.max(pc.abs(floats)).as_py() or 0) >= 2**53:
        return None
    return plain_integers(
        pc.if_else(is_respelled, floats.cast(pa.int64()).cast(_arrow.TEXT), cells)
    )


class LabelJudge:
    """Sees the parts of one domain, each of which was read as integers if it could be."""

    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.has_text = self._has_integers = False
        self._examples: dict[str, str] = {}  # by the pattern that each matches

    def add(self, part: pa.Array) -> None:
        if self.has_text:
            return
        if not _arrow.is_text(part.type):
            self._has_integers |= part.null_count < len(part)
            return
        # Ordinary text shows in the first cells.
        if any(_matching(cells, _ANY_NUMBER).false_count for cells in (part[:8], part)):
            self.has_text = True
            return
        found = {pattern: part.filter(_matching(part, pattern)) for pattern in _ODD_NUMBERS}
        self._examples |= {pattern: cells[0].as_py() for pattern, cells in found.items() if cells}
        self._has_integers |= _matching(part, _INTEGER).true_count > 0
        self.has_text = not any(found.values())  # integers that are too long for 64 bits

    def verdict(self) -> type:
        if self.has_text:
            return str
        if rounded := self._examples.get(_ROUNDED):
            raise ValueError(
                f"{self.file_name}: the label {rounded} looks like an id that a spreadsheet rounded. "
                "Save it again with all its digits, or pass label_type=str to take it as it is."
            )
        if self._examples and self._has_integers:
            raise ValueError(
                f"{self.file_name} has labels such as {self._examples[_RESPELLED]} among integers. "
                "Pass label_type=int to read all as integers, or label_type=str to keep 6 and 6.0 "
                "apart."
            )
        return str if self._examples else int


def label_type_of(parts: Iterable[pa.Array], file_name: str) -> type:
    judge = LabelJudge(file_name)
    for part in parts:
        judge.add(part)
        if judge.has_text:
            break
    return judge.verdict()


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({pattern})$")
