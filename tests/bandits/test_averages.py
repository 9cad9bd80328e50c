from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from pyminer.bandits import UCB1, EpsilonGreedy, Greedy, ThompsonSampling, simulate

each_class = pytest.mark.parametrize("kind", [Greedy, EpsilonGreedy, UCB1, ThompsonSampling])


def taught(policy, successes, counts):
    arms = np.repeat(np.arange(len(counts)), counts)
    rewards = np.concatenate([np.arange(n) < k for k, n in zip(successes, counts, strict=True)])
    return policy.fit(arms, rewards)


@each_class
def test_an_untried_arm_goes_first(kind):
    policy = kind(["a", "b", "c"])
    policy.update("a", 0)
    policy.update("b", 1)
    assert policy.scores()[2] == np.inf
    assert policy.select(return_probability=True) == ("c", 1.0)


@each_class
@pytest.mark.parametrize("is_rewarded", [False, True])
def test_ties_break_at_random(kind, is_rewarded):
    policy = kind(3, random_state=0)
    if is_rewarded:
        policy.fit([0, 1, 2], [1, 1, 1])
    counts = Counter(policy.select() for _ in range(900))
    assert all(250 < counts[arm] < 350 for arm in range(3))


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-5, 5)), min_size=1), st.floats(0, 3))
def test_scores_follow_the_formulas(events, alpha):
    greedy, ucb = Greedy(4), UCB1(4, alpha=alpha)
    for event in events:
        greedy.update(*event), ucb.update(*event)
    for arm in range(4):
        own = [reward for chosen, reward in events if chosen == arm]
        mean = sum(own) / len(own) if own else np.inf
        bonus = alpha * np.sqrt(2 * np.log(len(events)) / max(len(own), 1))
        assert greedy.scores()[arm] == pytest.approx(mean)
        assert ucb.scores()[arm] == pytest.approx(mean + bonus)
        assert ucb.counts_[arm] == len(own)
    assert ucb.scores()[ucb.select()] == ucb.scores().max()


@pytest.mark.parametrize("n_arms", [7, 64, 65, 1000])
def test_every_leader_among_many_arms_has_its_turn(n_arms):
    leaders = {0, n_arms // 2, n_arms - 1}
    policy = Greedy(n_arms, random_state=0)
    policy.fit(range(n_arms), [-1 if arm in leaders else -2 for arm in range(n_arms)])
    assert {policy.select() for _ in range(100)} == leaders


@pytest.mark.parametrize("means", [[0.9, 0.6], [0.5, 0.45, 0.3, 0.1], [0.9] + [0.8] * 9])
def test_ucb1_stays_under_auers_bound(means):
    n_rounds = 100_000
    runs = [simulate(UCB1(len(means), random_state=seed), means, n_rounds) for seed in range(5)]
    gaps = max(means) - np.array(means[1:])
    bound = (
        8 * np.log(np.arange(1, n_rounds + 1)) * (1 / gaps).sum() + (1 + np.pi**2 / 3) * gaps.sum()
    )
    assert (np.mean([run.regret for run in runs], axis=0) <= bound).all()
    assert bound[-1] < n_rounds * gaps.sum() / len(means)  # it rules out choosing at random


def test_exploring_pays_in_the_long_run():
    def regret(kind):
        runs = (simulate(kind(3, random_state=seed), [0.3, 0.5, 0.7], 10_000) for seed in range(20))
        return np.mean([run.regret[-1] for run in runs])

    assert regret(ThompsonSampling) < regret(UCB1) < regret(Greedy) / 3
    assert regret(EpsilonGreedy) < regret(Greedy) / 3


@pytest.mark.parametrize(("n_each", "epsilon"), [(5, 1), (50, 20 / 101), (5000, 20 / 10_001)])
def test_epsilon_decays(n_each, epsilon):
    policy = taught(EpsilonGreedy(2, random_state=0), [0, n_each], [n_each, n_each])
    chances = dict(policy.select(return_probability=True) for _ in range(30))
    assert chances[1] == pytest.approx(1 - epsilon / 2)


@pytest.mark.parametrize(
    ("successes", "counts"),
    [
        ([0, 1], [1, 1]),
        ([3, 5, 1], [10, 12, 2]),
        ([0, 0, 0], [1, 30, 1000]),
        ([1, 40, 99_990], [1, 40, 100_000]),
        ([500, 0, 2, 520], [100_000, 3, 400, 100_000]),
        ([5] * 60, [100] * 60),
    ],
)
def test_thompsons_probabilities_are_the_integrals_and_the_frequencies(successes, counts):
    policy = taught(ThompsonSampling(len(counts), random_state=0), successes, counts)
    beliefs = stats.beta(1 + np.array(successes), 1 + np.subtract(counts, successes))
    grid = np.unique(beliefs.ppf(stats.norm.cdf(np.linspace(-6, 6, 1500))[:, None]))[:, None]
    below = np.maximum(beliefs.cdf(grid), 1e-300)
    exact = integrate.trapezoid(below.prod(axis=1, keepdims=True) / below, below, axis=0)
    for arm, chance in dict(policy.select(return_probability=True) for _ in range(300)).items():
        assert chance == pytest.approx(exact[arm], rel=1e-3)
    seen = np.bincount([policy.select() for _ in range(20_000)], minlength=len(counts))
    assert (abs(seen - 20_000 * exact) < 4.5 * np.sqrt(20_000 * exact) + 2).all()


def test_thompson_needs_rewards_between_0_and_1():
    policy = ThompsonSampling(2)
    policy.update(0, 0.25)
    for teach in (lambda: policy.update(0, 1.5), lambda: policy.partial_fit([0, 1], [1, -1])):
        with pytest.raises(ValueError, match=r"in \[0, 1\]"):
            teach()
    assert policy.scores().tolist() == [1.25 / 3, np.inf]
