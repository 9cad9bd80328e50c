"""The optimiser, through `maximize` and `MaxCoverage`."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.submodular import CoverageObjective, MaxCoverage, maximize
from tests.submodular import oracle

EXACT = ["lazy", "naive"]
ALL = [*EXACT, "stochastic"]
set_lists = st.lists(st.lists(st.integers(0, 11), max_size=6), min_size=1, max_size=8)
weight_lists = st.lists(st.integers(0, 9), min_size=12, max_size=12)


@st.composite
def limits(draw, n):
    costs = draw(st.lists(st.integers(0, 6), min_size=n, max_size=n))
    k = draw(st.none() | st.integers(1, n))
    return {"k": k, "budget": draw(st.integers(0, 14)), "costs": costs}


def random_sets(n=300, seed=0):
    random = np.random.default_rng(seed)
    return [random.integers(0, n, random.integers(1, 12)).tolist() for _ in range(n)]


@pytest.mark.parametrize("optimizer", EXACT)
@given(set_lists, st.none() | weight_lists, st.data())
def test_textbook_choice_and_bounds(optimizer, sets, weights, data):
    k, value = data.draw(st.integers(1, len(sets))), oracle.covered(sets, weights)
    best = oracle.optimum(value, len(sets), k)
    for found in (
        MaxCoverage(k, optimizer=optimizer).fit(sets, weights),
        maximize(value, range(len(sets)), k=k, optimizer=optimizer),
    ):
        assert found.selected_.tolist() == oracle.greedy(value, len(sets), k)
        assert found.value_ == value(found.selected_) == found.gains_.sum()
        assert (1 - 1 / math.e) * found.upper_bound_ <= found.value_ <= best <= found.upper_bound_


@pytest.mark.parametrize("optimizer", ALL)
@given(set_lists, weight_lists, st.data())
def test_budget(optimizer, sets, weights, data):
    n, value = len(sets), oracle.covered(sets, weights)
    limit = data.draw(limits(n))
    runs = [oracle.greedy(value, n, **limit, per_cost=per_cost) for per_cost in (False, True)]
    for objective in (value, CoverageObjective(sets, weights)):
        found = maximize(objective, range(n), **limit, optimizer=optimizer, epsilon=0.5)
        chosen = found.selected_.tolist()
        assert optimizer == "stochastic" or chosen == max(runs, key=value)
        assert len(set(chosen)) == len(chosen) <= (limit["k"] or n)
        assert sum(limit["costs"][at] for at in chosen) <= limit["budget"]
        assert found.value_ == value(chosen)
        assert oracle.optimum(value, n, **limit) <= found.upper_bound_ + 1e-9 < math.inf


def test_each_run_of_a_budget_can_win():
    sets = [range(10), [10, 11], range(20, 26), range(30, 36)]
    model = MaxCoverage(None, budget=10)
    assert model.fit(sets[:2], costs=[10, 1]).selected_.tolist() == [0]
    assert model.fit(sets, costs=[10, 9, 5, 5]).selected_.tolist() == [2, 3]


def test_a_budget_is_met_exactly():
    singles = [[at] for at in range(1001)]
    assert MaxCoverage(None, budget=0.3).fit(singles[:2], costs=[0.1, 0.2]).value_ == 2
    assert MaxCoverage(None, budget=100).fit(singles, costs=[0.1] * 1001).value_ == 1000
    assert MaxCoverage(None, budget=10**14).fit(singles[:2], costs=[10**14, 1]).value_ == 1


@pytest.mark.parametrize("optimizer", ALL)
def test_zero_gains_fill_k_but_spend_no_budget(optimizer):
    sets = [["a"]] * 40
    assert len(set(MaxCoverage(40, optimizer=optimizer).fit(sets).selected_)) == 40
    assert len(MaxCoverage(None, budget=40, optimizer=optimizer).fit(sets).selected_) == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("costs", [None, [0.5, 0.25] * 30])
def test_lazy_follows_naive_through_rounding(dtype, costs):
    value = oracle.covered(random_sets(60), np.full(60, 0.1, dtype))
    limit = {"k": 30, "budget": costs and 6, "costs": costs}
    lazy, naive = (maximize(value, range(60), **limit, optimizer=name) for name in EXACT)
    assert lazy.selected_.tolist() == naive.selected_.tolist()
    assert lazy.n_evaluations_ < naive.n_evaluations_
    assert lazy.upper_bound_ == pytest.approx(naive.upper_bound_)


def test_stochastic_comes_close_and_follows_its_seed():
    sets = random_sets(3000)
    lazy = MaxCoverage(100).fit(sets)
    first, again, other = (
        MaxCoverage(100, optimizer="stochastic", random_state=seed).fit(sets) for seed in (1, 1, 2)
    )
    assert first.selected_.tolist() == again.selected_.tolist() != other.selected_.tolist()
    assert first.value_ > 0.9 * lazy.value_
    assert first.upper_bound_ >= lazy.value_


@pytest.mark.parametrize("optimizer", ALL)
def test_each_evaluation_is_one_call(optimizer):
    calls, value = [], oracle.covered(random_sets())
    found = maximize(lambda c: calls.append(c) or value(c), range(300), k=9, optimizer=optimizer)
    assert len(calls) == found.n_evaluations_ + 1
    assert calls[0] == []
    assert all(len(set(call)) == len(call) for call in calls)


def test_candidates_are_any_objects():
    sets = [{"a"}, {"a", "b"}, {"c"}]
    found = maximize(lambda chosen: 7 + len(set().union(*chosen)), iter(sets), k=2)
    assert found.selected_[0] is sets[1]
    assert (found.value_, found.positions_.tolist()) == (10, [1, 2])
    assert found.transform(["x", "y", "z"]) == ["y", "z"]
    assert maximize(len, [7, "7", 7.5], k=3).selected_.tolist() == [7, "7", 7.5]
    assert maximize(len, {"b", "c", "a"}, k=2).selected_.tolist() == ["a", "b"]


def test_the_function_may_change_its_list():
    def drain(chosen):
        return sum(chosen.pop() for _ in range(len(chosen)))

    assert maximize(drain, [1, 5, 3], k=2).selected_.tolist() == [5, 3]


def test_a_growing_gain_ends_laziness():
    def value(chosen):
        return sum(chosen) + (4 in chosen) * (1 * (3 in chosen) + 9 * (1 in chosen))

    with pytest.warns(UserWarning, match="not submodular"):
        found = maximize(value, [1, 2, 3, 4], k=2)
    assert (found.selected_.tolist(), found.upper_bound_) == ([4, 1], math.inf)


def test_selection_stops_before_a_loss():
    found = maximize(sum, [2, -1, 3], k=3)
    assert (found.selected_.tolist(), found.upper_bound_) == ([3, 2], math.inf)


def test_an_error_of_the_function_passes_through():
    with pytest.raises(ZeroDivisionError):
        maximize(lambda chosen: 1 // (2 - len(chosen)), range(5), k=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": lambda chosen: math.nan}, "must be finite"),
        ({"objective": lambda chosen: None}, "must return a number"),
        ({"objective": "len"}, "objective must be a function"),
        ({"candidates": None}, "candidates must be given"),
        ({"candidates": "abc"}, "candidates must be a list"),
        ({"candidates": ["a", "b", "a"]}, "'a' more than once"),
        ({"k": 4}, "k is 4, but there are only 3"),
        ({"k": None}, "give k, budget or both"),
        ({"costs": [1, 1, 1]}, "without a budget"),
        ({"budget": -1}, "budget must be"),
        ({"budget": 1, "costs": [1, -2, 1]}, "-2 for the candidate 'b'"),
        ({"budget": 1, "costs": [1, math.nan, 1]}, "nan for the candidate 'b'"),
        ({"budget": 1, "costs": [1, 1]}, "3 in all, but has 2"),
        ({"budget": 1, "costs": ["1", "1", "1"]}, "list of numbers"),
        ({"budget": 1, "costs": {"a": 1}}, "lacks the candidate 'b'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        maximize(**{"objective": len, "candidates": ["a", "b", "c"], "k": 2} | arguments)
