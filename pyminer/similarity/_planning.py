"""Chooses an index's bands, or a scan, by what each would cost on a sample of the items.

Costs are rough nanoseconds. They are constants, so a plan is the same on every machine.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pyminer._types import Floats

MOST_BANDS = 256
_ENTRY_COST = 5
_MOST_PROBES = 3000
_PROBES_EXPONENT = 1.1  # raising a band's chance g-fold takes about g ** this many keys


class Plan(NamedTuple):
    bands: int = 0  # none means a scan
    rows: int = 0  # none means an exact method: prefixes of sets, or pieces of strings
    blocks: int = 0  # of bits, where the bands are all the ways to leave out `radius` of them


SCAN = Plan()


class Costs(NamedTuple):
    hash: float  # of one row of one band
    candidate: float
    scanned: float  # less than a candidate, since a scan misses no cache
    probe: float = 30


class Option(NamedTuple):
    plan: Plan
    share: float  # of the items that become a query's candidates
    n_probes: float


def cheapest(options: Iterable[Option], costs: Costs, n_items: int, n_queries: float) -> Plan:
    best, lowest = Plan(), n_queries * n_items * costs.scanned
    for plan, share, n_probes in options:
        signing = plan.bands * plan.rows * costs.hash
        query = signing + n_probes * costs.probe + share * n_items * costs.candidate
        cost = n_items * (signing + plan.bands * _ENTRY_COST) + n_queries * query
        if cost < lowest:
            best, lowest = plan, cost
    return best


class Chances(NamedTuple):
    """How the chance that one hash agrees is distributed over the pairs of items."""

    levels: Floats
    shares: Floats

    @classmethod
    def of(cls, sampled: Floats, at_radius: float) -> "Chances":
        # A small sample can miss the rare pairs that are fairly close, so one is added.
        steps = np.round(np.append(sampled, 0.6 * at_radius) * 128)
        levels, counts = np.unique(steps, return_counts=True)
        return cls(levels / 128, counts / counts.sum())


def banded_options(
    plans: Iterable[Plan], chances: Chances, band_agrees: Callable[[Floats, int], Floats]
) -> Iterable[Option]:
    for plan in plans:
        found = 1 - (1 - band_agrees(chances.levels, plan.rows)) ** plan.bands
        yield Option(plan, float(found @ chances.shares), plan.bands)


def probing_options(chances: Chances, at_radius: float, recall: float) -> Iterable[Option]:
    """Estimates, for queries that look up more keys than their own. The recall never rests on them."""
    rows = np.arange(1, 41)
    # Further keys help a far pair in proportion to their number, and a near pair by less.
    nearness = np.clip((chances.levels - 0.5) / max(at_radius - 0.5, 1e-9), 0, 1)
    own_key = chances.levels ** rows[:, None]
    for bands in (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, MOST_BANDS):
        needed = 1 - (1 - recall) ** (1 / bands)
        if needed > 0.5:
            continue
        gains = np.maximum(needed / (0.95 * at_radius**rows), 1)
        exponent = _PROBES_EXPONENT + needed
        factors = gains[:, None] ** (exponent + (1 - exponent) * nearness)
        shares = (1 - (1 - np.minimum(own_key * factors, 1)) ** bands) @ chances.shares
        for row, share, n_probes in zip(
            rows.tolist(), shares, bands * gains**exponent, strict=True
        ):
            if n_probes <= _MOST_PROBES:
                yield Option(Plan(bands, row), share, n_probes)
