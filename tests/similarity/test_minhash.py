import hashlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pyminer.similarity import MinHash, Shingler, amplify, choose_bands, s_curve


def agreements(union, common, n_hashes, n_pairs=2000):
    """For disjoint pairs of sets with this overlap, whether each slot agrees."""
    tokens = np.arange(n_pairs * union).reshape(n_pairs, union)
    extra = (union - common) // 2
    sides = (tokens[:, : common + extra], tokens[:, extra:] if extra else tokens[:, -common:])
    if not extra:
        sides = tokens, tokens[:, :common]
    first, second = (MinHash(n_hashes).transform(pa.array(list(side))) for side in sides)
    return first == second


@pytest.mark.parametrize("n_hashes", [100, 128])
@pytest.mark.parametrize(
    ("union", "share"), [(2, 0.6), (4, 0.6), (20, 0.6), (128, 0.68), (1000, 1.02)]
)
def test_estimates_are_unbiased_and_beat_independent_hashes(union, share, n_hashes):
    estimates = agreements(union, union // 2, n_hashes).mean(1)
    assert estimates.mean() == pytest.approx(0.5, abs=0.004)
    assert estimates.var() < share * 0.25 / n_hashes


@pytest.mark.parametrize("union", [5, 20, 100, 600])
@pytest.mark.parametrize("similarity", [0.4, 0.6, 0.8])
def test_bands_follow_the_s_curve(union, similarity):
    bands = agreements(union, round(union * similarity), 100).reshape(-1, 20, 5).all(2)
    assert bands.any(1).mean() == pytest.approx(s_curve(similarity, 20, 5), abs=0.04)
    assert bands.mean() == pytest.approx(similarity**5, rel=0.2)


@pytest.mark.parametrize(("threshold", "recall"), [(0.5, 0.5), (0.8, 0.3), (0.9, 0.9), (0.95, 0.6)])
@pytest.mark.parametrize("union", [20, 200])
def test_chosen_bands_reach_their_recall(threshold, recall, union):
    bands, rows = choose_bands(threshold, recall)
    agree = agreements(union, round(union * threshold), bands * rows)
    assert agree.reshape(-1, bands, rows).all(2).any(1).mean() > recall - 0.025
    assert s_curve(threshold, bands, rows) >= recall


@given(n=st.sampled_from([2, 50, 700, 70_000]), n_hashes=st.integers(1, 300), cut=st.floats(0, 1))
def test_a_union_has_the_least_of_its_parts(n, n_hashes, cut):
    """Small and large sets take different paths, which this ties together."""
    tokens, at = np.arange(n), int(cut**4 * n)
    rows = [tokens[:at], tokens[at:], tokens[::-1], np.tile(tokens[:at], 3 if n > 50 else 500)]
    first, second, whole, repeated = MinHash(n_hashes).transform(pa.array(rows))
    assert np.array_equal(np.minimum(first, second), whole)
    assert np.array_equal(first, repeated)


def test_a_token_hashes_by_its_value_in_any_container():
    words, numbers = [["tea", "é"], []], [[5, 2], []]
    for same in (
        [
            [{"é", "tea"}, None],
            pa.array([["tea", None, "é"], None]),
            pl.Series(words),
            pd.Series(words),
            (iter(row) for row in words),
            pd.DataFrame({"tea": [True, False], "é": [True, False]}),
            words,
        ],
        [
            [(np.int32(5), None, 2.0, np.nan), ()],
            pa.array(numbers, pa.list_(pa.uint8())),
            pa.array([[5.0, 2.0], []]),
            sparse.csr_array(([1, 3, 0], [5, 2, 1], [0, 2, 3])),
            numbers,
        ],
    ):
        *others, expected = map(MinHash().transform, same)
        assert all(np.array_equal(other, expected) for other in others)
    different = [[7], ["7"], [b"7"], [7.5], [(7,)], [("a", "b")], [("b", "a")], [2**70], [-7]]
    assert len(np.unique(MinHash().transform(different), axis=0)) == len(different)


def test_signatures_are_the_same_everywhere():
    texts = ["Tea é 今天 " + " ".join(map(str, range(n))) for n in (0, 30, 3000)]
    signatures = [
        MinHash(150).transform(Shingler(3, unit=u).transform(texts)) for u in ("word", "char")
    ]
    assert hashlib.sha256(np.array(signatures)).hexdigest()[:16] == "b49b371ad615365f"


def test_a_drawn_seed_is_kept():
    model = MinHash(random_state=None)
    assert np.array_equal(model.transform([[1, 2]]), model.transform([[2, 1]]))
    assert not np.array_equal(model.transform([[1]]), MinHash(random_state=None).transform([[1]]))


@pytest.mark.parametrize(
    ("sets", "message"),
    [(["a text"], "row 0.*Shingler"), ([[["a"]]], "a token must"), (3, "expected sets")],
)
def test_bad_sets(sets, message):
    with pytest.raises(TypeError, match=message):
        MinHash().transform(sets)


def test_curves_match_the_textbook():
    curve = s_curve([0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8], 20, 5)
    assert curve.round(3).tolist() == [0.006, 0.047, 0.186, 0.470, 0.802, 0.975, 1.0]
    steps = [("or", 4), ("and", 4), ("and", 4), ("or", 4)]
    assert amplify([0.2, 0.8], steps).round(7).tolist() == [0.0008715, 0.9999996]
    assert amplify(0.3, []) == 0.3
    assert s_curve([0, 1], 3, 3).tolist() == [0, 1]
    assert amplify(1e-30, [("or", 10)]) == pytest.approx(1e-29, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: amplify(1.5, []), "must be in"),
        (lambda: amplify(0.5, [("xor", 2)]), "xor"),
        (lambda: amplify(0.5, ("and", 2)), "pair"),
        (lambda: s_curve(0.5, 0, 1), "bands"),
        (lambda: choose_bands(0.8, 1.0), "recall"),
        (lambda: choose_bands(0, 0.9), "threshold"),
    ],
)
def test_bad_curves(call, message):
    with pytest.raises(ValueError, match=message):
        call()
