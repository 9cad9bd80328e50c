"""What Spark and Dask share: the task that runs on a worker."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import pyarrow as pa

import pyminer
from pyminer import _config
from pyminer.engines.blobs import coalesce
from pyminer.engines.partitions import Partition, Partitions, Step, run_steps

T = TypeVar("T")
# How many summaries one task merges. The driver receives at most this many.
FAN_IN = 16
# The errors that bad input causes. They reach the user as they are, on every engine.
USER_ERRORS = (ValueError, TypeError, MemoryError)


class RemotePartitions(Partitions):
    is_remote = True

    def _task(self, finish: Callable[[Partition], T]) -> "Task[T]":
        return Task(self._steps, finish)


class Task(Generic[T]):
    """Runs the steps on a partition and finishes it, under the driver's memory limit."""

    def __init__(self, steps: tuple[Step, ...], finish: Callable[[Partition], T]) -> None:
        self.steps, self.finish = steps, finish
        self.version = pyminer.__version__
        self.memory_limit = _config.setting("memory_limit")

    def __call__(self, index: int, batches: Iterable[pa.RecordBatch]) -> T:
        with self._settings():
            return self.finish(self._partition(index, batches))

    def stream(self, index: int, batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        """For a `finish` that yields its results."""
        with self._settings():
            yield from self.finish(self._partition(index, batches))  # type: ignore[misc]

    def _settings(self) -> Any:
        if self.version != pyminer.__version__:
            raise ValueError(
                f"the driver has pyminer {self.version}, but a worker has {pyminer.__version__}"
            )
        return _config.config_context(memory_limit=self.memory_limit, progress=False)

    def _partition(self, index: int, batches: Iterable[pa.RecordBatch]) -> Partition:
        return run_steps(self.steps, index, coalesce(batches, _config.batch_bytes()))
