from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.tree
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge

import pyminer
from pyminer.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.support import data_path
from tests.tree.tables import adult, mixed

seeds = st.integers(0, 2**32 - 1)


def impurity(criterion, y, weights):
    """Times the weight of the rows."""
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    shares = np.bincount(y, weights)[np.unique(y)] / weights.sum()
    return weights.sum() * (
        1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    )


def tree_for(criterion, module=pyminer.tree, **parameters):
    kind = (
        module.DecisionTreeRegressor
        if criterion == "squared_error"
        else module.DecisionTreeClassifier
    )
    return kind(criterion=criterion, **parameters)


def sides(column):
    """Every way that a split may part the rows."""
    if column.dtype == object:
        values = set(column)
        for size in range(1, len(values)):
            yield from (
                np.array([cell in subset for cell in column])
                for subset in combinations(values, size)
            )
    else:
        for value in np.unique(column):
            yield from (column <= value, (column <= value) | np.isnan(column))


@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("entropy", 2), ("gini", 4), ("entropy", 3), ("squared_error", 9)],
)
@given(seeds, st.sampled_from([5, 40, 150]), st.booleans())
def test_the_root_split_is_the_best_of_all(criterion, n_classes, seed, n, is_weighted):
    random = np.random.default_rng(seed)
    columns = {
        "few": random.choice([1.0, 2, 4, 8, np.nan], n),
        "many": random.integers(0, 80, n) / 7,
    }
    if n_classes == 2 or criterion == "squared_error":  # for more classes, subsets are a heuristic
        columns["kind"] = random.choice(np.array(["a", "b", "c", "d", None]), n)
    y, weights = (
        random.integers(0, n_classes, n),
        random.random(n) + 0.1 if is_weighted else np.ones(n),
    )

    def left_after(left):
        return sum(
            impurity(criterion, y[side], weights[side]) for side in (left, ~left) if side.any()
        )

    leaves = (
        tree_for(criterion, max_depth=1)
        .fit(columns, y, weights if is_weighted else None)
        .apply(columns)
    )
    best = min(left_after(left) for column in columns.values() for left in sides(column))
    assert left_after(leaves == 1) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 15},
        {"min_samples_split": 0.1},
        {"min_weight_fraction_leaf": 0.03},
        {"max_leaf_nodes": 11},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_the_same_tree_as_scikit_learn_where_values_are_few(criterion, parameters):
    random = np.random.default_rng(5)
    X = random.integers(0, 200, (1500, 4)).astype(float)
    y = X[:, 0] / 100 + np.sin(X[:, 1] / 30) + random.normal(size=len(X)) / 3
    y = y if criterion == "squared_error" else np.digitize(y, [0.5, 1.5])
    weights = random.integers(1, 1000, len(X)) / 64  # uneven, so that no two splits tie
    ours, theirs = (
        tree_for(criterion, module, **parameters).fit(X, y, weights)
        for module in (pyminer.tree, sklearn.tree)
    )
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.01)


@pytest.mark.parametrize("max_bins", [2, 255])
@pytest.mark.parametrize("max_features", [None, 1])
@given(seeds)
def test_a_full_tree_fits_distinct_rows(max_bins, max_features, seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([10, 900]))
    X = {
        "close": 1e9 + random.permutation(n) * 2.0**-23,  # neighbouring doubles
        "constant": np.ones(n),
        "gaps": np.where(random.random(n) < 0.5, np.nan, 1),
    }
    if seed % 2:
        X["close"] = [f"name {at}" for at in range(n)]
    y = random.normal(size=n) * 10.0 ** random.integers(-9, 9, n)
    options = {"max_bins": max_bins, "max_features": max_features, "random_state": seed}
    assert DecisionTreeRegressor(**options).fit(X, y).predict(X).tolist() == y.tolist()
    assert DecisionTreeClassifier(**options).fit(X, y > 0).score(X, y > 0) == 1


def test_a_rare_value_of_a_column_with_few_gets_its_own_bin():
    x = np.arange(200_000) % 3 * 2.0
    x[123_456] = 1
    tree = DecisionTreeClassifier(max_depth=2).fit(x[:, None], x == 1)
    assert sorted(tree.tree_.threshold[tree.tree_.feature == 0]) == [0.5, 1.5]


def test_a_cut_within_a_bin_is_found_beside_noise():
    X = np.random.default_rng(0).random((100_000, 5))
    assert DecisionTreeClassifier().fit(X, X[:, 2] > 0.12345).feature_importances_.tolist() == [
        0,
        0,
        1,
        0,
        0,
    ]


def test_a_tree_thousands_of_levels_deep(tmp_path):
    X, y = np.eye(2100, dtype=np.float32), np.arange(2100.0) ** 3
    tree = DecisionTreeRegressor(max_features=64).fit(X, y)
    pyminer.save(tree, tmp_path / "tree")
    assert pyminer.load(tmp_path / "tree").predict(X).tolist() == y.tolist()
    assert tree.get_depth() == 2099
    assert tree.export_text(max_depth=9999).count("value") == 2100
    assert tree.to_dict()["rows"] == 2100


