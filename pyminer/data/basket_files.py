"""Baskets from files that have one on each line."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Sets, concatenate_rows
from pyminer.data.cells import is_set
from pyminer.data.files.layout import all_are, is_flag, is_numeric, names_columns
from pyminer.data.files.ragged import RaggedFile
from pyminer.data.files.source import InputFile

_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", ""}


def open_lines(files: list[InputFile]) -> list[RaggedFile] | None:
    """Return None if the files hold a table instead."""
    if any(file.format in ("parquet", "jsonl") for file in files):
        return None
    for file in files:
        if file.format in ("npy", "libsvm", "mtx"):
            raise ValueError(f"{file.name} is in the format {file.format!r}, not one of baskets")
    lines = [RaggedFile(file) for file in files]
    rows = lines[0].sample.rows
    if _has_sets(rows) or (files[0].options.header is not False and _is_one_hot(rows)):
        return None
    for ragged in lines:
        if ragged.file.options.header is None:
            _refuse_heading(ragged)
    return lines


def read(files: list[RaggedFile]) -> tuple[Sets, None]:
    label_type = files[0].file.options.label_type
    chunks = [chunk for file in files for chunk in file.chunks(label_type)]
    if any(_arrow.is_text(labels.type) for _, labels in chunks):
        chunks = [(offsets, labels.cast(_arrow.TEXT)) for offsets, labels in chunks]
    return Sets.encode(*concatenate_rows(chunks)), None


def stream(files: list[RaggedFile]) -> engines.Partitions:
    label_type = files[0].file.options.label_type
    if label_type is None:  # labels are integers only if all are, which takes a pass to find out
        chunks = (labels for file in files for _, labels in file.chunks(None))
        label_type = str if any(_arrow.is_text(labels.type) for labels in chunks) else int

    def batches() -> Iterator[pa.RecordBatch]:
        for file in files:
            for offsets, labels in file.chunks(label_type):
                yield pa.record_batch({"items": _arrow.lists(offsets, labels)})

    return engines.FilePartitions(batches)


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
    """Whether a few phrases stand alone above the only gap among the first rows."""
    sample = ragged.sample
    gaps = (at for at in range(len(sample.rows) - 1) if sample.has_gap_below(at, ragged.file))
    if " " not in sample.rows[0][0] or (gap := next(gaps, 3)) > 2 or any(at > 5 for at in gaps):
        return False
    return all(" " in row[0] and not any(row[1:]) for row in sample.rows[: gap + 1])
