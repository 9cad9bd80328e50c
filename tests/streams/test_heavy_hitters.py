import datetime as dt
from collections import Counter
from functools import reduce

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer.streams import HeavyHitters
from tests.streams.sketches import skewed
from tests.support import reuters_bodies


def assert_bounds_hold(sketch, truth, n_counters):
    table = sketch.top(n_counters)
    for item, count, error in zip(*(table[name].tolist() for name in table), strict=True):
        assert count - error <= truth[item] <= count
        assert error <= sketch.error_bound_
    assert all(truth[item] <= sketch.error_bound_ for item in truth.keys() - set(table["item"]))
    assert sketch.error_bound_ <= 2 * truth.total() / n_counters
    assert table["count"].is_monotonic_decreasing


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), max_size=80), min_size=1),
    st.sampled_from([2, 3, 8, 33]),
)
def test_bounds_hold_through_adds_and_merges(parts, n_counters):
    truth, sketches = Counter(), [HeavyHitters(1, n_counters=n_counters) for _ in parts]
    for sketch, events in zip(sketches, parts, strict=True):
        for item, count in events:
            sketch.add(item, count)
            truth[item] += count
    assert_bounds_hold(reduce(HeavyHitters.merge, sketches), truth, n_counters)


@pytest.mark.parametrize("order", ["shuffled", "rare first", "common first"])
def test_bounds_hold_in_any_order(order):
    items = skewed(100_000)
    if order != "shuffled":
        items = np.sort(items)[:: 1 if order == "common first" else -1]
    assert_bounds_hold(HeavyHitters(n_counters=500).fit(items), Counter(items.tolist()), 500)


def test_the_top_words_of_reuters():
    words = " ".join(reuters_bodies()[:5000]).split()
    halves = HeavyHitters().fit(words[::2]).merge(HeavyHitters().fit(words[1::2]))
    truth = Counter(words)
    for sketch in (HeavyHitters().fit(words), halves):
        assert sketch.error_bound_ > 0
        assert dict(sketch.top()[["item", "count"]].to_numpy()) == dict(truth.most_common(100))


def test_an_even_stream_still_has_a_top():
    assert len(HeavyHitters().fit(np.arange(8193)).top()) == 100


def test_merging_with_itself():
    sketch = HeavyHitters().fit(list("aab"))
    assert sketch.merge(sketch).top().to_numpy().tolist() == [["a", 4, 0], ["b", 2, 0]]


def test_items_come_back_as_they_were(tmp_path):
    items = ["007", 7, "7", b"7", 0.5, ("ann", 3), dt.date(2020, 1, 2), 2**70, "\udc80"]
    pyminer.save(HeavyHitters().fit(items + items[:1]), tmp_path / "top")
    found = pyminer.load(tmp_path / "top").top()["item"].tolist()
    assert [(type(item), item) for item in found] == [(type(item), item) for item in items]


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_pandas_columns(dtype):
    column = pd.Series(["jam", None, "tea", "tea"], dtype=dtype)
    assert HeavyHitters().fit(column).top()["item"].tolist() == ["tea", "jam"]


def test_times_stay_times():
    days = np.array(["2020-01-01", "2020-01-02", "2020-01-02"], "M8[ns]")
    assert HeavyHitters().fit(days).top()["item"][0] == pd.Timestamp("2020-01-02")


def test_polars_gets_polars():
    assert HeavyHitters().fit(pl.Series([3, 4, 4])).top().rows() == [(4, 2, 0), (3, 1, 0)]
    pairs = HeavyHitters().fit(pl.DataFrame({"user": ["ann"], "ad": [4]}), column=[0, 1])
    assert pairs.top().rows() == [(("ann", 4), 1, 0)]


def test_an_empty_top_has_its_columns():
    assert list(HeavyHitters().top()) == ["item", "count", "error"]
