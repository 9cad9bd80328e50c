"""Counts and offsets beyond 2^31. Run these with `pytest -m large tests/test_large_counts.py`."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

import pyminer
from pyminer import _arrow
from pyminer.linear import LinearSVM
from pyminer.similarity import MinHash, Shingler
from pyminer.streams import BloomFilter, CountMin, HeavyHitters, HyperLogLog
from pyminer.tree import DecisionTreeClassifier

pytestmark = [pytest.mark.large, pytest.mark.process]
BEYOND = 2**31 + 1000


def at_the_end(values, dtype):
    """Zeros that are never written take no memory."""
    array = np.zeros(BEYOND + len(values), dtype)
    array[BEYOND:] = values
    return array


def test_more_items_than_that_in_one_call():
    ones = np.broadcast_to(np.int64(1), BEYOND)
    assert CountMin(0.1, confidence=0.5).fit(ones).count(1) == BEYOND
    assert HyperLogLog().fit(ones).n_items_ == BEYOND
    assert HeavyHitters(1).fit([1, 1], counts=[2**40] * 2).top()["count"][0] == 2**41


def test_a_dense_matrix_with_more_cells_than_that():
    X = np.zeros((BEYOND // 64 + 1, 64), np.float32)
    X[-1, -1] = 1
    few, y = X[-2:].copy(), [0, 1]
    for model in (LinearSVM(100), DecisionTreeClassifier()):
        assert np.flatnonzero(model.fit(few, y).predict(X)).tolist() == [len(X) - 1]
    X[-1, -1] = np.nan
    with pytest.raises(ValueError, match=f"row {len(X) - 1}, column 63"):
        LinearSVM().fit(few, y).predict(X)


def test_sparse_rows_whose_offsets_are_beyond_that():
    near = sparse.csr_array(np.eye(4, dtype=np.float32))
    far = near.copy()
    far.data, far.indices = at_the_end(near.data, np.float32), at_the_end(near.indices, np.int64)
    far.indptr = near.indptr.astype(np.int64) + BEYOND
    y = [0, 0, 1, 1]
    model = LinearSVM(solver="sgd", tol=None, max_epochs=3).fit(near, y)
    assert model.decision_function(far).tolist() == model.decision_function(near).tolist()


def test_texts_and_sets_whose_offsets_are_beyond_that():
    text = b"tea and jam"
    offsets = np.array([BEYOND, BEYOND + len(text)])
    texts = _arrow.strings((offsets, at_the_end(list(text), np.uint8)))
    assert Shingler(1).transform(texts).equals(Shingler(1).transform([text.decode()]))
    assert text.decode() in BloomFilter(10).fit(texts)
    sets = pa.LargeListArray.from_arrays([BEYOND, BEYOND + 2], at_the_end([4, 5], np.int32))
    assert np.array_equal(MinHash().transform(sets), MinHash().transform([[4, 5]]))
    assert pyminer.itemsets.FrequentItemsets(1).fit(sets).query([4, 5]) == 1


def test_a_saved_model_of_more_bytes_than_that(tmp_path):
    items = np.arange(1000)
    model = BloomFilter(1_750_000_000).fit(items)
    assert model.nbytes > BEYOND
    pyminer.save(model, tmp_path / "model")
    del model
    assert pyminer.load(tmp_path / "model").query(np.arange(2000)).sum() == len(items)
    (tmp_path / "model").unlink()
