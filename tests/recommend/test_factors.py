import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from pyminer.recommend import (
    Baseline,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    UserKNN,
    evaluate,
    split,
)
from tests.recommend.samples import all_predictions, assert_best, dense, ratings, real
from tests.support import basket_lists


def rmse(model, test):
    return np.sqrt(np.mean((model.predict(test) - test["rating"]) ** 2))


@pytest.mark.parametrize("n_factors", [3, 16, 32, 64, 100])
@pytest.mark.parametrize("biases", [True, False])
def test_factorization_finds_planted_tastes(n_factors, biases):
    train, test = split(ratings(n=1500))
    model = MatrixFactorization(n_factors, biases=biases).fit(train)
    assert rmse(model, test) < 0.42  # the noise is 0.3, and the baseline's error 1
    assert model.user_biases_.any() == model.item_biases_.any() == biases
    expected = model.user_factors_ @ model.item_factors_.T + model.mean_
    expected += model.user_biases_[:, None] + model.item_biases_
    expected = expected.clip(train["rating"].min(), train["rating"].max())
    np.testing.assert_allclose(all_predictions(model), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [MatrixFactorization, ItemKNN])
@pytest.mark.parametrize("scale", [1e-6, 20, 1e9])
def test_defaults_suit_any_scale(kind, scale):
    frame = ratings()
    scaled = kind().fit(frame.assign(rating=(frame["rating"] - 3) * scale))
    np.testing.assert_allclose(
        scaled.predict(frame) / scale + 3, kind().fit(frame).predict(frame), atol=1e-3
    )


def test_a_new_user_is_learned_and_the_others_stay():
    frame = ratings(n=1500)
    model = MatrixFactorization(8).fit(frame.query("user > 0"))
    users, items = model.user_factors_, model.item_factors_
    model.partial_fit(frame.query("user == 0"))
    assert (model.user_factors_[1:] == users).all()
    assert abs(model.item_factors_ - items).max() < 0.05
    assert (model.query(0, k=3)["item"] % 3 == 0).all()
    with pytest.raises(ValueError, match="n_factors has changed"):
        model.set_params(n_factors=9).partial_fit(frame)


def test_strangers_with_other_items_change_no_prediction():
    frame = ratings()
    model = MatrixFactorization(4).fit(frame)
    before = model.predict(frame)
    model.partial_fit(frame.assign(user=frame["user"] + 100, item=frame["item"] + 100, rating=2.5))
    np.testing.assert_allclose(model.predict(frame), before, atol=1e-5)


def test_batches_learn_nearly_as_well_as_one_fit():
    train, test = split(real("FilmTrust"))
    model = MatrixFactorization(20)
    for start in range(4):
        model.partial_fit(train[start::4])
    assert rmse(model, test) < rmse(MatrixFactorization(20).fit(train), test) + 0.015


def test_diverging_is_an_error():
    with pytest.raises(ValueError, match="diverged: lower learning_rate"):
        MatrixFactorization(learning_rate=10).fit(ratings())


# Just below the errors of Surprise's SVD and KNNBaseline on these folds: see benchmarks/recommend.
@pytest.mark.parametrize(
    ("name", "of_svd", "of_knn"), [("MovieLens", 0.87, 0.87), ("FilmTrust", 0.80, 0.80)]
)
def test_errors_on_real_ratings(name, of_svd, of_knn):
    frame, errors = real(name), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(frame):
        models = MatrixFactorization(), ItemKNN(), UserKNN(), Baseline()
        errors.append([rmse(model.fit(frame.iloc[train]), frame.iloc[test]) for model in models])
    factors, items, users, baseline = np.mean(errors, axis=0)
    assert factors < of_svd
    assert items < of_knn
    assert max(factors, items, users) < baseline


def test_temporal_biases_lower_the_error_on_movielens():
    train, test = split(real("MovieLens"))
    plain, temporal = (MatrixFactorization(temporal=t).fit(train) for t in (False, True))
    assert rmse(temporal, test) < rmse(plain, test) - 0.004


