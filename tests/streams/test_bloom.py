import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pyminer.streams import BloomFilter, bloom
from tests.streams.sketches import state
from tests.support import reuters_bodies

RATES = [0.1, 0.01, 1e-3, 1e-4, 1e-6, 1e-9]


@given(st.lists(st.integers() | st.text() | st.binary()), st.sampled_from(RATES))
def test_no_false_negatives(items, rate):
    seen = BloomFilter(10, error_rate=rate).fit(items)
    assert seen.query(items).all()
    assert all(item in seen and not seen.add(item) for item in items)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("capacity", [10, 37, 100, 1000, 100_000])
def test_each_filter_meets_its_rate_at_capacity(capacity, rate):
    seeds = range(100 if capacity <= 1000 else 3)
    filters = [BloomFilter(capacity, error_rate=rate, random_state=seed) for seed in seeds]
    rates = np.array([seen.fit(np.arange(capacity)).error_rate_ for seen in filters])
    assert (rates <= rate).mean() >= 0.99
    assert rates.max() <= 1.2 * rate


@pytest.mark.parametrize(
    ("capacity", "rate", "load"),
    [(10, 0.1, 3), (1000, 0.01, 1), (10**5, 0.1, 1), (10**5, 1e-4, 1), (1000, 1e-9, 3)],
)
def test_error_rate_is_what_strangers_meet(capacity, rate, load):
    seen = BloomFilter(capacity, error_rate=rate).fit(np.arange(capacity * load))
    strangers = np.arange(10**7, 10**7 + 2_000_000)
    low, high = stats.binom.interval(0.9999, len(strangers), seen.error_rate_)
    assert 10 < low <= seen.query(strangers).sum() <= high


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("capacity", [10**6, 10**9])
def test_large_filters_are_sized_by_the_exact_formula(capacity, rate):
    n_rows, _, n_probes = BloomFilter(capacity, error_rate=rate)._choose_shape()
    loads = np.arange(2000)
    chances = stats.poisson.pmf(loads, capacity * n_probes / n_rows)
    expected = (chances @ (1 - (63 / 64) ** loads) ** 8) ** n_probes + capacity / 2**64
    assert 0.9 * rate < expected <= rate
    assert 512 * n_rows < 1.25 * -capacity * math.log2(rate) / math.log(2)


@pytest.mark.process
def test_bits_beyond_32_bit_positions_are_used():
    seen = BloomFilter(4e8, error_rate=0.001).fit(range(40))
    assert 8 * seen.nbytes > 2**32
    assert seen._get_state()["cells"][2**32 // 64 :].any()
    assert seen.query(range(80)).tolist() == [True] * 40 + [False] * 40


@pytest.mark.parametrize("n_jobs", [2, 3])
def test_threads_that_share_the_rows_of_a_large_filter(n_jobs):
    items = [*range(100_000), None, np.int8(-1), "tea"]
    counts = np.arange(len(items)) % 3
    alone = BloomFilter(2e6, error_rate=1e-9, n_jobs=1).fit(items, counts=counts)
    shared = BloomFilter(2e6, error_rate=1e-9, n_jobs=n_jobs)
    assert shared._held.splits_rows
    for feed in (shared.partial_fit, shared.fit):
        assert state(feed(items, counts=counts)) == state(alone)


def test_error_rate_follows_the_load():
    seen = BloomFilter(1000)
    assert seen.error_rate_ == 0
    assert 0 < seen.fit(range(500)).error_rate_ < 0.001
    assert seen.fit(range(10**5)).error_rate_ == 1


def test_words_of_reuters():
    stories = reuters_bodies()
    words = {word for story in stories[:3000] for word in story.split()}
    strangers = list({word for story in stories[3000:9000] for word in story.split()} - words)
    seen = BloomFilter(len(words)).fit(words)
    assert seen.query(words).all()
    assert 0.007 < seen.query(strangers).mean() < 0.0115


def test_one_query_equals_many():
    seen = BloomFilter(100, error_rate=1e-5).fit(range(400))
    assert seen.query(range(5000)).tolist() == [number in seen for number in range(5000)]
    assert seen.query([]).dtype == bool
    with pytest.raises(TypeError, match="single value"):
        seen.query("tea")


@pytest.mark.parametrize("rate", [0.999999, 0.5, 1e-18])
def test_extreme_rates(rate):
    assert BloomFilter(1, error_rate=rate).fit([1]).error_rate_ <= rate
    assert bloom._smallest_shape(1, rate)[0] <= 4
