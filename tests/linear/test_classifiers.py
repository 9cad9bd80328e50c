import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

import pyminer
from pyminer.linear import LinearSVM, LogisticRegression
from tests.linear.problems import a9a, documents, objective, points
from tests.support import data_path

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
both_losses = pytest.mark.parametrize("kind", [LinearSVM, LogisticRegression])
SOLVERS = ["newton", "batch", "dual", "sgd", "minibatch"]


def assert_optimal(model, X, y, weights=None):
    """Compare with LIBSVM or scikit-learn's Newton solver, whose intercepts are free too."""
    logistic = isinstance(model, LogisticRegression)
    exact = (
        linear_model.LogisticRegression(C=model.C, solver="newton-cg", tol=1e-10, max_iter=1000)
        if logistic
        else SVC(C=model.C, kernel="linear", tol=1e-7)
    ).fit(X.toarray() if sparse.issparse(X) else X, y, weights)
    ours, best = (
        objective(m, X, y, logistic, model.C, 1 if weights is None else weights)
        for m in (model, exact)
    )
    assert model.objective_ == pytest.approx(ours, rel=1e-10)
    assert model.lower_bound_ <= best * (1 + 1e-10)
    assert ours <= best * (1 + model.tol)


@pytest.mark.parametrize("solver", ["auto", "dual"])
@pytest.mark.parametrize(
    ("kind", "optimum", "tol"),
    [(LinearSVM, 11_433.81, 1e-5), (LogisticRegression, 10_529.5626, 1e-8)],
)
def test_published_objectives_of_a9a(kind, optimum, tol, solver):
    model = kind(solver=solver, tol=tol, fit_intercept=False).fit(*a9a())
    assert model.objective_ == pytest.approx(optimum, rel=tol + 5e-9 + 5e-7 * (kind is LinearSVM))
    assert model.score(*a9a("a9a.t")) == pytest.approx(0.8499, abs=5e-4)


@both_losses
def test_five_epochs_of_sgd_on_a9a(kind):
    model = kind(solver="sgd", tol=None, max_epochs=5).fit(*a9a())
    assert model.history_["epoch"].tolist() == [1, 2, 3, 4, 5]
    assert model.score(*a9a("a9a.t")) >= 0.845


@both_losses
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "data", [points(500, 40), documents(400, 300, 20)], ids=["dense", "sparse"]
)
def test_each_solver_reaches_the_optimum(kind, solver, data):
    tol = 1e-2 if solver in ("sgd", "minibatch") else 1e-4
    assert_optimal(kind(0.3, solver=solver, tol=tol).fit(*data), *data)


@both_losses
@settings(max_examples=30)
@given(
    st.integers(0, 2**32), st.integers(2, 40), st.integers(1, 50), st.sampled_from([0.01, 1, 30])
)
def test_small_problems_with_weights_and_ties(kind, seed, n_rows, n_features, C):
    random = np.random.default_rng(seed)
    X = random.integers(-1, 3, (n_rows, n_features)).astype(float)
    y = np.append([0, 1], random.random(n_rows - 2) < 0.3)
    weights = np.append([1, 2], random.integers(0, 4, n_rows - 2))
    kept = weights > 0
    model = kind(C, tol=1e-6).fit(X, y, weights)
    assert_optimal(model, X[kept], y[kept], weights[kept])


def unscaled(name):
    if name == "cancer":
        return datasets.load_breast_cancer(return_X_y=True)
    if name == "timestamps":
        X, y = points(2000, 6)
        return X * [1e-3, 1, 1e3, 1e5, 1e6, 1] + [0, 1e3, 0, 1e5, 1.7e9, 0], y
    if name == "adult":
        frame = pd.read_csv(data_path("tables/adult.data.gz"), header=None)
        return pd.get_dummies(frame.iloc[:, :14]).to_numpy(float), (frame[14] == " >50K").to_numpy()
    X, y = documents(1500, 5000, 30)
    prices = (np.random.default_rng(0).normal(size=(1500, 1)) + 5 + 0.3 * y[:, None]) * 1e4
    return sparse.hstack([X, prices], "csr"), y


@both_losses
@pytest.mark.parametrize("name", ["cancer", "timestamps", "adult", "words and a price"])
def test_defaults_converge_on_unscaled_features(kind, name):
    X, y = unscaled(name)
    model = kind().fit(X, y)
    assert objective(model, X, y, kind is LogisticRegression) <= 1.001 * model.lower_bound_
    assert model.lower_bound_ <= kind(tol=1e-5).fit(X, y).objective_


@both_losses
@pytest.mark.parametrize("solver", ["sgd", "minibatch"])
def test_stochastic_steps_need_no_scaling(kind, solver):
    X, y = unscaled("timestamps")
    model = kind(solver=solver, tol=None, max_epochs=50).fit(X, y)
    assert model.objective_ <= 1.02 * kind().fit(X, y).objective_


@both_losses
@pytest.mark.parametrize("solver", SOLVERS)
def test_forms_of_one_matrix_and_thread_counts_agree_to_the_bit(kind, solver):
    X, y = documents(6000, 150, 40)
    X = X.astype(np.float32)
    wide = X.astype(float)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    one, other = (
        kind(solver=solver, tol=None, max_epochs=3, n_jobs=n_jobs).fit(form, y)
        for form, n_jobs in ((X, 1), (wide, 3))
    )
    assert np.array_equal(one.coef_, other.coef_)


