"""Parses the next blocks of a file on other threads, while the caller works on this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from pyminer import _config, _monitor

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def map_ahead(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], n_pieces: int
) -> Iterator[Result]:
    """Like `map`. `n_pieces` may be a guess. Under a low memory limit, one is worked on at a time."""
    n_threads = _monitor.count_threads()
    n_workers = min(n_threads, n_pieces, _config.memory_limit() // (64 * _config.batch_bytes()))
    if n_workers < 2:
        yield from map(work, pieces)
        return

    def work_on_share(piece: Piece) -> Result:
        with _monitor.Monitor("", n_threads // n_workers):
            return work(piece)

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_workers, "pyminer") as pool:
        for piece in pieces:
            pending.append(pool.submit(copy_context().run, work_on_share, piece))
            if len(pending) > n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
