"""A table of each data class, in every form in which it may be saved, and in every encoding."""

import csv
import io
import json
import os
import threading
from collections import Counter

import numpy as np
import pandas
import polars
import pyarrow as pa
import pytest

from pyminer import Baskets, Documents, Graph, Ratings, Rows
from pyminer.data.files.options import FileOptions
from pyminer.data.files.pipe import open_once
from pyminer.data.files.source import Dialect
from tests.data.ratings_rows import rows_of

HEADER = ["user", "item", "rating"]
TABLE = [["zoë", "007", 4.5], ["bo", "NA", 1250.25], ["zoë", 'crème, "brûlée";', 3.0]] * 3


def edges(data, **options):
    graph = Graph(data, source="user", target="item", weight="rating", **options)
    return graph.nodes.tolist(), graph.to_scipy().toarray().tolist()


def features(data, **options):
    rows = Rows(data, target="item", columns=["user", "rating"], **options)
    return [column.tolist() for column in rows.features.values()], rows.y.tolist()


READERS = {
    "Baskets": lambda data, **options: list(Baskets(data, basket="user", item="item", **options)),
    "Documents": lambda data, **options: list(Documents(data, text="item", **options)),
    "Graph": edges,
    "Ratings": lambda data, **options: rows_of(Ratings(data, **options)),
    "Rows": features,
}


def written(rows=(HEADER, *TABLE), sep=",", decimal=".", **options):
    text = io.StringIO()
    if decimal != ".":
        rows = [[str(cell).replace(".", decimal) for cell in row] for row in rows]
    csv.writer(text, delimiter=sep, **options).writerows(rows)
    return text.getvalue()


FORMS = {
    "semicolons": written(sep=";", decimal=","),
    "tabs": written(sep="\t"),
    "spaces": written(sep=" "),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "padded": written(sep="|").replace("|", " , "),
    "title": written([["Sales in May"], [], HEADER, *TABLE]),
    "padded title": written([["Sales, May", "", ""], ["", "", ""], HEADER, *TABLE], ";", ","),
    "details of the export": written(
        [["By", "Ann", "Lee"], ["On", "May", "3"], [], HEADER, *TABLE]
    ),
    "comments": "# exported; by a, b\r\n" + written(),
    "groups above the header": written([["Who", "", "What"], HEADER, *TABLE]),
    "empty rows": written([HEADER, [], *TABLE[:2], ["", "", ""], *TABLE[2:], []]),
    "capitals": written([["USER ", "Item", "Rating"], *TABLE]),
    "separator after the header": written([[*HEADER, ""], *TABLE]),
    "separator after the rows": written([HEADER, *([*row, ""] for row in TABLE)]),
    "row numbers of R": written(
        [HEADER, *([str(n), *row] for n, row in enumerate(TABLE, 1))], quoting=csv.QUOTE_NONNUMERIC
    ),
}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in TABLE]


@pytest.fixture(params=READERS)
def check(request):
    read = READERS[request.param]

    def same_as_the_frame(data, **options):
        assert read(data, **options) == read(pandas.DataFrame(RECORDS))

    return same_as_the_frame


@pytest.mark.parametrize("form", FORMS)
def test_text_files(tmp_path, check, form):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        (tmp_path / "a.csv").write_bytes(FORMS[form].encode(encoding))
        check(tmp_path / "a.csv")


def test_dicts_and_json(tmp_path, check):
    check(RECORDS)
    check(iter(RECORDS))
    (tmp_path / "a.json").write_text(json.dumps(RECORDS, indent=2))
    check(tmp_path / "a.json")
    (tmp_path / "a").write_text("\r\n".join(map(json.dumps, RECORDS)), "utf-16")
    check(tmp_path / "a")


def save_workbook(path, **sheets):
    book = pytest.importorskip("openpyxl").Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path, check):
    data = [["Sales in May"], [], *([None, *row] for row in [HEADER, *TABLE])]
    check(save_workbook(tmp_path / "a.xlsx", Sales=data, Notes=[["by Ann"]]))
    path = save_workbook(tmp_path / "b.xlsx", Notes=[["by Ann"]], Sales=data)
    with pytest.raises(ValueError, match="sheet= one of 'Notes', 'Sales'"):
        check(path)
    check(path, sheet="sales", decimal=",")
    check(path, sheet=1)


