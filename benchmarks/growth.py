"""How time and memory grow from the usual size of each job to ten times that.

`python -m benchmarks.growth [family ...] [-k text]` prints a table, and fails if a job grows faster
than it needs to, or if Ctrl-C would have waited over half a second. A family joins with a list JOBS
in benchmarks/<family>/growth.py. It runs on Linux, on one thread, and counts processor time.
"""

import argparse
import multiprocessing
import os
import re
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

# Beyond the job's own growth, these allow for logarithms, and for data that outgrows the caches.
TIME_SLACK, MEMORY_SLACK = 3, 1.6
# Less than this is mostly noise.
LEAST_SECONDS, LEAST_BYTES = 0.01, 8e6


class Job(NamedTuple):
    name: str
    n: int  # the usual size
    make: Callable[[int], Any]  # from a size to the input, which is not measured
    run: Callable[[Any], Any]
    exponent: float = 1  # the job needs time in proportion to n ** exponent
    memory_exponent: float = 1


class Cost(NamedTuple):
    seconds: float
    n_bytes: int
    longest_wait: float


def jobs_of(family):
    return import_module(f"benchmarks.{family}.growth").JOBS


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])  # finer than the clock, beside a timer


def measure(family, at, n):
    import ctypes

    from tests.contract.guards import Listener

    job = jobs_of(family)[at]
    job.run(job.make(job.n // 10))  # loads what loads on first use
    data = job.make(n)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident_bytes("VmRSS"), processor_seconds()
    with Listener(stop_after=30) as listener:
        job.run(data)
    return Cost(
        processor_seconds() - start, resident_bytes("VmHWM") - before, listener.longest_wait
    )


def measure_in_child(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(measure, *arguments).result()


def faults_of(job, usual, large):
    most_seconds = TIME_SLACK * 10**job.exponent * max(usual.seconds, LEAST_SECONDS)
    most_bytes = MEMORY_SLACK * 10**job.memory_exponent * max(usual.n_bytes, LEAST_BYTES)
    found = {
        "time": large.seconds > most_seconds,
        "memory": large.n_bytes > most_bytes,
        "Ctrl-C": large.longest_wait > 0.5,
    }
    return [name for name, is_fault in found.items() if is_fault]


def report(family, at, job):
    """Print the job's row, and return whether it passed."""
    from tests.contract.guards import Interrupted

    try:
        usual, large = (measure_in_child(family, at, n) for n in (job.n, 10 * job.n))
    except (Exception, Interrupted) as error:
        print(f"| {job.name} | {job.n:,} | | | | {error!r:.100} |", flush=True)
        return False
    faults = faults_of(job, usual, large)
    print(
        f"| {job.name} | {job.n:,} | {usual.seconds * 1e3:,.0f}, {large.seconds * 1e3:,.0f} "
        f"| {usual.n_bytes / 1e6:,.0f}, {large.n_bytes / 1e6:,.0f} "
        f"| {large.longest_wait * 1e3:,.0f} | {', '.join(faults)} |",
        flush=True,
    )
    return not faults


def main():
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before NumPy loads
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*")
    parser.add_argument("-k", default="", help="only the jobs whose name matches this pattern")
    options = parser.parse_args()
    joined = sorted(path.parent.name for path in Path(__file__).parent.glob("*/growth.py"))
    print("| job | n | ms at n, 10 n | MB at n, 10 n | longest wait for Ctrl-C, ms | too much |")
    print("|---|--:|--:|--:|--:|---|", flush=True)
    passed = [
        report(family, at, job)
        for family in options.families or joined
        for at, job in enumerate(jobs_of(family))
        if re.search(options.k, job.name)
    ]
    print(f"\n{sum(passed)} of {len(passed)} jobs pass")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
