"""One thread for BLAS: its rounding depends on its threads, and idle ones would spin beside ours."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from scipy import linalg  # noqa: F401 (its BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []  # one for each block in progress; the first knows the user's setting


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last thread leaves."""
    with _lock:
        _limits.append(_libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
