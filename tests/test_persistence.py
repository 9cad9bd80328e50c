import datetime
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline

import pyminer
from pyminer._packing import pack, unpack
from pyminer.itemsets import FrequentItemsets

scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    st.binary(),
    st.dates(),
    st.decimals(allow_nan=False),
)


@pytest.fixture
def saved(tmp_path):
    pyminer.save(FrequentItemsets(1).fit([["tea", "jam"], ["tea"]]), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@given(
    st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(scalars, inner),
        max_leaves=8,
    )
)
def test_values_keep_their_types(value):
    assert repr(unpack(json.loads(json.dumps(pack(value, {}), allow_nan=False)), {})) == repr(value)


@pytest.mark.parametrize(
    "labels",
    [
        [7, "7", "007", ("a", 1), b"7", 2.5, 2**70],
        ["trailing\0", "é", ""],
        [datetime.date(2020, 1, 1), decimal.Decimal("1.10")],
        pd.Series(pd.to_datetime(["2020-01-01"])),
        pd.Series(pd.to_datetime(["2020-01-01T00:00Z"])),
        pd.Series([True, False]),
    ],
)
def test_labels_survive(tmp_path, labels):
    baskets = pyminer.Baskets(pd.DataFrame({"item": labels, "basket": 0}), basket=1, item=0)
    model = FrequentItemsets(1, max_len=1).fit(baskets)
    pyminer.save(model, tmp_path / "model")
    assert pyminer.load(tmp_path / "model").itemsets_.equals(model.itemsets_)


def test_a_damaged_file_is_refused_or_reads_the_same(saved):
    whole, expected = saved.read_bytes(), pyminer.load(saved).itemsets_
    for at in range(0, len(whole), 13):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert pyminer.load(saved).itemsets_.equals(expected)
            except (ValueError, MemoryError):
                continue


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(format=2), "newer"),
        (lambda header, arrays: header.update({"class": "os.system"}), "no model 'os.system'"),
        (lambda header, arrays: header["state"].pop("_counts"), "_counts"),
        (
            lambda header, arrays: arrays[header["state"]["_codes"]["array"]].fill(2),
            "not below items",
        ),
        (lambda header, arrays: arrays[header["state"]["_offsets"]["array"]].fill(1), "_offsets"),
        (lambda header, arrays: arrays.update(array0=np.array([print])), "[Oo]bject arrays"),
    ],
)
def test_an_altered_file_is_refused(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=message):
        pyminer.load(saved)


def test_what_cannot_be_saved_points_to_joblib(saved):
    before = saved.read_bytes()
    for model in (make_pipeline(FrequentItemsets()), FrequentItemsets().fit([[print]])):
        with pytest.raises(TypeError, match="joblib"):
            pyminer.save(model, saved)
    assert saved.read_bytes() == before


def test_tables_matrices_and_paths_keep_their_kind(tmp_path):
    def again(value):
        packed = json.dumps(pack(value, arrays := {}))
        return unpack(json.loads(packed), arrays)

    columns = {"genre": ["jazz", None], "tags": [["a"], []], "year": [1959, 2001]}
    frame = pd.DataFrame(columns, pd.Index(["007", 7], name="item"))
    pd.testing.assert_frame_equal(again(frame).assign(tags=0), frame.assign(tags=0))
    assert [*map(list, again(frame).tags)] == columns["tags"]
    assert (
        again(pl.DataFrame(columns)).to_pydict() == again(pa.table(columns)).to_pydict() == columns
    )
    assert again(sparse.eye_array(2, 3)).toarray().tolist() == [[1, 0, 0], [0, 1, 0]]
    assert again(tmp_path) == tmp_path


@pytest.mark.parametrize("arms", [pd.Index(["a", "b"]), {"a": 1, "b": 2}.keys()])
def test_other_collections_among_the_parameters_come_back_as_lists(tmp_path, arms):
    pyminer.save(pyminer.bandits.UCB1(arms), tmp_path / "model")
    assert pyminer.load(tmp_path / "model").arms == ["a", "b"]
