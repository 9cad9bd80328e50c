"""Seeds with a certified ratio, from reverse-reachable sets (OPIM-C, Tang et al. 2018).

Greedy coverage of one sample gives the seeds and bounds the optimum from above. A second sample
bounds their spread from below. Both are drawn anew, and larger, until the two are close enough.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from pyminer._native import submodular as native
from pyminer._types import Floats
from pyminer.submodular._greedy import Found, Greedy

_GREEDY_RATIO = 1 - 1 / math.e
# The certificate alone would accept seeds that are some percent worse than this much work finds.
_LEAST_MEMBERS = 1 << 22


def select_seeds(
    backward: native.Network, n_nodes: int, greedy: Greedy, costs: Floats, seeds: Iterator[int]
) -> tuple[Found, float]:
    """Return the selection, with its bound in nodes, and the lower bound on its spread."""
    n_sets, n_evaluations = _first_size(backward, n_nodes, seeds), 0
    for attempt in count(1):
        if n_sets > n_nodes:  # so that each node is the root equally often
            n_sets = round(n_sets / n_nodes) * n_nodes
        if n_sets >= 2**31:
            break
        rows = native.reverse_reachable(backward, n_sets, next(seeds))
        objective = native.coverage(rows, n_sets, np.empty(0))
        found = greedy.run(objective, costs, max(greedy.k // 8, 1) if greedy.k else 0)
        del rows, objective
        n_evaluations += found.n_evaluations
        if len(costs) and costs.min() > greedy.budget and not len(found.positions):
            return found, 0.0
        # The chances of a wrong bound, three in each attempt, sum to 1 / max(n_nodes, 1000).
        risk = math.log(3 * attempt * (attempt + 1) * max(n_nodes, 1000))
        upper = min(_highest_mean(found.upper_bound, risk) / n_sets, 1) * n_nodes
        # Under a budget, or with stochastic greedy, even endless samples may certify less.
        in_sample = found.value / found.upper_bound if found.upper_bound else 1
        goal = min(_GREEDY_RATIO, in_sample) - greedy.epsilon
        wanted_hits = 8 * attempt * risk / greedy.epsilon**2
        half, hits = math.ceil(n_sets / 2 * min(wanted_hits / max(found.value, 1), 1)), 0
        for n_checks in (half, 2 * half):  # the first half is often enough
            hits += native.count_met(backward, found.positions, half, next(seeds))[0]
            lower = max(_least_mean(hits, risk) / n_checks * n_nodes, len(found.positions))
            if lower >= goal * upper:
                return found._replace(upper_bound=upper, n_evaluations=n_evaluations), lower
        # What is lost to sampling shrinks with the root of the sample's size.
        shortfall = (in_sample - lower / upper) / (in_sample - goal)
        n_sets = math.ceil(n_sets * min(max(1.8 * shortfall**2, 2), 16))
    raise ValueError("the certificate would need over 2**31 samples: raise epsilon")


def _first_size(backward: native.Network, n_nodes: int, seeds: Iterator[int]) -> int:
    n_sets, n_members = 4, 0
    while n_members < 1 << 13:
        n_sets *= 8
        _, n_members = native.count_met(backward, np.empty(0, np.int32), n_sets, next(seeds))
    affordable = max(_LEAST_MEMBERS * n_sets // n_members, 64)
    return min(affordable, max(64 * n_nodes, 1 << 16))


def _least_mean(hits: float, risk: float) -> float:
    """The expected count is below this with a probability of at most exp(-risk)."""
    return (
        (math.sqrt(hits + 2 * risk / 9) - math.sqrt(risk / 2)) ** 2 - risk / 18
        if hits > risk
        else 0
    )


def _highest_mean(hits: float, risk: float) -> float:
    return (math.sqrt(hits + risk / 2) + math.sqrt(risk / 2)) ** 2
