"""Measures the anonymous memory that deduplicating a file takes. Linux only.

`python -m tests.similarity.memory N_DOCUMENTS N_WORDS` prints the bytes per document.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np


def write_corpus(path, n, n_words):
    """JSON Lines with text ids. Every tenth text repeats the one before, but for its last word."""
    random, letters = np.random.default_rng(0), np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", "u1")
    with open(path, "wb") as file:
        for start in range(0, n, 10_000):
            words = letters[random.integers(0, 26, (min(10_000, n - start), n_words, 6), "u1")]
            words[:, :, -1] = ord(" ")
            words[9::10, :-1] = words[8::10, :-1][: len(words) // 10]
            for number, text in enumerate(words, start):
                file.write(b'{"id": "page-%d", "text": "%s"}\n' % (number, text.tobytes()))


def anonymous_bytes():
    return 1024 * int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(work):
    start, peak, done = anonymous_bytes(), [0], threading.Event()

    def watch():
        while not done.wait(0.002):
            peak[0] = max(peak[0], anonymous_bytes() - start)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(peak[0], anonymous_bytes() - start)


def measure(folder, n, n_words):
    """Return the peak growth for deduplicating and saving, and for loading and asking."""
    write_corpus(Path(folder, "small.jsonl"), 100, n_words)
    write_corpus(Path(folder, "large.jsonl"), n, n_words)
    command = [sys.executable, "-m", "tests.similarity.memory", str(folder)]
    return [json.loads(subprocess.check_output([*command, step])) for step in ("dedup", "query")]


def _step(folder, step):
    import pyminer

    def dedup(name):
        documents = pyminer.Documents(folder / f"{name}.jsonl", id="id")
        model = pyminer.similarity.NearDuplicates().fit(documents)
        model.write(folder / "kept.jsonl")
        assert len(model.duplicates_) > 0.09 * model.n_documents_
        pyminer.save(model, folder / name)

    def query(name):
        assert len(pyminer.load(folder / name).query(folder / "small.jsonl")) >= 100

    work = dedup if step == "dedup" else query
    work("small")  # loads the libraries
    print(peak_growth(lambda: work("large")))


if __name__ == "__main__":
    if sys.argv[1].isdecimal():
        with tempfile.TemporaryDirectory() as scratch:
            peaks = measure(scratch, int(sys.argv[1]), int(sys.argv[2]))
        for name, peak in zip(("deduplicate and save", "load and query"), peaks, strict=True):
            print(f"{name}: {peak / 1e6:.0f} MB, {peak / int(sys.argv[1]):.0f} bytes per document")
    else:
        _step(Path(sys.argv[1]), sys.argv[2])
