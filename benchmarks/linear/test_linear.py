"""Linear classifiers, from a matrix to a fitted model.

Each scikit-learn solver is stopped in hindsight, at the fewest iterations that reach the objective,
while pyminer has to prove that it is there. That search is slow, so pytest's cache keeps its result.
"""

import time
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pytest
from sklearn import linear_model, svm
from sklearn.datasets import load_svmlight_file

import pyminer
from pyminer.linear import LinearSVM, LogisticRegression
from tests.linear.problems import a9a, documents, objective, points
from tests.support import data_path

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
MODELS = {"hinge": LinearSVM, "logistic": LogisticRegression}
MAKERS = {
    "a9a": a9a,
    "sparse 200k × 47k": lambda: documents(200_000, 47_000),
    "dense 200k × 100": lambda: points(200_000, 100),
    "sparse 20k × 500k": lambda: documents(20_000, 500_000, length=200, seed=1),
    "dense 3k × 20": lambda: points(3000, 20, seed=1),
}
TARGETED = list(MAKERS)[:3]
LONGEST_TRIAL = 1.0  # seconds


@cache
def load(name):
    return MAKERS[name]()


def sgd(loss, n_rows, average, max_iter):
    name = {"hinge": "hinge", "logistic": "log_loss"}[loss]
    return linear_model.SGDClassifier(
        name, alpha=1 / n_rows, average=average, max_iter=max_iter, tol=None, random_state=0
    )


def solvers(loss, X):
    """Each takes max_iter. The likely winners come first, as they cut the others' search short."""
    n_rows, n_features = X.shape
    found = {}
    if loss == "logistic":
        names = ["lbfgs", "newton-cg", "liblinear", "sag", "saga"]
        for name in ["newton-cholesky"] * (n_features < 2000) + names:
            found[name] = partial(
                linear_model.LogisticRegression, solver=name, tol=1e-12, random_state=0
            )
        found["liblinear's dual"] = partial(found["liblinear"], dual=True)
    else:
        found["liblinear"] = partial(svm.LinearSVC, loss="hinge", tol=1e-12, random_state=0)
    found["SGD"] = partial(sgd, loss, n_rows, False)
    found["averaged SGD"] = partial(sgd, loss, n_rows, True)
    # The average leaves out the wild first epoch.
    found["late-averaged SGD"] = partial(sgd, loss, n_rows, n_rows)
    return found


