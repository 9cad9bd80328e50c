"""Clean files of 50 to 100 MB, made from a seed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

import pyminer
from pyminer import _arrow


def spelled(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def lines(random, n, length, words):
    offsets = _arrow.offsets_of(random.poisson(length, n) + 1)
    picks = random.zipf(1.2, offsets[-1]) % len(words)
    return pc.binary_join(_arrow.lists(offsets, words.take(picks)), " ")


def sales(random, n=3_000_000):
    return {
        "order": np.sort(random.integers(n // 5, size=n)),
        "product": spelled("product ", random.zipf(1.2, n) % 20_000),
        "quantity": random.integers(1, 9, n),
    }


def baskets(random):
    return {"items": lines(random, 1_500_000, 9, spelled("", np.arange(50_000)))}


def texts(random, n=100_000):
    words = spelled("w", np.arange(50_000)).to_pylist()
    words[7:10] = ["so,", '"quoted"', "café"]
    return {"id": np.arange(n), "text": lines(random, n, 200, pa.array(words))}


def edges(random, n=5_000_000):
    return {end: random.integers(1_000_000, size=n) for end in ("source", "target")}


def links(random, n=1_200_000):
    pages = "https://example.org/page/"
    return {end: spelled(pages, random.integers(200_000, size=n)) for end in ("source", "target")}


def ratings(random, n=3_000_000):
    return {
        "user": random.integers(100_000, size=n),
        "item": random.integers(50_000, size=n),
        "rating": random.integers(1, 11, n) / 2,
        "time": random.integers(10**9, 2 * 10**9, n),
    }


def dated(random):
    columns = ratings(random, 2_000_000)
    return columns | {"time": columns["time"].astype("datetime64[s]")}


def points(random):
    return {f"x{at}": random.normal(size=400_000).round(6) for at in range(20)}


def write(name, folder):
    """`name` is one of the functions above, and an extension."""
    path = folder / name
    table = pa.table(globals()[path.stem](np.random.default_rng(0)))
    if path.suffix == ".parquet":
        parquet.write_table(table, path)
    elif path.suffix == ".jsonl":
        pyminer.write(table, path)
    else:
        options = csv.WriteOptions(
            include_header=path.suffix != ".dat",
            delimiter="," if path.suffix == ".csv" else "\t",
            quoting_style="needed" if path.stem == "texts" else "none",
        )
        csv.write_csv(table, path, options)
    return path