@pytest.mark.parametrize("solver", ["newton", "dual"])
def test_duplicate_and_unsorted_entries(solver):
    X, y = documents(300, 100, 8)
    halves = sparse.csr_array(
        (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape
    )
    order = np.concatenate(
        [np.arange(a, b)[::-1] for a, b in zip(X.indptr, X.indptr[1:], strict=False)]
    )
    backwards = sparse.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)
    for form in (halves, backwards):
        assert_optimal(LinearSVM(solver=solver).fit(form, y), X, y)


@both_losses
def test_many_classes_are_each_against_the_rest(kind):
    X, y = datasets.load_iris(return_X_y=True)
    names = np.array(["setosa", "007", "7"])[y]
    model = kind(tol=1e-8).fit(X, names)
    assert model.classes_.tolist() == ["007", "7", "setosa"]
    alone = [kind(tol=1e-8).fit(X, names == name) for name in model.classes_]
    assert np.allclose(model.coef_, [single.coef_[0] for single in alone])
    assert model.objective_ == pytest.approx(sum(single.objective_ for single in alone))
    assert model.score(X, names) > 0.93


@both_losses
def test_class_weights_are_sample_weights(kind):
    X, y = points(300, 4)
    assert_optimal(kind(class_weight={1: 5}).fit(X, y), X, y, np.where(y == 1, 5.0, 1))
    balanced = 150 / np.where(y == 1, np.sum(y == 1), np.sum(y == -1))
    assert_optimal(kind(class_weight="balanced").fit(X, y), X, y, balanced)


@both_losses
def test_a_class_without_weight_is_never_predicted(kind):
    X, y = datasets.load_iris(return_X_y=True)
    assert set(kind(class_weight={1: 0}).fit(X, y).predict(X)) == {0, 2}


@both_losses
def test_a_rare_class_in_sorted_rows(kind):
    X, _ = points(20_000, 5)
    X = X[X[:, 0].argsort()]
    model = kind().fit(X, np.arange(20_000) >= 19_990)
    assert model.predict(X[[0, -1]]).tolist() == [False, True]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_stable(n_classes):
    X, _ = points(200, 3)
    model = LogisticRegression().fit(X, np.argmax(X[:, :n_classes], axis=1))
    far = np.vstack([X, X * 1e6])
    found, logs = model.predict_proba(far), model.predict_log_proba(far)
    assert np.allclose(found.sum(axis=1), 1)
    assert np.isfinite(logs).all()
    assert np.allclose(np.exp(logs), found)
    assert np.array_equal(found[:200].argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("solver", SOLVERS)
def test_too_few_epochs_warn_and_nan_is_named(solver):
    X, y = points(300, 40)
    with pytest.warns(ConvergenceWarning, match="did not reach tol=0.001 in 2 epochs"):
        LinearSVM(solver=solver, max_epochs=2).fit(X, y)
    X[7, 3] = np.nan
    with pytest.raises(ValueError, match="NaN in row 7, column 3"):
        LinearSVM(solver=solver).fit(X, y)


def test_bad_input_to_predict():
    X, y = points(100, 3)
    model = LinearSVM().fit(X, y)
    with pytest.raises(ValueError, match="X has 2 features, but LinearSVM is expecting 3"):
        model.predict(X[:1, :2])
    with pytest.raises(ValueError, match="infinity in row 0, column 1"):
        model.predict(np.array([[0, np.inf, 0]]))
    with pytest.raises(ValueError, match="NaN in row 0, column 0"):
        model.predict(np.ma.masked_array(X[:1], [[True, False, False]]))
    with pytest.raises(ValueError, match="overflows"):
        LinearSVM().fit(X * 1e200, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name(frame):
    X, y = points(100, 2)
    model = LogisticRegression().fit(frame({"a": X[:, 0], "y": y, "b": X[:, 1]}), "y")
    later = frame({"id": ["x"] * 100, "b": X[:, 1], "a": X[:, 0]})
    assert np.array_equal(model.predict(later), model.predict(X))
    assert isinstance(model.history_, frame)
    table = model.predict_table(later, probabilities=True)
    assert list(table.columns) == ["prediction", "probability_-1", "probability_1"]
    with pytest.raises(ValueError, match="no column 'a'"):
        model.predict(frame({"b": X[:, 1], "c": X[:, 0]}))


def test_what_cannot_fit_is_refused_early():
    X = sparse.csr_array(([1.0, 1], [0, 5], [0, 1, 2]), (2, 10**9))
    with pyminer.config_context(memory_limit="1GB"), pytest.raises(MemoryError, match="features"):
        LinearSVM().fit(X, [0, 1])


@both_losses
@pytest.mark.parametrize("form", ["array", "sparse", "file"])
def test_an_offset_far_beyond_the_spread_changes_only_the_intercept(kind, form, tmp_path):
    X, y = points(3000, 6)
    moved, near = np.add(X, [1e12, 0, 0, -3e9, 0, 0]), kind().fit(X, y)
    pd.DataFrame(moved, columns=[*"abcdef"]).assign(y=y).to_parquet(tmp_path / "rows.parquet")
    data = {"array": (moved, y), "sparse": (sparse.csr_array(moved), y)}
    with pyminer.config_context(memory_limit="2MB"):
        model = kind().fit(*data.get(form, (tmp_path / "rows.parquet", "y")))
    assert model.objective_ == pytest.approx(near.objective_, rel=2e-3)
    assert (model.predict(moved) == near.predict(X)).mean() > 0.99
