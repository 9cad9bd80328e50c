"""Steps that fail once. They live in a module of their own, which workers import."""

import os
import sys
from pathlib import Path

from pyminer.engines.remote import Task


def _is_first_time(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def raise_once(marker, value):
    if _is_first_time(marker):
        raise RuntimeError("a passing fault")
    return value


def die_once(marker, value):
    if _is_first_time(marker):
        os._exit(1)
    return value


class TaskThatFailsOnce(Task):
    """Fails once on one partition, after all its work, when any side effect has happened."""

    def __init__(self, steps, finish, marker, index):
        super().__init__(steps, finish)
        self.marker, self.index = marker, index

    def __call__(self, index, batches):
        result = super().__call__(index, batches)
        return raise_once(self.marker, result) if index == self.index else result

    def stream(self, index, batches):
        yield from super().stream(index, batches)
        if index == self.index and not _is_sparks_last_attempt():
            raise_once(self.marker, None)


def _is_sparks_last_attempt():
    """Spark runs chained tasks as one, and the tests allow it two attempts."""
    context = "pyspark" in sys.modules and sys.modules["pyspark"].TaskContext.get()
    return bool(context and context.attemptNumber())
