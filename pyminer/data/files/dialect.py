"""Finds the separator of a text file, and splits its first rows to look at."""

import re
from typing import NamedTuple

import numpy as np

from pyminer import _arrow
from pyminer._native import data as native
from pyminer.data.files.source import Dialect, InputFile

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
# Excel's line that names the separator, then comments and empty lines.
_TOP = re.compile(
    rb"(?:sep=([,;\t|])(?=[\r\n]))?(?:[ \t]*+(?:(?:#++|%++)(?: [^\r\n]*+)?)?(?:\r\n?|\n))*+"
)
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 15, 100


class Sample(NamedTuple):
    dialect: Dialect
    rows: list[list[str]]
    starts: list[int]  # the byte at which each row starts, and then where the last one ends
    last_comment: str  # some writers put the header there


def read_sample(file: InputFile, *, ragged: bool) -> Sample:
    """Split the first rows after the comments at the top. Ragged rows may differ in length."""
    size = _SAMPLE_BYTES
    while True:
        with file.open_text() as stream:
            stream.read(file.text_start)
            head = stream.read(size)
        sample = _sample_of(head, file, ragged, is_final=len(head) < size)
        if len(sample.rows) >= 8 or len(head) < size or size >= 1 << 24:
            return sample
        size *= 8


def split_rows(text: bytes, dialect: Dialect) -> tuple[list[list[str]], list[int]]:
    offsets, starts, cells = native.split(np.frombuffer(text, np.uint8), *dialect)
    rows = _arrow.lists(
        offsets[: _SAMPLE_ROWS + 1], _arrow.strings(cells, _arrow.BINARY)
    ).to_pylist()
    decoded = [[cell.decode(errors="replace") for cell in row] for row in rows]
    return decoded, [*starts[: _SAMPLE_ROWS + 1].tolist(), len(text)][: len(rows) + 1]


def _sample_of(head: bytes, file: InputFile, ragged: bool, is_final: bool) -> Sample:
    top = next(_TOP.finditer(head))
    comments, hinted = top[0], top[1] and top[1].decode()
    head = head[len(comments) :]
    lines = head.splitlines()[: None if is_final else -1][:_SAMPLE_ROWS]
    texts = [line.decode(errors="replace") for line in lines]
    separator = hinted if hinted and not file.options.sep else _separator(texts, file, ragged)
    dialect = Dialect(separator, quotes=True, comments=not separator)
    end, bad_quote = native.find_records(np.frombuffer(head, np.uint8), *dialect, is_final)
    if bad_quote >= 0 and separator in ("", "\t", "::"):  # their writers often do not quote at all
        dialect = dialect._replace(quotes=False)
        end, _ = native.find_records(np.frombuffer(head, np.uint8), *dialect, is_final)
    rows, starts = split_rows(head[:end], dialect)
    first = file.text_start + len(comments)
    last_comment = (comments.strip().splitlines() or [b""])[-1].decode(errors="replace")
    return Sample(dialect, rows, [first + start for start in starts], last_comment)


def _separator(lines: list[str], file: InputFile, ragged: bool) -> str:
    if file.options.sep is not None:
        return {" ": "", r"\t": "\t", r"\s+": ""}.get(file.options.sep, file.options.sep)
    if file.format == "xlsx":
        return ","
    lines = [line.strip(" ") for line in lines if line.strip()]
    if _holds_spaced_numbers(lines[len(lines) // 2 :], file):
        return "\t" if any("\t" in line and " " in line for line in lines[:5]) else ""

    def n_lines_with(text: str) -> int:
        return sum(text in line for line in lines)

    default = {"csv": ",", "tsv": "\t"}.get(file.format, "")
    # In a table nearly every line has the separator. Among baskets, only those of several items.
    needed = len(lines) / 2 if not ragged else 1 if default else max(n_lines_with(" ") / 2, 1)
    present = [text for text in ",;\t|" if lines and n_lines_with(text) >= needed]
    if n_lines_with("::") > len(lines) / 2 and present in ([], ["|"]):
        return "::"
    if len(present) <= 1:
        return present[0] if present else default
    if "\t" in present and (default == "\t" or len({line.count("\t") for line in lines}) == 1):
        return "\t"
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
        and all(NUMBER.fullmatch(cell) and cell[-1] != "," for row in rows for cell in row)
        and not any("\t\t" in line or line[0] == "\t" for line in lines)
    )
