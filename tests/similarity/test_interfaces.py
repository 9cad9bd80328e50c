"""The same items give the same answers from any container."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pyminer
from pyminer.similarity import LSHIndex, NearDuplicates, Shingler

FLAGS = np.array([[1, 0, 1], [1, 1, 0], [1, 0, 1]])


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_a_one_hot_row_finds_itself(dtype):
    array = FLAGS.astype(dtype)
    frame = pd.DataFrame(array, columns=["tea", "jam", "rye"])
    assert LSHIndex(radius=0.3).fit(array).query_one(array[0]) == [(0, 0), (2, 0)]
    assert LSHIndex(radius=0.3).fit(frame).query_one(frame.iloc[0]) == [(0, 0), (2, 0)]


def test_a_narrow_negative_code_finds_itself():
    codes = np.array([-1, -2, 0], np.int32)
    assert LSHIndex("hamming", radius=1).fit(codes).query_one(codes[0]) == [(0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("metric", "items"),
    [
        ("euclidean", lambda: iter([[0, 0], [0, 1], [5, 5]])),
        ("euclidean", lambda: pd.DataFrame({"embedding": [[0, 0], [0, 1], [5, 5]]})),
        ("hamming", lambda: iter([2, 3, 2**63 + 12])),
        ("hamming", lambda: pd.Series([2, 3, 2**63 + 12], dtype=object)),
    ],
)
def test_generators_and_columns_of_objects(metric, items):
    assert LSHIndex(metric, radius=1).fit(items()).pairs().to_numpy().tolist() == [[0, 1, 1]]


def test_an_earlier_batch_does_not_get_the_marks_of_the_last():
    first, last = ["tea rose", "jam fell"], ["Tea rose!", "rye held"]
    model = NearDuplicates().fit(first).partial_fit(last)
    with pytest.raises(ValueError, match="not those of the last partial_fit"):
        model.filter(first)
    assert model.filter(last) == ["rye held"]


def test_a_filtered_dict_keeps_its_texts():
    texts = {"a": "tea rose", "b": "Tea rose!"}
    assert NearDuplicates().fit(list(texts.values())).filter(texts) == {"a": "tea rose"}


def test_columns_in_another_order_are_refused(tmp_path):
    frame = pd.DataFrame({"x": [1, 0], "y": [0, 5]})
    pyminer.save(LSHIndex("euclidean", radius=1).fit(frame), tmp_path / "index")
    index, swapped = pyminer.load(tmp_path / "index"), frame[["y", "x"]]
    for call, data in [("query", swapped), ("partial_fit", swapped), ("query_one", swapped.loc[0])]:
        with pytest.raises(ValueError, match="fitted order"):
            getattr(index, call)(data)
    assert index.query_one(frame.loc[0]) == index.query_one([1, 0]) == [(0, 0)]


def test_readable_shingles_and_their_hashes_are_not_mixed_up():
    shingler, texts = Shingler(1), ["tea and jam", "rye"]
    hashed, readable = shingler.transform(texts), [*map(shingler.shingles, texts)]
    for held, asked in [(hashed, readable), (readable, hashed), (hashed.to_pylist(), readable)]:
        index = LSHIndex(radius=0.1).fit(held)
        assert index.query_one(held[0]) == [(0, 0)]
        for query, argument in [(index.query, asked), (index.query_one, asked[0])]:
            with pytest.raises(TypeError, match=r"Shingler\.transform"):
                query(argument)
    assert index.partial_fit(readable).query_one(readable[1]) == [(3, 0)]


def test_a_one_hot_row_of_two_columns():
    flags = np.array([[1, 0], [0, 1], [1, 1]])
    named = pd.DataFrame(flags, columns=["tea", "jam"])
    for held, rows in [(named, named.iloc), (sparse.csr_array(flags), flags), (flags > 0, flags)]:
        index = LSHIndex(radius=0).fit(held)
        assert [index.query_one(rows[at]) for at in range(3)] == [[(0, 0)], [(1, 0)], [(2, 0)]]
        assert index.query(rows[:])["match"].tolist() == [0, 1, 2]
    assert LSHIndex(radius=0).fit([[0, 1], [0]]).query_one(flags[0]) == [(0, 0)]
