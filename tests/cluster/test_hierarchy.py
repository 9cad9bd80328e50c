import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import pyminer
from pyminer.cluster.hierarchy import Agglomerative
from tests.cluster.hierarchy_cases import words
from tests.support import basket_lists, data_path

OF_PAIRS = ["single", "complete", "average"]
IN_SCIPY = [*OF_PAIRS, "ward", "centroid"]
WITHOUT_MEANS = [*OF_PAIRS, "clustroid"]


@pytest.fixture(autouse=True)
def _small_inputs_take_the_path_of_large_ones(monkeypatch):
    """The other path is that of precomputed distances."""
    monkeypatch.setattr("pyminer.cluster.hierarchy._is_tall", lambda matrix: matrix.n_columns < 100)


def tree(X, linkage, metric="euclidean"):
    return Agglomerative(1, linkage=linkage, metric=metric).fit(X).linkage_matrix_


def points(n, width, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, width)) + 4 * random.normal(size=(7, width))[np.arange(n) % 7]


def clustroid(members, D):
    sums = D[np.ix_(members, members)].sum(axis=1)
    return members[np.flatnonzero(sums <= sums.min() * (1 + 1e-12))[0]]


def distance(a, b, D, linkage):
    """From the definitions. Means come from the squared distances between and within clusters."""
    if linkage == "clustroid":
        return D[clustroid(a, D), clustroid(b, D)]
    if linkage in OF_PAIRS:
        return {"single": np.min, "complete": np.max, "average": np.mean}[linkage](D[np.ix_(a, b)])
    ab, aa, bb = (np.mean(D[np.ix_(x, y)] ** 2) for x, y in [(a, b), (a, a), (b, b)])
    weight = 2 * len(a) * len(b) / (len(a) + len(b)) if linkage == "ward" else 1
    return np.sqrt(weight * max(ab - aa / 2 - bb / 2, 0))


def assert_each_merge_is_of_a_closest_pair(Z, D, linkage):
    clusters = {row: [row] for row in range(len(D))}
    gaps = {pair: D[pair] for pair in itertools.combinations(clusters, 2)}
    for node, (a, b, height, size) in enumerate(Z, len(D)):
        assert [gaps[a, b], min(gaps.values())] == pytest.approx([height, height], abs=1e-7)
        merged = sorted(clusters.pop(a) + clusters.pop(b))
        assert size == len(merged)
        gaps = {pair: gap for pair, gap in gaps.items() if a not in pair and b not in pair}
        gaps |= {(other, node): distance(c, merged, D, linkage) for other, c in clusters.items()}
        clusters[node] = merged
    assert len(clusters) == 1


def edit_distance(a, b):
    row = steps = np.arange(len(b) + 1)
    letters = np.array([*map(ord, b)])
    for at, letter in enumerate(a, 1):
        row = np.r_[at, np.minimum(row[1:] + 1, row[:-1] + (letters != ord(letter)))]
        row = np.minimum.accumulate(row - steps) + steps
    return row[-1]


def all_pairs(items, measure):
    return squareform([measure(*pair) for pair in itertools.combinations(items, 2)]).astype(float)


@pytest.mark.parametrize("linkage", IN_SCIPY)
@pytest.mark.parametrize(("n", "width"), [(2, 1), (65, 3), (1500, 2), (1100, 33)])
def test_the_tree_is_that_of_scipy(linkage, n, width):
    X = points(n, width)
    expected = hierarchy.linkage(X, linkage)
    np.testing.assert_allclose(tree(X, linkage), expected, 1e-9)
    for distances in (pdist(X), squareform(pdist(X))):
        np.testing.assert_allclose(tree(distances, linkage, "precomputed"), expected, 1e-9)


@pytest.mark.parametrize(
    ("linkage", "metric"),
    [*itertools.product(IN_SCIPY, ["euclidean"]), *itertools.product(OF_PAIRS, ["cosine"])],
)
@pytest.mark.parametrize("width", [24, 400])
def test_sparse_rows_and_cosines(linkage, metric, width):
    X = points(200, width) * (np.random.default_rng(1).random((200, width)) < 0.1)
    X[:, :2] = points(200, 2, seed=2)
    X[1] = X[0] + 1e-9 * (np.arange(width) == 0)
    expected = hierarchy.linkage(X, linkage, metric)
    for form in (X, sparse.csr_array(X), sparse.coo_matrix(X)):
        np.testing.assert_allclose(tree(form, linkage, metric), expected, 1e-8, 1e-15)


