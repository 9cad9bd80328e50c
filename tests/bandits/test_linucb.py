from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer.bandits import UCB1, LinUCB, replay
from tests.bandits.logs import news


def direct_scores(n_arms, arms, rewards, features, probe, alpha=1.0):
    scores = []
    for arm, x in enumerate(np.broadcast_to(probe, (n_arms, features.shape[1]))):
        X, y = features[arms == arm], rewards[arms == arm]
        A = np.eye(len(x)) + X.T @ X
        scores.append(np.linalg.solve(A, X.T @ y) @ x + alpha * np.sqrt(x @ np.linalg.solve(A, x)))
    return np.array(scores)


@given(
    st.integers(1, 4), st.integers(1, 26), st.integers(0, 400), st.booleans(), st.integers(0, 99)
)
def test_equals_a_direct_solve(n_arms, width, n_rows, is_per_arm, seed):
    random = np.random.default_rng(seed)
    shape = (n_rows + 1, n_arms, width) if is_per_arm else (n_rows + 1, width)
    contexts = random.normal(size=shape) * (random.random(shape) < 0.7)
    probe, contexts = contexts[0], contexts[1:]
    arms, rewards = random.integers(n_arms, size=n_rows), random.normal(size=n_rows)
    one_by_one, batched = LinUCB(n_arms, alpha=0.7), LinUCB(n_arms, alpha=0.7)
    for event in zip(arms, rewards, contexts, strict=True):
        one_by_one.update(*event)
    half = n_rows // 2
    batched.fit(arms[:half], rewards[:half], contexts[:half])
    batched.partial_fit(arms[half:], rewards[half:], contexts[half:])
    features = contexts[np.arange(n_rows), arms] if is_per_arm else contexts
    expected = direct_scores(n_arms, arms, rewards, features, probe, 0.7)
    assert one_by_one.scores(probe) == pytest.approx(expected, abs=1e-10)
    assert batched.scores(probe) == pytest.approx(expected, abs=1e-10)
    assert expected[batched.select(probe)] == pytest.approx(expected.max())


def test_large_batches_add_up():
    random = np.random.default_rng(0)
    arms, X = random.integers(3, size=30_000), random.normal(1, size=(30_000, 21))
    rewards = X[:, 0] * arms + random.normal(size=30_000)
    policy = LinUCB(3)
    for rows in np.split(np.arange(30_000), 3):
        policy.partial_fit(arms[rows], rewards[rows], X[rows])
    assert policy.scores(X[0]) == pytest.approx(direct_scores(3, arms, rewards, X, X[0]), abs=1e-10)
    assert policy.coef_[:, 0] == pytest.approx([0, 1, 2], abs=0.05)


def test_ten_million_rank_one_updates_stay_accurate():
    random = np.random.default_rng(0)
    X = random.normal(size=(10_000, 3)) * [1, 1e3, 1e-2] + [5, 0, 0]
    rewards, arms = X @ [1, 1e-3, 50] + random.normal(size=10_000), np.zeros(10_000, int)
    policy = LinUCB(1)
    for _ in range(1000):  # batches this small are taken row by row
        policy.partial_fit(arms, rewards, X)
    A = np.eye(3) + 1000 * X.T @ X
    theta = np.linalg.solve(A, 1000 * X.T @ rewards)
    assert policy.coef_[0] == pytest.approx(theta, rel=1e-9)
    margin = policy.scores(X[0])[0] - policy.coef_[0] @ X[0]
    assert margin == pytest.approx(np.sqrt(X[0] @ np.linalg.solve(A, X[0])), rel=1e-9)


def test_raw_timestamps_beside_an_intercept_match_exact_arithmetic():
    times = [1_700_000_000 + 60 * step for step in range(300)]
    rewards = [step % 2 + step // 100 for step in range(300)]
    a, b, c = 1 + len(times), sum(times), 1 + sum(t * t for t in times)
    u, v = sum(rewards), sum(r * t for r, t in zip(rewards, times, strict=True))
    theta = [Fraction(c * u - b * v, a * c - b * b), Fraction(a * v - b * u, a * c - b * b)]
    policy = LinUCB(1).fit([0] * 300, rewards, [[1, t] for t in times])
    assert policy.coef_[0] == pytest.approx([float(weight) for weight in theta], rel=1e-6)


def test_large_equal_features_do_not_lose_the_ridge():
    policy = LinUCB(1).fit([0] * 1000, [1] * 1000, np.full((1000, 2), 1e9))
    assert policy.scores([1, -1])[0] == pytest.approx(np.sqrt(2))


def test_beats_ucb1_on_the_news_log():
    arms, rewards, contexts = news()
    plain = replay(UCB1(10, random_state=0), arms, rewards)
    for given_contexts in (contexts, contexts.reshape(-1, 100)):
        informed = replay(LinUCB(10, alpha=0.1, random_state=0), arms, rewards, given_contexts)
        assert informed.interval[0] > plain.interval[1]


@pytest.mark.parametrize(
    "context",
    [
        (1, 0.0, True),
        np.array([1, 0, 1], np.float32),
        np.array([1, 0, 1], ">f8"),
        np.array([1.0, 9, 0, 9, 1])[::2],
        [np.int8(1), np.float64(0), 1],
        pd.Series([1, 0, 1]),
        [[1, 0, 1], [1, 0, 1]],
        np.asfortranarray([[1.0, 0, 1], [1, 0, 1]]),
    ],
)
def test_a_context_comes_in_any_container(context):
    policy = LinUCB(2).fit([0, 1], [1, 2], [[1, 2, 3], [3, 1, 0]])
    assert policy.scores(context).tolist() == policy.scores([1.0, 0.0, 1.0]).tolist()


def test_a_look_or_a_refused_call_does_not_fix_the_width():
    policy = LinUCB(2)
    assert policy.scores([3, 4]).tolist() == [5, 5]
    for call in (lambda: policy.update(0, np.nan, [1]), lambda: policy.select([1], available=[])):
        with pytest.raises(ValueError, match=r"reward|available"):
            call()
    policy.update(0, 1, [1, 2, 3])
    assert policy.coef_.shape == (2, 3)


def test_too_many_features_are_refused_quickly():
    with pyminer.config_context(memory_limit="10MB"), pytest.raises(MemoryError, match="fewer"):
        LinUCB(100).select(np.ones(5000))


def test_a_frame_of_features_goes_by_its_arms():
    features = pd.DataFrame([[1, 0], [5, 0]], index=["b", "a"])
    assert LinUCB(["a", "b"]).scores(features).tolist() == [5, 1]
