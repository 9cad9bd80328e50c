import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import pyminer
from pyminer.similarity import LSHIndex, MinHash, NearDuplicates, Shingler
from tests.similarity.oracle import as_dict, corpus, jaccard, levenshtein


def within(distances, radius):
    return {(int(i), int(j)): distances[i, j] for i, j in np.argwhere(distances <= radius)}


def upper(found):
    return {pair: distance for pair, distance in found.items() if pair[0] < pair[1]}


def at_the_radius(metric, n, width=40):
    """Items, one query for each that lies just within the radius of it, and that radius."""
    random = np.random.default_rng(1)
    if metric == "jaccard":
        tokens = np.arange(n * width).reshape(n, width)
        return tokens[:, width // 10 :].tolist(), tokens[:, : -width // 10].tolist(), 0.2
    if metric == "hamming":
        bits = random.random((n, 8 * width)) < 0.5
        flips = random.random(bits.shape).argsort(1) < width
        return np.packbits(bits, 1), np.packbits(bits ^ flips, 1), width
    items, steps = random.normal(size=(2, n, width))
    steps -= items * ((items * steps).sum(1) / (items * items).sum(1))[:, None]
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    if metric == "euclidean":
        return 10 * items, 10 * items + 0.4999 * steps, 0.5
    return items, items + 0.2 * steps * np.linalg.norm(items, axis=1, keepdims=True), 0.01942


@pytest.mark.parametrize("metric", ["jaccard", "cosine", "euclidean", "hamming"])
@pytest.mark.parametrize("recall", [0.5, 0.95])
@pytest.mark.parametrize("width", [10, 200])
def test_recall_holds_at_the_radius(metric, recall, width):
    items, queries, radius = at_the_radius(metric, 3000, width)
    index = LSHIndex(metric, radius=radius, recall=recall).fit(items)
    found = index.query(queries)
    assert index.bands_ > 0
    assert (found["query"] == found["match"]).sum() / 3000 > recall - 3 * (
        recall * (1 - recall) / 3000
    ) ** 0.5


@pytest.mark.parametrize("offset", [1e3, 1e8])
def test_recall_holds_far_from_the_origin(offset):
    items, queries, radius = at_the_radius("euclidean", 2000, 3)
    found = LSHIndex("euclidean", radius=radius, rows=8).fit(items + offset).query(queries + offset)
    assert (found["query"] == found["match"]).sum() > 1965


@pytest.mark.parametrize(("metric", "radius"), [("cosine", 0.05), ("euclidean", 1.5)])
@pytest.mark.parametrize(("dtype", "width"), [("f4", 19), ("f8", 19), ("f4", 300)])
def test_vectors_agree_with_scipy(metric, radius, dtype, width):
    random = np.random.default_rng(0)
    noise = random.normal(0, 1 / width**0.5, (900, width))
    items = np.asfortranarray(random.normal(size=(300, width)).repeat(3, 0) + noise, dtype)
    distances = cdist(items, items, metric)
    expected = within(distances, radius)
    exact = LSHIndex(metric, radius=radius, recall=1.0).fit(items)
    assert as_dict(exact.query(items)) == pytest.approx(expected, abs=1e-12)
    assert as_dict(exact.pairs()) == pytest.approx(upper(expected), abs=1e-12)
    found = as_dict(LSHIndex(metric, radius=radius, rows=10).fit(items).pairs())
    assert found == pytest.approx({pair: expected[pair] for pair in found}, abs=1e-12)
    assert len(found) >= 0.99 * len(upper(expected))
    nearest = LSHIndex(metric, radius=np.inf).fit(items).query(items[:20], k=4)
    assert nearest["match"].tolist() == distances[:20].argsort(1)[:, :4].ravel().tolist()


def test_cosine_ignores_length_and_zero_vectors_match_nothing():
    items = np.array([[3, 4], [3e-100, 4e-100], [3e100, 4e100], [0, 0]])
    for options in ({}, {"bands": 4, "rows": 8}):
        index = LSHIndex("cosine", radius=1e-9, **options).fit(items)
        assert list(as_dict(index.pairs())) == [(0, 1), (0, 2), (1, 2)]
        assert index.query_one([0, 0]) == []
    assert LSHIndex("cosine", radius=0).fit(sparse.csr_array(items[:1])).query_one([3, 4]) == [
        (0, 0)
    ]


@pytest.mark.parametrize("n_bytes", [2, 8, 21])
@pytest.mark.parametrize("radius", [0, 3, 500])
def test_exact_hamming_agrees_with_counting(n_bytes, radius):
    random, n = np.random.default_rng(0), 30 if radius > 3 else 500
    bits = (random.random((n, 8 * n_bytes)) < 0.5).repeat(3, 0)
    bits ^= random.random(bits.shape) < 0.2 / n_bytes
    ones = bits.astype("f4")
    expected = within(ones @ (1 - ones).T + (1 - ones) @ ones.T, radius)
    index = LSHIndex("hamming", radius=radius, recall=1.0).fit(np.packbits(bits, 1))
    assert as_dict(index.pairs()) == upper(expected)
    assert as_dict(index.query(bits)) == expected
    assert (index.bands_ > 0) == (radius <= 3) or n_bytes == 2


def test_vectors_from_a_file_or_a_column_of_lists(tmp_path):
    vectors = [[0.0, 0.0], [3.0, 4.0]]
    (tmp_path / "vectors.csv").write_text("x,y\n0,0\n3,4\n")
    for data in (tmp_path / "vectors.csv", pl.Series(vectors), pl.Series(np.array(vectors))):
        assert as_dict(LSHIndex("euclidean", radius=5).fit(data).pairs()) == {(0, 1): 5}


def test_codes_of_any_kind():
    codes = [2**64 - 1, 2**64 - 2, 0]
    array = np.array(codes, np.uint64)
    for data in (
        codes,
        array,
        array.view(np.int64),
        pl.Series(array),
        array[:, None].view(np.uint8),
    ):
        index = LSHIndex("hamming", radius=1).fit(data)
        assert (
            index.query_one(2**64 - 1)
            == index.query_one(array[:1].view(np.uint8))
            == [(0, 0), (1, 1)]
        )


@given(
    strings=st.lists(st.text("ab今", max_size=12), min_size=1, max_size=20),
    radius=st.integers(0, 5),
    n_spare=st.sampled_from([None, 0, 1, 4]),
)
def test_edit_distance_is_exact(strings, radius, n_spare):
    strings += [text[1:] + "b" for text in strings[:5]] + ["a" + text for text in strings[:5]]
    expected = within(np.array([[levenshtein(a, b) for b in strings] for a in strings]), radius)
    bands = None if n_spare is None else radius + 1 + n_spare
    index = LSHIndex("edit", radius=radius, bands=bands).fit(strings)
    assert as_dict(index.query(strings)) == expected
    assert as_dict(index.pairs()) == upper(expected)


def test_planned_edit_index_agrees_with_a_scan():
    strings = [f"https://example.org/{text[:9]}" for text in corpus(2000)]
    index = LSHIndex("edit", radius=2).fit(strings)
    scanned = LSHIndex("edit", radius=np.inf).fit(strings).query(strings[:50])
    assert index.bands_ > 3  # every string has the first piece, so a spare band must stand in
    assert as_dict(index.query(strings[:50])) == as_dict(scanned[scanned.distance <= 2])


@given(
    sets=st.lists(st.lists(st.integers(0, 11), max_size=12), min_size=1, max_size=25),
    radius=st.sampled_from([0, 0.2, 0.3, 1 / 3, 0.7, 1]),
)
def test_exact_jaccard(sets, radius):
    rows = [set(row) for row in sets]
    expected = {
        (i, j): len(a ^ b) / len(a | b)
        for i, a in enumerate(rows)
        for j, b in enumerate(rows)
        if a and b and len(a ^ b) / len(a | b) <= radius
    }
    # The padding makes the index large enough for prefixes.
    index = LSHIndex(radius=radius, recall=1.0).fit(sets + [[]] * 70)
    assert as_dict(index.query(sets)) == expected
    assert as_dict(index.pairs()) == upper(expected)


def test_adding_and_removing_in_any_order():
    sets = [set(text.split()) for text in corpus(500, length=10)]
    random, index, held = np.random.default_rng(0), LSHIndex(radius=0.35, recall=1.0), []
    for _ in range(40):
        new = random.choice(
            sorted(set(range(500)) - set(held)), random.choice([0, 1, 3, 40]), False
        )
        index.partial_fit([sets[n] for n in new], [f"s{n}" for n in new])
        gone = set(random.permutation(held + list(new))[: random.choice([0, 2, len(held) // 3])])
        index.remove([f"s{int(n)}" for n in gone])
        held = [n for n in [*held, *new] if n not in gone]
        assert index.ids_.tolist() == [f"s{n}" for n in held]
        asked = sets[held[0] if held else 0]
        near = sorted(
            (n for n in held if jaccard(asked, sets[n]) >= 0.65),
            key=lambda n: -jaccard(asked, sets[n]),
        )
        for k in (None, 2):
            expected = [f"s{n}" for n in near[:k]]
            assert [match for match, _ in index.query_one(asked, k)] == expected
            assert index.query([asked], k)["match"].tolist() == expected
    whole = LSHIndex(radius=0.35, recall=1.0).fit([sets[n] for n in held], index.ids_)
    assert index.pairs().equals(whole.pairs())
    assert pickle.loads(pickle.dumps(index)).query(sets).equals(whole.query(sets))


def test_many_small_batches_leave_few_segments_and_end_up_hashed():
    index = LSHIndex("hamming", radius=2)
    codes = np.random.default_rng(0).integers(0, 2**63, 1200)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(index.fit([]).partial_fit, codes.reshape(-1, 3)))
    assert index.n_items_ == 1200
    assert len(index._segments) <= 7
    assert index.bands_ > 0


def test_a_removed_item_is_not_saved(tmp_path):
    index = LSHIndex("edit", radius=1).fit(["a", "b", "c", "d"], ["w", "x", "y", "private id"])
    pyminer.save(index.remove("private id"), tmp_path / "index")
    assert b"private id" not in (tmp_path / "index").read_bytes()
    assert pyminer.load(tmp_path / "index").n_items_ == 3


def test_ids_keep_their_types_and_the_input_is_copied():
    items, ids = np.zeros((3, 2)), [7, "7", "007"]
    index = LSHIndex("euclidean", radius=0).fit(items, ids)
    items += 1
    assert index.query_one([0, 0]) == [(7, 0), ("7", 0), ("007", 0)]
    assert index.remove(["7"]).query([[0, 0]])["match"].tolist() == [7, "007"]
    assert LSHIndex(radius=0).fit({"a": [1], "b": [1]}).pairs().iloc[0].tolist() == ["a", "b", 0]
    assert isinstance(LSHIndex("edit", radius=0).fit(pl.Series(["a"])).pairs(), pl.DataFrame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.partial_fit([[1, 2, 3]], [5]), "2 columns, but got 3"),
        (lambda index: index.partial_fit([[1, 2], [np.nan, 0]], [5, 6]), "row 1, column 0 is nan"),
        (lambda index: index.partial_fit([[1, 2], [3, 4]], [5, 20]), "20 is already"),
        (lambda index: index.partial_fit([[1, 2], [3, 4]], [5, 5]), "5 is repeated"),
        (lambda index: index.partial_fit([[1, 2]], [None]), "missing"),
        (lambda index: index.partial_fit([[1, 2]]), "need ids"),
        (lambda index: index.partial_fit([["a", "b"]], [5]), "real numbers"),
        (lambda index: index.remove([10, 30]), "unknown id 30"),
        (lambda index: index.remove(["10"]), "a str; the labels are int"),
        (lambda index: index.query([[1]]), "2 columns, but got 1"),
        (lambda index: index.query([1, 2]), "shape"),
        (lambda index: index.query([[1, 2]], k=0), "k must"),
        (lambda index: index.query_one(np.array([1, np.inf])), "inf"),
        (lambda index: index.query_one([1, 2], k=0), "k must"),
        (lambda index: index.query_one(np.zeros((2, 2))), "one item"),
        (lambda index: index.set_params(radius=2).partial_fit([[1, 2]], [5]), "radius was 5"),
    ],
)
def test_a_refusal_leaves_the_index_as_it_was(call, message):
    index = LSHIndex("euclidean", radius=5).fit([[0, 0], [3, 4]], [10, 20])
    with pytest.raises((ValueError, TypeError), match=message):
        call(index)
    assert index.query_one([0, 0]) == [(10, 0), (20, 5)]


def test_a_string_is_never_a_path():
    assert LSHIndex("edit", radius=0).fit([__file__]).query([__file__])["match"].tolist() == [0]
    assert len(NearDuplicates().fit([__file__, ""]).query(__file__)) == 1


def test_query_one_before_fit():
    with pytest.raises(NotFittedError):
        LSHIndex(radius=0).query_one([1])


def test_at_the_end_of_a_pipeline():
    texts = ["tea rose on monday", "jam fell"]
    pipeline = make_pipeline(Shingler(1), LSHIndex(radius=0.3)).fit(texts)
    asked = pipeline[:-1].transform(["Tea rose, Monday"])
    assert as_dict(pipeline[-1].query(asked)) == {(0, 0): 0.25}
    assert pipeline[-1].query_one(asked[0]) == [(0, 0.25)]
    with pytest.raises(TypeError, match="signatures"):
        make_pipeline(Shingler(1), MinHash(), LSHIndex(radius=0.3)).fit(texts)


def test_too_many_pairs_are_refused_early():
    index = LSHIndex("hamming", radius=1).fit(np.zeros(200_000, np.uint64))
    with pytest.raises(MemoryError, match="closer matches"):
        index.pairs()
    assert index.query_one(1, k=2) == [(0, 1), (1, 1)]
