"""The call in progress: its thread count, its memory limit and its progress bar.

`with Monitor(...)` sets them for all native code called inside, which reads `limits` when it starts
and calls `report` every 50 ms. That is also when Ctrl-C takes effect.
"""

import os
import sys
from contextvars import ContextVar
from functools import cache
from time import monotonic
from typing import Any, Self

from pyminer import _config
from pyminer._checks import check_int

QUIET_SECONDS = 2.0
_current: "ContextVar[Monitor | None]" = ContextVar("pyminer monitor", default=None)


class Monitor:
    __slots__ = ("_bar", "_started", "_token", "label", "n_threads")

    def __init__(self, label: str, n_jobs: int | None = None) -> None:
        self.label = label
        self.n_threads = count_threads(n_jobs)
        self._bar: Any = None

    def __enter__(self) -> Self:
        self._started = monotonic()
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)
        if self._bar is not None:
            self._bar.close()

    def report(self, done: int, total: int) -> None:
        if self._bar is None:
            if monotonic() - self._started < QUIET_SECONDS or not _wants_progress():
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=self.label, leave=False, miniters=0)
        self._bar.bar_format = "{l_bar}{bar}| {elapsed}" if total else "{desc}: {elapsed}"
        self._bar.total, self._bar.n = total or None, min(done, total)
        self._bar.update(0)


def count_threads(n_jobs: int | None = None) -> int:
    """Resolve n_jobs. None follows the enclosing call, and -1 is every core, as in joblib."""
    if n_jobs is None:
        enclosing = _current.get()
        return enclosing.n_threads if enclosing else _automatic_threads()
    n_jobs = check_int("n_jobs", n_jobs, -1024, 1024)
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0")
    return n_jobs if n_jobs > 0 else max(_count_cores() + 1 + n_jobs, 1)


def limits() -> tuple[int, int]:
    return count_threads(), _config.memory_limit()


def report(done: int, total: int) -> None:
    """Show the progress of the call in progress. A total of 0 means unknown."""
    if monitor := _current.get():
        monitor.report(done, total)


def _wants_progress() -> bool:
    wanted = _config.setting("progress")
    if wanted is None:
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return wanted


@cache
def _count_cores() -> int:
    from joblib import cpu_count

    return cpu_count()


@cache
def _automatic_threads() -> int:
    # Spark, Dask and joblib set this variable to share the cores among their workers.
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(cap), _count_cores()), 1) if cap.isdecimal() else _count_cores()
