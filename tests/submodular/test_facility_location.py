import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity

import pyminer
from pyminer.submodular import FacilityLocation
from tests.submodular import oracle
from tests.support import data_path

METRICS = ["cosine", "euclidean", "precomputed"]


def similarities(X, metric):
    if metric == "euclidean":
        return 2 * np.linalg.norm(X - X.mean(axis=0), axis=1).max() - cdist(X, X)
    return cosine_similarity(X) if metric == "cosine" else X


def assert_greedy(model, matrix, weights=1):
    """Each choice has the best gain, within rounding."""
    best = np.zeros(matrix.shape[1])
    for row, gain in zip(model.positions_, model.gains_, strict=True):
        gains = (np.maximum(matrix - best, 0) * weights).sum(axis=1)
        assert [gains[row], gains.max()] == pytest.approx(
            [gain, gain], abs=1e-6 * model.value_ + 1e-9
        )
        best = np.maximum(best, matrix[row])
    assert model.value_ == pytest.approx((best * weights).sum(), 1e-6, 1e-9)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array])
@given(st.integers(1, 9), st.integers(1, 4), st.integers(0, 999))
def test_against_brute_force(metric, convert, n, width, seed):
    random = np.random.default_rng(seed)
    X = random.integers(-2, 4, (n, width)).astype(float)
    X[0, 0] = 1
    matrix, k = similarities(X, metric), min(n, 3)
    weights = random.integers(0, 4, matrix.shape[1])
    model = FacilityLocation(k, metric=metric).fit(convert(X), weights)
    assert_greedy(model, matrix, weights)
    best = oracle.optimum(lambda rows: matrix[rows].max(axis=0, initial=0) @ weights, n, k)
    assert model.upper_bound_ >= best * (1 - 1e-6)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array])
def test_letters_whatever_the_optimizer_and_the_cache(metric, convert):
    X = pd.read_csv(data_path("tables/letter.csv.gz"), nrows=701).iloc[:, 1:].to_numpy(float)
    weights = np.arange(len(X)) % 5
    lazy = FacilityLocation(30, metric=metric).fit(convert(X), weights)
    assert_greedy(lazy, similarities(X, metric), weights)
    with pyminer.config_context(memory_limit="1MB"):
        naive = FacilityLocation(30, metric=metric, optimizer="naive").fit(convert(X), weights)
    assert lazy.selected_.tolist() == naive.selected_.tolist()
    assert lazy.gains_.tolist() == naive.gains_.tolist()


def test_very_sparse_rows():
    X = sparse.random_array((900, 4000), density=0.001, rng=0)
    assert_greedy(FacilityLocation(20).fit(X), cosine_similarity(X))


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize(
    ("dtype", "exponent"), [(float, 600), (float, -600), ("f4", 90), ("f4", -90)]
)
def test_the_scale_does_not_matter(metric, dtype, exponent):
    X = np.random.default_rng(0).normal(size=(50, 3)).astype(dtype)
    model = FacilityLocation(5, metric=metric)
    assert model.fit(X).selected_.tolist() == model.fit(np.ldexp(X, exponent)).selected_.tolist()


def test_points_far_from_the_origin():
    X = np.random.default_rng(0).integers(0, 1000, (60, 2))
    model = FacilityLocation(6, metric="euclidean")
    assert model.fit(X).selected_.tolist() == model.fit(X + 10**12).selected_.tolist()


def test_a_frame_keeps_its_labels():
    towns = pd.DataFrame({"x": [0, 1, 2, 90], "y": 0}, ["ash", "elm", "oak", "yew"])
    model = FacilityLocation(2, metric="euclidean").fit(
        towns, {"ash": 1, "elm": 2, "oak": 1, "yew": 9}
    )
    assert model.selected_.tolist() == ["yew", "elm"]
    pd.testing.assert_frame_equal(model.transform(towns[::-1]), towns.loc[["yew", "elm"]])


@pytest.mark.process
def test_200_000_points_take_little_memory():
    script = """
import numpy as np, psutil, threading
from pyminer.submodular import FacilityLocation
X, model, process = np.random.default_rng(0).random((200_000, 2), "f4"), FacilityLocation(1), psutil.Process()
before = peak = process.memory_info().rss
(fit := threading.Thread(target=model.fit, args=[X])).start()
while fit.is_alive():
    fit.join(0.02)
    peak = max(peak, process.memory_info().rss)
print(peak - before, np.divide(*X[model.selected_[0]]))
"""
    grown, slope = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    assert grown < 200e6
    assert slope == pytest.approx(1, abs=0.02)


def test_too_little_memory_is_refused_early():
    with pyminer.config_context(memory_limit="4MB"), pytest.raises(MemoryError, match="sample"):
        FacilityLocation().fit(np.ones((200_000, 2)))


def test_a_file_and_a_dict_of_columns(tmp_path):
    (path := tmp_path / "points.csv").write_text("x,y\n1,0\n9,1\n5,1\n0,2\n")
    for X in (path, str(path), pyminer.Rows(path), {"x": [1, 9, 5, 0], "y": [0, 1, 1, 2]}):
        assert FacilityLocation(2).fit_transform(X).tolist() == [[5, 1], [0, 2]]
