"""The algorithms that work in passes: their guarantees, and their answers on each engine."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer import engines
from pyminer.itemsets import AssociationRules, FrequentItemsets, _sampling
from pyminer.itemsets._ranked import Ranked
from tests.engines import faults
from tests.engines.frames import dask_frame
from tests.itemsets import oracle
from tests.itemsets.oracle import listed, small_baskets
from tests.support import basket_lists, data_path

IN_PASSES = ["apriori", "pcy", "son", "toivonen"]


def generated(n=600):
    items = np.random.default_rng(3).zipf(1.3, (n, 7)) % 40
    return [[f"item {item}" for item in row] for row in items.tolist()]


def steps(model):
    return model.passes_["step"].tolist()


@pytest.mark.parametrize("pair_counts", ["triangular", "triples"])
@pytest.mark.parametrize("algorithm", ["apriori", "pcy"])
@given(small_baskets, st.integers(1, 5))
def test_both_layouts_of_pairs(algorithm, pair_counts, baskets, min_count):
    model = FrequentItemsets(min_count, algorithm=algorithm, pair_counts=pair_counts)
    assert listed(model.fit(baskets)) == oracle.itemsets(baskets, min_count)


def test_pcy_spares_most_pairs():
    apriori, pcy = (
        FrequentItemsets(89, algorithm=name).fit(basket_lists("retail")).passes_.iloc[1]
        for name in ("apriori", "pcy")
    )
    assert apriori["candidates"] == 2117 * 2116 // 2 == pcy["candidates"] + pcy["spared"]
    assert apriori["frequent"] == pcy["frequent"]
    assert pcy["spared"] > 0.9 * apriori["candidates"]
    assert pcy["bytes"] < apriori["bytes"] / 4


@pytest.mark.parametrize("algorithm", ["auto", *IN_PASSES])
def test_a_file_that_outgrows_memory(algorithm):
    path = data_path("baskets/retail.dat.gz")
    expected = FrequentItemsets(89).fit(path).to_arrow()
    with pyminer.config_context(memory_limit="12MB"):
        assert not pyminer.Baskets(path).in_memory
        model = FrequentItemsets(89, algorithm=algorithm).fit(path)
    assert model.to_arrow() == expected
    assert model.passes_["bytes"].max() < 6e6


def test_memory_limit_picks_the_layout_of_pairs():
    baskets = [[item, item + 1] for item in range(3000)]
    assert steps(FrequentItemsets(1, algorithm="apriori").fit(baskets))[1] == "pairs, triples"
    with pyminer.config_context(memory_limit="60MB"):
        model = FrequentItemsets(1, algorithm="apriori", pair_counts="triangular").fit(baskets)
    assert steps(model) == ["items", "pairs, triangular", "pairs, triangular"]
    assert len(model.itemsets_) == 6001


def partitioned(baskets, n):
    """Baskets in n partitions on this machine."""
    table, wrapped = pa.table({"items": baskets}), pyminer.Baskets([])
    parts = np.array_split(np.arange(len(baskets)), n)
    wrapped._partitions = engines.MemoryPartitions(
        *(table.take(rows).to_batches() for rows in parts)
    )
    return wrapped


def test_son_takes_two_passes_after_the_items():
    model = FrequentItemsets(100, algorithm="son").fit(partitioned(generated(), 4))
    assert steps(model) == ["items", "chunks", "verify"]
    assert listed(model) == oracle.itemsets(generated(), 100)


def test_son_with_many_small_partitions():
    """Each partition's threshold would be 1, which all 2**60 subsets of a basket meet."""
    random = np.random.default_rng(0)
    baskets = [[*random.choice(3000, 57, replace=False), -1, -2, -3] for _ in range(400)]
    model = FrequentItemsets(7, algorithm="son").fit(partitioned(baskets, 100))
    assert model.to_arrow() == FrequentItemsets(7).fit(baskets).to_arrow()


def test_toivonen_draws_again_when_the_border_is_frequent(monkeypatch):
    monkeypatch.setattr(_sampling, "_MARGIN", -2.0)  # a threshold so high that it must miss sets
    baskets = basket_lists("chess")
    model = FrequentItemsets(2800, algorithm="toivonen").fit(baskets)
    assert steps(model).count("sample") > 1
    assert model.to_arrow() == FrequentItemsets(2800).fit(baskets).to_arrow()


