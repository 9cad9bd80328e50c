import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import linalg, sparse
from sklearn import decomposition
from sklearn.datasets import dump_svmlight_file
from sklearn.exceptions import ConvergenceWarning

import pyminer
from pyminer.decomposition import TruncatedSVD
from pyminer.decomposition._eigen import Solver
from tests.decomposition.matrices import residuals, scattered, with_values
from tests.support import data_path

FILMS = np.array(
    [[*map(int, row)] for row in ["11100", "33300", "44400", "55500", "00044", "00055", "00022"]]
)
each_algorithm = pytest.mark.parametrize("algorithm", ["auto", "power"])


@pytest.fixture
def krylov(monkeypatch):
    """Matrices that are small enough for a test would go to the Gram matrix."""
    monkeypatch.setattr(Solver, "_is_gram_quicker", lambda *_: False)


def assert_is_svd(model, X, tol=1e-6):
    X = X.toarray() if sparse.issparse(X) else X
    values, V = model.singular_values_, model.components_
    expected = linalg.svdvals(X.astype(float))[: len(values)]
    np.testing.assert_allclose(values, expected, tol, 1e-12 * expected[0])
    np.testing.assert_allclose(V @ V.T, np.eye(len(V)), atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(X @ V.T, axis=0), values, tol, 1e-12 * values[0])
    assert (np.diff(values) <= 0).all()
    assert (V.max(axis=1) >= -V.min(axis=1) - 1e-5).all()
    is_large = values > 1e-4 * values[0]
    assert (residuals(X, values[is_large], V[is_large]) <= 3 * tol * values[is_large]).all()


@each_algorithm
def test_the_examples_of_the_textbook(algorithm):
    model = TruncatedSVD(3, algorithm=algorithm).fit(FILMS)
    assert model.singular_values_ == pytest.approx([12.3693, 9.4868, 0], abs=5e-5)
    assert np.square(model.singular_values_).sum() == pytest.approx(243)
    changed = FILMS.copy()
    changed[[4, 6], 1] = 2, 1
    assert model.fit(changed).singular_values_ == pytest.approx([12.4810, 9.5086, 1.3456], abs=5e-5)
    np.testing.assert_allclose(
        model.inverse_transform(model.transform(changed)), changed, atol=1e-9
    )
    assert TruncatedSVD(energy=0.9, algorithm=algorithm).fit(changed).n_components_ == 2


@given(arrays(int, st.tuples(st.integers(1, 7), st.integers(1, 7)), elements=st.integers(-2, 2)))
def test_all_components_of_any_small_matrix(X):
    for form in (X, sparse.csr_array(X)):
        assert_is_svd(TruncatedSVD(min(X.shape)).fit(form), X)


@pytest.mark.usefixtures("krylov")
@pytest.mark.parametrize("k", [1, 7, 41])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(701, 203), (203, 701)])
def test_krylov_on_a_flat_spectrum(shape, dtype, k):
    X = scattered(*shape, 9000).astype(dtype)
    for form in (X, X.toarray()):
        model = TruncatedSVD(k).fit(form)
        assert model.n_iter_ > 1
        assert_is_svd(model, X)
        Z = model.transform(form)
        assert Z.dtype == dtype
        np.testing.assert_allclose(Z, X @ model.components_.T, atol=1e-5)


def test_a_wide_matrix_need_not_be_transposed(monkeypatch):
    X = scattered(2100, 2400, 30_000, skew=3)
    monkeypatch.delattr("pyminer.decomposition._operators.InMemory.to_right")
    model = TruncatedSVD(4).fit(X)
    values = model.singular_values_
    np.testing.assert_allclose(values, TruncatedSVD(4).fit(X.T).singular_values_, 1e-9)
    assert (residuals(X, values, model.components_) <= 1e-6 * values).all()


SPECTRA = {
    "graded": 10.0 ** -np.arange(12),
    "one giant": [1e9, *0.95 ** np.arange(100)],
    "rank 3": [3, 2, 1],
    "nine copies": [9, *[5] * 9, *4 * 0.9 ** np.arange(100)],
    "all equal": [2] * 150,
    "zero": [0],
}


@pytest.mark.parametrize("method", ["gram", "krylov", "power"])
@pytest.mark.parametrize("shape", [(200, 150), (150, 200)])
@pytest.mark.parametrize("name", SPECTRA)
def test_hard_spectra(name, shape, method, monkeypatch):
    monkeypatch.setattr(Solver, "_is_gram_quicker", lambda *_: method == "gram")
    X = with_values(SPECTRA[name], *shape)
    assert_is_svd(TruncatedSVD(12, algorithm="power" if method == "power" else "auto").fit(X), X)


