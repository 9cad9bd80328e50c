import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import pyminer
from pyminer.cluster import BFR, Coreset, GaussianMixture, KMeans, OnlineKMeans
from tests.cluster.blobs import blobs, by_appearance, cost, means_of, published
from tests.support import data_path

MODELS = [KMeans, OnlineKMeans, BFR, GaussianMixture]
FORMS = [np.asarray, sparse.csr_array]


def assert_nearest(X, model):
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    own = squares[np.arange(len(X)), model.labels_]
    assert (own <= squares.min(axis=1) * (1 + 1e-12)).all()
    assert model.inertia_ == pytest.approx(own.sum(), rel=1e-8, abs=1e-300)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("n_rows", "width", "k", "spread"),
    [(20_000, 2, 130, 9), (9000, 3, 5, 1), (6000, 9, 90, 9), (3000, 33, 70, 0), (900, 130, 11, 1)],
)
def test_the_same_steps_as_plain_lloyd(form, n_rows, width, k, spread):
    X = blobs(n_rows, width, k, spread)[0]
    weights = np.arange(n_rows) % 4 + 0.5
    theirs = cluster.KMeans(k, init=X[:k], max_iter=25, tol=0).fit(X, sample_weight=weights)
    ours = KMeans(k, init=X[:k], max_iter=25, tol=0).fit(form(X), sample_weight=weights)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.inertia_, ours.n_iter_) == (pytest.approx(theirs.inertia_), theirs.n_iter_)
    assert np.allclose(ours.counts_, np.bincount(ours.labels_, weights))
    assert np.allclose(ours.transform(form(X[:300])), theirs.transform(X[:300]), atol=1e-5)
    assert ours.score(form(X), sample_weight=weights) == pytest.approx(-ours.inertia_)
    assert (np.diff(ours.history_["inertia"]) <= 0).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    width=st.integers(1, 40),
    k=st.integers(1, 100),
    shape=st.sampled_from(["grid", "scales", "outlier", "tails", "tight"]),
    scale=st.sampled_from([1e-60, 1e-20, 1, 1e17, 1e60]),
    seed=st.integers(0, 99),
)
def test_no_shortcut_ever_misses_the_nearest_center(width, k, shape, scale, seed):
    random = np.random.default_rng(seed)
    X = random.standard_normal((700, width))
    X = scale * {
        "grid": X.round(),
        "scales": X * 30.0 ** -np.arange(width),
        "outlier": np.vstack([X[1:], X[:1] * 1e9]),
        "tails": X / random.random((700, 1)) ** 2,
        "tight": X + 1e6 * random.integers(0, 3, (700, 1)),
    }[shape]  # fmt: skip
    model = KMeans(k, tol=0, random_state=seed).fit(X)
    assert_nearest(X, model)
    assert np.array_equal(model.predict(X), model.labels_)
    assert by_appearance(model.labels_)
    used = model.labels_.max() + 1
    assert used == min(k, len(np.unique(X + 0, axis=0)))
    assert np.allclose(model.cluster_centers_[:used], means_of(X, model.labels_), atol=1e-9 * scale)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("seed", range(5))
def test_labels_do_not_change_between_runs(kind, seed):
    X = [(0, 0), (0, 1), (50, 0), (50, 1), (0, 50), (1, 50)]
    model = kind(3, random_state=seed)
    assert model.fit_predict(X).tolist() == [0, 0, 1, 1, 2, 2]
    assert getattr(model, "inertia_", 1.5) == 1.5


@pytest.mark.parametrize(
    ("name", "k", "sse"),
    [
        ("s1", 15, 8.91765e12),
        ("a3", 35, 2.028674e10),
        ("a3", 50, 2.893742e10),
    ],
    ids=["S1", "A2", "A3"],
)
def test_published_sums_of_squares(name, k, sse):
    X, labels = published(name)
    X, labels = X[labels < k], labels[labels < k]  # A2 is the first clusters of A3
    assert KMeans(k, init=means_of(X, labels), tol=0).fit(X).inertia_ == pytest.approx(sse, 1e-6)
    for seed in range(10):
        assert KMeans(k, random_state=seed).fit(X).inertia_ == pytest.approx(sse, 1e-3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("width", [2, 12])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 2.0**18), (np.float64, 2.0**40)])
def test_far_from_the_origin(form, width, dtype, offset):
    X = (blobs(2000, width, 6)[0] * 8).round() / 8  # exact at any of the offsets
    near, far = (KMeans(6).fit(form((X + shift).astype(dtype))) for shift in (0, offset))
    assert np.array_equal(near.labels_, far.labels_)
    assert far.inertia_ == pytest.approx(near.inertia_, 1e-6)


def test_an_outlier_that_passes_through_a_cluster_leaves_no_trace():
    X = np.array([[1e15], [1], [2], [3], [10.1], [11], [11.9]])
    model = KMeans(3, init=[[11], [2], [-50]], tol=0).fit(X)
    assert model.cluster_centers_.ravel().tolist() == pytest.approx([11, 2, 1e15])
    assert model.inertia_ == pytest.approx(3.62)


@pytest.mark.parametrize("form", FORMS)
def test_cosine(form):
    X = np.abs(blobs(1500, 20, 7)[0])
    X[X < 2] = 0
    X[3] = 0
    lengths = 10.0 ** np.linspace(-200, 200, 1500)[:, None]
    model = KMeans(7, metric="cosine", tol=0).fit(form(X * lengths))
    distances = 1 - normalize(X) @ model.cluster_centers_.T
    assert np.allclose(model.transform(form(X)), distances)
    assert np.array_equal(np.delete(model.labels_, 3), np.delete(distances.argmin(axis=1), 3))
    assert np.allclose(model.cluster_centers_, normalize(means_of(normalize(X), model.labels_)))
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum() - 1)


