"""OnlineKMeans, BFR and Coreset."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse

from pyminer.cluster import BFR, Coreset, KMeans, OnlineKMeans
from tests.cluster.blobs import blobs, cost, means_of, published

each_order = pytest.mark.parametrize("order", ["sorted", "shuffled"])


@cache
def birch(order):
    """The rows, and the cost of k-means on all of them."""
    X, labels = published("birch1")
    rows = (
        labels.argsort(kind="stable")
        if order == "sorted"
        else np.random.default_rng(0).permutation(len(X))
    )
    return X[rows], KMeans(100).fit(X).inertia_


def by_coreset(coreset):
    return KMeans(coreset.n_clusters).fit(coreset.points_, sample_weight=coreset.weights_)


def test_the_summary_of_three_points():
    model = BFR(1).fit([(5, 1), (6, -2), (7, 0)])
    assert model.counts_.tolist() == [3]
    assert np.allclose([model.sums_[0], model.sums_of_squares_[0]], [(18, -1), (110, 5)])


@pytest.mark.parametrize(("order", "load_size"), [("sorted", 3000), ("shuffled", 20_000)])
def test_bfr_on_birch1(order, load_size):
    X, best = birch(order)
    model = BFR(100, load_size=load_size).fit(X)
    assert model.inertia_ <= 1.05 * best
    seen = model.history_[["discard", "compressed", "retained"]].sum(axis=1)
    assert seen.tolist() == np.minimum(model.history_["load"] * load_size, len(X)).tolist()
    assert model.history_["discard"].iloc[-1] > 0.9 * len(X)


def test_bfr_keeps_exact_moments_far_from_the_origin():
    X, groups = blobs(6000, 3, 4, spread=99)
    X, weights = (X + 1e5).astype(np.float32), np.arange(6000) % 3
    model = BFR(4, load_size=500).fit(X, sample_weight=weights)
    means = means_of(X.astype(float), model.labels_, weights)
    assert len(set(zip(groups, model.labels_, strict=True))) == 4
    assert np.allclose(model.cluster_centers_, means, rtol=1e-12)
    assert np.allclose(
        model.variances_, means_of((X - means[model.labels_]) ** 2, model.labels_, weights)
    )


def test_the_mahalanobis_test_goes_by_each_columns_spread():
    X = blobs(2000, 2, 1, spread=0)[0] * [100, 1]
    model = BFR(1).fit(X)
    before = model.history_.iloc[-1]
    after = model.partial_fit([[200, 0], [0, 20]]).history_.iloc[-1]
    assert (after - before).to_dict() == {"load": 1, "discard": 1, "compressed": 0, "retained": 1}


@each_order
@pytest.mark.parametrize(
    ("way", "size"), [("fit", 1000), ("stream", 1000), ("merge", 1000), ("stream", 5000)]
)
def test_a_coreset_of_birch1(order, way, size):
    X, best = birch(order)
    coreset = Coreset(size, n_clusters=100)
    for part in np.array_split(X, {"fit": 1, "stream": 14, "merge": 4}[way]):
        if way == "merge":
            coreset.merge(Coreset(size, n_clusters=100).fit(part))
        else:
            coreset.partial_fit(part)
    assert len(coreset.weights_) <= size
    assert coreset.weights_.sum() == pytest.approx(coreset.n_rows_) == len(X)
    assert -by_coreset(coreset).score(X) <= 1.05 * best
    for centers in X[:1], X[::10_000], X[::1000], X[:100] * 3:
        whole = -KMeans(len(centers), init=centers).fit(centers).score(X)
        assert cost(coreset.points_, centers, coreset.weights_) == pytest.approx(whole, 0.05)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [60, 100])
def test_a_coreset_keeps_small_far_groups_and_weights(form, size):
    X = blobs(20_000, 3, 1, spread=0)[0]
    X[[5, 9000, 9001]] += [[1e3], [-1e3], [-1e3]]
    weights = np.arange(20_000) % 7.0
    coreset = Coreset(size, n_clusters=3).fit(form(X), sample_weight=weights)
    assert sparse.issparse(coreset.points_) == (form is not np.asarray)
    assert cost(X, by_coreset(coreset).cluster_centers_, weights) < 1.1 * 3 * weights.sum()


def test_few_rows_are_their_own_coreset():
    X = blobs(30, 2, 2)[0]
    coreset = Coreset().partial_fit(X[:10]).partial_fit(X[10:])
    assert np.array_equal(coreset.points_, X)
    assert (coreset.weights_ == 1).all()
    with pytest.raises(ValueError, match="different columns"):
        coreset.merge(Coreset().fit(X[:, :1]))


@each_order
def test_online_kmeans_comes_close_to_batch(order):
    X, groups = blobs(40_000, 5, 8, spread=6)
    X = X[groups.argsort()] if order == "sorted" else X
    assert OnlineKMeans(8).fit(X).inertia_ <= 1.05 * KMeans(8).fit(X).inertia_
    X, best = birch(order)
    assert OnlineKMeans(100).fit(X).inertia_ <= 1.15 * best


def test_online_centers_are_running_means_however_the_rows_are_split():
    X = blobs(500, 2, 3, spread=50)[0]
    whole, by_row = (OnlineKMeans(3, batch_size=64) for _ in range(2))
    buffer = np.empty((1, 2))
    for buffer[0] in X:
        by_row.partial_fit(buffer)
    assert np.array_equal(whole.partial_fit(X).cluster_centers_, by_row.cluster_centers_)
    assert np.allclose(whole.cluster_centers_, means_of(X, whole.predict(X)))
    assert whole.inertia_ == pytest.approx(cost(X, whole.cluster_centers_))


def test_a_late_cluster_takes_over_one_number_and_leaves_the_others():
    noise = blobs(100, 1, 1, spread=0)[0]
    model = OnlineKMeans(3, batch_size=100).partial_fit(np.vstack([noise[:20] + 50, noise[20:]]))
    model.partial_fit(noise - 500)
    assert model.predict([[50]]).tolist() == [0]
    assert sorted(model.counts_) == [20, 80, 100]
