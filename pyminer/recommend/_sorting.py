"""Batches of events to a sparse matrix: in memory, or by a distribution sort through `temp_dir`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from pyminer._arrow import offsets_of
from pyminer._config import memory_limit, require_memory
from pyminer._mapped import Spool
from pyminer._native import recommend as native
from pyminer._types import Codes, Floats
from pyminer.recommend._rows import LOAD_SIZE, Singles, SparseRows, runs

NO_TIMES = np.empty(0)
_N_BUCKETS = 1024
_BYTES_TO_SORT = 64  # for each event, with the copies on the way


class Batch(NamedTuple):
    rows: Codes
    columns: Codes
    values: Singles
    times: Floats = NO_TIMES


def most_in_memory() -> int:
    """How many events to work on at once."""
    return max(memory_limit() // (4 * _BYTES_TO_SORT), 4096)


def load_size() -> int:
    return min(most_in_memory(), LOAD_SIZE)


def new_spool(dtype: type) -> Spool:
    return Spool(dtype, memory_limit() // 32)


def gather(batches: Iterable[Batch], shape: tuple[int, int], add_up: bool) -> tuple[SparseRows, Floats]:
    """Return the matrix and its times. Repeats add up, or else the latest counts."""
    batches, held, n_held = iter(batches), [], 0
    for batch in batches:
        held.append(batch)
        n_held += len(batch.rows)
        if n_held > most_in_memory():
            return _gather_on_disk(chain(held, batches), shape, add_up)
    return _collect(held, shape, add_up)


def transpose(matrix: SparseRows) -> SparseRows:
    if len(matrix.values) <= most_in_memory():
        return matrix.transposed()
    batches = (
        Batch(load.columns, load.entry_rows() + rows.start, load.values)
        for rows, _, load in matrix.loads(load_size())
    )
    return gather(batches, (matrix.n_columns, matrix.n_rows), False)[0]


def _collect(batches: list[Batch], shape: tuple[int, int], add_up: bool) -> tuple[SparseRows, Floats]:
    joined = batches[0] if len(batches) == 1 else Batch(*map(np.concatenate, zip(*batches, strict=True)))
    result = native.collect(*joined, *shape, add_up)
    return SparseRows.of(result, shape[1]), result[3]


def _gather_on_disk(batches: Iterable[Batch], shape: tuple[int, int], add_up: bool) -> tuple[SparseRows, Floats]:
    """Write the events by buckets of rows, and then sort a few buckets at a time."""
    rows_per_bucket = -(-shape[0] // _N_BUCKETS)
    types = np.int32, np.int32, np.float32, np.float64
    spools, starts, n_written = [new_spool(dtype) for dtype in types], [], 0
    for batch in _in_pieces(batches):
        buckets = (batch.rows // rows_per_bucket).astype(np.uint16)
        order = np.argsort(buckets, kind="stable")
        for spool, column in zip(spools, batch, strict=True):
            spool.add(column[order] if len(column) else column)
        starts.append(n_written + offsets_of(np.bincount(buckets, minlength=_N_BUCKETS)))
        n_written += len(order)
    written = [spool.finish() for spool in spools]

    lengths, results = [], [new_spool(dtype) for dtype in types[1:]]
    ends = sum(start - start[0] for start in starts)
    for run in runs(ends, load_size()):
        n_bytes = _BYTES_TO_SORT * int(ends[run.stop] - ends[run.start])
        require_memory(n_bytes, "Sorting the events of the busiest users or items", "Raise memory_limit.")
        first, last = (min(bucket * rows_per_bucket, shape[0]) for bucket in (run.start, run.stop))
        pieces = [Batch(*(c[start[run.start] : start[run.stop]] for c in written)) for start in starts]
        pieces = [piece._replace(rows=piece.rows - first) for piece in pieces]
        part, times = _collect(pieces, (last - first, shape[1]), add_up)
        lengths.append(part.lengths)
        for spool, column in zip(results, (part.columns, part.values, times), strict=True):
            spool.add(column)
    columns, values, times = (spool.finish() for spool in results)
    return SparseRows(offsets_of(np.concatenate(lengths)), columns, values, shape[1]), times


def _in_pieces(batches: Iterable[Batch]) -> Iterator[Batch]:
    size = load_size()
    for batch in batches:
        for start in range(0, len(batch.rows), size):
            yield Batch(*(column[start : start + size] for column in batch))
