"""Chooses an index's bands, or a scan, by what each would cost on a sample of the items.

Costs are rough nanoseconds. They are constants, so a plan is the same on every machine.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pyminer._types import Floats

MOST_BANDS = 256
_ENTRY_COST, _PROBE_COST = 5, 30


class Plan(NamedTuple):
    bands: int = 0  # none means a scan
    rows: int = 0  # none means an exact method: prefixes of sets, or pieces of strings
    blocks: int = 0  # of bits, where the bands are all the ways to leave out `radius` of them


SCAN = Plan()


class Costs(NamedTuple):
    hash: float  # of one row of one band
    candidate: float
    scanned: float  # less than a candidate, since a scan misses no cache


class Option(NamedTuple):
    plan: Plan
    share: float  # of the items that become a query's candidates
    n_probes: float


def cheapest(options: Iterable[Option], costs: Costs, n_items: int, n_queries: float) -> Plan:
    best, lowest = Plan(), n_queries * n_items * costs.scanned
    for plan, share, n_probes in options:
        signing = plan.bands * plan.rows * costs.hash
        query = signing + n_probes * _PROBE_COST + share * n_items * costs.candidate
        cost = n_items * (signing + plan.bands * _ENTRY_COST) + n_queries * query
        if cost < lowest:
            best, lowest = plan, cost
    return best


def banded_options(
    plans: Iterable[Plan], chances: Floats, at_radius: float, agree: Callable[[Floats, int], Floats]
) -> Iterable[Option]:
    """`chances` are those of one hash to agree, for sampled pairs, and `agree` is that of a band."""
    # A small sample can miss the rare pairs that are fairly close, so one is added.
    levels, counts = np.unique(
        np.round(np.append(chances, 0.6 * at_radius) * 128), return_counts=True
    )
    for plan in plans:
        found = 1 - (1 - agree(levels / 128, plan.rows)) ** plan.bands
        yield Option(plan, float(found @ counts / counts.sum()), plan.bands)
