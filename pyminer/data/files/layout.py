"""Finds where a table starts in a text file: below which title, and with or without a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pyminer.data.cells import is_set
from pyminer.data.files.dialect import Sample, read_sample, split_rows
from pyminer.data.files.source import Dialect, InputFile
from pyminer.data.numbers import MISSING_NUMBERS, is_number, likely_decimal

_COLUMN_WORDS = re.compile(
    r"(.*[ _.-])?(source|src|from|target|dst|dest|destination|to|node|weight|user|customer|item"
    r"|product|movie|rating|score|time|timestamp|date|basket|order|transaction|invoice|quantity"
    r"|id|name|text|body|content|title|document|url|label|class|category|type|value|key|count)"
    r"s?([ _.-]?(id|node|name|no|url|page|\d))*",
    re.IGNORECASE,
)
_MOST_TITLE_ROWS = 20
is_flag = re.compile("true|false", re.IGNORECASE).fullmatch
_is_year = re.compile(r"(19|20)\d\d").fullmatch
_is_rule = re.compile(r"[-+:]*---[-+:]*").fullmatch
_is_date = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T]\d.*)?").fullmatch


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str] | None
    width: int
    start: int  # the byte at which the data starts
    rows: list[list[str]]  # the first rows of the data
    decimal: str  # the likely decimal mark


def find_layout(file: InputFile, named: Sequence[str] = ()) -> Layout:
    """`named` are the columns that the user asks for by name, which tell the header at once."""
    sample = read_sample(file, ragged=False)
    width = _usual_width(sample.rows)
    sample = _evened(sample, width, file)
    header, first = _find_header(sample, file, named)
    rows = sample.rows[first:]
    if header:
        header, width = [name.strip() for name in header], len(header)
    elif file.options.header is None and width > 1 and not any(any(r[width - 1 :]) for r in rows):
        width -= 1  # a separator ends each row
    decimal = likely_decimal(rows, sample.dialect.separator)
    return Layout(sample.dialect, header, width, sample.starts[first], rows, decimal)


def folded(name: object) -> str:
    """What stays the same when a column's name is retyped: userId, USER_ID and User Id are one."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFC", str(name)).casefold())


def all_are(fits: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether some cells are not missing, and all of those fit."""
    present = [cell for cell in map(str.strip, set(cells)) if cell.lower() not in MISSING_NUMBERS]
    return bool(present) and all(map(fits, present))


def is_numeric(cells: Sequence[str]) -> bool:
    return "".join(cells).isdecimal() or all_are(is_number, cells)


def names_columns(row: Sequence[str]) -> bool:
    return any(_COLUMN_WORDS.fullmatch(cell.lstrip("#%")) for cell in row if len(cell) < 40)


def are_numbered_names(row: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Such as V1, V2 or gene1, gene2, where the cells below are not spelled that way."""
    stem = row[0].removesuffix("1") if len(row) > 1 else ""
    return (
        stem[:1].isalpha()
        and list(row) == [f"{stem}{at}" for at in range(1, len(row) + 1)]
        and not any(cell.rstrip("0123456789") == stem for other in body for cell in other)
    )


def _find_header(
    sample: Sample, file: InputFile, named: Sequence[str]
) -> tuple[list[str] | None, int]:
    """Return the header, if any, and the number of the first row of data."""
    rows, has_header = sample.rows, file.options.header
    if not rows or has_header is False:
        return None, 0
    width = _usual_width(rows)
    # The clients of databases, and Markdown, underline the header.
    at = next((at for at, row in enumerate(rows) if len(row) == width and any(row[1:])), 0)
    is_underlined = at + 1 < len(rows) and _is_rule("".join(rows[at + 1]))
    if is_underlined and len(rows[at]) == width and not any(map(is_number, rows[at])):
        return rows[at], at + 2
    if named:
        wanted = set(map(folded, named))
        for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
            if wanted <= set(map(folded, row)):
                return row, at + 1
        for comment in (sample.last_comment.lstrip("#% "), sample.last_comment):
            for row in split_rows(comment.encode(), sample.dialect._replace(quotes=False))[0]:
                if wanted <= set(map(folded, row)):
                    return row, 0
    top = _below_details(sample, width, file)
    while top < min(len(rows) - 1, _MOST_TITLE_ROWS) and _is_title(rows, top, width):
        top += 1
    body = [row for row in rows[top + 1 :] if len(row) == len(rows[top])]
    others = [row for row in body if row[1:] != rows[top][1:]]
    if 0 < len(others) < len(body) and _is_plainly_header(
        rows[top], others
    ):  # in joined files it comes again
        body = others
    if has_header or named or _is_header(rows[top], body, sample, file):
        return rows[top], top + 1
    return None, next((at for at in range(top) if not _is_no_data(sample, at, top, file)), top)


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows[::-1]))  # reversed, so that a tie does not go to a title
    return counts.most_common(1)[0][0] if counts else 0


def _evened(sample: Sample, width: int, file: InputFile) -> Sample:
    """Mend a header that is a cell short or too long only by the habits of its writer."""
    rows = list(sample.rows)
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if len(row) > width and not any(row[width:]):
            rows[at] = row[:width]
        elif len(row) == width - 1 > 1:
            below = [other for other in rows[at + 1 :] if len(other) == width]
            if not any(other[-1] for other in below):
                rows[at] = [*row, ""]
            elif _is_header_of_r(sample, at, below, file):
                rows[at] = ["", *row]
    return sample._replace(rows=rows)