def test_gaps_and_unseen_categories_follow_the_heavier_side():
    tree = DecisionTreeClassifier().fit({"town": list("aabbb")}, list("xxyyy"))
    assert tree.predict({"town": ["a", "z", None]}).tolist() == ["x", "y", "y"]
    tree.fit([[1], [1], [1], [2]], list("xxxy"))
    assert tree.predict([[np.nan]]).tolist() == ["x"]


def test_every_kind_of_input_gives_the_same_tree(tmp_path):
    frame, _, classes = mixed(400)
    frame = frame.assign(
        lift=frame["lift"].astype(int), size=frame["size"].round(3), age=frame["age"].round(3)
    )
    expected = DecisionTreeClassifier().fit(frame, classes)
    frame.assign(grade=classes).to_csv(tmp_path / "flats.csv", index=False)
    for data in (
        pl.from_pandas(frame),
        pa.table(frame),
        frame.astype({"town": "category"}),
        frame.to_numpy(),
    ):
        tree = DecisionTreeClassifier().fit(data, classes)
        assert tree.apply(data).tolist() == expected.apply(frame).tolist()
    tree = DecisionTreeClassifier().fit(tmp_path / "flats.csv", "grade")
    assert tree.export_text() == expected.export_text()
    assert (
        tree.predict(frame.iloc[:, ::-1]).tolist() == tree.predict(tmp_path / "flats.csv").tolist()
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_row_is_predicted_as_in_a_batch(dtype):
    frame, price, classes = mixed(300)
    X = frame[["size", "rooms", "age"]].to_numpy(dtype).copy(order="C")
    regressor, classifier = (
        DecisionTreeRegressor().fit(X[:200], price[:200]),
        DecisionTreeClassifier().fit(X[:200], classes[:200]),
    )
    for method in (regressor.predict, classifier.predict, classifier.predict_proba):
        assert np.concatenate([method(row[None]) for row in X]).tolist() == method(X).tolist()
        assert method(sparse.csr_array(X)).tolist() == method(X).tolist()
        with pytest.raises(ValueError, match="infinity"):
            method(np.array([[1, np.inf, 1]], dtype))


def test_to_dict_says_what_predict_does():
    frame, price, _ = mixed(1500)
    tree, others = DecisionTreeRegressor().fit(frame, price), mixed(300, seed=1)[0]
    root = tree.to_dict()

    def walk(row, node=root):
        while "feature" in node:
            value, other = row[node["feature"]], {"left": "right", "right": "left"}[node["missing"]]
            if "categories" in node:
                node = node[other if value in node["categories"] else node["missing"]]
            else:
                node = node[
                    node["missing"]
                    if pd.isna(value)
                    else "left"
                    if value <= node["threshold"]
                    else "right"
                ]
        return node["prediction"]

    assert list(map(walk, others.to_dict("records"))) == tree.predict(others).tolist()


def test_linear_leaves_are_ridge_regressions():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(900, 3)) * [1, 100, 0.01] + 50, random.random(900)
    y = np.abs(X[:, 0] - 50) + X[:, 1] / 100 + random.normal(size=900) / 10
    tree = DecisionTreeRegressor(max_depth=2, leaf="linear", leaf_alpha=3).fit(X, y, weights)
    scaled = X / X.std(axis=0)
    for leaf in np.unique(tree.apply(X)):
        rows = tree.apply(X) == leaf
        assert tree.predict(X[rows]) == pytest.approx(
            Ridge(3).fit(scaled[rows], y[rows], weights[rows]).predict(scaled[rows])
        )


def test_columns_that_differ_from_fit_are_named():
    frame, price, _ = mixed(100)
    tree = DecisionTreeRegressor().fit(frame, price)
    for other, message in [
        (frame.drop(columns="rooms"), "no column 'rooms'"),
        (frame.assign(rooms="many"), "'rooms' must hold numbers"),
        (frame.assign(town=0.5), "'town' held text"),
        (np.zeros((1, 2)), "2 features.*expecting 6"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            tree.predict(other)
    with pytest.raises(ValueError, match=r"row 1, column 'price'.*missing"):
        tree.fit({"rooms": [1, 2], "price": [1, None]}, "price")


def test_adult_from_its_file():
    tree = DecisionTreeClassifier(max_depth=8).fit(
        pyminer.Rows(data_path("tables/adult.data.gz"), target=-1)
    )
    predicted = tree.predict(data_path("tables/adult.test.gz"))
    assert np.mean((predicted == ">50K") == adult("test")[1]) > 0.855


def test_a_column_of_ids_gives_a_shallow_tree():
    ids, y = {"id": [*map(str, range(5000))]}, np.arange(5000) % 7 // 4
    model = DecisionTreeClassifier().fit(ids, y)
    assert model.score(ids, y) == 1
    assert model.get_depth() < 100
