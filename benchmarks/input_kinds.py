"""Generated data of each shape, in every kind of input that users bring."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv, json, parquet
from scipy import sparse

import pyminer


class Input(NamedTuple):
    data: Any
    read_once: Callable[[], Any]  # the least that any package must do with it


def skewed(random, n_values, size):
    return (n_values * random.random(size) ** 3).astype(np.int64)


def names(prefix, numbers):
    return [f"{prefix}{number}" for number in numbers.tolist()]


def in_memory(data):
    # Pickling visits each object of a list once, and copies each buffer of an array once.
    return Input(data, lambda: pickle.dumps(data))


def in_frames(table, pick=lambda frame: frame):
    frames = {"pandas": table.to_pandas(), "polars": pl.from_arrow(table), "Arrow": table}
    return {kind: in_memory(pick(frame)) for kind, frame in frames.items()}


def in_files(table, folder, text="csv"):
    readers = {
        text: {"csv": csv.read_csv, "jsonl": json.read_json}[text],
        "parquet": parquet.read_table,
    }
    found = {}
    for extension, read in readers.items():
        path = folder / f"{len(list(folder.iterdir()))}.{extension}"
        pyminer.write(table, path)
        found[extension] = Input(path, lambda read=read, path=path: read(path))
    return found


def in_tables(table, folder):
    records = list(zip(*table.to_pydict().values(), strict=True))
    return {"lists": in_memory(records), **in_frames(table), **in_files(table, folder)}


def baskets(n, random, folder):
    codes = np.sort(skewed(random, 2000, (n, 8)))
    lists = [list(dict.fromkeys(names("item", row))) for row in codes]
    matrix = sparse.csr_array((np.ones(8 * n), (np.arange(n).repeat(8), codes.ravel())))
    path = folder / "baskets.csv"
    path.write_text("".join(",".join(row) + "\n" for row in lists))
    lines = csv.ParseOptions(delimiter="\t")
    return {
        "lists": in_memory(lists),
        **in_frames(pa.table({"items": lists}), lambda frame: frame["items"]),
        "sparse": in_memory(matrix.sign()),
        "csv": Input(path, lambda: csv.read_csv(path, parse_options=lines)),
    }


def documents(n, random, folder):
    texts = [" ".join(names("w", row)) for row in skewed(random, 20_000, (n, 20))]
    texts[::10] = texts[1::10]
    table = pa.table({"text": texts})
    return {
        "lists": in_memory(texts),
        "NumPy": in_memory(np.array(texts)),
        **in_frames(table, lambda frame: frame["text"]),
        **in_files(table, folder, "jsonl"),
    }


def items(n, random, folder):
    texts = names("user", skewed(random, 10 * n, 10 * n))
    table = pa.table({"item": texts})
    return {
        "lists": in_memory(texts),
        "NumPy": in_memory(np.array(texts)),
        **in_frames(table, lambda frame: frame["item"]),
        **in_files(table, folder),
    }


def pairs(n, random, folder, columns, *values):
    """5n links between about n / 2 labels, which are text wherever the kind allows it."""
    left, right = random.integers(0, n // 2, 5 * n), skewed(random, n // 2, 5 * n)
    table = pa.table([names("n", left), names("n", right), *values], columns)
    matrix = sparse.coo_array((*(values or [np.ones(5 * n)]), (left, right)), (n // 2,) * 2)
    array = np.column_stack([left, right, *values])
    return {
        "NumPy": in_memory(array),
        "sparse": in_memory(matrix.tocsr()),
        **in_tables(table, folder),
    }


def graph(n, random, folder):
    return pairs(n, random, folder, ["source", "target"])


def ratings(n, random, folder):
    return pairs(n, random, folder, ["user", "item", "rating"], random.integers(1, 6, 5 * n))


def rows(n, random, folder):
    centres = 3 * random.normal(size=(8, 16))
    X = (centres[np.arange(n) % 8] + random.normal(size=(n, 16))).round(3)
    table = pa.table(list(X.T), names("x", np.arange(16)))
    return {
        "NumPy": in_memory(X),
        "sparse": in_memory(sparse.csr_array(X)),
        **in_tables(table, folder),
    }