@given(
    arrays(int, st.tuples(st.integers(1, 14), st.integers(1, 3)), elements=st.integers(0, 3)),
    st.sampled_from([*IN_SCIPY, "clustroid"]),
)
def test_ties_are_broken_legally_and_each_cut_has_its_size(X, linkage):
    D = squareform(pdist(X))
    assert_each_merge_is_of_a_closest_pair(tree(D, linkage, "precomputed"), D, linkage)
    model = Agglomerative(1, linkage=linkage).fit(X)
    assert_each_merge_is_of_a_closest_pair(model.linkage_matrix_, D, linkage)
    for k in range(1, len(X) + 1):
        assert list(dict.fromkeys(model.cut(k))) == list(range(k))


@pytest.mark.parametrize("linkage", [*IN_SCIPY, "clustroid"])
def test_ties_across_leaves_and_blocks(linkage):
    X = np.random.default_rng(0).integers(0, 6, (90, 3))
    assert_each_merge_is_of_a_closest_pair(tree(X, linkage), squareform(pdist(X)), linkage)


@pytest.mark.parametrize("linkage", WITHOUT_MEANS)
def test_sets(linkage):
    sets = [*map(set, basket_lists("retail")[:40]), set(), set(), {"39"}]
    D = all_pairs(sets, lambda a, b: len(a ^ b) / max(len(a | b), 1))
    Z = tree(sets, linkage, "jaccard")
    assert_each_merge_is_of_a_closest_pair(Z, D, linkage)
    flags = np.array([[item in s for item in set().union(*sets)] for s in sets])
    for form in (flags, sparse.csr_array(flags)):
        np.testing.assert_array_equal(tree(form, linkage, "jaccard"), Z)


@pytest.mark.parametrize("linkage", WITHOUT_MEANS)
def test_strings(linkage):
    strings = [*words(40, letters="abé日😀"), "007", "7"]
    Z = tree(strings, linkage, "edit")
    assert_each_merge_is_of_a_closest_pair(Z, all_pairs(strings, edit_distance), linkage)
    np.testing.assert_array_equal(tree(pd.Series(strings), linkage, "edit"), Z)


def test_long_strings_of_many_letters():
    letters = "ab" * 300 + "".join(map(chr, range(0x4E00, 0x5200)))
    strings = [*words(11, 200, letters=letters), "a" * 64, "a" * 65, "", "b" * 128]
    D = all_pairs(strings, edit_distance)
    assert_each_merge_is_of_a_closest_pair(tree(strings, "average", "edit"), D, "average")


@pytest.mark.parametrize(
    ("n", "longest", "letters"),
    [(25, 6, "ab"), (40, 7, "abcdefghij"), (8, 90, [*map(chr, range(200, 400))])],
)
def test_single_linkage_skips_no_string_that_matters(n, longest, letters):
    strings = words(n, longest, letters=letters)
    strings += [text[:2] + letters[0] * (at % 3) + text[3:] for at, text in enumerate(strings)]
    D = squareform(all_pairs(strings, edit_distance))
    expected = hierarchy.cophenet(hierarchy.linkage(D, "single"))
    np.testing.assert_array_equal(hierarchy.cophenet(tree(strings, "single", "edit")), expected)


def test_lists_of_zeros_and_ones_are_flags():
    flags = [[1, 0, 1], [1, 1, 0], [0, 0, 1]]
    expected = hierarchy.linkage(flags, "average", "jaccard")
    np.testing.assert_allclose(tree(flags, "average", "jaccard"), expected)
    assert tree([[0, 1, 2], [2, 1, 3]], "average", "jaccard")[0, 2] == 0.5


@pytest.mark.parametrize("linkage", [*IN_SCIPY, "clustroid"])
def test_distances_that_round_below_zero_count_as_zero(linkage):
    D = squareform(pdist(np.tile(points(20, 3), (2, 1))))
    rounded = np.where(D == 0, -2e-16, D)
    expected = tree(D, linkage, "precomputed")
    np.testing.assert_array_equal(tree(rounded, linkage, "precomputed"), expected)


def test_ids_are_refused_unless_they_are_named():
    frame = pd.DataFrame({"customer_id": [1, 900, 2], "spend": [1.0, 1.1, 9.0]})
    with pytest.raises(ValueError, match="'customer_id' looks like an id"):
        Agglomerative().fit(frame)
    named = pyminer.Rows(frame, columns=list(frame))
    assert Agglomerative().fit_predict(named).tolist() == [0, 1, 0]


