"""Parsing a clean file into typed columns, against Arrow's own readers, which check far less."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv, json, parquet

import pyminer
from benchmarks.data.inputs import write
from pyminer.data.cells import Field
from pyminer.data.files.options import FileOptions
from pyminer.data.files.ragged import RaggedFile
from pyminer.data.files.source import InputFile
from pyminer.data.tables import open_table

WITHIN = 0.67  # at most 1.5 times as long
TABS = partial(csv.read_csv, parse_options=csv.ParseOptions(delimiter="\t"))
TEXTS = partial(csv.read_csv, parse_options=csv.ParseOptions(newlines_in_values=True))
RATINGS = ["label", "label", "number", "time"]
# The class, the kinds of column that it asks the reader for, and Arrow's reader.
TABLES = {
    "sales.csv": ("Baskets", ["label", "label", "number"], csv.read_csv),
    "edges.tsv": ("Graph", ["label", "label"], TABS),
    "links.csv": ("Graph", ["label", "label"], csv.read_csv),
    "ratings.csv": ("Ratings", RATINGS, csv.read_csv),
    "dated.csv": ("Ratings", RATINGS, csv.read_csv),
    "ratings.parquet": ("Ratings", RATINGS, parquet.read_table),
    "points.csv": ("Rows", ["number"] * 20, csv.read_csv),
}


def parse(path, kinds):
    fields = {str(at): Field(at, kind) for at, kind in enumerate(kinds)}
    return list(open_table(path, FileOptions()).read(fields).values())


def same_cells(columns, peers):
    for ours, theirs in zip(columns, peers["pyarrow"].columns, strict=True):
        theirs = theirs.cast(pa.int64()) if pa.types.is_timestamp(theirs.type) else theirs
        assert theirs.cast(ours.type).equals(pa.chunked_array([ours]))
    return f"the same {len(columns[0]):,} rows"


def job(kind, path):
    return f"`{kind}`, {path.name}, {path.stat().st_size / 1e6:.0f} MB"


@pytest.mark.parametrize("name", TABLES)
def test_table(race, tmp_path, name):
    kind, kinds, by_arrow = TABLES[name]
    path = write(name, tmp_path)
    peers = {"pyarrow": lambda: by_arrow(path)}
    race(job(kind, path), lambda: parse(path, kinds), peers, same_cells, WITHIN)


@pytest.mark.parametrize(
    ("name", "by_arrow"), [("texts.jsonl", json.read_json), ("texts.csv", TEXTS)]
)
def test_documents(race, tmp_path, name, by_arrow):
    path = write(name, tmp_path)

    def same_texts(batches, peers):
        texts = pa.Table.from_batches(batches)["text"]
        assert texts.equals(peers["pyarrow"]["text"].cast(texts.type))
        return f"the same {len(texts):,} texts"

    def ours():
        return list(pyminer.Documents(path).partitions.batches())

    race(job("Documents", path), ours, {"pyarrow": lambda: by_arrow(path)}, same_texts, WITHIN)


def test_basket_on_each_line(race, tmp_path):
    path = write("baskets.dat", tmp_path)

    def by_arrow():
        lines = csv.read_csv(path, csv.ReadOptions(column_names=["line"]))["line"]
        return pc.split_pattern(lines, " ").cast(pa.list_(pa.int64()))

    def same_items(chunks, peers):
        items = pa.chunked_array([labels for _, labels in chunks])
        assert items.equals(pc.list_flatten(peers["pyarrow"]))
        return f"the same {len(items):,} items"

    def ours():
        return list(RaggedFile(InputFile(path, FileOptions())).chunks(None))

    race(job("Baskets", path), ours, {"pyarrow": by_arrow}, same_items, WITHIN)


def test_small_file(race, tmp_path):
    """The fixed cost: working out the encoding, the separator and the header."""
    path = tmp_path / "small.csv"
    rows = [(user, user % 7, user % 5 + 0.5, 10**9 + user) for user in range(200)]
    pyminer.write(pa.table(list(zip(*rows, strict=True)), ["user", "item", "rating", "time"]), path)
    peers = {"pyarrow": lambda: csv.read_csv(path)}
    race("`Ratings`, a CSV file of 200 rows", lambda: parse(path, RATINGS), peers, same_cells)
