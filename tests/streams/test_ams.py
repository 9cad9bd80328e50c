from collections import Counter
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.streams import AMS, ams
from tests.support import basket_lists

N_SEEDS = 200
# How often each item occurs.
SHAPES = {
    "even": np.full(3000, 3),
    "skewed": 3000 // np.arange(1, 3001),
    "two heavy": np.array([2000, 2000]),
    "twenty heavy": np.full(20, 300),
    "one small hub": np.array([25] + [1] * 20_000),
    "one hub": np.array([150] + [1] * 20_000),
}


def stream(counts):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))


@pytest.mark.parametrize("moment", [2, 3, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover(shape, moment):
    items, truth = stream(SHAPES[shape]), (SHAPES[shape] ** moment).sum()
    sketches = [AMS(moment, random_state=seed).fit(items) for seed in range(N_SEEDS)]
    lows, highs = np.array([sketch.interval(0.95) for sketch in sketches]).T
    assert ((lows <= truth) & (truth <= highs)).mean() >= 0.92
    errors = np.array([sketch.estimate() for sketch in sketches]) / truth - 1
    if moment == 2:
        assert abs(errors.mean()) < 0.015
        assert errors.std() < 1.7 / 32
        assert np.median(highs / lows) < 1.25
    else:
        assert abs(errors.mean()) <= 4 * errors.std() / N_SEEDS**0.5
        assert "hub" in shape or shape == "even" or np.median(highs / lows) < 2.5


@given(st.lists(st.integers(0, 5), max_size=40), st.sampled_from([1, 3, 4, 16]))
def test_a_sample_of_every_position_is_exact(items, moment):
    truth = pytest.approx(sum(count**moment for count in Counter(items).values()))
    sketch = AMS(moment, n_estimators=40).fit(items)
    assert (sketch.estimate(), *sketch.interval()) == (truth, truth, truth)


def test_samples_are_uniform_and_count_from_their_position():
    """In a stream of one item, a sample's count tells its position."""
    counts = AMS(3, n_estimators=4000).fit(np.zeros(100_000))._get_state()["counts"]
    assert len(set(counts)) == 4000
    assert abs(np.histogram(counts, 10, (0, 100_000))[0] - 400).max() < 70


def test_the_textbook_example():
    """Positions 3, 8 and 13 of abcbdacdabdcaab."""
    positions = ams.Positions(0, (15, 2))
    positions.load(AMS(3, n_estimators=15).fit(list("abcbdacdabdcaab"))._get_state())
    assert ams._sampled_estimates(positions)[[2, 7, 12]].tolist() == [75, 45, 45]


@pytest.mark.parametrize("shape", ["even", "skewed", "twenty heavy"])
@pytest.mark.parametrize("shift", [0, 5, 10_000])
def test_join_intervals_cover(shape, shift):
    counts, keys = SHAPES[shape], np.arange(len(SHAPES[shape]))
    truth = counts[shift:] @ counts[: max(len(counts) - shift, 0)]
    found = []
    for seed in range(N_SEEDS):
        left, right = (AMS(random_state=seed).fit(k, counts=counts) for k in (keys, keys + shift))
        found.append((left.join_size(right), *left.join_interval(right)))
    estimates, lows, highs = np.array(found).T
    assert ((lows <= truth) & (truth <= highs)).mean() >= 0.92
    assert np.sqrt(((estimates - truth) ** 2).mean()) < 1.7 / 32 * (counts @ counts)


def test_joins_of_real_purchases():
    baskets = basket_lists("retail")
    early, late = (list(chain(*half)) for half in (baskets[:40_000], baskets[40_000:]))
    left, right, counts = AMS().fit(early), AMS().fit(late), Counter(early)
    assert left.join_size(right) == pytest.approx(sum(counts[item] for item in late), rel=0.03)
    assert left.join_size(left) == left.estimate()
    assert left.estimate() == pytest.approx(sum(counts[item] for item in early), rel=0.03)


def test_sampled_moments_say_why_they_do_not_merge():
    for left, right in ((AMS(3), AMS(3)), (AMS(), AMS(3))):
        for combine in (left.merge, left.join_size):
            with pytest.raises(ValueError, match=r"moment=2.*sampled position"):
                combine(right)
    for refused in (lambda s: s.add(1, 2), lambda s: s.partial_fit([1], counts=[2])):
        with pytest.raises(ValueError, match="only moment=2 takes counts"):
            refused(AMS(3))


@pytest.mark.parametrize("n_estimators", [1, 2, 9])
@pytest.mark.parametrize("moment", [2, 3])
def test_few_estimators(moment, n_estimators):
    sketch = AMS(moment, n_estimators=n_estimators).fit(stream(SHAPES["skewed"]))
    low, high = sketch.interval()
    assert 0 <= low <= sketch.estimate() <= high <= sketch.n_items_**moment
