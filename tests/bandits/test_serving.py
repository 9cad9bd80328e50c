"""What every policy must do in a server."""

import copy
import os
import pickle
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

import pyminer
from pyminer.bandits import (
    GPUCB,
    UCB1,
    ContextualGPUCB,
    EpsilonGreedy,
    Greedy,
    LinUCB,
    ThompsonSampling,
)

X = [1.0, 0.5]
POINTS = [0.0, 3.0, 6.0, 9.0]
MAKERS = [
    *(partial(kind, 4) for kind in (Greedy, EpsilonGreedy, UCB1, ThompsonSampling, LinUCB)),
    *(partial(kind, POINTS) for kind in (GPUCB, ContextualGPUCB)),
]
each_policy = pytest.mark.parametrize("make", MAKERS, ids=lambda make: make.func.__name__)


def trained(make, random_state=0):
    rewards = np.random.default_rng(0).random(60)
    return make(random_state=random_state).fit(np.arange(60) % 4, rewards, [X] * 60)


def add_arm(policy):
    policy.add_arm(12.0 if hasattr(policy, "candidates") else 4)


def play(policy, n_rounds=30, **options):
    choices = []
    for step in range(n_rounds):
        choice = policy.select(X, **options)
        choices.append(choice[0] if options else choice)
        policy.update(choices[-1], step % 3 / 2, X)
    return choices


@each_policy
def test_a_late_first_reward_gets_an_even_share(make):
    policy = trained(make)
    add_arm(policy)
    assert 150 < [policy.select(X) for _ in range(1000)].count(4) < 250
    policy.update(4, 1, X)
    assert policy.counts_.tolist() == [15, 15, 15, 15, 1]


@each_policy
@pytest.mark.parametrize("available", [None, [4, 0, 2, 2], {1, 3}, np.array([3])])
def test_probabilities_match_frequencies(make, available):
    policy = trained(make)
    add_arm(policy)
    policy.select(X, [4])
    draws = Counter(policy.select(X, available, True) for _ in range(2000))
    assert {arm for arm, _ in draws} <= set(range(5) if available is None else available)
    assert sum(chance for _, chance in draws) == pytest.approx(1, abs=0.005)
    for (_, chance), count in draws.items():
        assert abs(count - 2000 * chance) < 4.5 * np.sqrt(2000 * chance) + 1


@each_policy
def test_asking_for_the_probability_changes_no_choice(make):
    assert play(make(random_state=1)) == play(make(random_state=1), return_probability=True)


@each_policy
def test_a_removed_arm_is_gone_and_the_others_keep_their_rewards(make):
    policy = trained(make)
    means = policy.means_
    policy.remove_arm(1)
    assert policy.arms_ == [0, 2, 3]
    assert policy.means_.tolist() == means[[0, 2, 3]].tolist()
    assert 1 not in play(policy)
    for arm in policy.arms_:
        policy.remove_arm(arm)
    with pytest.raises(ValueError, match="no arm"):
        policy.select(X)
    add_arm(policy)
    assert pickle.loads(pickle.dumps(policy)).select(X) == 4


@each_policy
def test_rewards_may_come_in_any_order(make):
    events = [(step % 4, step % 7 / 7, [step % 3, 1]) for step in range(40)]
    forward, backward = make(), make()
    for one, other in zip(events, events[::-1], strict=True):
        forward.update(*one), backward.update(*other)
    assert forward.scores(X) == pytest.approx(backward.scores(X))


@each_policy
def test_resumes_to_the_same_next_choices(make, tmp_path):
    policy = make()
    play(policy, 3)
    add_arm(policy)
    policy.select(X)
    pyminer.save(policy, tmp_path / "policy")
    twins = [pyminer.load(tmp_path / "policy"), pickle.loads(pickle.dumps(policy))]
    assert play(twins[0]) == play(twins[1]) == play(policy)


@each_policy
def test_bad_events_are_refused_and_change_nothing(make):
    policy = trained(make)
    before = pickle.dumps(policy)
    calls = [
        (lambda: policy.update("1", 1, X), "unknown arm '1': the arms are 0, 1"),
        (lambda: policy.update([], 1, X), "unknown arm"),
        (lambda: policy.update(-1, 1, X), "unknown arm"),
        (lambda: policy.update(1, np.nan, X), "reward must be"),
        (lambda: policy.update(1, np.inf, X), "reward must be"),
        (lambda: policy.update(1, "1", X), "reward must be a number"),
        (lambda: policy.update(1, None, X), "reward must be a number"),
        (lambda: policy.select(X, [0, 9]), "unknown arm 9"),
        (lambda: policy.select(X, []), "no arm is available"),
        (lambda: policy.select(X, np.array([True, False, False, True])), "mask"),
        (lambda: policy.remove_arm(9), "unknown arm 9"),
        (lambda: policy.partial_fit([0, 9], [1, 1], [X, X]), "unknown arm 9"),
        (lambda: policy.partial_fit([0, 1], [1, None], [X, X]), r"rewards .* at \[1\]"),
    ]
    if policy._is_contextual:
        calls += [
            (lambda: policy.select([1, 2, 3]), "must have 2 features, but has 3"),
            (lambda: policy.update(0, 1, [1]), "must have 2 features, but has 1"),
            (lambda: policy.update(0, 1, [1, np.nan]), "context must be finite"),
            (lambda: policy.update(0, 1, np.ones((3, 2))), "row for each"),
            (lambda: policy.select(["1", "2"]), "must be numbers"),
            (lambda: policy.select({"age": 1}), "must be numbers"),
            (lambda: policy.select(), "needs a context"),
            (lambda: policy.partial_fit([0], [1]), "needs contexts"),
            (lambda: policy.partial_fit([0], [1], [[1, 2, 3]]), "must have 2 features"),
        ]
    for call, message in calls:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
    assert pickle.dumps(policy) == before


