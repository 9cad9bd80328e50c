"""Finds the separator of a text file, and splits its first rows to look at."""

import re
from typing import NamedTuple

import numpy as np

from pyminer import _arrow
from pyminer._native import data as native
from pyminer.data.files.source import Dialect, InputFile

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
# Excel's line that names the separator, then comments and empty lines.
_TOP = re.compile(
    rb"(?:sep=([,;\t|])(?=[\r\n]))?(?:[ \t]*+(?:(?:#++|%++)(?: [^\r\n]*+)?)?(?:\r\n?|\n))*+"
)
_QUOTED = re.compile(r'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+"(?![^,;\t| \r\n])')
_SAMPLE_BYTES, SAMPLE_ROWS = 1 << 15, 100


class Sample(NamedTuple):
    dialect: Dialect
    rows: list[list[str]]
    starts: list[int]  # the byte at which each row starts, and then where the last one ends
    last_comment: str  # some writers put the header there

    def text_of(self, row: int, file: InputFile) -> bytes:
        """A row as it was written, with the empty lines below it."""
        return file.head(self.starts[row + 1])[self.starts[row] :]

    def has_gap_below(self, row: int, file: InputFile) -> bool:
        last_line = self.text_of(row, file).splitlines()[-1]
        return not last_line.strip(b' \t"' + self.dialect.separator.encode())


def read_sample(file: InputFile, *, ragged: bool) -> Sample:
    """Split the first rows after the comments at the top. Ragged rows may differ in length."""
    size = _SAMPLE_BYTES
    while True:
        head = file.head(file.text_start + size)[file.text_start :]
        top = next(_TOP.finditer(head))
        # Short rows fill the sample long before the head ends.
        lines = head[top.end() :].split(b"\n", size >> 8)
        end = len(head) - (len(lines[-1]) if len(lines) > size >> 8 else 0)
        is_final = end == len(head) < size
        sample = _sample_of(top, head[top.end() : end], file, ragged, is_final)
        if len(sample.rows) >= 8 or is_final or size >= 1 << 24:
            return sample
        size *= 8


def split_rows(text: bytes, dialect: Dialect) -> tuple[list[list[str]], list[int]]:
    offsets, starts, cells = native.split(np.frombuffer(text, np.uint8), *dialect)
    try:
        rows = _arrow.lists(offsets[: SAMPLE_ROWS + 1], _arrow.strings(cells)).to_pylist()
    except UnicodeDecodeError:  # reading the rows will name the place
        rows = split_rows(text.decode(errors="replace").encode(), dialect)[0]
    return rows, [*starts[: SAMPLE_ROWS + 1].tolist(), len(text)][: len(rows) + 1]


def _sample_of(
    top: re.Match[bytes], head: bytes, file: InputFile, ragged: bool, is_final: bool
) -> Sample:
    comments, hinted, quotes = top[0], top[1] and top[1].decode(), file.options.quotes
    text = head.decode(errors="replace")
    if '"' in text and quotes is not False:  # what is within quotes separates nothing
        text = _QUOTED.sub('"text"', text)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    lines = (lines[: None if is_final else -1] or [text[:_SAMPLE_BYTES]])[:SAMPLE_ROWS]
    separator = hinted if hinted and not file.options.sep else _separator(lines, file, ragged)
    dialect = Dialect(separator, quotes is not False or file.format == "xlsx", not separator)
    end, bad_quote = native.find_records(np.frombuffer(head, np.uint8), *dialect, is_final)
    # The writers of these often do not quote at all.
    if bad_quote >= 0 and separator in ("", "\t", "::") and quotes is None:
        dialect = dialect._replace(quotes=False)
        end, _ = native.find_records(np.frombuffer(head, np.uint8), *dialect, is_final)
    rows, starts = split_rows(head[:end], dialect)
    first = file.text_start + len(comments)
    last_comment = (comments.strip().splitlines() or [b""])[-1].decode(errors="replace")
    return Sample(dialect, rows, [first + start for start in starts], last_comment)


def _separator(lines: list[str], file: InputFile, ragged: bool) -> str:
    if file.format == "xlsx":
        return ","
    if file.options.sep is not None:
        return {" ": "", r"\t": "\t", r"\s+": ""}.get(file.options.sep, file.options.sep)
    lines = [line.strip(" ") for line in lines if line.strip()]
    if _holds_spaced_numbers(lines[len(lines) // 2 :], file):
        return "\t" if any("\t" in line and " " in line for line in lines[:5]) else ""

    joined = "\n".join(lines)

    def n_lines_with(text: str) -> int:
        return sum(text in line for line in lines) if text in joined else 0

    default = {"csv": ",", "tsv": "\t"}.get(file.format, "")
    # In a table nearly every line has the separator. Among baskets, only those of several items.
    needed = len(lines) / 2 if not ragged else 1 if default else max(n_lines_with(" ") / 2, 1)
    present = [text for text in ",;\t|" if lines and n_lines_with(text) >= needed]
    if n_lines_with("::") > len(lines) / 2 and present in ([], ["|"]):
        return "::"
    if not present:
        return "" if default == "," and not ragged and _is_spaced_table(lines) else default
    if len(present) == 1:
        return present[0]
    regular = [text for text in present if len({line.count(text) for line in lines}) == 1]
    if "\t" in regular or ("\t" in present and default == "\t"):
        return "\t"
    if len(regular) == 1:
        return regular[0]
    from clevercsv import Detector

    found = Detector().detect("\n".join(line[:2000] for line in lines), delimiters=present)
    if found is None or not found.delimiter:
        choices = " and ".join(map(repr, present))
        raise ValueError(f"{file.name} could be separated by {choices}: pass sep=")
    return found.delimiter


def _holds_spaced_numbers(lines: list[str], file: InputFile) -> bool:
    """Such lines may have decimal commas, and a mix of tabs and spaces. An empty cell rules it out."""
    rows = [line.split(None, 20)[:20] for line in lines[-20:]]
    return (
        file.format != "tsv"
        and any(len(row) > 1 for row in rows)
        and all(_NUMBER.fullmatch(cell) and cell[-1] != "," for row in rows for cell in row)
        and not any("\t\t" in line or line[0] == "\t" for line in lines)
    )


def _is_spaced_table(lines: list[str]) -> bool:
    """Three or more names, above as many words in each line. One column holds only numbers."""
    rows = [line.split() for line in lines]
    if len(rows) < 2 or len(rows[0]) < 3 or any(len(row) != len(rows[0]) for row in rows):
        return False
    are_numbers = (
        [bool(_NUMBER.fullmatch(c)) for c in column] for column in zip(*rows, strict=True)
    )
    return any(not first and all(others) for first, *others in are_numbers)