def in_hindsight(loss, X, y, goal):
    """Return the iterations of each solver that is among the quickest, or else of the closest."""
    reached, closest, best = {}, (np.inf, None, None), LONGEST_TRIAL
    for name, make in solvers(loss, X).items():
        low, high = 0, None
        while high is None or high - low > max(1, high // 16):
            n = max(2 * low, 1) if high is None else (low + high) // 2
            start = time.perf_counter()
            model = make(max_iter=n).fit(X, y)
            seconds = time.perf_counter() - start
            value = objective(model, X, y, loss == "logistic")
            closest = min(closest, (value, name, n))
            if value <= goal:
                high, reached[name], best = n, (n, seconds), min(best, seconds)
            elif (high is None and seconds > best) or np.max(model.n_iter_) < n:
                break
            else:
                low = n
    quick = {name: n for name, (n, seconds) in reached.items() if seconds < 1.5 * best}
    return quick or {closest[1]: closest[2]}


@pytest.mark.parametrize("tol", [1e-2, 1e-4])
@pytest.mark.parametrize("loss", MODELS)
@pytest.mark.parametrize("name", MAKERS)
def test_to_the_optimum(race, request, name, loss, tol):
    X, y = load(name)
    optimum = MODELS[loss](tol=1e-6).fit(X, y).objective_
    key = f"linear/{name} {loss} {tol} {optimum:.4g}"
    stops = request.config.cache.get(key, None) or in_hindsight(loss, X, y, optimum * (1 + tol))
    request.config.cache.set(key, stops)
    makers = solvers(loss, X)

    def check(ours, peers):
        excess = [
            objective(m, X, y, loss == "logistic") / optimum - 1 for m in (ours, *peers.values())
        ]
        assert excess[0] <= tol
        missed = ", which had not got there yet" * bool(min(excess[1:]) > tol)
        return f"{excess[0]:.2g} above the optimum; the peer {min(excess[1:]):.2g}{missed}"

    race(
        f"{loss} to {100 * tol:g}%, {name}",
        lambda: MODELS[loss](tol=tol).fit(X, y),
        {peer: partial(makers[peer](max_iter=n).fit, X, y) for peer, n in stops.items()},
        check,
        target=3 if name in TARGETED else None,
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", TARGETED)
def test_five_epochs(race, name, dtype):
    X, y = load(name)
    X = X.astype(dtype)

    def check(ours, peers):
        values = [objective(model, X, y, False) for model in (ours, *peers.values())]
        assert values[0] <= min(values[1:])
        return f"objective {values[0]:,.0f} against {values[1]:,.0f}"

    race(
        f"SVM, five SGD epochs, {name}, {dtype}",
        lambda: LinearSVM(solver="sgd", tol=None, max_epochs=5).fit(X, y),
        {"SGDClassifier": lambda: sgd("hinge", len(y), False, 5).fit(X, y)},
        check,
        target=3,
    )


@pytest.mark.parametrize("method", ["partial_fit", "predict"])
@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_one_row(race, form, method):
    X, y = points(3000, 100) if form == "dense" else documents(3000, 47_000)
    rows = [(X[i : i + 1], y[i : i + 1]) for i in range(1000, 2000)]

    def serve(model):
        model.partial_fit(X[:1000], y[:1000], classes=[-1, 1])
        call, n_arguments = getattr(model, method), 1 + (method == "partial_fit")

        def run():
            for row in rows:
                call(*row[:n_arguments])
            return model

        return run

    def check(ours, peers):
        accuracies = [model.score(X[2000:], y[2000:]) for model in (ours, *peers.values())]
        assert accuracies[0] >= accuracies[1] - 0.02
        return f"accuracy {accuracies[0]:.3f} against {accuracies[1]:.3f}"

    peers = {"SGDClassifier": serve(linear_model.SGDClassifier(random_state=0))}
    race(
        f"1,000 calls of `{method}` on one {form} row", serve(LinearSVM()), peers, check, target=10
    )


def test_from_a_file(race):
    path = data_path("tables/a9a.gz")

    def by_liblinear():
        X, y = load_svmlight_file(str(path))
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        return svm.LinearSVC(loss="hinge", random_state=0).fit(X, y)

    def check(ours, peers):
        values = [objective(model, *a9a(), False) for model in (ours, *peers.values())]
        assert values[0] <= values[1] * 1.001
        return f"objective {values[0]:,.0f} against {values[1]:,.0f}"

    race(
        "SVM from a9a.gz, defaults",
        lambda: LinearSVM().fit(path),
        {"liblinear": by_liblinear},
        check,
    )


def test_spark(race, spark):
    from pyspark.ml.classification import LinearSVC
    from pyspark.ml.functions import array_to_vector

    X, y = load("dense 200k × 100")
    vectors = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1]).cast(pa.list_(pa.float64()))
    frame = spark.createDataFrame(pa.table({"features": vectors, "label": (y > 0).astype(float)}))
    frame = frame.withColumn("features", array_to_vector("features")).coalesce(2).localCheckpoint()
    peer = LinearSVC(regParam=1 / len(y), standardization=False)

    def ours():
        return LinearSVM().fit(pyminer.Rows(frame, target="label"))

    def check(model, peers):
        [theirs] = peers.values()
        theirs.coef_, theirs.intercept_ = theirs.coefficients.toArray(), theirs.intercept
        values = [objective(found, X, y, False) for found in (model, theirs)]
        assert values[0] <= values[1] * 1.001
        return f"objective {values[0]:,.0f} against {values[1]:,.0f}"

    race(
        "SVM on Spark, dense 200k × 100",
        ours,
        {"MLlib LinearSVC": lambda: peer.fit(frame)},
        check,
        target=3,
    )