def test_temporal_biases_follow_a_change_and_query_takes_the_latest():
    frame = ratings(n=2000).assign(time=np.arange(2000) * 3600)
    frame["rating"] += np.linspace(-1, 1, 2000)
    X, y = frame[["user", "item", "time"]].to_numpy(), frame["rating"]
    model = MatrixFactorization(4, temporal=True).fit(X, y)
    pairs = frame[["user", "item"]]
    early, late, far = (model.predict(pairs.assign(time=time)) for time in (0, 2100 * 3600, 1e18))
    assert (late - early).mean() > 0.9
    assert late.tolist() == far.tolist() == model.predict(pairs).tolist()
    assert_best(model, model.query(exclude_seen=False), all_predictions(model), 10)
    with pytest.raises(ValueError, match="needs a column of times"):
        model.fit(X[:, :2], y)


@pytest.mark.parametrize(("n_factors", "biases"), [(1, True), (5, True), (5, False), (19, False)])
def test_als_reaches_a_stationary_point_of_its_objective(n_factors, biases):
    frame = ratings().eval("rating = (user + item) % 5 - 1")
    model = ImplicitALS(n_factors, n_epochs=200, regularization=6, biases=biases).fit(frame)
    weights = model.alpha * np.log2(1 + np.nan_to_num(dense(model, frame)).clip(0))
    users, items = model.user_factors_, model.item_factors_
    errors = (1 + weights) * (users @ items.T - (weights > 0))

    def gradient(errors, weights, own, others):
        ridges = 6 * np.sqrt((1 + weights.sum(1) / weights.sum(1).mean()) / 2)
        return errors @ others + ridges[:, None] * own

    assert abs(gradient(errors.T, weights.T, items, users)).max() < 0.02
    assert abs(gradient(errors, weights, users, items)[:, int(biases) :]).max(initial=0) < 0.02
    assert (users[:, 0] == users[0, 0]).all() == biases


def test_als_folds_in_a_new_user_and_a_new_item():
    likes = ratings(n=1800).query("rating > 3.5")[["user", "item"]]
    model = ImplicitALS(4).fit(likes)
    model.partial_fit([(100, 0), (100, 3), (100, 6), *((user, 99) for user in range(1, 40, 3))])
    assert (model.query(100, k=5)["item"] % 3 == 0).all()
    assert (model.similar_items(99, k=5)["match"] % 3 == 1).all()


@pytest.mark.parametrize("name", ["MovieLens", "FilmTrust", "retail"])
def test_default_als_beats_popularity_on_real_events(name):
    if name == "retail":
        events = pd.Series(basket_lists(name)[:8000]).explode().astype(int).reset_index()
    else:
        events = real(name)[["user", "item"]]
    train, test = split(events)
    scores = evaluate(ImplicitALS().fit(train), test)
    assert scores["ndcg"] > scores["popularity_ndcg"]


def test_similar_items_are_the_nearest_factors_by_cosine():
    model = MatrixFactorization(20).fit(ratings(30, 300, 3000))
    units = model.item_factors_ / np.linalg.norm(model.item_factors_, axis=1, keepdims=True)
    expected = -np.sort(-units @ units.T)[:, 1:6]
    np.testing.assert_allclose(model.similar_items(k=5)["similarity"], expected.ravel(), atol=1e-5)


def test_als_has_biases_for_short_histories_and_keeps_its_choice():
    short, long = ratings(20, 100, 200), ratings(20, 100, 1500)
    for first, second, expected in (short, long, True), (long, short, False):
        model = ImplicitALS(3).fit(first).partial_fit(second)
        assert (np.ptp(model.user_factors_[:, 0]) == 0) == expected
        with pytest.raises(ValueError, match="biases has changed"):
            model.set_params(biases=not expected).partial_fit(second)
