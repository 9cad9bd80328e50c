"""What holds for every recommender."""

from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import pyminer
from pyminer.recommend import Baseline, ImplicitALS, ItemKNN, MatrixFactorization, evaluate
from tests.recommend.samples import (
    MODELS,
    all_predictions,
    any_ratings,
    assert_best,
    dense,
    ratings,
)

each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "content"])
@settings(max_examples=15)
@given(
    any_ratings(),
    st.sampled_from([0, 1, 7, 70, 10**9]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_query_lists_the_highest_eligible_predictions(
    name, frame, k, exclude_seen, restricts, is_rated
):
    is_plain = not is_rated and name in ("users", "items")
    model = MODELS[name]().fit(frame[["user", "item"]] if is_plain else frame)
    scores = all_predictions(model)
    items = [*model.items_[::3], -5] if restricts else None
    if restricts:
        scores[:, ~np.isin(model.items_, items)] = np.nan
    if exclude_seen:
        scores[~np.isnan(dense(model, frame))] = np.nan
    table = model.query(None, k, items, exclude_seen)
    assert_best(model, table, scores, k)
    assert (table["rank"] == table.groupby("user").cumcount() + 1).all()


@each_model
def test_users_come_as_asked_and_unknown_ones_get_popular_items(make):
    frame = ratings()
    model = make().fit(frame)
    table = model.query([7, 1000, 3, 7], k=2)
    assert table["user"].tolist() == [7, 7, 1000, 1000, 3, 3, 7, 7]
    assert table["fallback"].tolist() == [False] * 2 + [True] * 2 + [False] * 4
    counts = frame["item"].value_counts().sort_index().nlargest(2)
    assert table["item"][2:4].tolist() == counts.index.tolist()
    np.testing.assert_allclose(table["score"][2:4], counts / 60)
    assert model.query_one(3, 2) == list(zip(table["item"][4:6], table["score"][4:6], strict=True))
    assert model.query(1000, items={5})["item"].tolist() == [5]
    assert model.query([]).columns.tolist() == ["user", "item", "score", "rank", "fallback"]
    assert model.query([7, 1000], items=[]).empty


@each_model
def test_an_id_of_the_wrong_type_is_named(make):
    model = make().fit(ratings())
    for call in (
        lambda: model.query(["10"]),
        lambda: model.query_one("10"),
        lambda: model.query([1], items=["10"]),
        lambda: model.predict([("10", 1)]),
        lambda: model.predict([(1, "10")]),
        lambda: model.similar_items("10"),
        lambda: model.partial_fit([("10", 1, 4)]),
        lambda: evaluate(model, [("10", 1, 4)]),
    ):
        with pytest.raises(ValueError, match=r"'10'.*str"):
            call()


def test_a_number_among_text_ids_is_named_unless_a_file_spelled_it(tmp_path):
    model = Baseline().fit([("007", 1, 5), ("7", 1, 1), ("7", 2, 1)])
    with pytest.raises(ValueError, match="user 7 is of type int"):
        model.query(7)
    (tmp_path / "later.csv").write_text("user,item,rating\n7,3,2\n10,3,2\n9,1,2\n")
    assert model.predict(tmp_path / "later.csv")[0] == model.predict([("7", 3)])[0]
    model.partial_fit(tmp_path / "later.csv")
    assert model.users_.tolist() == ["007", "10", "7", "9"]
    assert model.query(["7", "9"])[["user", "item"]].values.tolist() == [["9", 3], ["9", 2]]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "als"])
def test_an_unseen_user_gets_the_baseline(name):
    model = MODELS[name]().fit([("u1", 1, 4), ("u2", 1, 2)])
    assert model.predict([("u3", 1)]).tolist() == [3.0]
    assert evaluate(model, [("u3", 1, 5)])["rmse"] == 2.0
    pairs = [(-1, 3), (3, -1), (-1, -1)]
    assert (model.fit(ratings()).predict(pairs) == Baseline().fit(ratings()).predict(pairs)).all()


def test_without_ratings_the_baseline_is_the_share_of_users():
    model = ImplicitALS().fit([("ann", "tea"), ("bo", "tea"), ("bo", "jam"), ("bo", "jam")])
    assert model.predict([("cy", "tea"), ("cy", "jam"), ("bo", "oil")]).tolist() == [1, 0.5, 0]


@pytest.mark.parametrize("make", [Baseline, MatrixFactorization, ItemKNN])
def test_the_latest_rating_counts(make):
    def learned(*batches):
        model = make()
        for batch in batches:
            model.partial_fit(batch)
        return model.predict([("a", "x")])[0]

    assert learned([("a", "x", 1), ("a", "x", 4)]) == learned([("a", "x", 1)], [("a", "x", 4)]) == 4
    new, old = ("a", "x", 1, 20), ("a", "x", 4, 10)
    assert learned([new, old]) == learned([new], [old]) == learned([old[:3]], [new, old]) == 1
    assert learned([new], [old[:3]]) == 4


def test_implicit_events_add_up():
    counts = ratings().assign(rating=lambda frame: 1 + frame["item"] % 3)
    events = counts.loc[counts.index.repeat(counts["rating"]), ["user", "item"]]
    returns = pd.concat([counts.assign(rating=counts["rating"] + 2), counts.assign(rating=-2)])
    first, *others = (ImplicitALS(4).fit(log).query() for log in (counts, events, returns))
    assert all(first.equals(other) for other in others)


@each_model
@pytest.mark.parametrize("bad", ["good", None, np.nan, np.inf])
def test_a_rating_that_is_no_number_is_named(make, bad):
    with pytest.raises(ValueError, match="row 1"):
        make().fit([(1, 1, 4), (1, 2, bad)])
    with pytest.raises(ValueError, match="row 1"):
        make().fit([(1, 1), (1, 2)], [4, bad])


