"""Partitions on this machine: in memory, or read from files and spilled to `temp_dir`."""

import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import TypeAlias, TypeVar

import pyarrow as pa

from pyminer import _config
from pyminer.engines.blobs import coalesce, from_blob, split_by_key, to_blob
from pyminer.engines.partitions import Partition, Partitions, run_steps

T = TypeVar("T")
Source: TypeAlias = Callable[[], Iterable[pa.RecordBatch]]
_N_BUCKETS = 64


class LocalPartitions(Partitions):
    def __init__(self, *sources: Source) -> None:
        self._sources = sources or (list,)

    def summaries(self, summarize: Callable[[Partition], T]) -> list[T]:
        return [summarize(partition) for partition in self._partitions()]

    def reduce(self, summarize: Callable[[Partition], T], merge: Callable[[T, T], T]) -> T:
        summaries = map(summarize, self._partitions())
        merged = next(summaries)
        for summary in summaries:
            merged = merge(merged, summary)
        return merged

    def batches(self) -> Iterator[pa.RecordBatch]:
        for partition in self._partitions():
            yield from partition

    def gathered(self) -> Partitions:
        return FilePartitions(self.batches)

    def _partitions(self) -> Iterator[Partition]:
        for index, source in enumerate(self._sources):
            yield run_steps(self._steps, index, source())

    def _partition_starts(self) -> list[int]:
        return [0] if len(self._sources) == 1 else super()._partition_starts()


class MemoryPartitions(LocalPartitions):
    """One partition for each list of batches."""

    def __init__(self, *partitions: Sequence[pa.RecordBatch]) -> None:
        super().__init__(*(partial(iter, batches) for batches in partitions))

    def shuffle(self, keys: Sequence[str]) -> Partitions:
        return MemoryPartitions(list(self.batches()))

    @contextmanager
    def persist(self) -> Iterator[Partitions]:
        yield MemoryPartitions(*self.summaries(list))


class FilePartitions(LocalPartitions):
    """One partition for each source: a function that reads its batches, one at a time."""

    def shuffle(self, keys: Sequence[str]) -> Partitions:
        return FilePartitions(*_spill_by_key(self.batches(), keys, salt=0))

    @contextmanager
    def persist(self) -> Iterator[Partitions]:
        with closing(_Spill()) as spill:
            places = self.summaries(lambda batches: [spill.add(to_blob(b)) for b in batches])
            yield FilePartitions(*(partial(spill.read, blobs) for blobs in places))


class _Spill:
    """Blobs in a temporary file that has no name, so that not even a crash leaves it behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=_config.setting("temp_dir"))  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._starts = array("q", [0])

    def add(self, blob: pa.Buffer) -> int:
        self._file.write(blob)
        self._starts.append(self._starts[-1] + len(blob))
        return len(self._starts) - 2

    def size(self, blob: int) -> int:
        return self._starts[blob + 1] - self._starts[blob]

    def read(self, blobs: Iterable[int]) -> Iterator[pa.RecordBatch]:
        def read_one(blob: int) -> pa.RecordBatch:
            self._file.seek(self._starts[blob])
            return from_blob(self._file.read(self.size(blob)))

        return coalesce(map(read_one, blobs), _config.batch_bytes() // 2)


def _spill_by_key(
    batches: Iterable[pa.RecordBatch], keys: Sequence[str], salt: int
) -> list[Source]:
    """Spill rows into buckets, join the small buckets, and split the large ones again."""
    spill = _Spill()
    buckets = [array("q") for _ in range(_N_BUCKETS)]
    for batch in coalesce(batches, _config.batch_bytes()):
        for bucket, blob in split_by_key(batch, keys, _N_BUCKETS, salt):
            buckets[bucket].append(spill.add(blob))
    sizes = [sum(map(spill.size, blobs)) for blobs in buckets]
    largest_allowed = min(max(_config.memory_limit() // 16, 1 << 18), 1 << 25)
    sources: list[Source] = []
    joined, joined_size = array("q"), 0
    for blobs, size in zip(buckets, sizes, strict=True):
        # A bucket with most of the rows has one huge key, which no salt will split.
        if size > largest_allowed and (salt == 0 or 2 * size < sum(sizes)):
            sources += _spill_by_key(spill.read(blobs), keys, salt + 1)
            continue
        if joined and joined_size + size > largest_allowed:
            sources.append(partial(spill.read, joined))
            joined, joined_size = array("q"), 0
        joined += blobs
        joined_size += size
    return [*sources, partial(spill.read, joined)]
