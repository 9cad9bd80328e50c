import numpy as np
import pytest

from pyminer.streams import FlajoletMartin, HyperLogLog
from tests.support import basket_lists, reuters_bodies

SIZES = np.array([1, 2, 5, 10, 30, 100, 300, 700, 1500, 3000, 20_000])
N_SEEDS = 400


@pytest.mark.parametrize(
    ("kind", "size", "error"),
    [
        (HyperLogLog, 4, 0.28),
        (HyperLogLog, 8, 1.04 / 16),
        (HyperLogLog, 14, 1.04 / 128),
        (FlajoletMartin, 8, 0.65 / 8**0.5),
        (FlajoletMartin, 256, 0.65 / 16),
    ],
)
def test_bias_error_and_coverage_at_every_size(kind, size, error):
    """At precision 8, the classic estimator has its bump near 700."""
    found = []
    for seed in range(N_SEEDS):
        sketch = kind(size, random_state=seed)
        for part in np.split(np.arange(SIZES[-1]), SIZES[:-1]):
            found.append((sketch.partial_fit(part).estimate(), *sketch.interval(0.95)))
    estimates, lows, highs = np.reshape(found, (N_SEEDS, -1, 3)).transpose(2, 0, 1)
    errors = estimates / SIZES - 1
    assert abs(errors.mean(axis=0)).max() < 3.5 * error / N_SEEDS**0.5
    assert errors.std(axis=0).max() < 1.15 * error
    coverage = ((lows <= SIZES) & (highs >= SIZES)).mean(axis=0)
    assert coverage.min() >= 0.92
    assert coverage[-1] <= 0.98
    assert ((lows <= estimates) & (estimates <= highs)).all()


@pytest.mark.parametrize("kind", [HyperLogLog, FlajoletMartin])
def test_nothing_and_one_item(kind):
    assert (kind().estimate(), kind().interval()) == (0, (0, 0))
    one = kind().fit(["tea"] * 100)
    assert one.estimate() == pytest.approx(1, abs=0.01)
    assert one.interval()[0] == 1
    with pytest.raises(ValueError, match="confidence"):
        kind().interval(95)


@pytest.mark.parametrize("kind", [HyperLogLog, FlajoletMartin])
def test_real_streams(kind):
    purchases = [item for basket in basket_lists("retail") for item in basket]
    words = " ".join(reuters_bodies()[:3000]).split()
    for items in (purchases, words):
        low, high = kind().fit(items).interval(0.999)
        assert low <= len(set(items)) <= high < 1.35 * low


@pytest.mark.parametrize("n", [1e9, 1e12, 1e17])
def test_hyperloglog_far_beyond_32_bits(n):
    """Each register is drawn from its distribution, since such streams take too long."""
    sketch = HyperLogLog().fit([])
    rarest = np.random.default_rng(0).exponential(2**14 / n, 2**14)
    ranks = np.clip(np.ceil(-np.log2(rarest)), 0, 51).astype(np.uint8)
    sketch._set_state(sketch._get_state() | {"cells": ranks})
    assert sketch.estimate() == pytest.approx(n, rel=0.025)