def test_clustroids_are_the_most_central_members():
    X = points(300, 3)
    model, D = Agglomerative(6, linkage="clustroid").fit(X), squareform(pdist(X))
    expected = [clustroid(np.flatnonzero(model.labels_ == label), D) for label in range(6)]
    assert model.clustroids_.tolist() == expected
    assert not hasattr(Agglomerative().fit(X), "clustroids_")


@pytest.mark.parametrize("linkage", IN_SCIPY)
def test_extreme_scales_and_offsets(linkage):
    X = np.round(points(300, 3) * 2**20) / 2**20
    expected = tree(X, linkage)
    np.testing.assert_allclose(tree(X + 2**31, linkage), expected, 1e-12)
    for scale in (2.0**-700, 2.0**700):
        np.testing.assert_array_equal(tree(X * scale, linkage), expected * [1, 1, scale, 1])
    # Floats cannot tell the points of the far group apart.
    X[:100] += 1e8
    np.testing.assert_allclose(tree(X, linkage), hierarchy.linkage(X, linkage), 1e-6)


@pytest.mark.parametrize("linkage", ["average", "centroid"])
def test_a_threshold_is_inclusive_and_cuts_as_scipy_does(linkage):
    X = points(200, 4)
    Z = tree(X, linkage)
    for threshold in Z[::9, 2]:
        model = Agglomerative(linkage=linkage, distance_threshold=threshold).fit(X)
        expected = hierarchy.fcluster(Z, threshold, "distance")
        assert model.labels_.tolist() == pd.factorize(expected)[0].tolist()
        assert model.n_clusters_ == expected.max()


def test_single_linkage_separates_rings():
    X, rings = make_circles(2000, noise=0.03, factor=0.5, random_state=0)
    assert adjusted_rand_score(rings, Agglomerative(linkage="single").fit_predict(X)) == 1


def test_ward_finds_the_clusters_of_s1_in_its_file():
    labels = Agglomerative(15, linkage="ward").fit_predict(data_path("tables/s1.data.gz"))
    assert adjusted_rand_score(np.loadtxt(data_path("tables/s1.labels0.gz")), labels) > 0.97


@pytest.mark.parametrize("linkage", ["single", "ward", "centroid"])
def test_points_need_linear_memory(linkage):
    line = np.arange(65_537.0)[:, None]
    line[40_000:] += 1e6
    with pyminer.config_context(memory_limit="40MB"):
        labels = Agglomerative(linkage=linkage).fit_predict(line)
        assert np.bincount(labels).tolist() == [40_000, 25_537]
        assert not tree(np.ones((65_537, 2)), linkage)[:, 2].any()


def test_a_matrix_that_cannot_fit_is_refused_with_its_size():
    with pyminer.config_context(memory_limit="1GB"), pytest.raises(MemoryError, match=r"17\.2 GB"):
        Agglomerative().fit(np.arange(65_537.0)[:, None])
    with pyminer.config_context(memory_limit="1MB"):
        assert len(tree(words(1000), "single", "edit")) == 999


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"metric": "cosine"}, [[1, 2], [0, 0]], "row 1 is all zeros"),
        ({"metric": "cosine", "linkage": "ward"}, [[1], [2]], "needs means"),
        ({"metric": "precomputed"}, [[0, 1, 2], [1, 0, 3]], "square"),
        ({"metric": "precomputed"}, [1, 2], "square"),
        ({"metric": "precomputed"}, [[0, 1], [2, 0]], "symmetric"),
        ({"metric": "precomputed"}, [[1, 0.2], [0.2, 1]], "not similarities"),
        ({"metric": "precomputed"}, [1, np.nan, 2], "row 0, column 2 is negative, NaN"),
        ({"metric": "precomputed"}, sparse.eye_array(2), "sparse"),
        ({"metric": "edit"}, ["a", None], "string 1 is missing"),
        ({"metric": "edit"}, [], "0 samples"),
        ({"metric": "precomputed"}, [[0, -1], [-1, 0]], "negative"),
        ({"metric": "precomputed", "linkage": "ward"}, [1e-200, 2e-200, 3e-200], "too small"),
        ({}, ["ab", "ac"], "metric='edit'"),
        ({"metric": "jaccard"}, np.array([[2, 0, 1], [0, 0, 1]]), "X > 0"),
        ({"metric": "jaccard"}, [{1}], "1 sample"),
        ({"n_clusters": 3, "distance_threshold": 1}, [[1], [2]], "either"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Agglomerative(**options).fit(X)


def test_an_altered_tree_does_not_load():
    model = Agglomerative().fit(points(9, 2))
    model.linkage_matrix_[3, 0] = 1e9
    with pytest.raises(ValueError, match="not a tree"):
        pickle.loads(pickle.dumps(model))
