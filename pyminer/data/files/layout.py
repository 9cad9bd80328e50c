"""Finds where a table starts in a text file: below which title, and with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pyminer.data.cells import MISSING_NUMBERS
from pyminer.data.files.dialect import NUMBER, Sample, read_sample, split_rows
from pyminer.data.files.source import Dialect, InputFile

_COLUMN_WORDS = re.compile(
    r"(.*[ _.-])?(source|src|from|target|dst|dest|destination|to|node|weight|user|customer|item"
    r"|product|movie|rating|score|time|timestamp|date|basket|order|transaction|invoice|quantity"
    r"|id|name|text|body|content|title|document|url|label|class|category|type|value|key|count)"
    r"s?([ _.-]?(id|node|name|no|url|page|\d))*",
    re.IGNORECASE,
)
_MOST_TITLE_ROWS = 20


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str] | None
    width: int
    start: int  # the byte at which the data starts
    rows: list[list[str]]  # the first rows of the data


def find_layout(file: InputFile, named: Sequence[str] = ()) -> Layout:
    """`named` are the columns that the user asks for by name, which tell the header at once."""
    sample = read_sample(file, ragged=False)
    header, first = _find_header(sample, file, named)
    rows = sample.rows[first:]
    width = len(header) if header else _usual_width(rows)
    return Layout(sample.dialect, header, width, sample.starts[first], rows)


def is_numeric(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING_NUMBERS]
    return bool(present) and all(map(NUMBER.fullmatch, present))


def names_columns(row: Sequence[str]) -> bool:
    return any(_COLUMN_WORDS.fullmatch(cell.lstrip("#%")) for cell in row if len(cell) < 40)


def _find_header(
    sample: Sample, file: InputFile, named: Sequence[str]
) -> tuple[list[str] | None, int]:
    """Return the header, if any, and the number of the first row of data."""
    rows, has_header = sample.rows, file.options.header
    if not rows or has_header is False:
        return None, 0
    if named:
        wanted = {name.strip().casefold() for name in named}
        for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
            if wanted <= {cell.casefold() for cell in row}:
                return row, at + 1
        for comment in (sample.last_comment.lstrip("#% "), sample.last_comment):
            for row in split_rows(comment.encode(), sample.dialect._replace(quotes=False))[0]:
                if wanted <= {cell.casefold() for cell in row}:
                    return row, 0
    width = _usual_width(rows)
    top = 0
    while top < min(len(rows) - 1, _MOST_TITLE_ROWS) and _is_title(rows, top, width):
        top += 1
    body = [row for row in rows[top + 1 :] if len(row) == len(rows[top])]
    if has_header or named or _is_header(rows[top], body, sample, file):
        return rows[top], top + 1
    # Text above rows of numbers is a title. Above other text it may be a row that lost a cell.
    return None, top if any(map(is_numeric, zip(*body, strict=True))) else 0


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows[::-1]))  # reversed, so that a tie does not go to a title
    return counts.most_common(1)[0][0] if counts else 0


def _is_title(rows: list[list[str]], at: int, width: int) -> bool:
    row, below = rows[at], rows[at + 1]
    if NUMBER.fullmatch(row[0]) and all(NUMBER.fullmatch(cell) for cell in row if cell):
        return False
    if len(row) != width or (width > 1 and not any(row[1:])):
        return True
    # A title can have as many words as the table has columns.
    no_numbers = not any(map(NUMBER.fullmatch, below))
    return (
        at == 0
        and no_numbers
        and all(names_columns([cell]) for cell in below)
        and (not names_columns(row) and len(rows) > 2 and all(is_numeric(r) for r in rows[2:]))
    )


def _is_header(row: list[str], body: list[list[str]], sample: Sample, file: InputFile) -> bool:
    columns = list(zip(*body, strict=True))
    above_numbers = [cell for cell, column in zip(row, columns, strict=False) if is_numeric(column)]
    words = [
        c for c in above_numbers if not NUMBER.fullmatch(c) and c.lower() not in MISSING_NUMBERS
    ]
    repeats = not set(row).isdisjoint({cell for column in columns for cell in column} - {""})
    if above_numbers and not words:
        # pandas names its columns 0, 1, 2 when they have no names, after a blank for its index.
        numbered = [str(n) for n in range(len(row))]
        if row[0] == "" and len(row) > 1 and not repeats and not any(map(NUMBER.fullmatch, row)):
            return True
        return row == ["", *numbered[:-1]] or (
            len(row) > 1 and row == numbered and not all(c.isdecimal() for r in body for c in r)
        )
    if words and not any(map(NUMBER.fullmatch, above_numbers)):
        return True
    if names_columns(row) and (words or not repeats):
        return True
    if not words and (repeats or not body or not sample.dialect.separator or _alike(row, body)):
        return False
    raise ValueError(
        f"{file.place(sample.starts[sample.rows.index(row)])} could be a header or data "
        f"({', '.join(row):.80}): pass header=True or header=False"
    )


def _alike(row: list[str], body: list[list[str]]) -> bool:
    """Whether a cell is shaped like an id or an address, as are those below it."""
    shaped = re.compile(r".*(\d|://|@).*").fullmatch
    return any(all(shaped(r[at]) for r in [row, *body]) for at in range(len(row)))
