"""Confidence intervals."""

import math
from statistics import NormalDist
from typing import Any

from pyminer._checks import check_float
from pyminer._native.streams import Cells


def tail_of(confidence: Any) -> float:
    """Return the chance of missing on each side."""
    return (1 - check_float("confidence", confidence, 0, 1, "()")) / 2


def deviations_for(confidence: Any) -> float:
    return -NormalDist().inv_cdf(tail_of(confidence))


def distinct_interval(cells: Cells, confidence: float) -> tuple[float, float]:
    """The estimate is about log-normal. Rounding outward covers the steps of small counts."""
    n_deviations = deviations_for(confidence)
    estimate, deviation, at_least = cells.count_distinct()
    if estimate == 0:
        return 0.0, 0.0
    # While few items collide, the number that do is Poisson, whose upper tail is the longer one.
    skew = max(n_deviations**2 - 1, 0) / 6
    factor = math.exp(n_deviations * deviation / estimate)
    low, high = math.floor(estimate / factor), math.ceil(estimate * factor + skew)
    return float(max(low, at_least)), float(high)
