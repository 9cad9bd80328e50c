"""Brings a stream into a summary. This also runs on Spark's and Dask's workers."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from pyminer import _config
from pyminer._monitor import count_threads
from pyminer._native.streams import Batch, Cells, Hitters, Ordered, Positions, Summary
from pyminer.engines import Partition
from pyminer.streams._batches import SMALL_ROWS, small_batch
from pyminer.streams._sources import Source, read_records

Kind = TypeVar("Kind", bound=Summary)
# Threads fill grids of their own, as long as those stay this small together.
_SPARE_BYTES = 1 << 28


def summarize(blank: Summary, source: Source) -> Summary:
    """Return the summary of a whole stream. It may be `blank` itself, which must be private."""
    if source.partitions and source.is_remote and not isinstance(blank, Positions):
        return source.partitions.reduce(partial(_summarize_partition, blank.recipe), _merged)
    return _fill(blank, source.batches(blank.seed))


def extend(summary: Summary, source: Source) -> None:
    """Add a stream to a summary that other threads may use: all of it, or nothing if that fails.

    A short stream is hashed first. A long one goes into a second summary. Either way, the extra
    memory is at most about the summary's own, and the time follows the length of the stream.
    """
    if source.is_remote and not isinstance(summary, Positions):
        summary.merge(summarize(_new_draft(summary), source))
        return
    keeps_items = isinstance(summary, Hitters)
    rows_left = summary.nbytes // 512 if keeps_items else max(summary.nbytes // 8, SMALL_ROWS)
    settled: list[Batch] = []
    batches = source.batches(summary.seed)
    for batch in batches:
        rows_left -= len(batch)
        if rows_left < 0:
            _extend_by_draft(summary, chain(settled, [batch], batches))
            return
        settled.append(batch.settled(count_threads(), keeps_items))
    summary.apply(settled, count_threads())


def extend_if_small(summary: Summary, items: Any) -> bool:
    """Like `extend`, with less overhead. Return whether it applied."""
    batch = small_batch(items, summary.seed) if type(summary) is Cells else None
    if batch is not None:
        summary.apply([batch.settled(1, False) if type(items) is list else batch], 1)
    return batch is not None


def _extend_by_draft(summary: Summary, batches: Iterator[Batch]) -> None:
    if not isinstance(summary, Ordered):
        summary.merge(_fill(_new_draft(summary), batches))
        return
    draft = _new_draft(summary)
    with summary.lock:
        was_busy, summary.is_busy = summary.is_busy, True
        try:
            before = summary.n_items, summary.n_missing
            draft.copy_from(summary)
            _fill(draft, batches)
            if before != (summary.n_items, summary.n_missing):
                raise ValueError("the items' own iterator added to the sketch that reads them")
            summary.copy_from(draft)
        finally:
            summary.is_busy = was_busy


def _new_draft(summary: Kind) -> Kind:
    _config.require_memory(
        2 * summary.nbytes,
        "Adding so many items in one step",
        "Call partial_fit with fewer at a time, or raise memory_limit.",
    )
    return summary.recipe()


def _fill(summary: Summary, batches: Iterable[Batch]) -> Summary:
    n_threads = count_threads()
    if isinstance(summary, Ordered):
        for batch in batches:
            summary.fill(batch, n_threads)
        return summary
    assert isinstance(summary, Cells)
    spares: list[Cells] = []
    room = min(_SPARE_BYTES, _config.memory_limit() // 2 - summary.nbytes)
    most_spares = 0 if summary.splits_rows else min(n_threads - 1, room // summary.nbytes)
    n_rows = 0
    for batch in batches:
        # A spare has to be cleared and merged, which pays only if its thread has enough to do.
        n_rows += len(batch)
        n_useful = n_rows * summary.shape[2] // max(summary.nbytes // 4, 1 << 16) - 1
        while len(spares) < min(most_spares, n_useful):
            spares.append(summary.recipe())
        summary.fill(batch, n_threads, spares)
    for spare in spares:
        summary.merge(spare)
    return summary


def _summarize_partition(recipe: Callable[[], Summary], partition: Partition) -> Summary:
    blank = recipe()
    return _fill(blank, read_records(partition, blank.seed))


def _merged(first: Summary, second: Summary) -> Summary:
    first.merge(second)
    return first
