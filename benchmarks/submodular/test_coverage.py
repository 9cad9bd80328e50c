"""Maximum coverage, from lists of lists to the chosen positions."""

import heapq
from functools import cache

import numpy as np
import pytest
from submodlib import SetCoverFunction

from pyminer.submodular import MaxCoverage, maximize
from tests.submodular.oracle import covered, reuters_words
from tests.support import basket_lists


@cache
def lists(name):
    random = np.random.default_rng(0)
    if name == "50,000 uniform sets":
        return [random.integers(0, 100_000, size).tolist() for size in random.poisson(30, 50_000)]
    if name == "50,000 skewed sets":
        sizes = np.minimum(5 + 10 * random.pareto(1.5, 50_000), 2000).astype(int)
        return [(100_000 * random.random(size) ** 3).astype(int).tolist() for size in sizes]
    if name == "Reuters":
        numbers = {}
        return [[numbers.setdefault(w, len(numbers)) for w in story] for story in reuters_words()]
    return basket_lists(name)


@pytest.mark.parametrize(
    ("name", "k"),
    [
        ("50,000 uniform sets", 500),
        ("50,000 skewed sets", 500),
        ("Reuters", 500),
        ("retail", 500),
        ("chess", 5),
    ],
)
def test_max_coverage(race, name, k):
    sets = lists(name)
    n_items = 1 + max(max(row, default=0) for row in sets)

    def submodlib():  # apricot takes over ten times as long
        # Its ties go to the highest position, so in reverse it should choose as we do.
        function = SetCoverFunction(len(sets), [set(row) for row in reversed(sets)], n_items)
        return [-1 - at for at, _ in function.maximize(k, "LazyGreedy", show_progress=False)]

    def check(ours, peers):
        value, theirs = covered(sets)(ours), covered(sets)(peers["submodlib"])
        assert value >= 0.995 * theirs - 1  # ties break differently
        return f"{value:,} items, against {theirs:,}"

    job = f"max coverage, {name}, k={k}"
    target = 20 if name.startswith("50,000") else None
    race(job, lambda: MaxCoverage(k).fit(sets).selected_, {"submodlib": submodlib}, check, target)


@pytest.mark.parametrize("k", [50, 2000])
def test_lazy_against_naive(race, k):
    stories = reuters_words()

    def check(lazy, peers):
        naive = peers["naive"]
        assert lazy.selected_.tolist() == naive.selected_.tolist()
        counts = lazy.n_evaluations_, naive.n_evaluations_
        return f"the same stories; {counts[0]:,} evaluations, {counts[1] / counts[0]:.0f}x fewer"

    peers = {"naive": lambda: MaxCoverage(k, optimizer="naive").fit(stories)}
    race(f"lazy greedy, Reuters' words, k={k:,}", lambda: MaxCoverage(k).fit(stories), peers, check)


def test_callable(race):
    """A cheap function, so that the optimiser's own time shows."""
    masks = [sum(1 << item for item in set(row)) for row in lists("T10I4D100K")]

    def value(chosen):
        union = 0
        for at in chosen:
            union |= masks[at]
        return union.bit_count()

    def with_heapq():
        heap = [(-value([at]), at, 0) for at in range(len(masks))]
        heapq.heapify(heap)
        chosen, total = [], 0
        while len(chosen) < 10:
            loss, at, step = heap[0]
            if step == len(chosen):
                chosen.append(heapq.heappop(heap)[1])
                total -= loss
            else:
                heapq.heapreplace(heap, (total - value([*chosen, at]), at, len(chosen)))
        return chosen

    def check(ours, peers):
        assert ours.tolist() == peers["heapq"]
        return "the same sets"

    job = "`maximize`, a Python function of 100,000 candidates, k=10"
    race(
        job,
        lambda: maximize(value, range(len(masks)), k=10).selected_,
        {"heapq": with_heapq},
        check,
    )
