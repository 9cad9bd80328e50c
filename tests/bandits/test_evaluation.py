import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyminer.bandits import GPUCB, UCB1, EpsilonGreedy, LinUCB, ThompsonSampling, replay, simulate
from tests.support import data_path


class Always:
    def __init__(self, arm):
        self.arm, self.rewards = arm, []

    def select(self):
        return self.arm

    def update(self, arm, reward):
        self.rewards.append(reward)


class PlainUCB1:
    def __init__(self, n_arms):
        self.counts, self.sums = np.ones(n_arms), np.arange(n_arms) / 10

    def select(self):
        bonus = np.sqrt(2 * np.log(self.counts.sum()) / self.counts)
        return int(np.argmax(self.sums / self.counts + bonus))

    def update(self, arm, reward):
        self.counts[arm] += 1
        self.sums[arm] += reward


def bernoulli_log(seed, n_rows, means, chances=None):
    random = np.random.default_rng(seed)
    arms = random.choice(len(means), n_rows, p=chances)
    return arms, random.random(n_rows) < np.take(means, arms)


def test_the_native_replay_equals_a_plain_one():
    random = np.random.default_rng(0)
    arms = random.integers(4, size=3000)
    rewards = random.random(3000) * (arms + 1) / 4
    policy = UCB1(4).fit(range(4), np.arange(4) / 10)
    ours, theirs = replay(policy, arms, rewards), replay(PlainUCB1(4), arms, rewards)
    pd.testing.assert_frame_equal(ours.history, theirs.history)
    assert ours.mean_reward == pytest.approx(rewards[ours.history["row"]].mean())
    assert ours.policy.counts_.sum() == 4 + ours.n_matched
    assert policy.counts_.sum() == 4


def test_replay_predicts_the_live_reward():
    means = [0.2, 0.3, 0.5]
    logs = [bernoulli_log(seed, 900, means) for seed in range(100)]
    replayed = [replay(UCB1(3, random_state=0), *log).mean_reward for log in logs]
    live = [simulate(UCB1(3, random_state=seed), means, 300).rewards.mean() for seed in range(100)]
    assert np.mean(replayed) == pytest.approx(np.mean(live), abs=0.012)


def test_the_intervals_are_wilsons_and_students():
    clicks = replay(Always(0), [0] * 200, [1] * 3 + [0] * 197, confidence=0.9)
    assert clicks.interval == pytest.approx(stats.binomtest(3, 200).proportion_ci(0.9, "wilson"))
    sales = [3.0, 9.5, 0.0, 4.25]
    expected = stats.ttest_1samp(sales, 0).confidence_interval()
    assert replay(Always(0), [0] * 4, sales).interval == pytest.approx(expected)
    nothing = replay(Always(1), [0, 0], [1, 0])
    assert (nothing.n_matched, nothing.interval, len(nothing.history)) == (0, (0, 1), 0)
    assert np.isnan(nothing.mean_reward)


def test_propensities_undo_a_biased_log_and_the_interval_covers():
    n_covered = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        is_keen = random.random(1000) < 0.5  # the logger shows arm 0 to those who click on it
        chance = np.where(is_keen, 0.9, 0.1)
        arms = (random.random(1000) >= chance).astype(int)
        rewards = random.random(1000) < np.where(is_keen, 0.5, 0.1)
        result = replay(Always(0), arms, rewards, None, np.where(arms, 1 - chance, chance))
        n_covered += result.interval[0] < 0.3 < result.interval[1]
    assert n_covered >= 90
    assert result.interval[1] < rewards[arms == 0].mean()


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (bernoulli_log(0, 2000, [0.1, 0.2], [0.8, 0.2]), "not uniformly random"),
        (([0, 0], [1, 1]), "says nothing of the arm 1"),
        (([0, 1, 2], [1, 1, 1]), "unknown arm 2"),
        (([0, 1], [1, 1], None, [0.5, 0]), r"propensities must be in \(0, 1\]"),
        (([0, 1], [1, np.nan]), "rewards must be finite"),
        (([], []), "empty"),
    ],
)
def test_a_log_that_would_mislead_is_refused(log, message):
    with pytest.raises(ValueError, match=message):
        replay(UCB1(2), *log)


