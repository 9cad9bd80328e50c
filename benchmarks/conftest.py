"""The `race` fixture, and the table of ratios."""

import gc
import re
import time
from itertools import groupby
from typing import NamedTuple

import pytest

from benchmarks.chart import HEADER, PAGE

# A contender that takes longer than this runs only three times, and one ten times slower only once.
SLOW_SECONDS = 1.5


class Result(NamedTuple):
    family: str
    job: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    note: str


RESULTS = pytest.StashKey[list[Result]]()


def pytest_addoption(parser):
    parser.addoption("--rounds", type=int, default=5, help="how often each contender runs")
    parser.addoption("--record", action="store_true", help="update the rows of the manual's page")


@pytest.fixture
def race(benchmark, request):
    """Time `ours` and each of `peers` in turn, and keep the best time of each.

    `check(our answer, {peer: its answer})` has the fastest peer first, and must assert that
    the answers are equally good. It may
    return a remark for the table, such as the recall of each.
    """

    def run(job, ours, peers, check, target=None):
        times = {name: [] for name in peers}
        answers = {}

        def run_peers():
            for name, peer in peers.items():
                past = times[name]
                if past and min(past) > SLOW_SECONDS * (10 if len(past) < 3 else 1):
                    continue
                answers.pop(name, None)
                _wait_for_idle_threads()
                start = time.perf_counter()
                answers[name] = peer()
                past.append(time.perf_counter() - start)
            _wait_for_idle_threads()

        # What earlier races left behind would slow the collections of whoever allocates most.
        gc.collect()
        gc.freeze()
        answer = benchmark.pedantic(
            ours, setup=run_peers, rounds=request.config.getoption("rounds")
        )
        gc.unfreeze()
        best = {name: min(past) for name, past in times.items()}
        note = check(answer, {name: answers[name] for name in sorted(best, key=best.get)}) or ""
        benchmark.extra_info.update(best)
        peer = min(best, key=best.get)
        result = Result(
            request.path.parent.name, job, benchmark.stats["min"], peer, best[peer], target, note
        )
        request.config.stash.setdefault(RESULTS, []).append(result)

    return run


def _wait_for_idle_threads():
    """The threads of BLAS and OpenMP spin after their work, which would slow the next contender."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    results = config.stash.get(RESULTS, [])
    for family, of_family in groupby(results, lambda result: result.family):
        terminalreporter.line(f"\n### {family}\n\n{HEADER}\n|---|--:|---|--:|--:|---|")
        for result in of_family:
            terminalreporter.line(_row(result))
    if config.getoption("record"):
        page = PAGE.read_text()
        for result in results:
            aim = f"{result.target:g}x" if result.target else ""  # a job may have two rivals
            old_row = rf"^\| {re.escape(result.job)} \|(.*?\|){{3}} {aim}(, missed)? \|.*$"
            page, found = re.subn(old_row, _row(result), page, count=1, flags=re.MULTILINE)
            if not found:
                terminalreporter.line(f"{PAGE.name} has no row for: {result.job}")
        PAGE.write_text(page)


def _row(result):
    ratio, target = result.theirs / result.ours, result.target
    aim = f"{target:g}x{'' if ratio >= target else ', missed'}" if target else ""
    return (
        f"| {result.job} | {_spell(result.ours)} | {result.peer}, {_spell(result.theirs)} "
        f"| {ratio:,.{int(ratio < 100)}f}x | {aim} | {result.note} |"
    )


def _spell(seconds):
    scale, unit = (
        (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 9.995e-4 else (1e6, "µs")
    )
    return f"{seconds * scale:.3g} {unit}"
