from collections import Counter
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.streams import CountMin
from tests.support import basket_lists


@given(st.lists(st.tuples(st.integers(0, 50) | st.text(max_size=1), st.integers(0, 2**50))))
def test_never_too_low(events):
    sketch, truth = CountMin(0.3), Counter()
    for item, count in events:
        sketch.add(item, count)
        truth[item] += count
    assert sketch.query(truth.keys()).tolist() == [sketch.count(item) for item in truth]
    assert all(count <= sketch.count(item) <= truth.total() for item, count in truth.items())


def test_real_purchases_keep_to_the_error():
    items = np.fromiter(chain(*basket_lists("retail")), int)
    truth = np.bincount(items)
    excess = CountMin().fit(items).query(np.arange(len(truth))) - truth
    assert excess.min() >= 0
    assert (excess <= 0.001 * len(items)).mean() >= 0.99


@pytest.mark.parametrize("n_heavy", [20, 90, 5000])
@pytest.mark.parametrize("confidence", [0.5, 0.95])
def test_intervals_cover(n_heavy, confidence):
    """The bound is tightest where each heavy item is just large enough to break it."""
    truth = np.where(np.arange(6000) < n_heavy, 1000, 0)
    covered = []
    for seed in range(30):
        sketch = CountMin(0.01, confidence=0.9, random_state=seed)
        low, high = sketch.fit(np.arange(6000), counts=truth).interval(np.arange(6000), confidence)
        assert (truth <= high).all()
        covered.append(low <= truth)
    assert np.mean(covered) >= confidence


def test_rows_are_independent():
    sketch = CountMin(0.01).fit(np.arange(100))
    filled = (sketch._get_state()["cells"].reshape(5, -1) > 0).mean(axis=1)
    assert (sketch.query(np.arange(100, 10**6)) > 0).mean() == pytest.approx(filled.prod(), rel=0.1)