def test_repeated_values_of_a_large_diagonal():
    values = np.r_[[3.0] * 20, 2 * 0.99 ** np.arange(2980)]
    for diagonal in (values, np.ones(3000)):
        model = TruncatedSVD(24).fit(sparse.diags_array(diagonal))
        np.testing.assert_allclose(model.singular_values_, diagonal[:24], 1e-9)


def test_movielens():
    ratings = pd.read_csv(data_path("ratings/ml-latest-small/ratings.csv.gz"))
    X = sparse.csr_array((ratings.rating, (ratings.userId, pd.factorize(ratings.movieId)[0])))
    ours = TruncatedSVD(20).fit(X)
    theirs = decomposition.TruncatedSVD(20, algorithm="arpack", random_state=0).fit(X)
    for name in ("singular_values_", "explained_variance_", "explained_variance_ratio_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6)
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_variances_far_from_the_origin(form):
    X = np.random.default_rng(0).normal(size=(500, 3)) * [1, 2, 3] + [1e9, 0, 0]
    X[::2, 1] = 0
    model = TruncatedSVD(3).fit(form(X))
    np.testing.assert_allclose(model.explained_variance_, model.transform(X).var(axis=0), 1e-6)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1)


@pytest.mark.usefixtures("krylov")
@pytest.mark.parametrize("energy", [0.01, 0.5, 0.95, 1])
def test_energy_picks_the_fewest_components(energy):
    values = 0.98 ** np.arange(120)
    shares = np.cumsum(values**2) / np.sum(values**2)
    model = TruncatedSVD(energy=energy).fit(with_values(values, 300, 250))
    assert model.n_components_ == 1 + np.sum(shares < energy - 1e-12)
    assert model.energy_ == pytest.approx(shares[model.n_components_ - 1])


def test_energy_is_inclusive():
    assert TruncatedSVD(energy=0.36).fit(np.diag([3.0, 2, 2, 2, 2])).n_components_ == 1
    with pytest.raises(ValueError, match="either"):
        TruncatedSVD(3, energy=0.5).fit(FILMS)


@pytest.mark.usefixtures("krylov")
@each_algorithm
def test_too_few_steps_warn(algorithm):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        TruncatedSVD(5, algorithm=algorithm, max_iter=2).fit(scattered(400, 300, 5000))


def test_frames_go_by_their_names():
    frame = pd.DataFrame(FILMS, columns=list("abcde"), index=list("pqrstuv"))
    model = TruncatedSVD().set_output(transform="pandas")
    Z = model.fit_transform(frame)
    assert (Z.columns.tolist(), Z.index[0]) == (["truncatedsvd0", "truncatedsvd1"], "p")
    pd.testing.assert_frame_equal(model.transform(frame[list("edcba")]), Z)


def test_what_cannot_fit_is_refused():
    with pyminer.config_context(memory_limit="50MB"), pytest.raises(MemoryError, match="fewer"):
        TruncatedSVD(500).fit(sparse.eye_array(50_000))


@pytest.mark.parametrize("width", [30, 700])
def test_a_file_larger_than_memory(tmp_path, width):
    X = scattered(9000, width, 150_000, skew=3)
    dump_svmlight_file(X, np.zeros(9000), str(path := tmp_path / "rows.libsvm"))
    with pyminer.config_context(memory_limit="4MB"):
        assert not pyminer.Rows(path).in_memory
        model = TruncatedSVD(3)
        Z = model.fit_transform(path)
    assert (model.n_iter_ == 1) == (width == 30)
    np.testing.assert_allclose(Z, TruncatedSVD(3).fit_transform(X), atol=1e-4)


@pytest.mark.parametrize("width", [6, 600])
def test_on_a_cluster(cluster_frame, width):
    X = with_values([9, 5, 2e-4, 1e-4], 80, width)  # the small values take a further pass
    frame = cluster_frame(pa.table({"features": pa.array(list(X))}), 2)
    model = TruncatedSVD(3).fit(frame)
    assert_is_svd(model, X)
    if width == 6:
        Z = model.transform(frame)
        Z = Z.toPandas() if hasattr(Z, "toPandas") else Z.compute()
        np.testing.assert_allclose(np.sort(Z, axis=0), np.sort(model.transform(X), axis=0))
