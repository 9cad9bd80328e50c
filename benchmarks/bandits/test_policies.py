"""Policies called from a Python loop, and on logs."""

from functools import cache

import numpy as np
import pytest
from river import bandit, proba

from benchmarks.bandits.peers import ShermanMorrison
from pyminer.bandits import UCB1, EpsilonGreedy, LinUCB, ThompsonSampling, replay
from tests.bandits.logs import news

MEANS = np.linspace(0.1, 0.55, 10)
RIVALS = {
    "UCB1": (UCB1, lambda: bandit.UCB(delta=1, seed=0)),
    "epsilon-greedy": (
        lambda *arms, **seed: EpsilonGreedy(*arms, epsilon=0.1, **seed),
        lambda: bandit.EpsilonGreedy(0.1, seed=0),
    ),
    "Thompson": (ThompsonSampling, lambda: bandit.ThompsonSampling(proba.Beta(), seed=0)),
}


def rewards_agree(ours, theirs):
    peer = next(iter(theirs.values()))
    assert ours == pytest.approx(peer, abs=0.03)
    return f"mean reward {ours:.3f} and {peer:.3f}"


@pytest.mark.parametrize("name", RIVALS)
def test_select_and_update(race, name):
    outcomes = (np.random.default_rng(0).random((20_000, 10)) < MEANS).tolist()
    arms = list(range(10))

    def ours():
        policy, total = RIVALS[name][0](10, random_state=0), 0
        for outcome in outcomes:
            arm = policy.select()
            policy.update(arm, outcome[arm])
            total += outcome[arm]
        return total / len(outcomes)

    def theirs():
        policy, total = RIVALS[name][1](), 0
        for outcome in outcomes:
            arm = policy.pull(arms)
            policy.update(arm, outcome[arm])
            total += outcome[arm]
        return total / len(outcomes)

    job = f"{name}, 10 arms: 20k selects and updates"
    race(job, ours, {"river": theirs}, rewards_agree, 10 if name == "UCB1" else None)


@pytest.mark.parametrize("form", ["arrays", "lists"])
def test_replay_ucb1(race, form):
    random = np.random.default_rng(0)
    arms = random.integers(10, size=100_000)
    rewards = (random.random(100_000) < MEANS[arms]).astype(float)
    offered = list(range(10))
    history = [(offered, None, *row) for row in zip(arms.tolist(), rewards.tolist(), strict=True)]
    log = (arms, rewards) if form == "arrays" else (arms.tolist(), rewards.tolist())

    def theirs():
        total, n_matched = bandit.evaluate_offline(bandit.UCB(delta=1, seed=0), history)
        return total.get() / n_matched

    def ours():
        return replay(UCB1(10, random_state=0), *log).mean_reward

    race(f"UCB1: replay of 100k, from {form}", ours, {"river": theirs}, rewards_agree, 100)


@cache
def linear_world(n_rounds, n_arms, width):
    random = np.random.default_rng(0)
    contexts = random.normal(size=(n_rounds, width)) / width**0.5
    chances = 0.5 + contexts @ random.normal(size=(width, n_arms)) / 4
    return contexts, (random.random(chances.shape) < chances).astype(float)


@pytest.mark.parametrize(
    ("n_arms", "width", "n"), [(10, 10, 20_000), (100, 32, 3000), (10, 200, 1000)]
)
def test_linucb_select_and_update(race, n_arms, width, n):
    contexts, outcomes = linear_world(n, n_arms, width)
    rounds = list(zip(contexts, outcomes.tolist(), strict=True))

    def play(policy):
        for arm in range(n_arms):  # so that no first scores tie
            policy.update(arm, outcomes[arm, arm], contexts[arm])
        total = 0
        for x, outcome in rounds:
            arm = policy.select(x)
            policy.update(arm, outcome[arm], x)
            total += outcome[arm]
        return total / n

    race(
        f"LinUCB, {n_arms} arms × {width} features: {n // 1000}k selects and updates",
        lambda: play(LinUCB(n_arms)),
        {"NumPy": lambda: play(ShermanMorrison(n_arms, width, 1.0))},
        rewards_agree,
        10 if width == 10 else 2,
    )


@pytest.mark.parametrize("name", ["100k × 10 features", "the news log, 100 features"])
def test_replay_linucb(race, name):
    if "news" in name:
        arms, rewards, contexts = news()
        contexts, alpha = contexts.reshape(-1, 100), 0.1
    else:
        (contexts, outcomes), alpha = linear_world(100_000, 10, 10), 1.0
        arms = np.random.default_rng(1).integers(10, size=100_000)
        rewards = outcomes[np.arange(100_000), arms]
    first = np.arange(10), rewards[:10], contexts[:10]  # so that no first scores tie

    def theirs():
        policy, matched = ShermanMorrison(10, contexts.shape[1], alpha), []
        for event in zip(*first, strict=True):
            policy.update(*event)
        for arm, reward, x in zip(arms.tolist(), rewards.tolist(), contexts, strict=True):
            if policy.select(x) == arm:
                policy.update(arm, reward, x)
                matched.append(reward)
        return np.mean(matched)

    def ours():
        return replay(LinUCB(10, alpha=alpha).fit(*first), arms, rewards, contexts).mean_reward

    race(
        f"LinUCB: replay of {name}",
        ours,
        {"NumPy": theirs},
        rewards_agree,
        2 if "news" in name else 20,
    )


@pytest.mark.parametrize(("n", "width"), [(1_000_000, 10), (100_000, 100)])
def test_fit_linucb(race, n, width):
    contexts, outcomes = linear_world(n, 10, width)
    arms = np.random.default_rng(1).integers(10, size=n)
    rewards = outcomes[np.arange(n), arms]

    def theirs():
        thetas = []
        for arm in range(10):
            rows = np.flatnonzero(arms == arm)
            X = contexts.take(rows, axis=0)
            thetas.append(np.linalg.inv(np.eye(width) + X.T @ X) @ (rewards[rows] @ X))
        return np.array(thetas)

    def check(ours, peers):
        np.testing.assert_allclose(ours, peers["NumPy"], atol=1e-9)
        return "the same weights"

    job = f"LinUCB: fit of {n:,} × {width}"
    race(job, lambda: LinUCB(10).fit(arms, rewards, contexts).coef_, {"NumPy": theirs}, check, 2)
