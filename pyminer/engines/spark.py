"""Partitions on Spark, through `mapInArrow` alone, which Spark Connect has too.

The steps of a pass run in one Python call for each partition. Between passes, Spark holds batches
as opaque blobs, so it never converts them to rows.
"""

import functools
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import StorageLevel, TaskContext, cloudpickle
from pyspark.errors import PythonException
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from pyminer.engines.blobs import from_blob, split_by_key, to_blob
from pyminer.engines.local import MemoryPartitions
from pyminer.engines.partitions import Broadcast, Partition, Partitions
from pyminer.engines.remote import FAN_IN, USER_ERRORS, RemotePartitions, worker_check

T = TypeVar("T")
Numbered = Iterable[tuple[int, Any]]
_BLOBS = pa.schema([("number", pa.int64()), ("blob", pa.binary())])


class SparkPartitions(RemotePartitions):
    def __init__(self, frame: Any, n_partitions: int, *, holds_blobs: bool) -> None:
        self._frame, self._n_partitions, self._holds_blobs = frame, n_partitions, holds_blobs

    @classmethod
    def of(cls, frame: Any, columns: list[str] | None) -> "SparkPartitions":
        if _is_connect(frame):  # it cannot tell, so go by what the user set for shuffles
            n_partitions = int(frame.sparkSession.conf.get("spark.sql.shuffle.partitions"))
        else:
            n_partitions = max(frame.rdd.getNumPartitions(), 1)
        if columns is not None and columns != frame.columns:
            # Quoted, so that a dot or a backtick in a name stays text. Spark reads the names again
            # when it calls Python, so they are replaced until then.
            frame = frame.select(*("`" + name.replace("`", "``") + "`" for name in columns))
        names = frame.columns
        plain = frame.toDF(*(f"column{at}" for at in range(len(names))))
        return cls(plain, n_partitions, holds_blobs=False).map_batches(
            lambda batch: batch.rename_columns(names)
        )

    def summaries(self, summarize: Callable[[Partition], T]) -> list[T]:
        found = _load(self._summary_frame(summarize))
        return found or [self._task(summarize)(0, [])]

    def reduce(self, summarize: Callable[[Partition], T], merge: Callable[[T, T], T]) -> T:
        def merge_neighbours(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            rows = (
                row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True)
            )
            for number, group in groupby(rows, lambda row: row[0] // FAN_IN):
                merged = functools.reduce(merge, (pickle.loads(blob) for _, blob in group))
                yield _blob_batch(number, cloudpickle.dumps(merged))

        frame = self._summary_frame(summarize)
        n_left = self._n_partitions
        while n_left > FAN_IN:
            n_left = -(-n_left // FAN_IN)
            frame = frame.repartition(n_left, (frame["number"] / FAN_IN).cast("long"))
            frame = frame.sortWithinPartitions("number").mapInArrow(merge_neighbours, frame.schema)
        return functools.reduce(merge, _load(frame) or [self._task(summarize)(0, [])])

    def broadcast(self, value: T) -> Broadcast[T]:
        if _is_connect(self._frame):  # Spark Connect has no broadcast variables
            return super().broadcast(value)
        return self._frame.sparkSession.sparkContext.broadcast(value)

    def shuffle(self, keys: Sequence[str]) -> Partitions:
        n_partitions = self._n_partitions
        n_buckets = 8 * n_partitions  # Spark hashes buckets to partitions, and many even that out

        def split(partition: Partition) -> Numbered:
            for batch in partition:
                yield from split_by_key(batch, keys, n_buckets)

        frame = self._blob_frame(split).repartition(n_partitions, "number")
        return SparkPartitions(frame, n_partitions, holds_blobs=True)

    @contextmanager
    def persist(self) -> Iterator[Partitions]:
        frame = self._blob_frame(_as_blobs).persist(StorageLevel.MEMORY_AND_DISK)
        try:
            yield SparkPartitions(frame, self._n_partitions, holds_blobs=True)
        finally:
            frame.unpersist()

    def batches(self) -> Iterator[pa.RecordBatch]:
        with _user_errors():
            for row in self._blob_frame(_as_blobs).toLocalIterator(prefetchPartitions=True):
                yield from_blob(row.blob)

    def collect(self, schema: pa.Schema | None = None) -> pa.Table:
        return MemoryPartitions(*self.summaries(list)).collect(schema)

    def to_frame(self, schema: pa.Schema) -> Any:
        spark_schema = from_arrow_schema(schema)
        expected = to_arrow_schema(spark_schema)
        return self._map(lambda batches: (b.cast(expected) for b in batches), spark_schema)

    def _summary_frame(self, summarize: Callable[[Partition], Any]) -> Any:
        return self._blob_frame(lambda p: [(p.index, cloudpickle.dumps(summarize(p)))])

    def _blob_frame(self, produce: Callable[[Partition], Numbered]) -> Any:
        return self._map(
            lambda partition: (_blob_batch(*row) for row in produce(partition)),
            from_arrow_schema(_BLOBS),
        )

    def _map(self, finish: Callable[[Partition], Iterable[pa.RecordBatch]], schema: Any) -> Any:
        task, holds_blobs = self._task(finish), self._holds_blobs

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if holds_blobs:
                batches = (
                    from_blob(cell.as_buffer()) for b in batches for cell in b.column("blob")
                )
            return task.stream(TaskContext.get().partitionId(), batches)

        check, pickled = worker_check(), cloudpickle.dumps(run)

        def run_checked(batches: Any) -> Any:
            check()
            return pickle.loads(pickled)(batches)

        return self._frame.mapInArrow(run_checked, schema)


def _is_connect(frame: Any) -> bool:
    return ".connect." in type(frame).__module__


def _as_blobs(partition: Partition) -> Numbered:
    return ((partition.index, to_blob(batch)) for batch in partition)


def _blob_batch(number: int, blob: Any) -> pa.RecordBatch:
    return pa.record_batch([[number], [memoryview(blob)]], _BLOBS)


def _load(frame: Any) -> list[Any]:
    with _user_errors():
        return [pickle.loads(row.blob) for row in sorted(frame.collect(), key=lambda r: r.number)]


@contextmanager
def _user_errors() -> Iterator[None]:
    """Raise a worker's error about the input as what it was, as the other engines do."""
    try:
        yield
    except PythonException as error:
        kinds = {kind.__name__: kind for kind in USER_ERRORS}
        found = re.findall(rf"^({'|'.join(kinds)}): (.*)$", str(error), re.MULTILINE)
        if not found:
            raise
        raise kinds[found[-1][0]](found[-1][1]) from error
