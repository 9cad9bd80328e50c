import numpy as np
import pytest
import sklearn.ensemble
from sklearn.metrics import r2_score

import pyminer
from pyminer.tree import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor
from tests.support import data_path
from tests.tree.tables import adult, housing, mixed


@pytest.mark.parametrize("leaf", ["mean", "linear"])
def test_a_forest_is_the_mean_of_its_trees(leaf):
    frame, price, _ = mixed(800)
    forest = RandomForestRegressor(5, min_samples_leaf=5, leaf=leaf).fit(frame, price)
    trees = forest.estimators_
    assert forest.predict(frame) == pytest.approx(
        np.mean([tree.predict(frame) for tree in trees], axis=0)
    )
    assert forest.feature_importances_ == pytest.approx(
        np.mean([tree.feature_importances_ for tree in trees], axis=0)
    )
    assert forest.apply(frame).T.tolist() == [tree.apply(frame).tolist() for tree in trees]


def test_without_bags_or_a_choice_of_features_it_is_one_tree():
    frame, _, classes = mixed(800)
    forest = RandomForestClassifier(1, bootstrap=False, max_features=None).fit(frame, classes)
    assert forest.estimators_[0].to_dict() == DecisionTreeClassifier().fit(frame, classes).to_dict()


@pytest.mark.parametrize(("max_samples", "rate"), [(None, 1), (0.5, 0.5), (2000, 0.1)])
def test_bags_have_the_size_of_a_bootstrap(max_samples, rate):
    X = np.arange(20_000.0)[:, None]
    forest = RandomForestRegressor(20, max_depth=1, max_samples=max_samples).fit(X, X[:, 0])
    roots = [tree.to_dict() for tree in forest.estimators_]
    assert np.mean([root["weight"] for root in roots]) == pytest.approx(rate * len(X), rel=0.02)
    assert np.mean([root["rows"] for root in roots]) == pytest.approx(
        (1 - np.exp(-rate)) * len(X), rel=0.02
    )


def test_rows_out_of_the_bag_were_not_learned():
    random = np.random.default_rng(0)
    X, y = random.random((2000, 3)), random.integers(0, 2, 2000)
    forest = RandomForestClassifier(40, oob_score=True).fit(X, y)
    assert forest.score(X, y) > 0.99
    assert forest.oob_score_ == pytest.approx(
        np.mean(forest.oob_decision_function_.argmax(axis=1) == y)
    )
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.04)


def test_class_weight_is_sample_weight_by_class():
    frame, _, classes = mixed(500)
    by_class = RandomForestClassifier(3, max_depth=4, class_weight={"low": 5}).fit(frame, classes)
    by_row = RandomForestClassifier(3, max_depth=4).fit(
        frame, classes, np.where(classes == "low", 5, 1)
    )
    assert by_class.predict_proba(frame).tolist() == by_row.predict_proba(frame).tolist()


def test_a_forest_that_outgrows_memory_is_refused():
    frame, price, _ = mixed(5000)
    with pyminer.config_context(memory_limit="20MB"), pytest.raises(MemoryError, match="max_depth"):
        RandomForestRegressor(100_000).fit(frame, price)


def test_housing_is_predicted_as_well_as_by_scikit_learn():
    train, values, test, truth = housing()
    forest = RandomForestRegressor(20, max_features=0.4, oob_score=True).fit(train, values)
    numbers = [
        part.assign(ocean_proximity=part["ocean_proximity"].str.len()) for part in (train, test)
    ]
    peer = sklearn.ensemble.RandomForestRegressor(
        20, max_features=0.4, n_jobs=2, random_state=0
    ).fit(numbers[0], values)
    assert forest.score(test, truth) > peer.score(numbers[1], truth) - 0.01
    is_scored = ~np.isnan(forest.oob_prediction_)
    assert forest.oob_score_ == pytest.approx(
        r2_score(values[is_scored], forest.oob_prediction_[is_scored])
    )
    assert forest.oob_score_ == pytest.approx(forest.score(test, truth), abs=0.04)


def test_adult_and_letters():
    assert RandomForestClassifier(30, max_depth=16).fit(*adult("data")).score(*adult("test")) > 0.86
    letters = pyminer.Rows(data_path("tables/letter.csv.gz"), target="letter")
    assert RandomForestClassifier(30, oob_score=True).fit(letters).oob_score_ > 0.94