@each_model
def test_each_form_of_the_ratings_gives_the_same(make, tmp_path):
    frame = ratings().astype({"rating": float})
    frame.to_csv(tmp_path / "ratings.csv")
    expected = make().fit(frame).query(items=range(40))
    forms = [
        (frame[["user", "item"]], frame["rating"]),
        (frame.sample(frac=1, random_state=0)[["rating", "item", "user"]],),
        (frame.to_numpy(),),
        (sparse.coo_array((frame["rating"], (frame["user"], frame["item"]))),),
        (tmp_path / "ratings.csv",),
    ]
    assert all(make().fit(*form).query(items=range(40)).equals(expected) for form in forms)
    assert make().fit(pl.from_pandas(frame)).query(items=range(40)).equals(pl.from_pandas(expected))


def test_later_frames_are_read_by_the_headers_of_the_first():
    frame = ratings().set_axis(["who", "what", "stars"], axis=1).assign(price=9)
    frame = frame[["price", "what", "stars", "who"]]
    model = Baseline().fit(pyminer.Ratings(frame, user="who", item="what", rating="stars"))
    assert (model.predict(frame.assign(stars=np.nan)) == model.predict(ratings())).all()
    assert evaluate(model, frame) == evaluate(model, ratings())


def test_an_empty_row_of_a_matrix_is_an_unknown_user():
    table = ImplicitALS(2).fit(sparse.csr_array([[1, 0, 0], [0, 0, 0], [1, 1, 0]])).query(k=1)
    assert table[["item", "fallback"]].values.tolist() == [[1, False], [0, True], [2, False]]


@each_model
def test_partial_fit_takes_new_users_and_items(make):
    frame = ratings().eval("user = user + 1")
    model = make().fit(frame.query("item > 0"))
    model.partial_fit(frame.query("item == 0")).partial_fit([(0, 3, 5), (0, 4, 1)]).partial_fit([])
    assert (model.users_[0], model.items_[0]) == (0, 0)
    table = model.query(k=400)
    assert not table["fallback"].any()
    assert len(table) == 61 * len(model.items_) - len(frame) - 2
    assert table.merge(frame).empty


@each_model
def test_similar_items(make):
    model = make().fit(ratings())
    table = model.similar_items([5, 2], k=3)
    assert table["item"].unique().tolist() == [5, 2]
    assert (table["item"] != table["match"]).all()
    assert table["similarity"].between(0, 1, "right").all()
    assert table.equals(
        model.similar_items(k=20)
        .set_index("item")
        .loc[[5, 2]]
        .groupby("item")
        .head(3)
        .reset_index()
    )


@pytest.mark.parametrize("make", [Baseline, MatrixFactorization])
def test_models_of_ratings_refuse_plain_events(make):
    with pytest.raises(ValueError, match=r"needs a column of ratings.*ImplicitALS"):
        make().fit([(1, 1), (1, 2)])


def test_model_selection():
    frame, folds = ratings(), KFold(2, shuffle=True, random_state=0)
    X, y = frame[["user", "item"]], frame["rating"]
    grid = {"regularization": [5, 0.05]}
    for scoring, data in [
        ("neg_root_mean_squared_error", (X, y)),
        (None, (X, y)),
        (None, (frame,)),
    ]:
        search = GridSearchCV(MatrixFactorization(4), grid, scoring=scoring, cv=folds).fit(*data)
        assert search.best_params_ == {"regularization": 0.05}
    likes = ratings(n=1500).query("rating > 3.5")[["user", "item"]]
    assert (cross_val_score(ImplicitALS(4), likes, cv=folds) > 0.5).all()


@pytest.mark.parametrize("name", ["users", "items", "content"])
def test_values_that_are_all_one_are_events(name):
    events = pd.concat([ratings(), ratings()[:300]])[["user", "item"]]
    assert MODELS[name]().fit(events.assign(x=1)).query().equals(MODELS[name]().fit(events).query())


@pytest.mark.parametrize("name", ["users", "items", "content"])
def test_quantities_add_up_and_other_values_do_not(name):
    log = pd.concat([ratings(), ratings()])[["user", "item"]]
    counted = MODELS[name]().fit(log.assign(Quantity=2)).query()
    assert counted.equals(MODELS[name]().fit(pd.concat([log, log])).query())
    assert MODELS[name]().fit(log.assign(discount=2)).predict([(1, 1)]) == 2


def test_whole_floats_are_integer_ids():
    model = Baseline().fit(ratings().astype(float)).partial_fit([(70.0, 1.0, 3)])
    assert model.users_.dtype == model.query()["item"].dtype == np.int64


@pytest.mark.parametrize(
    ("known", "asked"), [(1.5, "1.5"), (UUID(int=1), str(UUID(int=1))), ("a", b"a"), (1, True)]
)
def test_other_types_of_ids_are_not_confused(known, asked):
    with pytest.raises((ValueError, TypeError), match=r"is of type|booleans"):
        Baseline().fit([(known, 1, 4)]).query([asked])


def test_the_text_among_a_later_files_integers_is_named(tmp_path):
    (tmp_path / "later.csv").write_text("user,item,rating\n3,4,5\nguest,3,1\n")
    with pytest.raises(ValueError, match=r"'guest'.*label_type=str"):
        Baseline().fit(ratings()).partial_fit(tmp_path / "later.csv")


def test_another_column_of_x_is_no_time():
    X, y = ratings()[["user", "item"]], ratings()["rating"]
    assert Baseline().fit(X.assign(genre="x"), y).query().equals(Baseline().fit(X, y).query())
    with pytest.raises(ValueError, match="needs a column of times"):
        MatrixFactorization(temporal=True).fit(X.assign(price=y), y)
