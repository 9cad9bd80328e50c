import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import linalg, sparse

import pyminer
from pyminer.decomposition import CUR, TruncatedSVD
from tests.decomposition.matrices import scattered, with_values
from tests.support import data_path


def error_of(model, X):
    return np.linalg.norm(model.C_ @ model.U_ @ model.R_ - X) / (np.linalg.norm(X) or 1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_the_sizes_are_those_asked_for(form, seed):
    X = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 2], [2, 0, 2]])
    model = CUR(n_columns=2, n_rows=3, random_state=seed).fit(form(X))
    assert (model.C_.shape, model.U_.shape, model.R_.shape) == ((4, 2), (2, 3), (3, 3))
    assert max(model.error_, error_of(model, X)) < 1e-12


@given(
    arrays(int, st.tuples(st.integers(1, 8), st.integers(1, 8)), elements=st.integers(-2, 2)),
    st.integers(1, 4),
    st.integers(1, 8),
    st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_the_middle_factor_is_the_best_of_its_rank(X, rank, size, form):
    n_rows, n_columns = np.minimum(X.shape, size)
    model = CUR(rank, n_columns=n_columns, n_rows=n_rows).fit(form(X))
    left, right = linalg.orth(X[:, model.columns_]), linalg.orth(X[model.rows_].T)
    kept = np.square(np.linalg.svd(left.T @ X @ right, compute_uv=False)[:rank]).sum()
    assert model.error_**2 == pytest.approx(1 - kept / np.sum(X**2) if X.any() else 0, abs=1e-12)
    assert model.error_ == pytest.approx(error_of(model, X), abs=1e-12)
    assert np.linalg.matrix_rank(model.U_) <= rank


def test_draws_follow_the_squared_lengths():
    X = np.diag([1.0, 2, 0, 3])
    models = [CUR(1, n_columns=1, n_rows=3, random_state=seed).fit(X) for seed in range(400)]
    counts = np.bincount([model.columns_[0] for model in models])
    np.testing.assert_allclose(counts / 400, np.array([1, 4, 0, 9]) / 14, atol=0.06)
    assert {tuple(model.rows_) for model in models} == {(0, 1, 3)}


@pytest.mark.parametrize("decay", [0.5, 0.1, 0.01])
def test_nearly_dependent_columns_stay_stable(decay):
    X = with_values(decay ** np.arange(40), 300, 200)
    model = CUR(40, n_columns=60, n_rows=60).fit(X)
    assert max(model.error_, error_of(model, X)) < 1e-7


def test_sparse_factors_are_the_chosen_columns_and_rows():
    X = scattered(900, 400, 9000, skew=3)
    model = CUR(5).fit(X)
    assert (X[:, model.columns_] != model.C_).nnz == (X[model.rows_] != model.R_).nnz == 0
    assert model.error_ == pytest.approx(error_of(model, X.toarray()))
    np.testing.assert_allclose(model.U_, CUR(5).fit(X.toarray()).U_, atol=1e-10)


@pytest.mark.parametrize(
    "index", [["007", "7", 7], [5, 5, 2], pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (2, "a")])]
)
def test_labels_of_a_frame_survive_saving(index, tmp_path):
    frame = pd.DataFrame([[1, 0, 2], [0, 0, 0], [3, 0, 1]], index, [2024, 2025, 2026])
    pyminer.save(CUR(n_columns=2, n_rows=2).fit(frame), tmp_path / "cur")
    model = pyminer.load(tmp_path / "cur")
    assert model.columns_.tolist() == [2024, 2026]
    assert model.rows_.tolist() == [index[0], index[2]]


def test_movielens_is_close_to_its_svd():
    path = data_path("ratings/ml-latest-small/ratings.csv.gz")
    table = pd.read_csv(path).pivot(index="userId", columns="movieId", values="rating").fillna(0)
    model = CUR(10, n_columns=200, n_rows=100).fit(pyminer.Ratings(path))
    np.testing.assert_array_equal(model.C_.toarray(), table[model.columns_])
    np.testing.assert_array_equal(model.R_.toarray(), table.loc[model.rows_])
    best = np.sqrt(1 - TruncatedSVD(10).fit(sparse.csr_array(table.to_numpy())).energy_)
    assert best < model.error_ < 1.06 * best


def test_repeated_ratings_are_averaged():
    ratings = pyminer.Ratings([("al", "Up", 1.0), ("al", "Up", 4.0), ("bo", "Jaws", 3.0)])
    assert CUR().fit(ratings).C_.toarray().tolist() == [[0, 2.5], [3, 0]]
