"""Batches of events to a sparse matrix: in memory, or by a distribution sort through `temp_dir`."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pyminer._arrow import offsets_of
from pyminer._config import memory_limit, require_memory
from pyminer._mapped import Spool
from pyminer._native import recommend as native
from pyminer._types import Codes, Floats
from pyminer.recommend._rows import Singles, SparseRows, every, runs

NO_TIMES = np.empty(0)
_N_BUCKETS = 1024
_BYTES_TO_SORT = 64  # for each event, with the copies on the way


class Batch(NamedTuple):
    rows: Codes
    columns: Codes
    values: Singles
    times: Floats = NO_TIMES

    def take(self, which: Any) -> "Batch":
        times = self.times[which] if len(self.times) else NO_TIMES
        return Batch(self.rows[which], self.columns[which], self.values[which], times)

    def add_to(self, spools: list[Spool]) -> None:
        columns: list[Any] = list(self)
        for spool, column in zip(spools, columns, strict=True):
            spool.add(column)


def most_in_memory() -> int:
    """How many events to work on at once."""
    return max(memory_limit() // (4 * _BYTES_TO_SORT), 4096)


def load_size() -> int:
    """How many events to take in one step of a longer job, so that Ctrl-C need not wait."""
    return min(most_in_memory(), 1 << 22)


def new_spool(dtype: type) -> Spool:
    return Spool(dtype, memory_limit() // 32)


def gather(
    batches: Iterable[Batch], shape: tuple[int, int], add_up: bool
) -> tuple[SparseRows, Floats]:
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


def _collect(
    batches: list[Batch], shape: tuple[int, int], add_up: bool
) -> tuple[SparseRows, Floats]:
    joined = (
        batches[0] if len(batches) == 1 else Batch(*map(np.concatenate, zip(*batches, strict=True)))
    )
    result = native.collect(*joined, *shape, add_up)
    return SparseRows.of(result, shape[1]), result[3]


def _gather_on_disk(
    batches: Iterable[Batch], shape: tuple[int, int], add_up: bool
) -> tuple[SparseRows, Floats]:
    """Write the events by buckets of rows, and then sort a few buckets at a time."""
    rows_per_bucket, size = -(-shape[0] // _N_BUCKETS), load_size()
    spools, starts, n_written = _batch_spools(), [], 0
    for piece in (
        b.take(slice(at, at + size)) for b in batches for at in range(0, len(b.rows), size)
    ):
        buckets = (piece.rows // rows_per_bucket).astype(np.uint16)
        piece.take(np.argsort(buckets, kind="stable")).add_to(spools)
        starts.append(n_written + offsets_of(np.bincount(buckets, minlength=_N_BUCKETS)))
        n_written += len(buckets)
    written = Batch._make(spool.finish() for spool in spools)

    lengths, spools = [], _batch_spools()
    ends = np.sum(starts, axis=0)
    for run in runs(ends - ends[0], size):
        n_bytes = _BYTES_TO_SORT * int(ends[run.stop] - ends[run.start])
        require_memory(n_bytes, "Sorting the busiest users or items", "Raise memory_limit.")
        first, last = (min(bucket * rows_per_bucket, shape[0]) for bucket in (run.start, run.stop))
        pieces = [written.take(slice(start[run.start], start[run.stop])) for start in starts]
        pieces = [piece._replace(rows=piece.rows - first) for piece in pieces]
        part, times = _collect(pieces, (last - first, shape[1]), add_up)
        lengths.append(part.lengths)
        Batch(every(0), part.columns, part.values, times).add_to(spools)
    _, columns, values, times = (spool.finish() for spool in spools)
    return SparseRows(offsets_of(np.concatenate(lengths)), columns, values, shape[1]), times


def _batch_spools() -> list[Spool]:
    return [new_spool(dtype) for dtype in (np.int32, np.int32, np.float32, np.float64)]