def test_a_sample_says_that_it_may_miss_sets_and_its_counts_are_true(monkeypatch):
    baskets = basket_lists("retail")
    exact = set(listed(FrequentItemsets(300).fit(baskets)))
    model = FrequentItemsets(300, algorithm="sample").fit(baskets)
    assert not model.is_exact_
    assert "missing" in model.itemsets_.attrs["warning"]
    assert set(listed(model)) <= exact
    assert len(listed(model)) > 0.99 * len(exact)
    monkeypatch.setattr(_sampling, "_MARGIN", -2.0)
    assert set(listed(model.fit(baskets))) < exact


@pytest.mark.parametrize(
    ("algorithm", "n_partitions"),
    [
        ("auto", 1),
        ("auto", 2),
        ("auto", 7),
        ("son", 2),
        ("son", 7),
        ("apriori", 2),
        ("pcy", 7),
        ("toivonen", 2),
    ],
)
def test_on_a_cluster(cluster_frame, algorithm, n_partitions):
    baskets = generated()
    frame = cluster_frame(pa.table({"order": range(len(baskets)), "items": baskets}), n_partitions)
    model = FrequentItemsets(0.05, algorithm=algorithm, max_len=3).fit(frame)
    assert listed(model) == oracle.itemsets(baskets, 30, max_len=3)


def test_a_long_table_with_empty_partitions_on_a_cluster(cluster_frame):
    table = pa.table({"order.id": [1, 2, 1, 2, 3], "product": ["tea", "tea", "jam", "jam", "tea"]})
    baskets = pyminer.Baskets(cluster_frame(table, 7), basket="order.id", item="product")
    model = AssociationRules(2, consequents=["jam"]).fit(baskets)
    assert model.rules_.iloc[:, :3].to_numpy().tolist() == [[("tea",), ("jam",), 2]]


def test_transform_stays_on_the_cluster(cluster_frame):
    frame = cluster_frame(pa.table({"items": [[1, 2], [], [2]]}), 2)
    features = FrequentItemsets(1).fit([[1, 2], [2]]).transform(frame)
    assert engines.partitions_of(features).collect()["itemsets"].to_pylist() == [[0, 1, 2], [], [0]]


def test_a_spark_task_fails_once(spark, tmp_path):
    fail = partial(faults.raise_once, tmp_path / "failed")
    frame = spark.createDataFrame(pa.table({"items": generated()})).repartition(3)
    frame = frame.mapInArrow(lambda batches: map(fail, batches), frame.schema)
    assert listed(FrequentItemsets(60, algorithm="son").fit(frame)) == oracle.itemsets(
        generated(), 60
    )
    assert (tmp_path / "failed").exists()


@pytest.mark.parametrize("fault", [faults.raise_once, faults.die_once])
def test_a_dask_task_fails_or_its_worker_dies_mid_job(dask_client, tmp_path, monkeypatch, fault):
    fail, count = partial(fault, tmp_path / "failed"), Ranked.count

    def count_with_a_fault(ranked, *arguments):
        """Fails in the last pass, when the workers hold persisted partitions."""
        return count(replace(ranked, partitions=ranked.partitions.map_batches(fail)), *arguments)

    monkeypatch.setattr(Ranked, "count", count_with_a_fault)
    model = FrequentItemsets(60, algorithm="son").fit(
        dask_frame(pa.table({"items": generated()}), 4)
    )
    assert listed(model) == oracle.itemsets(generated(), 60)
    assert (tmp_path / "failed").exists()
    dask_client.wait_for_workers(2)


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_the_process_stays_within_memory_limit(tmp_path):
    data_path("baskets/retail.dat.gz")
    script = [sys.executable, "-m", "benchmarks.itemsets.large_file", "60MB", "48MB"]
    done = subprocess.run(
        script, env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_pcy_counts_the_pairs_of_a_giant_basket_without_listing_them():
    model = FrequentItemsets(3, algorithm="pcy").fit([range(10**5), range(10**5), [1, 2], [3]])
    assert listed(model) == listed(FrequentItemsets(3).fit([[1, 2, 3], [1, 2, 3], [1, 2], [3]]))
