"""Gaussian-process policies, beside rank-one updates in NumPy and refits in scikit-learn."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from benchmarks.bandits.peers import RankOneGP, RefittedGP
from pyminer.bandits import GPUCB, ContextualGPUCB

# With six dimensions hardly any point is chosen twice, which is the costly case.
WORLDS = {"2 dimensions": (2, 0.2), "6 dimensions": (6, 0.3)}


def same_choices(ours, peers):
    assert ours == next(iter(peers.values()))
    return f"the same choices, {len(set(ours))} distinct"


@pytest.mark.parametrize("peer", ["NumPy", "scikit-learn"])
@pytest.mark.parametrize("world", WORLDS)
def test_200_steps(race, world, peer):
    n_dimensions, scale = WORLDS[world]
    random = np.random.default_rng(0)
    points = random.random((2000, n_dimensions))
    values = np.sin(7 * points).sum(axis=1).tolist()
    noises = random.normal(0, 0.1, 200).tolist()

    def play(policy):
        choices = []
        for noise in noises:
            choices.append(int(policy.select()) if choices else 0)
            policy.update(choices[-1], values[choices[-1]] / n_dimensions + noise)
        return choices

    rivals = {
        "NumPy": lambda: play(RankOneGP(points, scale, 20, 200)),
        "scikit-learn": lambda: play(RefittedGP(points, scale, 20)),
    }
    race(
        f"GP-UCB, 200 steps on 2,000 candidates in {world}",
        lambda: play(GPUCB(points, length_scale=scale, beta=20)),
        {peer: rivals[peer]},
        same_choices,
        2 if peer == "NumPy" else 50,
    )


def test_contextual_steps(race):
    random = np.random.default_rng(0)
    points, contexts = random.random((50, 2)), random.random((300, 2))

    def play(policy):
        choices = []
        for context in contexts:
            choices.append(int(policy.select(context)) if choices else 0)
            policy.update(choices[-1], 1 - np.square(points[choices[-1]] - context).sum(), context)
        return choices

    race(
        "contextual GP-UCB, 300 steps on 50 candidates",
        lambda: play(ContextualGPUCB(points, length_scale=0.5, beta=4)),
        {"scikit-learn": lambda: play(RefittedGP(points, 0.5, 4))},
        same_choices,
        2,
    )


@pytest.mark.parametrize(("kind", "n_points"), [(GPUCB, 2000), (ContextualGPUCB, 50)])
def test_fit(race, kind, n_points):
    random = np.random.default_rng(0)
    points, rewards = random.random((n_points, 4)), random.normal(size=1500)
    arms = random.integers(n_points, size=1500)
    contexts = random.random((1500, 2 if kind is ContextualGPUCB else 0))

    def theirs():
        model = GaussianProcessRegressor(RBF(0.3), alpha=0.01, optimizer=None)
        model.fit(np.c_[points[arms], contexts], rewards)
        return model.predict(np.c_[points, [contexts[0]] * n_points], return_std=True)

    def check(ours, peers):
        np.testing.assert_allclose(ours, peers["scikit-learn"], atol=1e-7)
        return "the same posterior"

    race(
        f"{kind.__name__}: fit of 1,500 rewards on {n_points:,} candidates",
        lambda: kind(points, length_scale=0.3).fit(arms, rewards, contexts).posterior(contexts[0]),
        {"scikit-learn": theirs},
        check,
        2,
    )
