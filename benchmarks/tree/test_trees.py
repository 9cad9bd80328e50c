"""Trees and forests, from the same table to a fitted model, and from rows to predictions."""

from functools import cache
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
import xgboost
import ydf
from sklearn.datasets import make_classification
from sklearn.metrics import r2_score

from pyminer import tree
from tests.support import data_path
from tests.tree.tables import adult, housing

ydf.verbose(0)


class Task(NamedTuple):
    X: Any
    y: np.ndarray
    test: Any
    truth: np.ndarray

    @property
    def kind(self):
        return "Regressor" if self.y.dtype == float else "Classifier"

    def score(self, predicted):
        if self.kind == "Regressor":
            return r2_score(self.truth, predicted)
        return np.mean(
            (predicted > 0.5 if predicted.dtype.kind == "f" else predicted) == self.truth
        )

    def as_numbers(self):
        """With categories as their codes, for scikit-learn."""
        if isinstance(self.X, np.ndarray):
            return self
        X, test = (
            np.column_stack(
                [c.cat.codes if c.dtype == "category" else c for _, c in part.items()]
            ).astype(float)
            for part in (self.X, self.test)
        )
        return self._replace(X=X, test=test)


@cache
def task(name):
    if name == "200k × 30":
        X, y = make_classification(300_000, 30, n_informative=12, flip_y=0.05, random_state=1)
        return Task(X[:200_000], y[:200_000], X[200_000:], y[200_000:])
    if name == "letters":
        frame = pd.read_csv(data_path("tables/letter.csv.gz"))
        y, X = pd.factorize(frame.pop("letter"))[0], frame.to_numpy(float).copy(order="C")
        return Task(X[:16_000], y[:16_000], X[16_000:], y[16_000:])
    X, y, test, truth = housing() if name == "California" else (*adult("data"), *adult("test"))
    # The peers take text only as categories.
    kinds = {
        key: pd.CategoricalDtype(X[key].dropna().unique()) for key in X if X[key].dtype == "str"
    }
    return Task(
        X.astype(kinds), y if name == "California" else y.astype(int), test.astype(kinds), truth
    )


def contenders(data, n_trees, depth):
    """Return functions that fit, and give a function that predicts. A forest tries √d features."""
    is_forest, is_regression = n_trees > 1, data.kind == "Regressor"
    n_features = data.X.shape[1]
    tried = int(n_features**0.5) if is_forest else n_features
    share = (tried + 0.01) / n_features if is_forest else 1

    def as_columns(X):
        return {f"f{at}": X[:, at] for at in range(n_features)} if isinstance(X, np.ndarray) else X

    def ours():
        if is_forest:
            model = getattr(tree, f"RandomForest{data.kind}")(n_trees, max_features=tried)
        else:
            model = getattr(tree, f"DecisionTree{data.kind}")()
        return model.set_params(max_depth=depth).fit(data.X, data.y).predict

    def by_xgboost():
        settings = {
            "max_depth": depth,
            "num_parallel_tree": n_trees,
            "learning_rate": 1,
            "reg_lambda": 1e-5,
            "subsample": 0.632 if is_forest else 1,
            "colsample_bynode": share,
        }
        return xgboost.train(
            settings, xgboost.QuantileDMatrix(data.X, data.y, enable_categorical=True), 1
        ).inplace_predict

    def by_lightgbm():
        settings = {
            "max_depth": depth,
            "num_leaves": min(2**depth, 4096),
            "min_data_in_leaf": 1,
            "verbose": -1,
        }
        bagging = {
            "boosting": "rf",
            "bagging_freq": 1,
            "bagging_fraction": 0.632,
            "feature_fraction_bynode": share,
        }
        settings |= bagging if is_forest else {"learning_rate": 1}
        return lightgbm.train(settings, lightgbm.Dataset(data.X, data.y), n_trees).predict

    def by_ydf():
        model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if is_regression else ydf.Task.CLASSIFICATION,
            num_trees=n_trees,
            max_depth=depth + 1,
            min_examples=1,
            num_candidate_attributes=tried,
            bootstrap_training_dataset=is_forest,
            winner_take_all=False,
            compute_oob_performances=False,
            discretize_numerical_columns=True,
        ).train(pd.DataFrame(as_columns(data.X)).assign(y=data.y))
        return lambda X: model.predict(as_columns(X))

    return ours, {"XGBoost": by_xgboost, "LightGBM": by_lightgbm, "YDF": by_ydf}