def _is_header_of_r(sample: Sample, at: int, below: list[list[str]], file: InputFile) -> bool:
    """R names or numbers the rows in a first column, for which its header has no cell."""
    row, names = sample.rows[at], [other[0] for other in below]
    if any(map(is_number, row)) or len(set(names)) < len(names):
        return False
    are_numbered = names == [str(number) for number in range(1, len(names) + 1)]
    if sample.text_of(at, file).startswith(b'"'):
        return are_numbered or (at == 0 and sample.text_of(1, file).startswith(b'"'))
    is_no_title = b"\t" in sample.text_of(at, file) or all(names_columns([cell]) for cell in row)
    return are_numbered and len(names) > 2 and at == 0 and is_no_title


def _below_details(sample: Sample, width: int, file: InputFile) -> int:
    """Find a header below a gap and lines such as `Exported:,Monday`, which look like data."""
    rows = sample.rows[:_MOST_TITLE_ROWS]
    for at, (above, row) in enumerate(pairwise(rows)):
        if is_number(above[0]) or (len(above) == width and all(names_columns([c]) for c in above)):
            break
        if (
            len(row) == width > 1
            and not any(map(is_number, row))
            and sample.has_gap_below(at, file)
        ):
            is_header = above[0].endswith(":") or all(names_columns([cell]) for cell in row)
            return at + 1 if is_header else 0
    return 0


def _is_title(rows: list[list[str]], at: int, width: int) -> bool:
    row, below = rows[at], rows[at + 1]
    if is_number(row[0]) and all(is_number(cell) for cell in row if cell):
        return False
    if len(row) != width or (width > 1 and not any(row[1:])):
        return True
    if is_number(below[0]) or len(rows) <= at + 2:
        return False
    if row[0].startswith(("#", "%")):  # a comment, unless labels here start that way
        return is_numeric([r[0] for r in rows[at + 2 :] if not r[0].startswith(("#", "%"))])
    if any(map(is_number, below)):
        return False
    if "" in row[1:-1] or (row[-1] == "" and below[-1]):  # names of groups, above those of columns
        columns = zip(below, *(r for r in rows[at + 2 :] if len(r) == width), strict=False)
        is_header = any(
            is_numeric(cells) and name.lower() not in MISSING_NUMBERS for name, *cells in columns
        )
        return is_header and not any(map(is_number, row))
    # A title can have as many words as the table has columns.
    return (
        at == 0
        and all(names_columns([cell]) for cell in below)
        and (not names_columns(row) and all(is_numeric(r) for r in rows[2:]))
    )


def _is_no_data(sample: Sample, at: int, top: int, file: InputFile) -> bool:
    """Without a header below it, an odd first row may be data that lost a cell, and must stay."""
    row, separator = sample.rows[at], sample.dialect.separator
    first_column = [other[0] for other in sample.rows[top:]]
    has_gap = any(sample.has_gap_below(above, file) for above in range(at, top))
    if is_numeric(first_column):
        # One word above 1,5 may be the header of one column with decimal commas.
        may_be_header = separator == "," and len(sample.rows[top]) == 2 and len(row) == 1
        is_title = has_gap or " " in row[0] or not may_be_header
        return is_title and row[0].lower() not in MISSING_NUMBERS
    if not separator:
        return has_gap
    is_phrase = " " in row[0] and not any(row[1:])
    return is_phrase and (has_gap or " " not in "".join(first_column))


def _is_header(row: list[str], body: list[list[str]], sample: Sample, file: InputFile) -> bool:
    columns = list(zip(*body, strict=True))
    for fits in (is_flag, is_set, _is_date):
        for cell, column in zip(row, columns, strict=False):
            if fits(column[-1]) and all_are(fits, column) and not all_are(fits, [cell, *column]):
                return True
    above_numbers = [cell for cell, column in zip(row, columns, strict=False) if is_numeric(column)]
    words = [c for c in above_numbers if not is_number(c) and c.lower() not in MISSING_NUMBERS]
    repeats = not set(row).isdisjoint({cell for column in columns for cell in column} - {""})
    if above_numbers and not words:
        # pandas names its columns 0, 1, 2 when they have no names, after a blank for its index.
        numbered = [str(n) for n in range(len(row))]
        if row[0] == "" and len(row) > 1 and not repeats and not any(map(is_number, row)):
            return True
        if _are_years(above_numbers, body):
            return True
        return row == ["", *numbered[:-1]] or (
            len(row) > 1 and row == numbered and not all(c.isdecimal() for r in body for c in r)
        )
    if words and not any(map(is_number, above_numbers)):
        return True
    if names_columns(row) and (words or not repeats):
        return True
    is_like_data = not sample.dialect.separator or _alike(row, body)
    if not words and (repeats or not body or (is_like_data and not are_numbered_names(row, body))):
        return False
    raise ValueError(
        f"{file.place(sample.starts[sample.rows.index(row)])} could be a header or data "
        f"({', '.join(row):.80}): pass header=True or header=False"
    )


def _is_plainly_header(row: list[str], body: list[list[str]]) -> bool:
    return not any(map(str.isdigit, "".join(row))) and (
        all(names_columns([cell]) for cell in row) or all(map(is_numeric, body))
    )


def _are_years(cells: list[str], body: list[list[str]]) -> bool:
    """Successive years above fractions name their columns."""
    return (
        len(cells) > 1
        and all(map(_is_year, cells))
        and all(int(later) == int(year) + 1 for year, later in pairwise(cells))
        and any(is_number(cell) and not cell.isdecimal() for row in body for cell in row[1:])
    )


def _alike(row: list[str], body: list[list[str]]) -> bool:
    """Whether a cell is shaped like an id or an address, as are those below it."""
    shaped = re.compile(r".*(\d|://|@).*").fullmatch
    return any(all(shaped(r[at]) for r in [row, *body]) for at in range(len(row)))
