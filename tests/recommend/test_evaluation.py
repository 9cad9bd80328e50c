import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import ndcg_score

import pyminer
from pyminer.recommend import Baseline, ImplicitALS, ItemKNN, evaluate, split
from tests.recommend.samples import ratings


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, np.array, lambda f: f.values.tolist()]
)
def test_split_returns_the_kind_that_it_was_given(form):
    data = form(ratings().astype(int))
    train, test = split(data)
    assert type(train) is type(test) is type(data)
    assert (len(train), len(test)) == (720, 180)
    assert sorted([*np.array(train).tolist(), *np.array(test).tolist()]) == sorted(
        np.array(data).tolist()
    )


def test_a_random_split_keeps_the_repeats_of_a_pair_together():
    train, test = split(pd.concat([ratings(), ratings()]), 100)
    assert len(test) == 200
    assert train.merge(test, on=["user", "item"]).empty
    assert not split(ratings(), random_state=1)[1].equals(split(ratings())[1])


def test_a_split_by_time_keeps_a_moment_together_and_forgets_later_users(tmp_path):
    lines = [
        "user,item,date",
        "a,x,2024-03-02",
        "b,x,2024-01-01",
        "c,y,2024-03-02",
        "b,y,2024-02-01",
    ]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    train, test = split(tmp_path / "log.csv", 1, by="time")
    assert (train.users.tolist(), test.users.tolist()) == (["b"], ["a", "c"])
    assert ItemKNN().fit(train).query("a")["fallback"].all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ratings(), 1.0), "test_size"),
        ((ratings(), 900), "test_size"),
        ((ratings(), 0.2, "user"), "by must be"),
        ((ratings(), 0.2, "time"), "needs a column of times"),
        ((ratings().assign(time=5), 0.2, "time"), "same time"),
        (([(1, 1)],), "too few"),
    ],
)
def test_impossible_splits(arguments, message):
    with pytest.raises(ValueError, match=message):
        split(*arguments)


@pytest.mark.parametrize("min_rating", [None, 3.5])
def test_measures_against_their_definitions(min_rating):
    train, test = split(ratings())
    test = pd.concat(
        [test, train[:50], pd.DataFrame([(99, 1, 5), (1, 99, 5)], columns=test.columns)]
    )
    model = ItemKNN().fit(train)
    scores = evaluate(model, test, 5, min_rating=min_rating)
    errors = model.predict(test) - test["rating"]
    assert (scores["rmse"], scores["mae"]) == pytest.approx(
        ((errors**2).mean() ** 0.5, errors.abs().mean())
    )
    popular = (
        train["item"].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    )
    for prefix in ("", "popularity_"):
        rows = []
        for user, items in test[test["rating"] >= (min_rating or 0)].groupby("user")["item"]:
            seen = set(train["item"][train["user"] == user])
            own = [item for item, _ in model.query_one(user, 5)]
            offered = [item for item in popular if item not in seen][:5] if prefix else own
            if relevant := set(items) - seen:
                ranking = np.zeros(100)
                ranking[offered] = [5, 4, 3, 2, 1]
                hits, truth = len(relevant & set(offered)), np.isin(range(100), list(relevant))
                rows.append([hits / 5, hits / len(relevant), ndcg_score([truth], [ranking], k=5)])
        found = [scores[prefix + name] for name in ("precision", "recall", "ndcg")]
        assert found == pytest.approx(np.mean(rows, axis=0))


def test_a_return_is_not_relevant_and_counts_have_no_rmse():
    model = ImplicitALS(2).fit([("a", "x"), ("b", "x"), ("b", "y")])
    assert evaluate(model, [("a", "y", 1), ("a", "z", 2), ("a", "z", -2)], 1)["recall"] == 1
    assert "rmse" not in evaluate(model, [("a", "y", 1)])
    assert evaluate(model, [("a", "x")], 2, exclude_seen=False)["recall"] == 1
    assert evaluate(model, [("a", "x")], 2)["recall"] == 0


def test_evaluate_needs_a_recommender_and_ratings():
    with pytest.raises(TypeError, match="recommenders, got PageRank"):
        evaluate(pyminer.graph.PageRank(), ratings())
    with pytest.raises(ValueError, match="no ratings"):
        evaluate(Baseline().fit(ratings()), [])