def test_a_damaged_workbook(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", Sales=[HEADER])
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ValueError, match=r"cannot read .*a\.xlsx as a workbook"):
        Rows(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("n_before", [8190, 20_000])  # at the end of the first 64 kB, and beyond
def test_the_first_accent_may_come_late(tmp_path, monkeypatch, encoding, n_before):
    users = ["abc"] * n_before + ["Zoë", "€", *["abc"] * 9000, "Renée"]
    text = "user,item\n" + "".join(f"{user},123\n" for user in users)
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    monkeypatch.setattr("pyminer._config.batch_bytes", lambda: 1 << 16)
    assert list(Documents(tmp_path / "a.csv", text="user")) == users
    (tmp_path / "a.csv").write_bytes((text + "ë\n").encode(encoding))
    with pytest.raises(ValueError, match=f"line {len(users) + 2}: expected 2 cells"):
        Ratings(tmp_path / "a.csv")


def test_the_first_accent_may_be_far_into_the_header(tmp_path):
    names = [*(f"column{at:09}" for at in range(5000)), "größe"]
    (tmp_path / "a.csv").write_bytes(written([names, range(len(names))]).encode("cp1252"))
    assert Rows(tmp_path / "a.csv", columns="Größe").X.tolist() == [[5000]]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_the_first_accent_may_come_late_in_a_pipe(tmp_path, monkeypatch):
    monkeypatch.setattr("pyminer.data.files.pipe._KEPT_BYTES", 1 << 17)
    text = "tea\n" * 100_000 + "café\n" * 30_000
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[text.encode("cp1252")]).start()
    blocks = open_once(tmp_path / "pipe", FileOptions()).blocks(Dialect(), size=1 << 16)
    assert b"".join(block.text.data for block in blocks).decode() == text


def test_threads_change_neither_the_rows_nor_the_line_in_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("pyminer._config.batch_bytes", lambda: 256)
    monkeypatch.setattr("pyminer._monitor._automatic_threads", lambda: 3)
    rows = [(str(at), at % 7, at / 2) for at in range(300)] + [("x", 1, 0.5)]
    (tmp_path / "a.csv").write_text(written([HEADER, *rows]), newline="")
    assert rows_of(Ratings(tmp_path / "a.csv")) == rows
    (tmp_path / "a.csv").write_text(written([HEADER, *rows, (1, 1, "x"), *rows]), newline="")
    with pytest.raises(ValueError, match="line 303, column 'rating'"):
        Ratings(tmp_path / "a.csv")
    assert not [thread for thread in threading.enumerate() if "pyminer" in thread.name]


def test_dicts_of_items_and_of_amounts():
    assert list(Baskets([{"order": 1, "items": ["tea", "jam"]}])) == [("tea", "jam")]
    assert list(Baskets([Counter("aab"), {"c": 1, "a": 0}])) == [("a", "b"), ("c",)]
    assert Rows([{"a": 1, "b": 2}, {"b": 3, "a": 4}]).X.tolist() == [[1, 2], [4, 3]]
    assert Graph([{"source": 1, "target": 2, "a": 0, "b": 0}] * 2).n_edges == 1
    with pytest.raises(ValueError, match="basket= and item="):
        Baskets([{"order_id": 7, "product_id": 2}, {"order_id": 8, "product_id": 2}])
    with pytest.raises(TypeError, match="row 1 must be a dict"):
        Rows([{"a": 1}, (1,)])


@pytest.mark.parametrize(
    "names", ["Type,Source,Destination", "to,from,x", "id,Source URL,Target_URL"]
)
def test_usual_names_out_of_order_are_refused(names):
    frame = pandas.DataFrame([[1, 2, 3]], columns=names.split(","))
    with pytest.raises(ValueError, match=r"Name the columns, as in .*source="):
        Graph(frame)
    assert Graph(frame, source=0, target=1).nodes.tolist() == [1, 2]


@pytest.mark.parametrize(
    "data",
    [
        Baskets({"a": ["<tea>", 7]}),
        Documents({7: "<tea>"}),
        Graph([(7, "<tea>", 0.5)], weight=True),
        Rows([{"a": 7, "b": "<tea>"}], target="b"),
    ],
    ids=lambda data: type(data).__name__,
)
def test_a_notebook_shows_the_first_rows(data):
    assert "&lt;tea&gt;" in data._repr_html_()
    assert "7</td>" in data._repr_html_()


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pa.table])
def test_frames_of_plain_numbers(make):
    assert Rows(make({"a": [1, 2], "t": ["x", "y"], "b": [0.5, 3.0]}), target="t").X.tolist() == [
        [1, 0.5],
        [2, 3],
    ]
    assert np.isnan(Rows(make({"a": [1, None], "b": [0.5, 3.0]})).X[1, 0])
    assert Rows(make({"a": np.ones(2, np.float32)})).X.dtype == np.float32
