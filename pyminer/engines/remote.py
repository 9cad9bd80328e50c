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
# The errors that bad input or a bad installation causes. They reach the user as they are.
USER_ERRORS = (ValueError, TypeError, MemoryError, ImportError)


class RemotePartitions(Partitions):
    is_remote = True

    def _task(self, finish: Callable[[Partition], T]) -> "Task[T]":
        return Task(self._steps, finish)


def worker_check() -> Callable[[], None]:
    """Return a function that raises ImportError unless its process has the driver's pyminer.

    Being local, it is pickled by value, and so runs where nothing else of ours could be unpickled.
    """
    wanted = pyminer.__version__

    def check() -> None:
        import pkgutil
        import socket

        try:
            found = f"pyminer {pkgutil.resolve_name('pyminer:__version__')}"
        except (ImportError, AttributeError):
            found = "no pyminer"
        if found != f"pyminer {wanted}":
            raise ImportError(
                f"the driver has pyminer {wanted}, but a worker on {socket.gethostname()} has "
                f"{found}: install the same wheel on every worker"
            )

    return check


class Task(Generic[T]):
    """Runs the steps on a partition and finishes it, under the driver's memory limit."""

    def __init__(self, steps: tuple[Step, ...], finish: Callable[[Partition], T]) -> None:
        self.steps, self.finish = steps, finish
        self.check = worker_check()
        self.memory_limit = _config.setting("memory_limit")

    def __call__(self, index: int, batches: Iterable[pa.RecordBatch]) -> T:
        with self._settings():
            return self.finish(self._partition(index, batches))

    def stream(self, index: int, batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        """For a `finish` that yields its results."""
        with self._settings():
            yield from self.finish(self._partition(index, batches))  # type: ignore[misc]

    def _settings(self) -> Any:
        self.check()
        return _config.config_context(memory_limit=self.memory_limit, progress=False)

    def _partition(self, index: int, batches: Iterable[pa.RecordBatch]) -> Partition:
        return run_steps(self.steps, index, coalesce(batches, _config.batch_bytes()))
