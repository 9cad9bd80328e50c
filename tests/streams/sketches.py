"""One small sketch of each kind, and a way to compare two."""

import numpy as np
import pytest
from sklearn.base import clone

from pyminer._labels import Labels
from pyminer.streams import AMS, BloomFilter, CountMin, FlajoletMartin, HeavyHitters, HyperLogLog

ORDER_FREE = [
    BloomFilter(5000),
    BloomFilter(5000, error_rate=1e-7),
    FlajoletMartin(),
    HyperLogLog(10),
    AMS(),
    CountMin(0.01),
]
ORDERED = [AMS(3, n_estimators=200), HeavyHitters(5, n_counters=200)]


def each(sketches):
    """Run a test with `new`, which makes an empty sketch."""
    makers = [lambda s=sketch, **more: clone(s).set_params(**more) for sketch in sketches]
    return pytest.mark.parametrize("new", makers, ids=map(repr, sketches))


def state(sketch):
    def plain(value):
        if isinstance(value, Labels):
            return value.objects
        return value.tobytes() if isinstance(value, np.ndarray) else value

    assert sketch.nbytes > 0  # which also starts a new sketch
    return {name: plain(value) for name, value in sketch._get_state().items() if name != "backend"}


def skewed(n, seed=0):
    return np.random.default_rng(seed).zipf(1.3, n)
