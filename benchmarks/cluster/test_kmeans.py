"""k-means and its kin, from a matrix to a fitted model."""

from functools import cache

import faiss
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import cluster, mixture
from sklearn.feature_extraction.text import TfidfVectorizer

from pyminer.cluster import BFR, Coreset, GaussianMixture, KMeans, OnlineKMeans
from tests.cluster.blobs import blobs, cost, published
from tests.support import data_path, reuters_bodies

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ROWS = {2: 200_000, 30: 200_000, 128: 100_000}


@cache
def load(name):
    if name == "letter":
        return pd.read_csv(data_path("tables/letter.csv.gz")).iloc[:, 1:].astype(float)
    if name == "Reuters":
        return TfidfVectorizer(min_df=3, stop_words="english").fit_transform(reuters_bodies())
    if name == "blobs":
        return blobs(200_000, 30, 100, spread=1)[0].astype(np.float32)
    return blobs(150, 4, 3)[0] if name == "tiny" else published(name.lower())[0]


def title(name):
    return "{}, {:,} × {:,}".format(name, *load(name).shape)


@pytest.mark.parametrize("k", [10, 100, 1000], ids="k{}_".format)
@pytest.mark.parametrize("width", ROWS, ids="d{}_".format)
@pytest.mark.parametrize("shape", ["blobs", "noise"])
def test_same_start(race, shape, width, k):
    """Noise has no clusters, which leaves bounds the least to skip."""
    spread = 0 if shape == "noise" else 10 if width == 2 else 1
    X = blobs(ROWS[width], width, k, spread)[0].astype(np.float32)
    start = X[:k].copy()
    ours = KMeans(k, init=start, max_iter=20, tol=0)
    n_iter = ours.fit(X).n_iter_

    def by_faiss():
        model = faiss.Kmeans(width, k, niter=n_iter, max_points_per_centroid=len(X))
        model.train(X, init_centroids=start)
        return model.centroids

    def by_sklearn(algorithm):
        model = cluster.KMeans(k, init=start, max_iter=20, tol=0, algorithm=algorithm)
        return lambda: model.fit(X).cluster_centers_

    def check(model, peers):
        mine, theirs = (
            cost(X[::20], c) for c in (model.cluster_centers_, next(iter(peers.values())))
        )
        assert mine <= theirs * 1.01
        return f"{n_iter} iterations; cost {mine / theirs:.4f} of the peer's"

    peers = {"faiss": by_faiss, "scikit-learn": by_sklearn("lloyd")}
    if k <= 100:  # with more, its table of bounds makes it the slowest by far
        peers["scikit-learn elkan"] = by_sklearn("elkan")
    job = f"same start, {shape} {len(X) // 1000}k × {width}, k={k:,}"
    race(job, lambda: ours.fit(X), peers, check, target=3)


@pytest.mark.parametrize(
    ("name", "k"),
    [
        ("tiny", 3),
        ("S1", 15),
        ("A3", 50),
        ("letter", 26),
        ("Birch1", 100),
        ("blobs", 100),
        ("Reuters", 20),
    ],
)
def test_defaults(race, name, k):
    X = load(name)

    def mean_inertia(kind):
        return np.mean([kind(k, random_state=seed).fit(X).inertia_ for seed in range(10)])

    def check(mine, peers):
        [theirs] = peers.values()
        assert mine <= theirs * (1 + 1e-6)
        return f"mean inertia {mine / theirs:.4f} of the peer's"

    peers = {"scikit-learn": lambda: mean_inertia(cluster.KMeans)}
    race(
        f"defaults, ten seeds, {title(name)}, k={k}", lambda: mean_inertia(KMeans), peers, check, 3
    )


