"""Partitions on Dask, as delayed lists of batches."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from pyminer import _arrow, _config
from pyminer._labels import as_arrow, as_column, as_rows
from pyminer.engines.blobs import from_blob, split_by_key
from pyminer.engines.partitions import Partition, Partitions
from pyminer.engines.remote import FAN_IN, RemotePartitions, Task, worker_check

T = TypeVar("T")
_RETRIES = 2  # Spark tries a failed task again by default, but Dask only when asked


class DaskPartitions(RemotePartitions):
    def __init__(
        self, parts: Sequence[Any], read: Callable[[Any], Iterator[pa.RecordBatch]]
    ) -> None:
        """`read` turns what each delayed part holds into batches."""
        self._parts, self._read = parts, read

    @classmethod
    def of(cls, frame: Any, columns: list[str] | None) -> "DaskPartitions":
        _check_workers()
        if frame.ndim == 1:
            frame = frame.to_frame(str(frame.name))
        if columns is not None:
            frame = frame[[name for name in frame.columns if str(name) in columns]]
        return cls(frame.to_delayed(), _read_frame)

    def summaries(self, summarize: Callable[[Partition], T]) -> list[T]:
        return list(dask.compute(*self._delayed(summarize), retries=_RETRIES))

    def reduce(self, summarize: Callable[[Partition], T], merge: Callable[[T, T], T]) -> T:
        parts = self._delayed(summarize)
        while len(parts) > FAN_IN:
            groups = [parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN)]
            parts = [dask.delayed(_merge_copies)(merge, *group) for group in groups]
        return functools.reduce(merge, dask.compute(*parts, retries=_RETRIES))

    def shuffle(self, keys: Sequence[str]) -> Partitions:
        n_partitions = len(self._parts)

        def split(partition: Partition) -> pd.DataFrame:
            rows = [row for b in partition for row in split_by_key(b, keys, n_partitions)]
            return _blob_frame(rows)

        blobs = dd.from_delayed(self._delayed(split), meta=_blob_frame([]), verify_meta=False)
        # With whole numbers as divisions, bucket i goes to partition i.
        shuffled = blobs.set_index("bucket", divisions=list(range(n_partitions + 1)))
        return DaskPartitions(shuffled.to_delayed(), _read_blobs)

    @contextmanager
    def persist(self) -> Iterator[Partitions]:
        kept = DaskPartitions(self._persisted_parts(), iter)
        try:
            yield kept
        finally:
            kept._parts = ()  # Dask frees what nothing refers to

    def batches(self) -> Iterator[pa.RecordBatch]:
        # Persisted first, or a shuffle before them would run again for each partition.
        for part in self._persisted_parts():
            yield from dask.compute(part)[0]

    def to_frame(self, schema: pa.Schema) -> Any:
        def convert(batches: Any) -> pd.DataFrame:
            table = pa.Table.from_batches([batch.cast(schema) for batch in batches], schema)
            return table.to_pandas(types_mapper=_keep_nested, ignore_metadata=True)

        return dd.from_delayed(self._delayed(convert), meta=convert([]), verify_meta=False)

    def _persisted_parts(self) -> tuple[Any, ...]:
        return dask.persist(*self._delayed(list), retries=_RETRIES)

    def _delayed(self, finish: Callable[[Partition], Any]) -> list[Any]:
        # One node holds the task, so that what it refers to travels to each worker once.
        task = dask.delayed([self._task(finish), self._read], traverse=False)
        return [dask.delayed(_run)(task, index, part) for index, part in enumerate(self._parts)]


def _check_workers() -> None:
    """A worker that cannot unpickle a task would fail with a message that hides the cause."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if hasattr(client, "run_on_scheduler"):
        client.run(worker_check())  # type: ignore[union-attr]


def _run(job: tuple[Task[T], Any], index: int, part: Any) -> T:
    task, read = job
    return task(index, read(part))


def _merge_copies(merge: Callable[[T, T], T], first: T, *others: T) -> T:
    """Merge into a copy: Dask keeps the inputs of a task, and gives them to it again on a retry."""
    return functools.reduce(merge, others, copy.deepcopy(first))


def _read_frame(frame: pd.DataFrame) -> Iterator[pa.RecordBatch]:
    def convert(column: pd.Series) -> pa.Array:
        purpose = f"the column {column.name!r} on Dask"
        values = as_column(column)
        if not isinstance(values, pa.Array) and any(map(pd.api.types.is_list_like, values[:100])):
            offsets, items = as_rows(values.tolist())
            return _arrow.lists(offsets, as_arrow(items, purpose))
        return as_arrow(values, purpose)

    batch = pa.record_batch({str(name): convert(column) for name, column in frame.items()})
    n_rows = max(len(batch) * _config.batch_bytes() // max(batch.nbytes, 1), 1)
    return (batch[start : start + n_rows] for start in range(0, len(batch), n_rows))


def _blob_frame(rows: list[tuple[int, pa.Buffer]]) -> pd.DataFrame:
    blobs = pa.array([memoryview(blob) for _, blob in rows], pa.large_binary())
    buckets = pd.Series([bucket for bucket, _ in rows], dtype="int64")
    return pd.DataFrame({"bucket": buckets, "blob": pd.arrays.ArrowExtensionArray(blobs)})


def _read_blobs(frame: pd.DataFrame) -> Iterator[pa.RecordBatch]:
    return (from_blob(blob) for blob in frame["blob"])


def _keep_nested(kind: pa.DataType) -> Any:
    # Dask would turn lists and bytes that are held as objects into strings.
    return pd.ArrowDtype(kind) if pa.types.is_nested(kind) or _arrow.is_binary(kind) else None