def test_weights_count_like_repeats():
    X, repeats = blobs(400, 3, 4)[0], np.arange(400) % 3
    X[0] = 1e6  # of weight 0
    weighted = KMeans(4, init=X[1:5]).fit(X, sample_weight=repeats)
    repeated = KMeans(4, init=X[1:5]).fit(X.repeat(repeats, axis=0))
    assert np.allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert abs(KMeans(4).fit(X, sample_weight=repeats).cluster_centers_).max() < 100


@pytest.mark.parametrize("kind", [*MODELS, Coreset])
def test_64_bit_sparse_indices(kind):
    narrow = sparse.csr_array(blobs(1100, 9, 3)[0].clip(0))
    wide = narrow.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    models = [kind(8).fit(X) for X in (narrow, wide)]
    assert np.array_equal(*(m.weights_ if kind is Coreset else m.predict(wide) for m in models))


@pytest.mark.parametrize("kind", MODELS)
def test_too_few_rows_or_too_large_values(kind):
    with pytest.raises(ValueError, match="is 3, but X has only 2 sample"):
        kind(3).fit([[1], [2]])
    with pytest.raises(ValueError, match="overflow"):
        kind(2).fit([[1e200], [-1e200], [0]])


@pytest.mark.parametrize("kind", MODELS[:3])
@pytest.mark.parametrize("form", FORMS)
def test_fewer_distinct_rows_than_clusters(kind, form):
    with pytest.warns(ConvergenceWarning, match="only 2 of 4"):
        model = kind(4).fit(form(np.tile([[0.1, 0, 0.7], [0, 0.3, 0.7]], (3000, 1))))
    assert model.labels_.tolist() == [0, 1] * 3000
    assert model.inertia_ == pytest.approx(0, abs=1e-9)


def customers():
    X = blobs(60, 2, 3, spread=9)[0]
    return pd.DataFrame(
        {"name": [f"{n:03}" for n in range(60)], "visits": X[:, 0], "spend": X[:, 1]}
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(frame):
    table = frame(customers().to_dict("list"))
    model = KMeans(3).fit(table[["visits", "spend"]])
    found = model.predict_table(table[["spend", "name", "visits"]], id="name")
    assert type(found) is type(model.history_) is frame
    assert list(found["name"]) == list(table["name"])
    assert list(found["cluster"]) == model.labels_.tolist()
    assert list(model.centers_table().columns) == ["cluster", "size", "visits", "spend"]


def test_a_table_of_clusters_lines_up_with_a_filtered_frame():
    table = customers()[::-2]
    model = KMeans(3).fit(table[["visits", "spend"]])
    table = table.assign(cluster=model.predict_table(table)["cluster"])
    assert table["cluster"].tolist() == model.labels_.tolist()
    with pytest.raises(ValueError, match="one of the model's features"):
        model.predict_table(table, id="spend")


@pytest.mark.parametrize(("kind", "name"), [(KMeans, "init"), (GaussianMixture, "means_init")])
def test_first_centers_with_their_columns_in_another_order(kind, name):
    table = customers()[["visits", "spend"]]
    assert kind(2, **{name: table[:2]}).fit(table).n_features_in_ == 2
    with pytest.raises(ValueError, match=f"{name} has the columns"):
        kind(2, **{name: table[:2][["spend", "visits"]]}).fit(table)


def test_the_last_step_of_a_pipeline():
    features = customers()[["visits", "spend"]]
    steps = make_pipeline(StandardScaler(), KMeans(3)).set_output(transform="pandas").fit(features)
    assert np.array_equal(steps.predict(features), steps[-1].labels_)
    assert list(steps.transform(features)) == ["kmeans0", "kmeans1", "kmeans2"]
    assert steps[-1].inertia_ == pytest.approx(
        cost(steps[0].transform(features), steps[-1].cluster_centers_)
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CustomerID", np.arange(60) // 2),
        ("store id", np.arange(60) % 3),
        ("ticket", np.random.default_rng(0).permutation(60) + 1000),
        ("account", np.arange(60) ** 2),
    ],
)
def test_an_id_is_a_feature_only_by_choice(name, values):
    table = customers().rename(columns={"name": name}).assign(**{name: values})
    with pytest.raises(ValueError, match=f"'{name}' looks like an id"):
        KMeans(3).fit(table)
    assert KMeans(3).fit(pyminer.Rows(table, columns=list(table))).n_features_in_ == 3


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", range(1960, 2020)),
        ("age", np.random.default_rng(0).permutation(60) + 18),
        ("income", np.arange(60) ** 2),
        ("x", range(1, 61)),
        ("key", np.arange(60) % 12),
        ("index", np.linspace(99.5, 120, 60)),
        ("order_number", np.arange(60) % 9),
    ],
)
def test_ordinary_features_are_not_ids(name, values):
    table = customers().rename(columns={"name": name}).assign(**{name: values})
    assert KMeans(3).fit(table).n_features_in_ == KMeans(3).fit(table[:6]).n_features_in_ == 3


def test_spare_centers_lower_the_inertia_where_clusters_are_unclear():
    X = pd.read_csv(data_path("tables/letter.csv.gz")).iloc[:, 1:].to_numpy(float)[:8000]
    spared, plain = (
        np.mean(
            [KMeans(26, max_iter=most, random_state=seed).fit(X).inertia_ for seed in range(10)]
        )
        for most in (300, 64)  # so few iterations leave no room for spare centers
    )
    assert spared < 0.997 * plain


def test_words_that_end_in_id_are_features():
    table = customers()[["visits", "spend"]].set_axis(["paid", "FATTY ACID"], axis=1)
    assert KMeans(3).fit(table).n_features_in_ == 2
