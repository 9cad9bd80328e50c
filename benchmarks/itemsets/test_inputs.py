"""The same job from each other kind of input, against the quickest way into a peer."""

import gzip
from functools import cache

import fim
import numpy as np
import pandas as pd
import polars as pl
import pytest
import rusket
from sklearn.preprocessing import MultiLabelBinarizer

import pyminer
from benchmarks.itemsets.test_itemsets import same_counts
from pyminer.itemsets import FrequentItemsets
from tests.support import basket_lists, data_path

MIN_COUNT = 100
SUPPORT = (MIN_COUNT - 0.5) / 100_000


@cache
def long_table():
    baskets = basket_lists("T10I4D100K")
    orders = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
    return pd.DataFrame({"order": orders, "product": [f"sku {n}" for row in baskets for n in row]})


def ours(data, **columns):
    return FrequentItemsets(MIN_COUNT).fit(pyminer.Baskets(data, **columns)).to_arrow()


def from_long_table(frame):
    flags = rusket.from_transactions(frame, transaction_col="order", item_col="product")
    return rusket.fpgrowth(flags, min_support=SUPPORT)


@pytest.mark.parametrize("kind", ["one-hot frame", "sparse matrix"])
def test_flags(race, kind):
    data = MultiLabelBinarizer(sparse_output=True).fit_transform(basket_lists("T10I4D100K"))
    if kind == "one-hot frame":
        data = pd.DataFrame(data.astype(bool).toarray()).add_prefix("sku ")
    peers = {"rusket": lambda: rusket.fpgrowth(data, min_support=SUPPORT)}
    race(f"all, T10I4D100K at 100, from a {kind}", lambda: ours(data), peers, same_counts, 2)


@pytest.mark.parametrize("kind", ["pandas", "polars", "CSV"])
def test_long_table(race, kind, tmp_path):
    data = pl.from_pandas(long_table()) if kind == "polars" else long_table()
    if kind == "CSV":
        data.to_csv(data := tmp_path / "sales.csv", index=False)

    def frame():
        return pl.read_csv(data) if kind == "CSV" else pl.DataFrame(data)

    def by_pyfim():
        lists = frame().group_by("order").agg("product")["product"].to_list()
        return fim.eclat(lists, supp=-MIN_COUNT)

    peers = {"pyfim eclat": by_pyfim, "rusket": lambda: from_long_table(frame().to_pandas())}
    job = f"all, T10I4D100K at 100, from a long {kind} table"
    race(job, lambda: ours(data, basket="order", item="product"), peers, same_counts, 2)


def test_file(race):
    path = data_path("baskets/T10I4D100K.dat.gz")

    def by_pyfim():
        with gzip.open(path, "rt") as lines:
            return fim.eclat([line.split() for line in lines], supp=-MIN_COUNT)

    job = "all, T10I4D100K at 100, from its gzip file"
    race(job, lambda: ours(path), {"pyfim eclat": by_pyfim}, same_counts, 2)
