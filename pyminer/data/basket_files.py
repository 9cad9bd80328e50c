"""Baskets from files that have one on each line."""

from collections.abc import Iterator

import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Sets, concatenate_rows
from pyminer.data.files.layout import is_numeric, names_columns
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
    if files[0].options.header is not False and _is_one_hot(lines[0].sample.rows):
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


def _is_one_hot(rows: list[list[str]]) -> bool:
    if len(rows) < 2 or len({len(row) for row in rows}) > 1 or is_numeric(rows[0]):
        return False
    first = 1 if rows[0][0] == "" else 0  # pandas writes its index under a blank name
    flags = [{cell.lower() for cell in row[first:]} <= _FLAGS for row in rows]
    return not flags[0] and all(flags[1:])


def _refuse_heading(ragged: RaggedFile) -> None:
    """A header or a title would count as a basket, and a long table as nonsense."""
    rows = ragged.sample.rows
    if len(rows) < 2:
        return
    first, body = rows[0], rows[1:]
    if not set(first).isdisjoint({cell for row in body for cell in row} - {""}):
        return
    above_numbers = len(body) > 2 and all(map(is_numeric, body[1:])) and not is_numeric(first)
    is_table = any(names_columns(row) and len(row) == len(body[-1]) > 1 for row in rows[:2])
    if above_numbers or _has_title(ragged) or (is_table and len({len(row) for row in body}) == 1):
        raise ValueError(
            f"{ragged.file.place(ragged.sample.starts[0])} looks like a header or a title "
            f"({', '.join(first):.80}). For a table, name its columns with basket= and item=. For a "
            "basket on each line, pass skip= with the lines to skip, or header=False to keep them."
        )


def _has_title(ragged: RaggedFile) -> bool:
    """Whether a few phrases stand alone above the only gap among the first lines."""
    dialect, rows, starts, _ = ragged.sample
    with ragged.file.open_text() as stream:
        lines = stream.read(starts[-1])[starts[0] :].rstrip().splitlines()
    is_empty = [not line.strip(b" " + dialect.separator.encode()) for line in lines]
    if True not in is_empty[:4] or any(is_empty[6:]):
        return False
    return all(" " in row[0] and not any(row[1:]) for row in rows[: is_empty.index(True)])
