import math
from typing import Any

import numpy as np

from pyminer import engines
from pyminer._checks import check_float
from pyminer._native.streams import Cells, CountMinCore
from pyminer._state import Array
from pyminer._types import Integers
from pyminer.streams._intervals import tail_of
from pyminer.streams._sketch import Shape, Sketch
from pyminer.streams._sources import Columns


class CountMin(CountMinCore, Sketch):
    """Estimate how often any item occurred. An estimate is never too low.

    Parameters
    ----------
    error
        How much too high an estimate may be, as a share of the whole stream.
    confidence
        The probability that an item's estimate keeps to that.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hash. Sketches merge only if they share it.

    Attributes
    ----------
    n_items_, n_missing_ : int

    Examples
    --------
    >>> sales = CountMin().fit(["tea", "jam", "tea"])
    >>> sales.add("jam", count=10)
    >>> sales.query(["tea", "jam", "rye"])
    array([ 2, 11,  0])
    >>> sales.count("tea")
    2
    """

    _state = {**Sketch._state, "cells": Array(np.int64, "n_cells")}
    _sized_by = "error and confidence"

    def __init__(
        self,
        error: float = 0.001,
        *,
        confidence: float = 0.99,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.error = error
        self.confidence = confidence
        self.n_jobs = n_jobs
        self.random_state = random_state

    def query(self, items: Any, *, column: Columns = None) -> Any:
        """Return each item's estimate. On Spark or Dask, a frame of the items and `count`."""
        return self._answer(items, column, "count", np.int64)

    def interval(
        self, items: Any, confidence: float = 0.95, *, column: Columns = None
    ) -> tuple[Integers, Integers]:
        """Return bounds on each item's count. The upper one, which is `query`'s, is certain."""
        if engines.on_cluster(items):
            raise TypeError("interval needs items on this machine. On a cluster, use query")
        n_rows, n_columns, _ = self._held.shape
        # By Markov's inequality in each row, since all rows must be too high.
        share = (2 * tail_of(confidence)) ** (-1 / n_rows) / n_columns
        high = self.query(items, column=column)
        excess = min(int(share * self.n_items_), self.n_items_)
        return np.maximum(high - excess, 0), high

    def _choose_shape(self) -> Shape:
        error = check_float("error", self.error, 1e-12, 1, "[)")
        n_rows = max(math.ceil(-math.log(2 * tail_of(self.confidence))), 1)
        return n_rows, math.ceil(math.e / error), n_rows

    def _new_summary(self, seed: int, shape: Shape) -> Cells:
        return Cells("count_min", seed, shape)