@pytest.mark.parametrize("n_rows", [1, 200_000])
@pytest.mark.parametrize("method", ["predict", "transform"])
def test_queries(race, method, n_rows):
    X = load("blobs")
    ours = KMeans(100).fit(X[:5000])
    peer = cluster.KMeans(100, init=ours.cluster_centers_, max_iter=1).fit(X[:100])
    peer.cluster_centers_ = ours.cluster_centers_.astype(np.float32)

    def check(mine, peers):
        assert np.isclose(mine, peers["scikit-learn"], rtol=1e-3).mean() > 0.9999

    race(
        f"`{method}`, {n_rows:,} × 30, k=100",
        lambda: getattr(ours, method)(X[:n_rows]),
        {"scikit-learn": lambda: getattr(peer, method)(X[:n_rows])},
        check,
    )


@pytest.mark.parametrize(("n_rows", "step"), [(200_000, 2048), (1000, 1)])
def test_online(race, n_rows, step):
    X = blobs(n_rows, 30, 20)[0]

    def feed(model):
        model.partial_fit(X[: max(step, 100)])
        for start in range(max(step, 100), n_rows, step):
            model.partial_fit(X[start : start + step])
        return model.cluster_centers_

    def check(mine, peers):
        ratio = cost(X, mine) / cost(X, *peers.values())
        assert ratio <= 1.01
        return f"cost {ratio:.3f} of the peer's"

    peers = {"MiniBatchKMeans": lambda: feed(cluster.MiniBatchKMeans(20, random_state=0))}
    race(
        f"OnlineKMeans, {n_rows:,} × 30 by {step:,}, k=20",
        lambda: feed(OnlineKMeans(20)),
        peers,
        check,
    )


@pytest.mark.parametrize("name", ["BFR", "Coreset"])
def test_summaries(race, name):
    X = load("Birch1")

    def by_coreset():
        coreset = Coreset(n_clusters=100).fit(X)
        return KMeans(100).fit(coreset.points_, sample_weight=coreset.weights_)

    def check(model, peers):
        ratio = cost(X, model.cluster_centers_) / KMeans(100).fit(X).inertia_
        assert ratio <= 1.05
        return f"cost {ratio:.3f} of pyminer's KMeans on all rows"

    peers = {"scikit-learn KMeans": lambda: cluster.KMeans(100, random_state=0).fit(X)}
    race(
        f"{name}, Birch1, k=100",
        by_coreset if name == "Coreset" else lambda: BFR(100).fit(X),
        peers,
        check,
    )


@pytest.mark.parametrize(
    ("n_rows", "width", "kind"),
    [
        (100_000, 30, "full"),
        (100_000, 30, "diag"),
        (100_000, 2, "full"),
        (10_000, 100, "full"),
        (300, 4, "full"),
    ],
)
def test_mixture(race, n_rows, width, kind):
    X = blobs(n_rows, width, 10, spread=4 / width**0.5)[0]
    options = {"covariance_type": kind, "max_iter": 20, "tol": 0, "random_state": 0}

    def check(model, peers):
        mine, theirs = model.score(X), peers["scikit-learn"].score(X)
        assert mine >= theirs - 0.01 * abs(theirs)
        return f"log-likelihood {mine:.3f} against {theirs:.3f}"

    race(
        f"mixture, {kind}, {n_rows:,} × {width}, k=10, 20 steps",
        lambda: GaussianMixture(10, **options).fit(X),
        {"scikit-learn": lambda: mixture.GaussianMixture(10, **options).fit(X)},
        check,
        target=5,
    )


def test_spark(race, spark):
    from pyspark.ml import clustering
    from pyspark.ml.functions import array_to_vector

    X, k = load("blobs").astype(float), 100
    vectors = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1]).cast(pa.list_(pa.float64()))
    frame = spark.createDataFrame(pa.table({"features": vectors}))
    frame = (
        frame.select(array_to_vector("features").alias("features")).coalesce(2).localCheckpoint()
    )

    def check(model, peers):
        ratio = model.inertia_ / cost(X, peers["MLlib"].clusterCenters())
        assert ratio <= 1.005
        return f"inertia {ratio:.3f} of the peer's"

    peers = {"MLlib": lambda: clustering.KMeans(k=k, seed=0).fit(frame)}
    race(
        f"k-means on Spark, 200k × 30, k={k}", lambda: KMeans(k).fit(frame), peers, check, target=3
    )
