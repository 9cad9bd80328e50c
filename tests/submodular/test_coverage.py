import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from pyminer import Baskets
from pyminer.submodular import (
    FacilityLocation,
    InfluenceMaximization,
    MaxCoverage,
    OutbreakDetection,
)
from tests.submodular import oracle

SETS = [[0], [0, 1, 2], [2, 3], [4, 4, 3]]
NAMES = ["007", "7", "c", "d"]
ONE_HOT = np.array([[item in row for item in range(5)] for row in SETS])
LONG = {
    "story": [name for name, row in zip(NAMES, SETS, strict=True) for _ in row],
    "word": [item for row in SETS for item in row],
}


def test_lazy_and_naive_choose_the_same_reuters_stories():
    words = oracle.reuters_words()
    stories = Baskets(words)
    lazy, naive = (MaxCoverage(50, optimizer=name).fit(stories) for name in ("lazy", "naive"))
    assert lazy.selected_.tolist() == naive.selected_.tolist()
    assert (lazy.value_, lazy.upper_bound_) == (naive.value_, naive.upper_bound_)
    assert lazy.value_ == oracle.covered(words)(lazy.selected_)
    assert 10 * lazy.n_evaluations_ < naive.n_evaluations_


@pytest.mark.parametrize(
    "sets",
    [
        SETS,
        ONE_HOT,
        sparse.coo_array(ONE_HOT),
        pd.DataFrame(ONE_HOT),
        pl.Series(SETS),
        pa.array(SETS),
    ],
    ids=lambda sets: type(sets).__name__,
)
def test_unnamed_sets_go_by_position(sets):
    model = MaxCoverage(2).fit(sets)
    assert model.selected_.tolist() == [1, 3]
    assert MaxCoverage(2).fit(model.transform(sets)).gains_.tolist() == [3, 2]


@pytest.mark.parametrize(
    "sets",
    [
        dict(zip(NAMES, SETS, strict=True)),
        pd.Series(SETS, NAMES),
        pd.DataFrame(ONE_HOT, NAMES),
        Baskets(LONG, basket="story", item="word"),
    ],
    ids=lambda sets: type(sets).__name__,
)
def test_named_sets_keep_their_labels(sets):
    model = MaxCoverage(2).fit(sets)
    assert model.selected_.tolist() == ["7", "d"]
    assert MaxCoverage(2).fit(model.transform(sets)).gains_.tolist() == [3, 2]
    costs = pd.Series({"d": 1, "c": 1, "7": 9, "007": 1})
    assert MaxCoverage(2, budget=2).fit(sets, costs=costs).selected_.tolist() == ["c", "007"]


def test_a_file_and_an_iterator(tmp_path):
    (path := tmp_path / "sets.csv").write_text("oil\noil,opec,price\nwheat,oil\n")
    assert MaxCoverage(2).fit_transform(path) == [("oil", "opec", "price"), ("wheat", "oil")]
    assert MaxCoverage(1).fit_transform(iter(SETS)) == [[0, 1, 2]]


def test_weights_belong_to_items():
    sets = [[2, 3], [5]]
    for weights in ([9, 9, 1, 1, 9, 3], {5: 3, 3: 1, 2: 1, 8: 9}, pd.Series({5: 3, 3: 1, 2: 1})):
        assert MaxCoverage(2).fit(sets, weights).gains_.tolist() == [3, 2]


def test_a_series_of_costs_for_unnamed_sets_is_read_in_order():
    costs = pd.Series([1, 9, 9, 9], index=[30, 2, 1, 0])
    assert MaxCoverage(None, budget=1).fit(SETS, costs=costs).selected_.tolist() == [0]


def test_transform_needs_the_same_candidates():
    with pytest.raises(ValueError, match="3 rows, but there were 4"):
        MaxCoverage(2).fit(SETS).transform(SETS[:3])
    with pytest.raises(ValueError, match="lacks the chosen candidate 'a'"):
        MaxCoverage(1).fit({"a": [1]}).transform({"b": [1]})
    with pytest.raises(ValueError, match="8 rows, but there were 2"):  # not one row for each set
        MaxCoverage(1).fit({1: [1], 2: [2]}).transform(pd.DataFrame({"story": [1, 2] * 4}))


def test_frames_on_a_cluster(cluster_frame):
    stories = Baskets(cluster_frame(pa.table(LONG), 3), basket="story", item="word")
    assert MaxCoverage(2).fit(stories).selected_.tolist() == ["7", "d"]
    assert MaxCoverage(2).fit_transform(cluster_frame(pa.table({"words": SETS}), 2)) == [
        (0, 1, 2),
        (4, 3),
    ]
    points = cluster_frame(pa.table({"x": [1.0, 9.0, 5.0, 0.0], "y": [0.0, 1.0, 1.0, 2.0]}), 2)
    assert FacilityLocation(2).fit_transform(points).tolist() == [[5, 1], [0, 2]]
    edges = cluster_frame(
        pa.table({"a": ["x", "y", "y"], "b": ["u", "v", "w"], "time": [0, 1, 2]}), 2
    )
    assert InfluenceMaximization(1).fit(edges).selected_.tolist() == ["y"]
    assert OutbreakDetection(1).fit(edges).selected_.tolist() == ["v"]
