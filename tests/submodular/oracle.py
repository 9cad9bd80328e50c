"""Greedy and exhaustive search over a plain set function, as in the textbook."""

import math
import re
from functools import cache
from itertools import combinations

from tests.support import reuters_bodies


def covered(sets, weights=None):
    def value(chosen):
        items = sorted(set().union(*(sets[at] for at in chosen)))
        return len(items) if weights is None else sum(weights[item] for item in items)

    return value


def greedy(value, n, k=None, budget=math.inf, costs=None, per_cost=False):
    chosen, costs = [], costs or [0] * n
    while len(chosen) != k:
        left = budget - sum(costs[at] for at in chosen)
        base = value(chosen)
        gains = {
            at: value([*chosen, at]) - base
            for at in range(n)
            if at not in chosen and costs[at] <= left
        }
        if not gains or (k is None and max(gains.values()) <= 0):
            break
        if per_cost:
            gains = {
                at: gain and (gain / costs[at] if costs[at] else math.inf)
                for at, gain in gains.items()
            }
        chosen.append(max(gains, key=gains.get))
    return chosen


def optimum(value, n, k=None, budget=math.inf, costs=None):
    return max(
        value(list(chosen))
        for size in range((k or n) + 1)
        for chosen in combinations(range(n), size)
        if costs is None or sum(costs[at] for at in chosen) <= budget
    )


@cache
def reuters_words():
    return [re.findall(r"[a-z]+", body.lower()) for body in reuters_bodies()]
