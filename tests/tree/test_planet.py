"""Trees that are grown pass by pass are those that are grown in memory."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import pyminer
from pyminer import engines, tree
from tests.tree.tables import mixed

MODELS = [
    tree.DecisionTreeClassifier(),
    tree.DecisionTreeClassifier("entropy", max_depth=4, max_bins=8, class_weight="balanced"),
    tree.DecisionTreeRegressor(min_samples_leaf=7, max_leaf_nodes=40, leaf="linear"),
    tree.RandomForestClassifier(4, max_features=1, min_impurity_decrease=0.001, oob_score=True),
    tree.RandomForestRegressor(3, max_depth=5, oob_score=True),
]


def table_for(model, n, seed=0):
    frame, price, classes = mixed(n, seed)
    return frame.assign(
        y=classes if hasattr(model, "predict_proba") else price, w=np.arange(n) % 4 / 2
    )


def check_same(model, expected):
    for ours, theirs in zip(
        *(getattr(each, "estimators_", [each]) for each in (model, expected)), strict=True
    ):
        for name in ("feature", "threshold", "children_left", "n_node_samples"):
            assert np.array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name))
    others = mixed(300, seed=99)[0]
    answers = [getattr(each, "predict_proba", each.predict)(others) for each in (model, expected)]
    assert answers[0] == pytest.approx(answers[1], abs=1e-8)
    assert getattr(model, "oob_score_", 0) == pytest.approx(getattr(expected, "oob_score_", 0))


@pytest.fixture
def _no_shortcut(monkeypatch):
    monkeypatch.setattr(engines.Partitions, "fits_one_process", lambda *arguments: False)


@pytest.mark.usefixtures("_no_shortcut")
@pytest.mark.parametrize("model", MODELS, ids=repr)
@settings(max_examples=3)
@given(st.integers(0, 99), st.sampled_from([None, "w"]))
def test_from_a_file(tmp_path, monkeypatch, model, seed, weight):
    table = table_for(model, 2500, seed)
    pyminer.write(table, tmp_path / "flats.parquet")
    monkeypatch.setattr("pyminer.data.tables.fit_in_memory", lambda files: False)
    monkeypatch.setattr("pyminer._config.batch_bytes", lambda: 40_000)
    options = {"target": "y", "weight": weight, "columns": list(table)[:6]}
    fitted = clone(model).fit(pyminer.Rows(tmp_path / "flats.parquet", **options))
    check_same(fitted, clone(model).fit(pyminer.Rows(table, **options)))
    assert fitted.predict(tmp_path / "flats.parquet").tolist() == fitted.predict(table).tolist()


def test_a_matrix_that_outgrows_memory(tmp_path):
    X = np.random.default_rng(0).integers(0, 100, (150_000, 8)).astype(float)
    X[:, -1] = (X[:, 0] > X[:, 1]) ^ (X[:, 2] > 90)
    np.save(tmp_path / "rows.npy", X)
    with pyminer.config_context(memory_limit="16MB"):
        model = tree.DecisionTreeClassifier().fit(pyminer.Rows(tmp_path / "rows.npy", target=-1))
    assert model.to_dict() == tree.DecisionTreeClassifier().fit(X[:, :-1], X[:, -1]).to_dict()


@pytest.mark.usefixtures("_no_shortcut")
def test_levels_on_a_cluster(cluster_frame):
    model = tree.RandomForestRegressor(2, max_depth=3, oob_score=True)
    table = table_for(model, 400).drop(columns="w")
    check_same(
        clone(model).fit(cluster_frame(pa.table(table), 3), "y"), clone(model).fit(table, "y")
    )


def test_few_rows_with_empty_partitions_on_a_cluster(cluster_frame):
    table = table_for(MODELS[0], 5).drop(columns="w")
    frame = cluster_frame(pa.table(table), 7)
    model = clone(MODELS[0]).fit(frame, "y")
    check_same(model, clone(model).fit(table, "y"))
    assert (
        engines.partitions_of(model.predict(frame)).collect()["prediction"].to_pylist()
        == table["y"].tolist()
    )
