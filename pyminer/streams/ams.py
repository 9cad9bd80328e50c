import math
from typing import Any, Self

import numpy as np
from scipy.special import chdtri

from pyminer._checks import check_int
from pyminer._native.streams import AMSCore, Cells, Positions, Summary
from pyminer._state import Array, Optional
from pyminer._types import Floats
from pyminer.streams._intervals import deviations_for, tail_of
from pyminer.streams._sketch import Shape, Sketch

# Two heavy items in one counter spoil their row. With several rows, the estimate can leave it out.
_N_ROWS = 8


class AMS(AMSCore, Sketch):
    """Estimate a moment of a stream: the sum over its distinct items of count^moment.

    The second moment is the size of a self-join, and measures how uneven the stream is. Its sketch
    merges, and estimates the size of a join with another stream. Other moments come from a sample
    of positions in the stream, which does neither.

    Parameters
    ----------
    moment
        From 1 to 16.
    n_estimators
        The counters, or the sampled positions. The second moment's relative error is at most about
        1.5 / sqrt(n_estimators). That of higher moments depends on the stream: see `interval`.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hash and the sample. Sketches merge and join only if they share it.

    Attributes
    ----------
    n_items_, n_missing_ : int

    Examples
    --------
    >>> AMS().fit(list("abcbdacdabdcaab")).estimate()
    59.0
    >>> AMS(3).fit(list("abcbdacdabdcaab")).estimate()
    243.0
    >>> AMS().fit(["ann", "ann", "bo"]).join_size(AMS().fit(["ann", "ann", "ann", "cy"]))
    6.0
    """

    _state = {
        **Sketch._state,
        "cells": Optional(Array(np.int64, "n_cells")),
        "hashes": Optional(Array(np.uint64, "n_samples")),
        "counts": Optional(Array(np.int64, "n_samples")),
    }
    _sized_by = "moment and n_estimators"

    def __init__(
        self,
        moment: int = 2,
        *,
        n_estimators: int = 1024,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.moment = moment
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def estimate(self) -> float:
        """Estimate the moment."""
        summary = self._held
        if isinstance(summary, Positions):
            return float(_sampled_estimates(summary).mean()) if summary.n_items else 0.0
        return _product(summary, summary)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Return bounds that hold the moment with this probability."""
        summary = self._held
        is_sampled = isinstance(summary, Positions)
        low, high = (_sampled_interval if is_sampled else _squares_interval)(summary, confidence)
        n_items, estimate = float(summary.n_items), self.estimate()
        most = n_items ** (summary.shape[1] if is_sampled else 2)
        return min(max(low, n_items), estimate), max(min(high, most), n_items, estimate)

    def join_size(self, other: Self) -> float:
        """Estimate how many pairs of an item here and an item of `other` are equal."""
        return max(_product(*self._matched_with(other, "join")), 0.0)

    def join_interval(self, other: Self, confidence: float = 0.95) -> tuple[float, float]:
        """Return bounds on `join_size`. Their width follows from both streams' second moments."""
        ours, theirs = self._matched_with(other, "join")
        rows = _row_products(ours, theirs)
        mean, estimate = float(rows.mean()), self.join_size(other)
        squares = _row_products(ours, ours).mean() * _row_products(theirs, theirs).mean()
        deviation = max(math.sqrt((squares + mean**2) / ours.cells.size), _standard_error(rows))
        margin = deviations_for(confidence) * deviation
        return min(max(mean - margin, 0.0), estimate), max(mean + margin, estimate)

    def _matched_with(self, other: Any, verb: str) -> tuple[Any, Any]:
        if isinstance(other, AMS) and Positions in (type(self._held), type(other._held)):
            raise ValueError(
                f"only sketches with moment=2 can {verb}. Other moments count an item from a sampled "
                "position on, and do not know how often it occurs in the other stream"
            )
        return super()._matched_with(other, verb)

    def _choose_shape(self) -> Shape:
        moment = check_int("moment", self.moment, 1, 16)
        n_estimators = check_int("n_estimators", self.n_estimators, 1, 1 << 28)
        if moment != 2:
            return n_estimators, moment
        n_rows = min(_N_ROWS, n_estimators)
        return n_rows, -(-n_estimators // n_rows), n_rows

    def _new_summary(self, seed: int, shape: Shape) -> Summary:
        return Positions(seed, shape) if len(shape) == 2 else Cells("signed", seed, shape)


def _row_products(left: Cells, right: Cells) -> Floats:
    products = np.multiply(left.cells, right.cells, dtype=np.float64)
    return products.reshape(left.shape[:2]).sum(axis=1)


def _product(left: Cells, right: Cells) -> float:
    """The mean of the middle half of the rows. Short rows are skewed, so there all count."""
    rows = _row_products(left, right)
    n_dropped = len(rows) // 4 if left.shape[1] >= 32 else 0
    return float(np.sort(rows)[n_dropped : len(rows) - n_dropped].mean())


def _standard_error(values: Floats) -> float:
    scale = float(abs(values).max())  # squares of high moments would overflow
    if len(values) < 2 or scale == 0:
        return 0.0
    return scale * float((values / scale).std(ddof=1)) / math.sqrt(len(values))


def _squares_interval(cells: Cells, confidence: float) -> tuple[float, float]:
    """An even stream is the worst case, and gives chi-squared sums. Collisions show in the rows."""
    rows, n_counters = _row_products(cells, cells), cells.cells.size
    mean, tail = float(rows.mean()), tail_of(confidence)
    margin = deviations_for(confidence) * _standard_error(rows)
    low, high = mean * n_counters / chdtri(n_counters, [tail, 1 - tail])
    return min(float(low), mean - margin), max(float(high), mean + margin)


def _sampled_estimates(positions: Positions) -> Floats:
    """n * (c^k - (c - 1)^k) for each sample, as a sum that does not cancel."""
    counts, moment = positions.contents()["counts"].astype(np.float64), positions.shape[1]
    return positions.n_items * sum(
        (counts**power * (counts - 1) ** (moment - 1 - power) for power in range(moment)),
        np.zeros(len(counts)),
    )


def _sampled_interval(positions: Positions, confidence: float) -> tuple[float, float]:
    (n_samples, moment), n_items = positions.shape, positions.n_items
    tail = tail_of(confidence)
    if n_items == 0:
        return 0.0, 0.0
    estimates = _sampled_estimates(positions)
    unsampled = max(1 - n_samples / n_items, 0)
    margin = deviations_for(confidence) * _standard_error(estimates) * math.sqrt(unsampled)
    low, high = float(estimates.mean()) - margin, float(estimates.mean()) + margin
    if unsampled == 0:
        return low, high
    # One item can make up most of the moment, yet this many of its positions can all be missed.
    n_unseen = min(-math.log(tail) * n_items / n_samples, n_items - n_samples)
    return low, (high ** (1 / moment) + n_unseen) ** moment
