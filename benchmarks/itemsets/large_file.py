"""Mines a file far larger than memory_limit, and checks the answer and the growth of the process.

python -m benchmarks.itemsets.large_file [file size] [memory_limit] [algorithm]
"""

import gzip
import re
import sys
import tempfile
import time
from pathlib import Path

import pandas  # noqa: F401 (loaded before the measurement starts)
import pyarrow.compute as pc

import pyminer
from pyminer._config import _check_size
from pyminer.itemsets import FrequentItemsets
from tests.support import data_path


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(size="2GB", limit="256MB", algorithm="auto"):
    source = data_path("baskets/retail.dat.gz")
    with tempfile.NamedTemporaryFile(suffix=".dat") as file:
        # Copies of a real file, so that the exact answer is known.
        text = gzip.decompress(source.read_bytes())
        n_copies = -(-_check_size("size", size) // len(text))
        file.writelines([text] * n_copies)
        file.flush()
        before, start = resident_bytes("VmRSS"), time.perf_counter()
        with pyminer.config_context(memory_limit=limit):
            model = FrequentItemsets(0.001, algorithm=algorithm).fit(file.name)
        seconds, growth = time.perf_counter() - start, resident_bytes("VmHWM") - before
    print(model.passes_)
    print(
        f"{model.n_baskets_:,} baskets in {seconds:.1f} s; the process grew by {growth / 1e6:.0f} MB"
    )
    found, expected = model.to_arrow(), FrequentItemsets(0.001).fit(source).to_arrow()
    assert found["items"] == expected["items"]
    assert found["count"] == pc.multiply(expected["count"], n_copies)
    assert growth < _check_size("limit", limit)


if __name__ == "__main__":
    main(*sys.argv[1:])
