from typing import Any

import numpy as np

from pyminer._checks import check_int
from pyminer._native.streams import Cells, FlajoletMartinCore, HyperLogLogCore
from pyminer._state import Array
from pyminer.streams._command import hyperloglog_shape
from pyminer.streams._intervals import distinct_interval
from pyminer.streams._sketch import Shape, Sketch


class DistinctCounter(Sketch):
    def estimate(self) -> float:
        """Estimate how many distinct items there were."""
        return self._held.count_distinct()[0]

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Return bounds that hold the number of distinct items with this probability."""
        return distinct_interval(self._held, confidence)


class FlajoletMartin(FlajoletMartinCore, DistinctCounter):
    """Count distinct items by the tails of zeros in their hashes.

    Parameters
    ----------
    n_hashes
        How many bitmaps of tail lengths to keep, at 8 bytes each. The relative error is about
        0.65 / sqrt(n_hashes): 4% by default.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hash. Sketches merge only if they share it.

    Attributes
    ----------
    n_items_, n_missing_ : int

    Examples
    --------
    >>> sketch = FlajoletMartin().fit(number % 1000 for number in range(50_000))
    >>> low, high = sketch.interval(0.99)
    >>> low < 1000 < high
    True
    """

    _state = {**Sketch._state, "cells": Array(np.int64, "n_cells")}
    _sized_by = "n_hashes"

    def __init__(
        self, n_hashes: int = 256, *, n_jobs: int | None = None, random_state: Any = 0
    ) -> None:
        self.n_hashes = n_hashes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose_shape(self) -> Shape:
        return 1, check_int("n_hashes", self.n_hashes, 1, 1 << 24), 1

    def _new_summary(self, seed: int, shape: Shape) -> Cells:
        return Cells("flajolet_martin", seed, shape)


class HyperLogLog(HyperLogLogCore, DistinctCounter):
    """Count distinct items in a few kilobytes.

    Parameters
    ----------
    precision
        From 4 to 26. The sketch takes 2^precision bytes, and its relative error is at most about
        1.04 / sqrt(2^precision): 0.8% by default.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hash. Sketches merge only if they share it.

    Attributes
    ----------
    n_items_, n_missing_ : int

    Examples
    --------
    >>> monday = HyperLogLog().fit(["ann", "bo", "ann", None])
    >>> tuesday = HyperLogLog().fit(["bo", "cy"])
    >>> round(monday.merge(tuesday).estimate()), monday.n_missing_
    (3, 1)
    """

    _state = {**Sketch._state, "cells": Array(np.uint8, "n_cells")}
    _sized_by = "precision"

    def __init__(
        self, precision: int = 14, *, n_jobs: int | None = None, random_state: Any = 0
    ) -> None:
        self.precision = precision
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose_shape(self) -> Shape:
        return hyperloglog_shape(self.precision)

    def _new_summary(self, seed: int, shape: Shape) -> Cells:
        return Cells("hyperloglog", seed, shape)
