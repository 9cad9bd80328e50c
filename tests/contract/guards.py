"""Limits on the time and memory of a block, and a measure of how long Ctrl-C would wait."""

import resource
import signal
import time
from contextlib import contextmanager

import psutil

import pyminer


@contextmanager
def _on_timer(handler, seconds, interval=0.0):
    """The timer counts processor time, which a busy machine does not stretch, and needs no GIL."""
    previous = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, seconds, interval)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


class Listener:
    """Keeps a signal pending, and notes the longest processor time until Python could handle it.

    That is how long Ctrl-C would have waited at the worst moment, times the number of threads.
    """

    def __init__(self, stop_after=None):
        self.longest_wait, self._stop_after = 0.0, stop_after

    def __enter__(self):
        self._started = self._last = time.process_time()
        self._timer = _on_timer(self._hear, 0.01, 0.01)
        self._timer.__enter__()
        return self

    def __exit__(self, *exception):
        self._timer.__exit__(None, None, None)
        self._note()

    def _note(self):
        now = time.process_time()
        self.longest_wait, self._last = max(self.longest_wait, now - self._last), now

    def _hear(self, *_):
        self._note()
        if self._stop_after is not None and self._last - self._started > self._stop_after:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._stop_after = None
            raise Interrupted


class Interrupted(KeyboardInterrupt):
    """Ctrl-C from a Listener, which the real one can be told from."""


@contextmanager
def address_space(spare_bytes):
    """As `ulimit -v`, at this much above what the process has now."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    allowed = psutil.Process().memory_info().vms + spare_bytes
    if limits[0] != resource.RLIM_INFINITY:
        allowed = min(allowed, limits[0])
    resource.setrlimit(resource.RLIMIT_AS, (allowed, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@contextmanager
def confined():
    """Work that ignores memory_limit fails here, and does not take the machine's memory."""
    with pyminer.config_context(memory_limit="256MB", progress=False), address_space(2 << 30):
        yield


@contextmanager
def refusals(*others):
    """Suppress what bad input may raise. A MemoryError must come from a check, not from trying."""
    try:
        yield
    except (ValueError, TypeError, *others):
        pass
    except MemoryError as error:
        if "memory_limit" not in str(error):
            raise
