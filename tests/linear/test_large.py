"""Files larger than memory, Spark and Dask."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import dump_svmlight_file

import pyminer
from pyminer.linear import LinearSVM, LogisticRegression
from tests.linear.problems import documents, points

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
X, _ = points(6000, 4)
NOISY = X[:, :3] + np.random.default_rng(1).normal(size=(6000, 3))
ORDER = NOISY.argmax(axis=1).argsort()  # so that most batches hold one class
X, Y = X[ORDER] * [1, 10, 1000, 1], np.array(["a", "b", "c"])[NOISY[ORDER].argmax(axis=1)]
WEIGHTS = np.arange(6000) % 3
TABLE = pa.table({**dict(zip("pqrs", X.T, strict=True)), "y": Y, "w": WEIGHTS})


def assert_same_optimum(model, in_memory):
    assert model.lower_bound_ <= in_memory.objective_
    assert in_memory.lower_bound_ <= model.objective_ <= model.lower_bound_ * (1 + model.tol)


@pytest.mark.parametrize("kind", [LinearSVM, LogisticRegression])
@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_a_table_larger_than_memory(tmp_path, kind, name):
    pyminer.write(TABLE, tmp_path / name)
    with pyminer.config_context(memory_limit="2MB"):
        rows = pyminer.Rows(tmp_path / name, target="y", weight="w")
        assert not rows.in_memory
        model = kind(class_weight="balanced").fit(rows)
        predicted, online = (
            model.predict(tmp_path / name),
            kind().partial_fit(rows, classes=list("abc")),
        )
        with pytest.raises(ValueError, match="hold their own classes"):
            kind().fit(tmp_path / name, Y)
    assert_same_optimum(model, kind(class_weight="balanced").fit(X, Y, WEIGHTS))
    assert np.array_equal(predicted, model.predict(X))
    assert np.array_equal(online.coef_, kind().partial_fit(X, Y, sample_weight=WEIGHTS).coef_)


@pytest.mark.parametrize("kind", [LinearSVM, LogisticRegression])
def test_a_wide_libsvm_file_larger_than_memory(tmp_path, kind):
    X, y = documents(2500, 3000, 30)
    dump_svmlight_file(X, y, str(tmp_path / "a.svm"), zero_based=False)
    with pyminer.config_context(memory_limit="16MB"):
        assert not pyminer.Rows(tmp_path / "a.svm").in_memory
        model = kind().fit(tmp_path / "a.svm")
    assert_same_optimum(model, kind().fit(X, y))


@pytest.mark.parametrize("fits_one_worker", [False, True])
def test_engines(cluster_frame, monkeypatch, fits_one_worker):
    monkeypatch.setattr("pyminer.engines.Partitions.fits_one_process", lambda *_: fits_one_worker)
    frame = cluster_frame(TABLE, 2)
    with pyminer.config_context(memory_limit="64MB"):  # too little for a sample of all rows
        model = LogisticRegression().fit(pyminer.Rows(frame, target="y", weight="w"))
    assert_same_optimum(model, LogisticRegression().fit(X, Y, WEIGHTS))
    found = model.predict_table(frame, probabilities=True)
    found = found.toPandas() if hasattr(found, "toPandas") else found.compute()
    assert found["prediction"].tolist() == model.predict(X).tolist()
    assert np.allclose(found["probability_b"], model.predict_proba(X)[:, 1])


def test_spark_vectors(spark):
    from pyspark.ml.linalg import Vectors

    vectors = [Vectors.dense(0, 1, 2), Vectors.sparse(3, {0: 4}), Vectors.sparse(3, {1: 1, 2: 3})]
    frame = spark.createDataFrame(zip(vectors, [0, 1, 0], strict=True), ["features", "label"])
    model = LinearSVM().fit(frame, "label")
    assert_same_optimum(model, LinearSVM().fit([v.toArray() for v in vectors], [0, 1, 0]))
    assert [row.prediction for row in model.predict(frame).collect()] == [0, 1, 0]
