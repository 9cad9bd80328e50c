"""Itemsets and rules, from lists of lists to a result in Python."""

from functools import cache
from itertools import chain

import fim
import numpy as np
import pyarrow as pa
import pytest
import rusket
from scipy import sparse
from sklearn.base import clone

import pyminer
from pyminer.itemsets import AssociationRules, FrequentItemsets
from tests.support import basket_lists, data_path


@cache
def lists(name):
    if name == "kosarak":
        return [list(row) for row in pyminer.Baskets(data_path("baskets/kosarak-part.spmf.txt.gz"))]
    if name == "retail, as strings":
        return [[f"product {item}" for item in basket] for basket in basket_lists("retail")]
    if name == "1M generated":  # baskets made of a few overlapping patterns, and noise
        random = np.random.default_rng(7)
        patterns = [random.choice(5000, random.integers(2, 7)).tolist() for _ in range(3000)]
        picks = (random.zipf(1.2, (1_000_000, 2)) + 20) % 3000
        noise = random.integers(0, 50_000, (1_000_000, 3)).tolist()
        return [
            list({*patterns[a], *patterns[b], *rest})
            for (a, b), rest in zip(picks, noise, strict=True)
        ]
    return basket_lists(name)


def by_rusket(baskets, min_count, miner):
    """rusket's quickest way in is a CSR matrix."""
    offsets = np.cumsum([0, *map(len, baskets)])
    items = np.fromiter(chain.from_iterable(baskets), np.int32, offsets[-1])
    matrix = sparse.csr_matrix((np.ones(len(items), bool), items, offsets))
    return miner(matrix, min_support=(min_count - 0.5) / len(baskets), use_colnames=False)


def same_counts(ours, peers):
    counts = np.sort(np.asarray(ours["count"]))
    for name, found in peers.items():
        if name.startswith("pyfim"):  # it leaves out the sets that are in every basket
            theirs = np.sort([row[-1] for row in found])
            assert np.array_equal(theirs, counts[: len(theirs)])
            assert len(set(counts[len(theirs) :])) <= 1
        else:
            assert len(found) == len(counts)
    return f"the same {len(counts):,} rows"


def pyfim(baskets, min_count, *names, **options):
    return {
        f"pyfim {name}": lambda name=name: getattr(fim, name)(baskets, supp=-min_count, **options)
        for name in names
    }


@pytest.mark.parametrize("algorithm", ["apriori", "pcy"])
@pytest.mark.parametrize(("name", "min_count"), [("retail", 88), ("T10I4D100K", 100)])
def test_passes(race, name, min_count, algorithm):
    baskets, model = lists(name), FrequentItemsets(min_count, algorithm=algorithm)
    job = f"`{algorithm}`, {name} at {min_count}, to tuples"
    race(
        job,
        lambda: clone(model).fit(baskets).itemsets_,
        pyfim(baskets, min_count, "apriori"),
        same_counts,
        3,
    )


ALL = [
    ("retail", 882),
    ("retail", 88),
    ("retail", 5),
    ("T10I4D100K", 100),
    ("T10I4D100K", 10),
    ("chess", 2557),
    ("chess", 1918),
    ("chess", 1598),
    ("connect-part", 9300),
    ("kosarak", 100),
    ("1M generated", 500),
]


@pytest.mark.parametrize(("name", "min_count"), ALL)
def test_to_arrow(race, name, min_count):
    baskets = lists(name)
    peers = pyfim(baskets, min_count, "eclat", "fpgrowth")
    peers["rusket fpgrowth"] = lambda: by_rusket(baskets, min_count, rusket.fpgrowth)
    if name in ("chess", "connect-part"):  # on sparse baskets it is far slower
        peers["rusket eclat"] = lambda: by_rusket(baskets, min_count, rusket.eclat)
    job = f"all, {name} at {min_count:,}, to Arrow"
    race(job, lambda: FrequentItemsets(min_count).fit(baskets).to_arrow(), peers, same_counts, 3)


@pytest.mark.parametrize(
    ("name", "min_count"),
    [("retail, as strings", 88), ("retail", 5), ("T10I4D100K", 100), ("chess", 1918)],
)
def test_to_tuples(race, name, min_count):
    baskets = lists(name)
    peers = pyfim(baskets, min_count, "eclat", "fpgrowth")
    job = f"all, {name} at {min_count:,}, to tuples"
    race(job, lambda: FrequentItemsets(min_count).fit(baskets).itemsets_, peers, same_counts, 1.5)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize(
    ("name", "min_count"), [("chess", 1598), ("retail", 10), ("connect-part", 7000)]
)
def test_closed_and_maximal(race, name, min_count, kind):
    baskets, model = lists(name), FrequentItemsets(min_count, kind=kind)
    peers = pyfim(baskets, min_count, "eclat", "fpgrowth", target=kind[0])
    job = f"{kind}, {name} at {min_count:,}, to tuples"
    race(job, lambda: clone(model).fit(baskets).itemsets_, peers, same_counts, 2)


@pytest.mark.parametrize(("name", "min_count"), [("retail", 44), ("chess", 2238)])
def test_rules_with_one_consequent(race, name, min_count):
    baskets, model = lists(name), AssociationRules(min_count, max_consequent=1)
    peers = pyfim(
        baskets, min_count, "eclat", "fpgrowth", target="r", conf=50, zmin=2, report="a", mode="o"
    )
    job = f"rules, one consequent, {name} at {min_count:,}"
    race(job, lambda: clone(model).fit(baskets).to_arrow(), peers, same_counts, 3)


@pytest.mark.parametrize(
    ("name", "min_count", "confidence"), [("chess", 2557, 0.9), ("T10I4D100K", 100, 0.5)]
)
def test_all_rules(race, name, min_count, confidence):
    baskets, model = lists(name), AssociationRules(min_count, min_confidence=confidence)

    def theirs():
        found = by_rusket(baskets, min_count, rusket.fpgrowth)
        return rusket.association_rules(found, len(baskets), min_threshold=confidence - 1e-12)

    job = f"all rules, {name} at {min_count:,}"
    race(job, lambda: clone(model).fit(baskets).to_arrow(), {"rusket": theirs}, same_counts, 10)


@pytest.mark.parametrize(("name", "min_count"), [("T10I4D100K", 100), ("retail", 882)])
def test_spark(race, spark, name, min_count):
    from pyspark.ml.fpm import FPGrowth

    baskets = lists(name)
    frame = spark.createDataFrame(pa.table({"items": baskets})).repartition(2).cache()
    mllib = FPGrowth(minSupport=(min_count - 0.5) / frame.count())
    peers = {"MLlib FPGrowth": lambda: mllib.fit(frame).freqItemsets.toArrow()}
    job = f"all, {name} at {min_count}, on Spark"
    race(job, lambda: FrequentItemsets(min_count).fit(frame).to_arrow(), peers, same_counts, 5)
