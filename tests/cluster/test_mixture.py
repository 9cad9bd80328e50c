import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from pyminer.cluster import GaussianMixture
from tests.cluster.blobs import blobs, by_appearance, published

each_kind = pytest.mark.parametrize("kind", ["full", "diag"])


@each_kind
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(max_examples=15)
@given(n_rows=st.integers(600, 1500), width=st.integers(1, 19), k=st.integers(1, 5))
def test_the_same_steps_as_scikit_learn(kind, n_rows, width, k):
    X, groups = blobs(n_rows, width, k, spread=1)
    X = X @ (np.eye(width) * 3 + np.tri(width) / 2)
    start = np.array([X[groups == group].mean(axis=0) for group in range(k)])
    options = {"covariance_type": kind, "tol": 0}
    first = GaussianMixture(k, max_iter=1, means_init=start, **options).fit(X)
    ours = GaussianMixture(k, max_iter=6, means_init=start, **options).fit(X)
    state = {
        f"{name}_init": getattr(first, f"{name}_") for name in ("weights", "means", "precisions")
    }
    theirs = mixture.GaussianMixture(k, max_iter=5, init_params="random", **state, **options).fit(X)
    for name in "weights_", "means_", "covariances_", "precisions_cholesky_", "lower_bound_":
        assert np.allclose(getattr(ours, name), getattr(theirs, name)), name
    for name in "predict", "predict_proba", "score_samples", "score", "bic", "aic":
        assert np.allclose(getattr(ours, name)(X), getattr(theirs, name)(X)), name
    assert (np.diff(ours.history_["log_likelihood"]) > -1e-9).all()


@each_kind
def test_float32_does_not_cancel(kind):
    X = np.array([0, 1, 2, 30000, 30001, 30002], np.float32)[:, None]
    model = GaussianMixture(2, covariance_type=kind).fit(X)
    assert model.covariances_.ravel() == pytest.approx([2 / 3] * 2, abs=2e-6)


@each_kind
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_any_unit_and_constant_or_collinear_columns(kind, scale):
    X, groups = blobs(900, 2, 3, spread=20)
    X = np.column_stack([X, X[:, 0] * 3, np.full(900, 0.1)]) * scale
    labels = GaussianMixture(3, covariance_type=kind).fit_predict(X)
    assert adjusted_rand_score(groups, labels) == 1
    assert by_appearance(labels)


def test_real_data():
    X, groups = published("s1")
    assert adjusted_rand_score(groups, GaussianMixture(15).fit_predict(X)) > 0.98


def test_weights_count_like_repeats():
    X, repeats = blobs(400, 3, 2)[0], np.arange(400) % 3
    model = GaussianMixture(2, means_init=X[:2])
    weighted = model.fit(X, sample_weight=repeats).covariances_
    assert np.allclose(weighted, model.fit(X.repeat(repeats, axis=0)).covariances_)


def test_trouble_is_named():
    with pytest.warns(ConvergenceWarning, match="in 2 iterations"):
        GaussianMixture(4, max_iter=2, tol=1e-9).fit(blobs(300, 2, 1)[0])
    with pytest.raises(ValueError, match="raise reg_covar"):
        GaussianMixture(2, reg_covar=0).fit([[1], [1], [5], [6]])
    with pytest.raises(MemoryError, match="diag"):
        GaussianMixture().fit(np.zeros((2, 10**6)))


@each_kind
def test_samples_follow_the_mixture(kind):
    X = blobs(2000, 2, 2, spread=30)[0] @ [[1, 0.8], [0, 1]]
    model = GaussianMixture(2, covariance_type=kind).fit(X)
    again = GaussianMixture(2, covariance_type=kind, means_init=model.means_)
    assert np.allclose(
        again.fit(model.sample(20_000)[0]).covariances_, model.covariances_, atol=0.1
    )


@each_kind
@pytest.mark.parametrize("is_sorted", [False, True])
def test_online_em_comes_close_to_batch_em(kind, is_sorted):
    X, groups = blobs(30_000, 4, 5)
    X = X[groups.argsort()] if is_sorted else X
    online = GaussianMixture(5, covariance_type=kind)
    for part in np.array_split(X, 23):
        online.partial_fit(part)
    assert online.score(X) > GaussianMixture(5, covariance_type=kind).fit(X).score(X) - 0.05
    assert np.array_equal(
        online.means_, GaussianMixture(5, covariance_type=kind).partial_fit(X).means_
    )


@each_kind
def test_one_online_component_has_the_moments_of_all_rows(kind):
    X = blobs(1000, 3, 4)[0] + 1e6
    model = GaussianMixture(covariance_type=kind, batch_size=300).fit(X[:100]).partial_fit(X[100:])
    expected = np.cov(X.T, bias=True) if kind == "full" else X.var(axis=0)
    assert np.allclose(model.covariances_[0], expected, atol=1e-5)
