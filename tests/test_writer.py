import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import pyminer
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