def as_good(data, ours, peers):
    score, scores = data.score(ours), {name: data.score(found) for name, found in peers.items()}
    assert score >= min(scores.values()) - 0.003
    is_short = score < next(iter(scores.values())) - 0.003
    others = ", ".join(f"{name} {theirs:.3f}" for name, theirs in scores.items())
    measure = "R²" if data.kind == "Regressor" else "accuracy"
    return f"{measure} {score:.3f}{', too low' * int(is_short)}; {others}"


def by_predictions(data):
    return lambda ours, peers: as_good(
        data, ours(data.test), {name: predict(data.test) for name, predict in peers.items()}
    )


def shape(n_trees, depth):
    return f"{'a tree' if n_trees == 1 else f'{n_trees} trees'} of depth {depth}"


@pytest.mark.parametrize(
    ("name", "n_trees", "depth"),
    [
        ("200k × 30", 1, 10),
        ("200k × 30", 20, 10),
        ("Adult", 1, 8),
        ("Adult", 100, 16),
        ("California", 1, 8),
        ("California", 50, 12),
    ],
)
def test_fit(race, name, n_trees, depth):
    data = task(name)
    race(
        f"fit {shape(n_trees, depth)}, {name}",
        *contenders(data, n_trees, depth),
        by_predictions(data),
        3,
    )


@pytest.mark.parametrize(
    ("name", "n_trees"), [("200k × 30", 4), ("Adult", 100), ("California", 100), ("letters", 100)]
)
def test_full_forest(race, name, n_trees):
    data = task(name).as_numbers()
    ours, theirs = (
        getattr(module, f"RandomForest{data.kind}") for module in (tree, sklearn.ensemble)
    )
    peers = {
        "scikit-learn": lambda: (
            theirs(n_trees, n_jobs=-1, random_state=0).fit(data.X, data.y).predict
        )
    }
    job = f"fit {n_trees} full trees, {name}"
    race(job, lambda: ours(n_trees).fit(data.X, data.y).predict, peers, by_predictions(data), 5)


@pytest.mark.parametrize(
    ("name", "n_trees", "depth"), [("200k × 30", 1, 10), ("200k × 30", 20, 10), ("Adult", 100, 16)]
)
def test_predict(race, name, n_trees, depth):
    data = task(name)
    fit, fits = contenders(data, n_trees, depth)
    ours, peers = fit(), {name: fit() for name, fit in fits.items()}
    race(
        f"predict {len(data.truth):,} rows, {shape(n_trees, depth)}, {name}",
        lambda: ours(data.test),
        {name: lambda predict=predict: predict(data.test) for name, predict in peers.items()},
        lambda ours, peers: as_good(data, ours, peers),
        2,
    )


@pytest.mark.parametrize(("kind", "n_rows"), [("DecisionTree", 1000), ("RandomForest", 50)])
def test_one_row(race, kind, n_rows):
    data = task("letters")
    modules = tree, sklearn.tree if kind == "DecisionTree" else sklearn.ensemble
    ours, theirs = (
        getattr(module, f"{kind}Classifier")().fit(data.X, data.y) for module in modules
    )
    rows = [row[None] for row in data.test[:n_rows]]

    def check(found, peers):
        assert np.concatenate(found).tolist() == ours.predict(data.test[:n_rows]).tolist()

    peers = {"scikit-learn": lambda: list(map(theirs.predict, rows))}
    race(
        f"predict {n_rows:,} rows one by one, `{kind}Classifier`",
        lambda: list(map(ours.predict, rows)),
        peers,
        check,
        20,
    )


def test_spark(race, spark):
    import pyarrow as pa
    from pyspark.ml.classification import RandomForestClassifier
    from pyspark.ml.feature import VectorAssembler

    data = task("200k × 30")
    frame, test = (
        spark.createDataFrame(pa.table(pd.DataFrame(X).add_prefix("f").assign(label=y)))
        .repartition(2)
        .cache()
        for X, y in (data[:2], data[2:])
    )
    frame.count()
    vectors = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features").transform

    def check(ours, peers):
        score = data.score(ours.predict(data.test))
        theirs = peers["MLlib"].transform(vectors(test)).where("label = prediction").count() / len(
            data.truth
        )
        assert score >= theirs - 0.003
        return f"accuracy {score:.3f}; MLlib {theirs:.3f}"

    peers = {"MLlib": lambda: RandomForestClassifier(numTrees=20, maxDepth=10).fit(vectors(frame))}
    model = tree.RandomForestClassifier(20, max_depth=10)
    race(
        "fit 20 trees of depth 10, 200k × 30, on Spark",
        lambda: model.fit(frame, "label"),
        peers,
        check,
        5,
    )
