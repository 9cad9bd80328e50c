import copy

import numpy as np
import pytest

from pyminer.submodular import MaxCoverage, OnlineGreedy


def readers():
    """Which of 40 stories each reader would click. The most popular stories share their readers."""
    random = np.random.default_rng(0)
    interests = random.choice(5, 4000, p=[0.4, 0.25, 0.15, 0.12, 0.08])
    appeal = np.tile(np.linspace(0.95, 0.3, 8), 5)
    return (interests[:, None] == np.arange(40) // 8) & (random.random((4000, 1)) < appeal)


def play(model, clicks, n_rounds, scale=1):
    """Return whether each round had a click. Only the first one is a gain."""
    rewards = []
    for reader in np.random.default_rng(1).integers(0, len(clicks), n_rounds):
        items = model.select()
        assert len(set(items)) == model.k
        gains, first = (
            [0] * model.k,
            next((at for at, i in enumerate(items) if clicks[reader, i]), None),
        )
        if first is not None:
            gains[first] = scale
        model.update(gains)
        rewards.append(first is not None)
    return np.array(rewards)


def test_it_approaches_offline_greedy():
    clicks = readers()
    offline = MaxCoverage(3).fit(clicks.T).value_ / len(clicks)
    model = OnlineGreedy(40, k=3)
    shares = play(model, clicks, 40_000).reshape(-1, 2000).mean(axis=1) / offline
    assert shares[0] < 0.8 < 0.96 < shares[-5:].mean()
    assert clicks[:, model.selected_].any(axis=1).mean() > 0.98 * offline


def test_the_scale_of_rewards_does_not_matter():
    runs = [play(OnlineGreedy(40, k=3), readers(), 500, scale) for scale in (1, 1e-6, 1e6)]
    assert runs[0].tolist() == runs[1].tolist() == runs[2].tolist()


def test_an_early_lead_is_overcome():
    rounds = [lambda items: 0 in items] * 300 + [lambda items: 3 in items] * 3000
    assert OnlineGreedy(5, k=1).fit(rounds).selected_.tolist() == [3]


def test_all_items_can_be_listed():
    model = OnlineGreedy(4, k=4).fit([sum] * 200)
    assert sorted(model.select()) == [0, 1, 2, 3]


def test_a_bad_update_changes_nothing():
    model = OnlineGreedy(5, k=2)
    with pytest.raises(ValueError, match="needs a select"):
        model.update([0, 0])
    model.select()
    twin = copy.copy(model)
    for rewards in ([1], [1, -1], [1, np.nan], [1, np.inf], 1, ["a", "b"]):
        with pytest.raises((ValueError, TypeError), match="marginal_rewards"):
            model.update(rewards)
    for each in (model, twin):
        each.update([0.5, 0])
    assert [model.select() for _ in range(9)] == [twin.select() for _ in range(9)]
    assert model.n_rounds_ == 1
