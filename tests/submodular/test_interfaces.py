"""Selectors among scikit-learn, pandas, polars and saved files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import Pipeline

import pyminer
from pyminer.submodular import (
    FacilityLocation,
    InfluenceMaximization,
    MaxCoverage,
    OutbreakDetection,
    ProbabilisticCoverage,
)

POINTS = np.array([[1, 0, 0], [1, 0.1, 0], [0, 0, 1]])
EVENTS = [(1, "a", 0), (2, "a", 0), (3, "b", 0)]


@pytest.mark.parametrize("method", ["fit", "fit_transform"])
@pytest.mark.parametrize(
    ("model", "X"),
    [
        (MaxCoverage(1), [[0], [0, 1], [2]]),
        (ProbabilisticCoverage(1), POINTS),
        (FacilityLocation(1), POINTS),
        (OutbreakDetection(1, reward="detection"), EVENTS),
    ],
)
def test_the_y_of_a_pipeline_is_not_weights(model, X, method):
    y = [0, 0, 1]
    plain, weighted = model.fit(X).selected_.tolist(), model.fit(X, y).selected_.tolist()
    assert plain != weighted
    run = getattr(Pipeline([("select", model)]), method)
    run(X, y)
    assert model.selected_.tolist() == plain
    run(X, select__weights=y)
    assert model.selected_.tolist() == weighted


def test_a_shuffled_series_is_not_read_in_order():
    costs = pd.Series({2: 5, 1: 5, 0: 1})
    model, sets = MaxCoverage(None, budget=1), [["a"], ["b"], ["c"]]
    with pytest.raises(ValueError, match=r"costs.to_dict\(\)"):
        model.fit(sets, costs=costs)
    assert model.fit(sets, costs=costs.to_dict()).selected_.tolist() == [0]


def test_seeds_that_reach_every_node_can_be_loaded(tmp_path):
    pyminer.save(InfluenceMaximization(1).fit([("a", "b"), ("b", "c")]), tmp_path / "model")
    assert pyminer.load(tmp_path / "model").upper_bound_ == 3


def test_a_lazy_frame_is_transformed():
    frame = pl.DataFrame(POINTS).lazy()
    assert FacilityLocation(3).fit_transform(frame).rows()[1] == (0, 0, 1)


def test_a_shuffled_frame_selects_from_its_original():
    sets = pd.Series([["a"], ["b", "c"], []])
    model = MaxCoverage(1).fit(sets.iloc[[1, 2, 0]])
    assert model.transform(sets).tolist() == [["b", "c"]]


@pytest.mark.parametrize(
    ("selector", "X", "weights", "message"),
    [
        (MaxCoverage, [["a"]], {"a": -1}, "-1 for the item 'a'"),
        (MaxCoverage, [["a"]], {"b": 1}, "lacks the item 'a'"),
        (MaxCoverage, [["a"]], [1], "give a dict"),
        (MaxCoverage, [[3]], [1], "the item 3"),
        (MaxCoverage, [[0, 1]], [1e308, 1e308], "overflows"),
        (ProbabilisticCoverage, [[1, 1]], [1, -1], "-1 for the feature 1"),
        (FacilityLocation, [[1], [2]], [1], "2 in all"),
        (OutbreakDetection, [(1, "a", 0)], {1: -1}, "-1 for the cascade 1"),
    ],
)
def test_bad_weights_are_named(selector, X, weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        selector(1).fit(X, weights)
