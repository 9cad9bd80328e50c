import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from pyminer.submodular import ProbabilisticCoverage, learn_weights
from tests.submodular import oracle

# Quarters keep the oracle's arithmetic exact, so that ties are ties.
quarters = arrays(
    float, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(0, 4)
)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.float32, sparse.coo_array])
@given(quarters, st.data())
def test_against_brute_force(convert, X, data):
    X, (n, width) = X / 4, X.shape
    k, weights = data.draw(st.integers(1, n)), np.arange(1, width + 1)

    def value(rows):
        return (1 - (1 - X[rows]).prod(axis=0)) @ weights

    model = ProbabilisticCoverage(k).fit(convert(X), weights)
    assert model.selected_.tolist() == oracle.greedy(value, n, k)
    assert model.value_ == value(model.selected_)
    assert model.upper_bound_ >= oracle.optimum(value, n, k)


def test_lazy_is_naive():
    X = sparse.random_array((500, 60), density=0.1, rng=0)
    lazy, naive = (ProbabilisticCoverage(200, optimizer=name).fit(X) for name in ("lazy", "naive"))
    assert lazy.selected_.tolist() == naive.selected_.tolist()


def test_weights_by_column_name():
    X = pd.DataFrame({"sport": [0.9, 0], "oil": [0, 0.5]}, ["match", "opec"])
    assert ProbabilisticCoverage(1).fit(X, {"oil": 2, "sport": 1}).selected_.tolist() == ["opec"]


def test_a_repeated_topic_earns_less_credit():
    weights = learn_weights([[0.5, 0], [0.5, 0], [0, 1]], [1, 1, -1], [1, 3], rate=2)
    assert weights[0] / weights[1] == pytest.approx(np.exp(2 * 0.75) / (3 * np.exp(-2)))
    assert weights.sum() == pytest.approx(4)


def test_likes_draw_the_digest_to_the_readers_topics():
    random, weights, shares = np.random.default_rng(0), None, []
    for _ in range(12):
        topics = random.integers(0, 20, 200)
        X = np.eye(20)[topics] * random.uniform(0.3, 0.6, (200, 1))
        model = ProbabilisticCoverage(10).fit(X, weights)
        liked = topics[model.selected_] < 4
        weights = learn_weights(model.transform(X), np.where(liked, 1, -1), weights)
        shares.append(liked.mean())
    assert shares[0] <= 0.4
    assert shares[-1] == 1


@pytest.mark.parametrize("likes", [[1], [1, 2], [1, np.nan], "ab"])
def test_bad_likes(likes):
    with pytest.raises((ValueError, TypeError), match="likes must"):
        learn_weights([[1], [0]], likes)
