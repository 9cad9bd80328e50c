"""The SVD to a residual of 1e-6, and CUR beside the same method in NumPy and SciPy."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn import decomposition
from sklearn.feature_extraction.text import TfidfVectorizer

from pyminer.decomposition import CUR, TruncatedSVD
from tests.decomposition.matrices import residuals, scattered, with_values
from tests.support import data_path, reuters_bodies


def movielens():
    ratings = pd.read_csv(data_path("ratings/ml-latest-small/ratings.csv.gz"))
    return sparse.csr_array((ratings.rating, (ratings.userId, pd.factorize(ratings.movieId)[0])))


MATRICES = {
    "skewed 100k × 20k, 2M entries": lambda: scattered(100_000, 20_000, 2_000_000, skew=3),
    "uniform 50k × 10k, 2M entries": lambda: scattered(50_000, 10_000, 2_000_000),
    "TF-IDF of Reuters": lambda: TfidfVectorizer().fit_transform(reuters_bodies()),
    "MovieLens": movielens,
    "dense 100k × 100": lambda: with_values(1 / np.arange(1, 101), 100_000, 100),
    "dense 6k × 3k": lambda: with_values(np.arange(1, 301) ** -0.5, 6000, 3000),
}


@cache
def load(name):
    return MATRICES[name]()


@pytest.mark.parametrize("k", [10, 50])
@pytest.mark.parametrize("name", MATRICES)
def test_svd(race, name, k):
    X = load(name)

    def check(ours, theirs):
        _, values, components = next(iter(theirs.values()))
        np.testing.assert_allclose(ours.singular_values_, np.sort(values)[::-1], 1e-6)
        error = max(residuals(X, ours.singular_values_, ours.components_) / ours.singular_values_)
        assert error <= 1e-6
        return f"residuals {error:.0e} and {max(residuals(X, values, components) / values):.0e}"

    solve = partial(svds, X, k, return_singular_vectors="vh", random_state=0)
    peers = {
        "SciPy ARPACK": partial(solve, tol=1e-3),  # it squares tol
        "SciPy PROPACK": partial(solve, tol=1e-6, solver="propack", maxiter=min(*X.shape, 1000)),
    }
    target = 3 if sparse.issparse(X) else 2
    race(f"SVD, k={k}, {name}", lambda: TruncatedSVD(k).fit(X), peers, check, target)


@pytest.mark.parametrize("name", ["TF-IDF of Reuters", "dense 100k × 100"])
def test_transform(race, name):
    X = load(name)
    ours, theirs = TruncatedSVD(50).fit(X[:2000]), decomposition.TruncatedSVD(50).fit(X[:60])
    theirs.components_ = ours.components_

    def check(ours, theirs):
        np.testing.assert_allclose(ours, theirs["scikit-learn"], atol=1e-12)
        return "the same coordinates"

    peers = {"scikit-learn": lambda: theirs.transform(X)}
    race(f"transform, k=50, {name}", lambda: ours.transform(X), peers, check, 2)


@pytest.mark.parametrize("name", ["TF-IDF of Reuters", "dense 6k × 3k"])
def test_cur(race, name):
    X, rank = load(name), 20

    def in_numpy():
        random, squares = (
            np.random.default_rng(0),
            sparse.csr_array(X) ** 2 if sparse.issparse(X) else X**2,
        )
        odds = squares.sum(axis=0), squares.sum(axis=1)
        columns, rows = (random.choice(len(p), 4 * rank, False, p / p.sum()) for p in odds)
        C, R = (f.toarray() if sparse.issparse(f) else f for f in (X[:, columns], X[rows]))
        (left, of_left), (right, of_right) = np.linalg.qr(C), np.linalg.qr(R.T)
        u, values, vt = np.linalg.svd(left.T @ (X @ right))
        core = u[:, :rank] * values[:rank] @ vt[:rank]
        U = np.linalg.pinv(of_left) @ core @ np.linalg.pinv(of_right).T
        return U, np.sqrt(1 - np.square(values[:rank]).sum() / odds[0].sum())

    def check(ours, theirs):
        error = theirs["NumPy and SciPy"][1]
        assert ours.error_ < 1.03 * error
        return f"errors {ours.error_:.3f} and {error:.3f}"

    race(
        f"CUR, rank {rank}, {name}",
        lambda: CUR(rank).fit(X),
        {"NumPy and SciPy": in_numpy},
        check,
        2,
    )
