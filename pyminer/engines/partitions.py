"""The interface that algorithms for large data are written against.

An algorithm is native work on each partition, plus a merge. The functions that it passes in must be
deterministic, free of side effects and picklable, since an engine may run them elsewhere, and twice.
"""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from pyminer._arrow import offsets_of
from pyminer._config import memory_limit

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
# On a cluster, all workers get through more than this sooner than it is sent to one.
_MOST_FOR_ONE_WORKER = 1 << 28


class Partition:
    """The batches of one partition, which can be read once. There may be none, but none is empty."""

    def __init__(self, index: int, batches: Iterable[pa.RecordBatch]) -> None:
        self.index = index
        self._batches = (batch for batch in batches if batch.num_rows)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self._batches


Step: TypeAlias = Callable[[Partition], Iterable[pa.RecordBatch]]


class Broadcast(Protocol[T_co]):
    @property
    def value(self) -> T_co: ...


class Held(NamedTuple, Generic[T]):
    """A broadcast that simply travels with the function that uses it."""

    value: T


class Partitions(ABC):
    """A lazy collection of Arrow batches. Each pass over it reads its source anew."""

    # Whether the partitions live in other processes, so that each pass costs a round trip.
    is_remote = False
    _steps: tuple[Step, ...] = ()

    def map_partitions(self, step: Step) -> Self:
        """Transform each partition. Nothing runs until a result is asked for."""
        mapped = copy.copy(self)
        mapped._steps = (*self._steps, step)
        return mapped

    def map_batches(self, transform: Callable[[pa.RecordBatch], pa.RecordBatch]) -> Self:
        return self.map_partitions(lambda partition: map(transform, partition))

    @abstractmethod
    def summaries(self, summarize: Callable[[Partition], T]) -> list[T]:
        """Return one summary for each partition, in order. There is at least one partition."""

    def reduce(self, summarize: Callable[[Partition], T], merge: Callable[[T, T], T]) -> T:
        """Merge the summaries in order. `merge` is associative, and may reuse its first argument."""
        return functools.reduce(merge, self.summaries(summarize))

    def broadcast(self, value: T) -> Broadcast[T]:
        """Send a large value to each worker once. Functions read it as `.value`."""
        return Held(value)

    @abstractmethod
    def shuffle(self, keys: Sequence[str]) -> "Partitions":
        """Bring rows with equal keys into one partition, in no promised order.

        Unless a single key is huge, each new partition is small enough to hold in memory.
        """

    def fits_one_process(self, n_bytes: int, n_copies: int) -> bool:
        """Whether data of this size, held this many times over, may be `gathered`."""
        if self.is_remote and n_bytes > _MOST_FOR_ONE_WORKER:
            return False
        return n_copies * n_bytes <= memory_limit()

    def gathered(self) -> "Partitions":
        """Bring all rows into one partition, in their order. On a cluster, a worker holds it."""

        def mark(partition: Partition) -> Iterator[pa.RecordBatch]:
            for number, batch in enumerate(partition):
                places = np.full(len(batch), partition.index << 32 | number)
                yield batch.append_column("_place", pa.array(places)).append_column(
                    "_key", pa.array(np.zeros(len(batch), np.int8))
                )

        def restore(partition: Partition) -> list[pa.RecordBatch]:
            runs = []
            for batch in partition:  # a shuffle joins batches, but keeps the rows of each together
                places, rows = batch["_place"].to_numpy(), batch.drop_columns(["_place", "_key"])
                starts = np.flatnonzero(np.diff(places, prepend=-1, append=-1)).tolist()
                runs += [(places[start], rows[start:end]) for start, end in pairwise(starts)]
            return [rows for _, rows in sorted(runs, key=lambda run: run[0])]

        return self.map_partitions(mark).shuffle(["_key"]).map_partitions(restore)

    @abstractmethod
    def persist(self) -> "AbstractContextManager[Partitions]":
        """Keep the batches for several passes, until the `with` block ends."""

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """Bring the batches to this process in order, a few at a time."""

    def collect(self, schema: pa.Schema | None = None) -> pa.Table:
        """Return all rows as one table. `schema` serves where there are none."""
        batches = list(self.batches())
        return (
            pa.Table.from_batches(batches)
            if batches
            else pa.table({})
            if schema is None
            else schema.empty_table()
        )

    def to_frame(self, schema: pa.Schema) -> Any:
        """Return a frame of the engine that holds the data. On one machine, an Arrow table."""
        return self.collect(schema)

    def with_row_numbers(self, name: str, known_starts: list[int] | None = None) -> Self:
        """Add a column that numbers the rows from 0.

        With several partitions this takes a pass, unless an earlier one found where each starts.
        """
        starts = known_starts or self._partition_starts()

        def number(partition: Partition) -> Iterator[pa.RecordBatch]:
            start = starts[partition.index]
            for batch in partition:
                yield batch.append_column(name, pa.array(np.arange(start, start + len(batch))))
                start += len(batch)

        return self.map_partitions(number)

    def _partition_starts(self) -> list[int]:
        sizes = self.summaries(lambda partition: sum(map(len, partition)))
        return offsets_of(np.array(sizes)).tolist()


def run_steps(steps: Iterable[Step], index: int, batches: Iterable[pa.RecordBatch]) -> Partition:
    partition = Partition(index, batches)
    for step in steps:
        partition = Partition(index, step(partition))
    return partition
