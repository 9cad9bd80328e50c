"""`python -m benchmarks.recommend.large_file FILE` trains on 30 million ratings in 200 MB.

It writes the file if there is none, and prints the peak of the memory that is not a mapped file.
"""

import sys
import threading
import time
from pathlib import Path

import psutil
import pyarrow as pa
from pyarrow import csv

import pyminer
from benchmarks.recommend.inputs import generated
from pyminer.recommend import ImplicitALS, MatrixFactorization


def write(path):
    frame = generated(10_000, 10_000, 1_000_000)
    with csv.CSVWriter(path, pa.Schema.from_pandas(frame)) as writer:
        for copy in range(30):
            writer.write(pa.Table.from_pandas(frame.assign(user=30 * frame["user"] + copy)))


def private_bytes():
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def measure(model, path):
    samples, is_done = [private_bytes()], threading.Event()

    def sample():
        while not is_done.wait(0.01):
            samples.append(private_bytes())

    threading.Thread(target=sample).start()
    start = time.perf_counter()
    try:
        with pyminer.config_context(memory_limit="200MB"):
            model.fit(path)
    finally:
        is_done.set()
    grown = (max(samples) - samples[0]) / 1e6
    print(f"{model}: {time.perf_counter() - start:.1f} s, {grown:.0f} MB more than at the start")


if __name__ == "__main__":
    file = Path(sys.argv[1])
    if not file.exists():
        write(file)
    print(f"{file.stat().st_size / 1e6:.0f} MB of CSV")
    measure(MatrixFactorization(32, n_epochs=5), file)
    measure(ImplicitALS(32, n_epochs=3), file)