@each_policy
@settings(max_examples=25)
@given(
    arrays.arrays(arrays.floating_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=4))
)
def test_hostile_arrays_never_crash(make, values):
    policy = make(random_state=0)
    for call in (policy.select, partial(policy.update, 0, 1), partial(policy.fit, [0, 1], [0, 1])):
        try:
            call(values)
        except (ValueError, TypeError):
            continue
        assert np.isfinite(np.nan_to_num(policy.means_)).all()


@each_policy
def test_damaged_state_is_refused_or_harmless(make):
    state = trained(make).__getstate__()
    n_refused = 0
    for name, part in state["parts"].items():
        for damaged in (part[:-1], part * 0, part + 0.5, -part - 1, part + 1e18, part * np.nan):
            policy = make.func.__new__(make.func)
            try:
                policy.__setstate__(state | {"parts": state["parts"] | {name: damaged}})
                play(policy, 5, return_probability=True)
                add_arm(policy)
            except ValueError:
                n_refused += 1
    assert n_refused >= 2 * len(state["parts"])


@each_policy
def test_threads_lose_no_reward(make):
    policy, interval = make(), sys.getswitchinterval()

    class Slow(float):
        def __float__(self):  # lets another thread in, in the middle of a call
            os.sched_yield()
            return 0.5

    def work(worker):
        for _ in range(40):
            policy.update(policy.select(X, range(4)), Slow(), X)
            policy.partial_fit([worker], [1], [X])
            copy.deepcopy(policy)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert policy.counts_.sum() == 4 * 80


def test_a_call_from_within_a_call_is_refused():
    policy = UCB1(2)
    with pytest.raises(RuntimeError, match="within"):
        policy.select(available=(policy.remove_arm(arm) for arm in (0, 1)))
    assert policy.arms_ == [0, 1]


@pytest.mark.process
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("random_state", "n_distinct"), [(None, 3), (7, 1)])
def test_forked_workers_draw_differently_unless_seeded(random_state, n_distinct):
    policy = trained(partial(ThompsonSampling, 4), random_state)
    policy.select()
    runs = []
    for _ in range(2):
        reader, writer = os.pipe()
        with policy._gate:  # as if another thread were in a call
            if (child := os.fork()) == 0:
                try:
                    os.write(writer, bytes(policy.select() for _ in range(60)))
                finally:
                    os._exit(0)
        os.close(writer)
        runs.append(os.read(reader, 60))
        os.close(reader), os.waitpid(child, 0)
    runs.append(bytes(policy.select() for _ in range(60)))
    assert {len(run) for run in runs} == {60}
    assert len(set(runs)) == n_distinct


def test_parameters_change_while_serving():
    policy = UCB1(2, random_state=0).fit([0, 0, 0, 1], [1, 1, 0, 0.5])
    assert policy.select() == 1
    policy.alpha = 0
    assert policy.select() == 0
    assert policy.set_params(arms=3).arms_ == [0, 1]
    assert policy.fit([], []).set_params(arms=["a"]).arms_ == ["a"]


def test_labels_keep_their_type():
    labels = ["007", "7", 7, ("a", 1), 2.5]
    policy = UCB1(labels).fit(labels * 60, [0, 0, 1, 0, 0] * 60)
    assert policy.select() == 7
    assert policy.means_.tolist() == [0, 0, 1, 0, 0]
    assert type(UCB1(np.array([5])).select()) is int
    with pytest.raises(ValueError, match="already"):
        policy.add_arm("7")


@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "jsonl", "parquet", "columns"])
def test_a_log_is_read_from_any_table(form, tmp_path):
    arms, rewards, contexts = ["7", "007", "7"], [1, 0.5, 0], [[1, 2.5], [0, 1], [3, 1]]
    expected = LinUCB(["7", "007"]).fit(arms, rewards, contexts).coef_
    frame, names = pd.DataFrame({"arm": arms, "reward": rewards, "context": contexts}), {}
    log = tmp_path / f"log.{form}"
    if form == "pandas":
        log = frame
    elif form == "polars":
        log = pl.DataFrame(
            {"arm": arms, "reward": rewards, "context": np.array(contexts)}, strict=False
        )
    elif form == "columns":
        log = tmp_path / "log.csv"
        log.write_text("age;item;hour;click\r\n1;7;2,5;1\r\n0;007;1;0,5\r\n3;7;1;0\r\n")
        names = {"arm": "item", "rewards": "click", "contexts": ["age", "hour"]}
    else:
        pyminer.write(frame, log)
    assert LinUCB(["7", "007"]).fit(log, **names).coef_.tolist() == expected.tolist()
