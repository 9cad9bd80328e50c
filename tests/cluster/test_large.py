"""Files larger than memory, Spark and Dask."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import adjusted_rand_score

import pyminer
from pyminer.cluster import BFR, Coreset, GaussianMixture, KMeans, OnlineKMeans
from tests.cluster.blobs import blobs, by_appearance, cost

X, GROUPS = blobs(6000, 3, 4, spread=5)
X = X[GROUPS.argsort()] + 1e6
WEIGHTS = np.arange(6000) % 3 + 1.0
TABLE = pa.table({**dict(zip("pqr", X.T, strict=True)), "w": WEIGHTS})
BEST = KMeans(4, tol=0).fit(X, sample_weight=WEIGHTS)


@pytest.fixture(params=["rows.csv", "rows.parquet"])
def rows(request, tmp_path):
    pyminer.write(TABLE, tmp_path / request.param)
    with pyminer.config_context(memory_limit="1500kB"):
        rows = pyminer.Rows(tmp_path / request.param, weight="w")
        assert not rows.in_memory
        yield rows


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_passes_take_the_steps_of_lloyd(rows, metric):
    model = KMeans(4, init=X[::1500] - (metric == "cosine"), metric=metric)
    expected = model.fit(X, sample_weight=WEIGHTS).__getstate__()
    model.fit(rows)
    assert np.array_equal(model.labels_, expected["labels_"])
    assert np.allclose(model.history_["inertia"], expected["_history"], atol=0, rtol=1e-4)
    assert model.score(rows) == pytest.approx(-model.inertia_)


def test_passes_fill_empty_clusters(rows):
    model = KMeans(4, init=X[0] - [[0], [1e3], [2e3], [3e3]]).fit(rows)
    assert model.counts_.all()
    assert model.inertia_ == pytest.approx(cost(X, model.cluster_centers_, WEIGHTS))


@pytest.mark.parametrize("kind", [KMeans, BFR, OnlineKMeans, GaussianMixture])
def test_a_sorted_file_larger_than_memory(rows, kind):
    model = kind(4, **({"load_size": 1000} if kind is BFR else {}))
    labels = model.fit_predict(rows)
    assert adjusted_rand_score(labels, BEST.labels_) > 0.98
    assert kind is BFR or by_appearance(labels)
    with pytest.raises(ValueError, match="their own weights"):
        model.fit(rows, sample_weight=WEIGHTS)


@pytest.mark.parametrize("kind", [BFR, OnlineKMeans])
def test_one_pass_numbers_a_file_as_it_would_an_array(tmp_path, kind):
    noise = blobs(9000, 3, 1)[0]
    pyminer.write(pa.table(dict(zip("pqr", noise.T, strict=True))), tmp_path / "a.parquet")
    with pyminer.config_context(memory_limit="1500kB"):
        assert not pyminer.Rows(tmp_path / "a.parquet").in_memory
        labels = kind(12).fit_predict(tmp_path / "a.parquet")
    assert np.array_equal(labels, kind(12).fit_predict(noise))


def test_bfr_reads_a_file_once_and_as_it_would_an_array(rows, monkeypatch):
    passes, read = [], rows.number_batches
    monkeypatch.setattr(
        rows, "number_batches", lambda: read().map_partitions(lambda p: passes.append(p) or p)
    )
    model = BFR(4, load_size=700).fit(rows)
    assert len(passes) == 1
    expected = BFR(4, load_size=700).fit(X, sample_weight=WEIGHTS)
    assert sorted(model.cluster_centers_.tolist()) == sorted(expected.cluster_centers_.tolist())
    assert model.inertia_ >= expected.inertia_ * (1 - 1e-9)


def test_a_sparse_file_larger_than_memory(tmp_path):
    wide = sparse.csr_array(blobs(3000, 60, 3)[0].clip(3) - 3)
    dump_svmlight_file(wide, np.zeros(3000), str(tmp_path / "a.svm"), zero_based=False)
    with pyminer.config_context(memory_limit="2MB"):
        assert not pyminer.Rows(tmp_path / "a.svm").in_memory
        model = KMeans(3).fit(tmp_path / "a.svm")
    assert np.array_equal(model.labels_, KMeans(3).fit(wide).labels_)


@pytest.mark.parametrize("most_bytes", [0, 10**6, 10**9], ids=["passes", "worker", "driver"])
def test_kmeans_on_engines(cluster_frame, monkeypatch, most_bytes):
    monkeypatch.setattr(
        "pyminer.engines.Partitions.fits_one_process", lambda _, n, __: n <= most_bytes
    )
    names = [f"{n:04}" for n in range(6000)]
    frame = cluster_frame(TABLE.append_column("name", pa.array(names)), 2)
    model = KMeans(4, tol=0.01).fit(pyminer.Rows(frame, columns=list("pqr"), weight="w"))
    assert model.inertia_ == pytest.approx(BEST.inertia_, 1e-3)
    assert by_appearance(model.predict(X))
    if most_bytes < 10**9:
        return
    found = model.predict_table(frame, id="name")
    found = found.toPandas() if hasattr(found, "toPandas") else found.compute()
    assert found.to_dict("list") == {"name": names, "cluster": model.predict(X).tolist()}


@pytest.mark.parametrize("cluster_frame", ["dask"], indirect=True)
def test_the_others_on_engines(cluster_frame, monkeypatch):
    monkeypatch.setattr("pyminer.engines.Partitions.fits_one_process", lambda *_: False)
    rows = pyminer.Rows(cluster_frame(TABLE, 2), weight="w")
    assert cost(X, BFR(4).fit(rows).cluster_centers_, WEIGHTS) < 1.001 * BEST.inertia_
    coreset = Coreset(500, n_clusters=4).fit(rows)
    found = cost(coreset.points_, BEST.cluster_centers_, coreset.weights_)
    assert found == pytest.approx(BEST.inertia_, 0.1)
    model = GaussianMixture(4, tol=1).fit(rows)
    expected = GaussianMixture(4, tol=1).fit(X, sample_weight=WEIGHTS)
    assert np.allclose(model.covariances_, expected.covariances_, atol=0.02)