def test_the_open_bandit_sample():
    columns = {"arm": "item_id", "rewards": "click"}
    uniform, adaptive = (data_path(f"bandits/obd-men-{name}.csv.gz") for name in ("random", "bts"))
    at_random = EpsilonGreedy(34, epsilon=1, random_state=0)
    low, high = replay(at_random, uniform, **columns).interval
    assert low < 46 / 10_000 < high
    with pytest.raises(ValueError, match="propensities"):
        replay(at_random, adaptive, **columns)
    low, high = replay(at_random, adaptive, propensities="propensity_score", **columns).interval
    assert low < 46 / 10_000 < high


@pytest.mark.parametrize(("kind", "arms"), [(ThompsonSampling, 3), (LinUCB, 3), (GPUCB, [0, 1, 2])])
def test_a_subclass_with_its_own_update_plays_the_same_in_python(kind, arms):
    class Counting(kind):
        n_updates = 0

        def update(self, *event):
            Counting.n_updates += 1
            super().update(*event)

    contexts = np.random.default_rng(0).random((300, 2))
    means = np.c_[contexts, contexts.prod(axis=1)]
    native, plain = (
        simulate(each(arms, random_state=3), means, 300, contexts=contexts)
        for each in (kind, Counting)
    )
    assert Counting.n_updates == 300
    assert native.choices.tolist() == plain.choices.tolist()
    assert native.rewards.tolist() == plain.rewards.tolist()
    expected = np.cumsum(means.max(axis=1) - means[np.arange(300), native.choices])
    assert native.regret.tolist() == plain.regret.tolist() == expected.tolist()


def test_means_by_label():
    run = simulate(Always("b"), {"a": 0.75, "b": 0.25}, 4000, random_state=0)
    assert (run.arms, run.pulls.tolist(), run.regret[-1]) == (["a", "b"], [0, 4000], 2000)
    assert np.mean(run.policy.rewards) == pytest.approx(0.25, abs=0.03)
    assert simulate(UCB1(["a", "b"]), {"b": 1, "a": 0}, 500).pulls.argmax() == 1


def test_an_environment():
    def environment(random):
        context = random.normal(size=2)
        return context, [context[0], -context[0]]

    run = simulate(LinUCB(2, random_state=0), environment, 500, noise=0.01)
    assert run.regret[-1] < 10
    assert run.policy.coef_ == pytest.approx(np.array([[1, 0], [-1, 0]]), abs=0.05)


def test_trials_repeat_only_with_a_seed():
    def trials(policy):
        policy.select()
        return {simulate(policy, [0.5, 0.5], 100).choices.tobytes() for _ in range(3)}

    assert len(trials(ThompsonSampling(2, random_state=0))) == 1
    assert len(trials(ThompsonSampling(2))) == 3


@pytest.mark.parametrize(
    ("policy", "means", "options", "message"),
    [
        (UCB1(2), [0.1, 0.2, 0.3], {}, "means for 2 arms"),
        (UCB1(2), [0.1, 2], {}, "pass noise="),
        (UCB1(2), {0: 0.1, "1": 0.2}, {}, "disagree"),
        (UCB1, [0.1], {}, "select and update"),
        (LinUCB(2), [0.1, 0.2], {}, "needs contexts"),
        (ThompsonSampling(1, random_state=0), [0.5], {"noise": 100}, "outside"),
        (Always(5), [0.1], {}, "chose 5"),
    ],
)
def test_bad_simulations(policy, means, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        simulate(policy, means, 10, **options)


@pytest.mark.process
@pytest.mark.parametrize(
    "trial",
    [
        lambda policy: simulate(policy, np.full(3000, 0.5), 10**6),
        lambda policy: replay(policy, np.arange(10**6) % 3000, np.zeros(10**6)),
    ],
)
def test_ctrl_c(trial):
    policy = ThompsonSampling(3000).fit(range(3000), np.zeros(3000))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            trial(policy)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert policy.counts_.sum() == 3000
