import math
from bisect import bisect_left
from functools import lru_cache
from typing import Any

import numpy as np

from pyminer._checks import check_float, check_int
from pyminer._native.streams import BloomCore, Cells
from pyminer._state import Array
from pyminer.streams._sketch import Shape, Sketch
from pyminer.streams._sources import Columns

_N_HASHES = 2.0**64


class BloomFilter(BloomCore, Sketch):
    """Remember a set in a few bits per item. It may claim a stranger, but never denies a member.

    Parameters
    ----------
    capacity
        How many distinct items it must hold. It takes more, at a rising error rate.
    error_rate
        The share of strangers that it may claim when it is full. 1% takes about 10 bits per item.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hash. Filters merge only if they share it.

    Attributes
    ----------
    error_rate_ : float
        The share of strangers that it claims at its present load.
    n_items_, n_missing_ : int

    Examples
    --------
    >>> seen = BloomFilter(1000).fit(["tea", "jam"])
    >>> "tea" in seen, "rye" in seen
    (True, False)
    >>> seen.add("rye"), seen.add("rye")
    (True, False)
    >>> seen.query(["rye", "oats"])
    array([ True, False])
    """

    _state = {**Sketch._state, "cells": Array(np.int64, "n_cells")}
    _sized_by = "capacity and error_rate"

    def __init__(
        self,
        capacity: float,
        *,
        error_rate: float = 0.01,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.capacity = capacity
        self.error_rate = error_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def query(self, items: Any, *, column: Columns = None) -> Any:
        """Return a bool for each item. On Spark or Dask, a frame of the items and `found`."""
        return self._answer(items, column, "found", np.bool_)

    @property
    def error_rate_(self) -> float:
        summary = self._held
        n_rows, _, n_probes = summary.shape
        probe_error, share_set = summary.bloom_load()
        if share_set == 1:
            return 1.0
        # A stranger may also have the very hash of a member.
        n_members = -math.log1p(-share_set) * 64 * n_rows / n_probes
        return min(probe_error**n_probes + n_members / _N_HASHES, 1.0)

    def _choose_shape(self) -> Shape:
        is_whole = isinstance(self.capacity, float) and self.capacity.is_integer()  # such as 1e9
        capacity = check_int(
            "capacity", int(self.capacity) if is_whole else self.capacity, 1, 2**48
        )
        error_rate = check_float("error_rate", self.error_rate, 0, 1, "()")
        if error_rate < (lowest := 2 * capacity / _N_HASHES):
            raise ValueError(
                f"error_rate must be at least {lowest:.2g} for this capacity, as hashes have 64 bits"
            )
        return _smallest_shape(capacity, error_rate - capacity / _N_HASHES)

    def _new_summary(self, seed: int, shape: Shape) -> Cells:
        return Cells("bloom", seed, shape)


@lru_cache
def _smallest_shape(capacity: int, error_rate: float) -> Shape:
    # A filter's own rate scatters around the expected one. The margin puts nearly all below it.
    n_items = capacity + 3 * math.sqrt(capacity) + 3

    def count_rows(n_probes: int) -> int:
        allowed = error_rate ** (1 / n_probes)
        rows = range(1, 8 * math.ceil(n_items))
        return 1 + bisect_left(
            rows, True, key=lambda n: _probe_error(n_items * n_probes, n) <= allowed
        )

    # Bits are best used where a probe errs 0.1% to 3% of the time. Each probe costs a cache miss,
    # so one more must save a twentieth of the size.
    fewest = max(int(math.log(error_rate, 0.001)), 1)
    sizes = {n_probes: count_rows(n_probes) for n_probes in range(fewest, fewest + 3)}
    n_probes = min(sizes, key=lambda n: sizes[n] * 1.05**n)
    return sizes[n_probes], 8, n_probes


def _probe_error(n_set: float, n_rows: int) -> float:
    """The mean of (1 - (63/64)^load)^8 over a row's binomial load, expanded term by term."""
    return math.fsum(
        (-1) ** k * math.comb(8, k) * math.exp(n_set * math.log1p(((63 / 64) ** k - 1) / n_rows))
        for k in range(9)
    )
