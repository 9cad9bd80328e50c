"""Baskets from files that have one on each line."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Sets, concatenate_rows
from pyminer.data.basket_matrices import NO_WORDS, YES_WORDS
from pyminer.data.cells import is_set
from pyminer.data.files.layout import (
    all_are,
    are_numbered_names,
    is_flag,
    is_numeric,
    names_columns,
)
from pyminer.data.files.ragged import RaggedFile, read_chunks, stream_chunks
from pyminer.data.files.source import InputFile

_FLAGS = {"0", "1", "0.0", "1.0", "", *YES_WORDS, *NO_WORDS}


def open_lines(files: list[InputFile]) -> list[RaggedFile] | None:
    """Return None if the files hold a table instead."""
    if any(file.format in ("parquet", "jsonl") for file in files):
        return None
    for file in files:
        if file.format in ("npy", "libsvm", "mtx"):
            raise ValueError(f"{file.name} is in the format {file.format!r}, not one of baskets")
    lines = [RaggedFile(file) for file in files]
    rows = lines[0].sample.rows
    if _has_sets(rows):
        return None
    if files[0].options.header is not False and (_is_one_hot(rows) or _has_slots(rows)):
        is_full = len(rows[0]) == len(rows[-1]) and all(rows[0][1:])
        if _has_slots(rows) or (is_full and not _are_flags(rows[0])):
            for file in files:
                file.options = replace(file.options, header=True)
        return None
    for ragged in lines:
        _refuse_quoted_lines(ragged)
        if ragged.file.options.header is None:
            _refuse_heading(ragged)
    return lines


def read(files: list[RaggedFile]) -> tuple[Sets, None]:
    return Sets.encode(*concatenate_rows(read_chunks(files))), None


def stream(files: list[RaggedFile]) -> engines.Partitions:
    chunks = stream_chunks(files)
    return engines.FilePartitions(
        lambda: (pa.record_batch({"items": _arrow.lists(*chunk)}) for chunk in chunks())
    )


def _has_slots(rows: list[list[str]]) -> bool:
    """Whether padded baskets stand below numbered names, as pandas and R save a frame of them."""
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return False
    header, body = rows[0], rows[1:]
    has_index = header[0] == "" and all(row[0].isdecimal() for row in body)
    names = header[has_index:]
    if len(names) > 1 and names == [str(at) for at in range(len(names))]:
        return has_index or not any(is_numeric(row) for row in body)
    return are_numbered_names(names, body)


def _has_sets(rows: list[list[str]]) -> bool:
    """Whether a column holds lists, as pyminer.write makes them."""
    body = [row for row in rows if len(row) == len(rows[-1])]
    columns = zip(*body[-max(len(body) // 2, 1) :], strict=True)
    return any(any(map(is_set, column[-3:])) and all_are(is_set, column) for column in columns)


def _is_one_hot(rows: list[list[str]]) -> bool:
    """Rows of flags below a header. Without one, three zeros and ones must still repeat an item."""
    if len(rows) < 2:
        return False
    width = len(rows[-1])
    top = next((at for at, row in enumerate(rows) if len(row) == width and any(row[1:])), 0)
    header, body = rows[top], rows[top + 1 :]
    first = 1 if header[0] == "" else 0  # pandas writes its index under a blank name
    if not body or not all(len(row) == width and _are_flags(row[first:]) for row in body):
        return False
    if _are_flags(header):
        return width > 2 and all(all(row) for row in rows[top:])
    return not is_numeric(header) or header[first:] == [str(n) for n in range(width - first)]


def _are_flags(cells: Sequence[str]) -> bool:
    return all(cell.lower() in _FLAGS for cell in cells)


def _refuse_quoted_lines(ragged: RaggedFile) -> None:
    """A spreadsheet that has each basket in one cell saves it within quotes."""
    rows = ragged.sample.rows
    is_open = ragged.file.options.quotes is None and ragged.file.options.sep is None
    if (
        is_open
        and set(map(len, rows)) == {1}
        and 2 * sum("," in r[0] for r in rows) > len(rows) > 1
    ):
        raise ValueError(
            f"each line of {ragged.file.name} is one cell, which holds commas. Give each item "
            "a cell of its own, or pass quotes=True if each line is one item."
        )


def _refuse_heading(ragged: RaggedFile) -> None:
    """A header or a title would count as a basket, and a long table as nonsense."""
    if _has_heading(ragged):
        raise ValueError(
            f"{ragged.file.place(ragged.sample.starts[0])} looks like a header or a title "
            f"({', '.join(ragged.sample.rows[0]):.80}). For a table, name its columns with basket= "
            "and item=. For a basket on each line, pass skip= with the lines to skip, or "
            "header=False to keep them."
        )


def _has_heading(ragged: RaggedFile) -> bool:
    rows = ragged.sample.rows
    if len(rows) < 2:
        return bool(rows) and sum(names_columns([cell]) for cell in rows[0]) > max(
            len(rows[0]) / 2, 1
        )
    first, body = rows[0], rows[1:]
    if not set(first).isdisjoint({cell for row in body for cell in row} - {""}):
        return False
    if len(body) > 2 and all(map(is_numeric, body[1:])) and not is_numeric(first):
        return True
    if all(names_columns([cell]) for cell in first if cell):
        return True
    if (
        len(first) > 2
        and {len(row) for row in body} == {len(first)}
        and len(set().union(*body)) < 3
    ):
        return len(body) > 1  # flags in another language
    # Titles may stand above a table, whose header names columns or stands above numbers.
    top = next(at for at, row in enumerate(rows) if len(row) == len(rows[-1]))
    top = next(
        (at for at in range(top, len(rows) - 1) if all(rows[at][1:-1]) and any(rows[at][1:])), top
    )
    header, below = rows[top], rows[top + 1 :]
    if below and len(header) > 1 and all(len(row) == len(header) for row in below):
        for name, *cells in zip(header, *below, strict=True):
            is_typed = len(cells) > 2 and (is_numeric(cells) or all_are(is_flag, cells))
            if names_columns([name]) or (is_typed and name[:1].isalpha() and not is_flag(name)):
                return True
    return _has_title(ragged)


def _has_title(ragged: RaggedFile) -> bool:
    """Whether the first row, none of whose cells occurs again, stands out from the baskets."""
    sample = ragged.sample
    first, *others = ([cell for cell in row if cell] for row in sample.rows)
    if not first or is_numeric(first):
        return False
    n_spaces = max((cell.count(" ") for row in others for cell in row), default=0)
    is_phrase = len(first) == 1 and first[0].count(" ") > n_spaces
    if (is_phrase and len(others) > 2) or first[-1].endswith(":"):
        return True
    gaps = [at for at in range(len(others)) if sample.has_gap_below(at, ragged.file)]
    return bool(gaps) and gaps[-1] <= 5 and gaps[0] <= 2 and len(others) > gaps[-1] + 1
