import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer._json_text import json_of
from pyminer.itemsets import FrequentItemsets

BASKETS = [["salt, coarse", 'a "b"', "=1+1", "007", "é\n"]]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize("baskets", [BASKETS, [[7, 2**60]], pl.Series(BASKETS)])
def test_sets_read_back_exactly(tmp_path, name, baskets):
    table = FrequentItemsets(1).fit(baskets).itemsets_
    pyminer.write(table, tmp_path / name)
    assert list(pyminer.Baskets(tmp_path / name, item="items")) == list(map(tuple, table["items"]))


def test_labels_stay_text_in_a_spreadsheet(tmp_path):
    labels = ["=1+1", "+1", "-x", "@a", "plain"]
    table = pd.DataFrame({"=label": labels, "id": 2**60 + 1, "score": -1.5})
    pyminer.write(table, tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=label", "'=1+1", "'+1", "'-x", "'@a", "plain"]
    assert rows[1][2] == "-1.5"
    pyminer.write(table, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [
        (label, "s") for label in labels
    ]
    assert (sheet["B2"].value, sheet["C2"].value) == (str(2**60 + 1), -1.5)


def test_json_has_no_infinity(tmp_path):
    pyminer.write(pd.DataFrame({"conviction": [np.inf, 0.1]}), tmp_path / "a.jsonl")
    lines = (tmp_path / "a.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [{"conviction": None}, {"conviction": 0.1}]


def test_an_empty_table_keeps_its_columns(tmp_path):
    pyminer.write(FrequentItemsets().fit([]).itemsets_, tmp_path / "a.csv")
    assert list(pd.read_csv(tmp_path / "a.csv").columns) == ["items", "count", "support"]


def test_a_failure_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(ValueError, match="32,767 characters"):
        pyminer.write(pd.DataFrame({"text": ["x" * 40_000]}), tmp_path / "a.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_bad_arguments(tmp_path):
    table = pd.DataFrame({"label": [7, "7"]})
    with pytest.raises(TypeError, match=r"'label'.*int and str"):
        pyminer.write(table, tmp_path / "a.csv")
    with pytest.raises(ValueError, match=r"\.csv"):
        pyminer.write(table[:1], tmp_path / "a.doc")
    with pytest.raises(FileNotFoundError, match="folder"):
        pyminer.write(table[:1], tmp_path / "missing" / "a.csv")


_floats = st.floats(allow_nan=False, allow_infinity=False)
_cells = [st.text(), st.integers(-(2**63), 2**63 - 1), _floats, st.booleans()]
_cells += [st.lists(st.none() | cell) for cell in _cells]
_cells.append(st.fixed_dictionaries({'a "b"': st.none() | _floats, "c": st.lists(st.text())}))


@pytest.mark.parametrize("cell", _cells, ids=range(len(_cells)))
@given(data=st.data())
def test_json_reads_back_exactly(cell, data):
    cells = data.draw(st.lists(st.none() | cell, min_size=1))
    texts = json_of(pa.array(cells)[1:]).to_pylist()
    assert repr([text and json.loads(text) for text in texts]) == repr(
        pa.array(cells)[1:].to_pylist()
    )


@pytest.mark.parametrize(
    ("index", "columns"),
    [([7, 3], ["n"]), (["a", "b"], ["index", "n"]), (pd.Index([7, 3], name="id"), ["id", "n"])],
)
def test_an_index_of_labels_is_written(tmp_path, index, columns):
    pyminer.write(pd.DataFrame({"n": [1, 2]}, index), tmp_path / "a.csv")
    assert list(pd.read_csv(tmp_path / "a.csv").columns) == columns


def test_a_sheet_is_ready_to_read(tmp_path):
    pyminer.write(pd.DataFrame({"item": ["x" * 40], "n": 1.5}), tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:B2")
    assert sheet.column_dimensions["A"].width > 40


@pytest.mark.parametrize(
    ("table", "record"),
    [
        (pd.Series([2], ["a"], name="n"), {"index": "a", "n": 2}),
        (
            pd.DataFrame({"month": pd.period_range("2021-03", periods=1, freq="M")}),
            {"month": "2021-03"},
        ),
        (pd.DataFrame({"band": pd.cut([1], [0, 5])}), {"band": "(0, 5]"}),
        (pd.DataFrame({"k": [1], "v": 2}).groupby("k").agg(["sum"]), {"k": 1, "v sum": 2}),
        (pd.DataFrame({"k": [1]}).set_index("k", drop=False), {"k": 1}),
        (pl.DataFrame({"kind": ["a"]}, {"kind": pl.Categorical}), {"kind": "a"}),
    ],
)
def test_what_frames_hold_after_some_work(tmp_path, table, record):
    for name, read in (("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet)):
        pyminer.write(table, tmp_path / name)
        assert read(tmp_path / name).to_dicts() == [record]
