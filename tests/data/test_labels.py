import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pyminer._labels import as_column, as_columns, as_rows, encode, encode_together
from pyminer._monitor import Monitor


def check_encoding(column, values):
    codes, labels = encode(as_column(column))
    assert labels.objects == sorted(set(values) - {None})
    assert [labels.objects[code] if code >= 0 else None for code in codes] == values


@given(
    st.lists(st.none() | st.integers(-(2**63), 2**63 - 1))
    | st.lists(st.none() | st.integers(-5, 40))
    | st.lists(st.integers())
    | st.lists(st.none() | st.text("ab\0é", max_size=20))
    | st.lists(st.binary(max_size=3))
)
def test_labels_are_numbered_in_sorted_order(values):
    check_encoding(values, values)


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize(
    "spell", [int, lambda n: n << 40, lambda n: f"https://example.org/{n}", "é{}".format]
)
def test_long_columns(spell, n_jobs):
    values = [
        spell(n) for n in np.random.default_rng(0).integers(-20_000, 20_000, 150_000).tolist()
    ]
    with Monitor("test", n_jobs):
        check_encoding(values, values)


@pytest.mark.parametrize(
    "column",
    [
        np.array(["b", None, "a", "b"], object),
        pd.Series(["b", np.nan, "a", "b"]),
        pd.Series(["b", pd.NA, "a", "b"], dtype=object),
        pd.Series(pd.Categorical(["b", None, "a", "b"], ["z", "b", "a"])),
        pl.Series(["b", None, "a", "b"]),
        pl.Series(["b", None, "a", "b"], dtype=pl.Categorical),
        pa.chunked_array([["x", "b", None], ["a", "b"]])[1:],
        iter(["b", None, np.str_("a"), "b"]),
    ],
)
def test_every_container_of_strings(column):
    check_encoding(column, ["b", None, "a", "b"])


@pytest.mark.parametrize("dtype", ["i1", ">i4", "u4", "u8", "f4", "f8"])
def test_every_array_of_numbers(dtype):
    check_encoding(np.array([9, 0, 3, 0, 9, 0], dtype)[::2], [9, 3, 9])


def test_values_at_the_edges():
    check_encoding(np.array([2**64 - 1, 1], np.uint64), [2**64 - 1, 1])
    check_encoding(np.array([0.0, np.nan, -0.0]), [0.0, None, 0.0])
    days = [datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)]
    check_encoding(np.array(days, "datetime64[D]"), days)


def test_types_stay_apart():
    (left, right), labels = encode_together([as_column([7, 8]), as_column(["7", "007"])])
    assert (labels.objects, left.tolist(), right.tolist()) == ([7, 8, "007", "7"], [0, 1], [3, 2])
    assert labels.find(["7", 7, "8"]).tolist() == [3, 0, -1]


@given(
    st.lists(st.lists(st.integers(0, 2**31) | st.text("aé", max_size=2), max_size=4), max_size=3),
    st.sampled_from([5, "ab"]),
)
def test_rows_read_the_same_whether_or_not_they_are_uniform(odd_rows, usual):
    rows = [[usual] * (n % 5) for n in range(40)] + odd_rows
    offsets, values = as_rows(rows)
    assert np.diff(offsets).tolist() == list(map(len, rows))
    assert values.tolist() == [value for row in rows for value in row]


def test_intervals_are_refused_by_name():
    with pytest.raises(TypeError, match="interval"):
        encode(as_column(pd.Series(pd.cut([1, 5], 2))))


def test_an_unknown_label_is_named():
    with pytest.raises(ValueError, match=r"unknown node '10' \(a str; the labels are int\)"):
        encode(as_column([10]))[1].locate(["10"], "node")


@pytest.mark.parametrize("convert", [as_column, as_rows, lambda matrix: as_columns(matrix, 2)])
def test_a_sparse_matrix_is_not_iterated(convert):
    with pytest.raises(TypeError, match="sparse matrix"):
        convert(sparse.eye_array(2, format="csr"))
