"""JSON, sets in CSV, Matrix Market and LIBSVM, in the variants that their writers produce."""

import json

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer import Baskets, Documents, Graph, Ratings, Rows
from tests.data.ratings_rows import rows_of
from tests.support import data_path


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_a_json_key_may_first_occur_late(file):
    early = [{"title": "x" * 1000, "n": 1, "day": None}] * 1200
    late = {"title": "", "n": 2.5, "day": "2021-03-04", "text": "tea", "items": ["jam"], "m": 7}
    path = file("a.jsonl", [*early, late])
    assert list(Documents(path))[-1] == list(Documents(path, text="TEXT"))[-1] == "tea"
    assert list(Baskets(path))[-2:] == [(), ("jam",)]
    assert {key: column[-1].as_py() for key, column in Rows(path).features.items()} == late
    with pytest.raises(ValueError, match=r"no column 'body'. It has title, n, day, text, items, m"):
        Documents(path, text="body")
    assert list(Documents([file("b.jsonl", [{"text": "rye"}]), path]))[::1201] == ["rye", "tea"]


def test_json_as_python_writes_it(file):
    path = file("a.jsonl", [{"a": float("nan"), "b": 1}, {"a": 0.5, "b": 2}])
    np.testing.assert_array_equal(Rows(path).X, [[np.nan, 1], [0.5, 2]])
    hashes = [2**64 - 1, 2**64 - 2]
    path = file("a.jsonl", [{"user": user, "item": 1, "set": [user]} for user in hashes])
    assert rows_of(Ratings(path, user="user")) == [(user, 1) for user in hashes]
    assert list(Baskets(path)) == [(user,) for user in hashes]


@pytest.mark.parametrize(
    ("last", "message"),
    [("7", "line 20001, key 'user': '7' is not like"), ([7], "list"), (float("nan"), "line 20001")],
)
def test_a_json_label_keeps_its_type(file, last, message):
    path = file("a.jsonl", [{"user": 7, "item": 1}] * 20_000 + [{"user": last, "item": 1}])
    with pytest.raises((ValueError, TypeError), match=message):
        Ratings(path)


items = st.text(" ,;|\t\"'\n\\[]=é07", max_size=4) | st.just("NA")


@given(
    st.lists(st.sets(items, max_size=4), max_size=5) | st.lists(st.sets(st.integers(-9, 2**62))),
    st.sampled_from(["a.csv", "a.tsv", "a.csv.gz"]),
    st.sampled_from([{}, {"count": 3, "support": 0.5}, {"note": "a; b"}]),
)
def test_written_sets_read_back(tmp_path, sets, name, others):
    column = pandas.Series(list(map(tuple, sets)), dtype=object)
    pyminer.write(pandas.DataFrame({"antecedent": column, **others}), tmp_path / name)
    assert list(map(set, Baskets(tmp_path / name, item="antecedent"))) == sets
    if sets:
        assert list(map(set, Baskets(tmp_path / name))) == sets


def test_sets_in_other_files(tmp_path):
    sets = [("salt, coarse", "007"), ("tea",), ()]
    table = pandas.DataFrame({"items": sets, "count": 1})
    table.to_csv(tmp_path / "a.csv")
    pyminer.write(table, tmp_path / "a.xlsx")
    assert list(Baskets(tmp_path / "a.csv")) == list(Baskets(tmp_path / "a.xlsx")) == sets
    pyminer.write(table.assign(more=sets), tmp_path / "a.csv")
    with pytest.raises(ValueError, match="name one with item="):
        Baskets(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "tea,jam,rye\nTRUE,false,true\nfalse,True,false\n",
        "Sales in May,,\n,,\ntea,jam,rye\n1,0,1\n0,1,0\n",
        ",tea,jam,rye\n0,1.0,,1.0\n1,,1.0,\n",
    ],
)
def test_one_hot_files(file, text):
    assert list(Baskets(file("a.csv", text))) == [("tea", "rye"), ("jam",)]
    assert list(Baskets(file("a.csv", "1,0,1\n0,1,0\n"))) == [(0, 2), (1,)]


BANNER = "%%MatrixMarket matrix "
GENERAL, SYMMETRIC = [[0, 150], [2, 0]], [[0, 2], [2, 1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BANNER + "coordinate integer general\n% é\n\n2 2 2\n\n 1  2\t150 \n% x\n2 1 +2", GENERAL),
        ("%%matrixmarket MATRIX Coordinate REAL General\r2 2 2\r1 2 1.5e+2\r2 1 2.\r", GENERAL),
        (BANNER + "coordinate double general\r\n2 2 2\r\n1 2 1.5D+02\r\n2 1 .2d1\r\n", GENERAL),
        (BANNER + "array real general\n2 2\n0\n+2\n150\n0\n", GENERAL),
        (BANNER + "array real symmetric\n2 2\n0\n2\n1\n", SYMMETRIC),
        (BANNER + "coordinate real symmetric\n2 2 2\n2 1 2\n2 2 1\n", SYMMETRIC),
        (BANNER + "coordinate pattern symmetric\n2 2 1\n2 1\n", [[0, 1], [1, 0]]),
        (BANNER + "coordinate real general\n2 2 0\n", [[0, 0], [0, 0]]),
    ],
)
def test_matrix_market(file, text, expected):
    path = file("a", text)
    assert Graph(path).to_scipy().toarray().tolist() == Rows(path).X.toarray().tolist() == expected
    assert Graph(path).directed == ("symmetric" not in text)


def test_matrices_whose_values_are_no_weights(file):
    skew = BANNER + "coordinate real skew-symmetric\n2 2 1\n2 1 3\n"
    for text in (skew, BANNER + "coordinate complex hermitian\n2 2 1\n2 1 3 1\n"):
        assert repr(Graph(file("a", text), weight=False)) == "<Graph: 2 nodes, 1 undirected edge>"
    assert Rows(file("a", skew)).X.toarray().tolist() == [[0, -3], [3, 0]]
    wide = BANNER + "coordinate real general\n1 3 1\n1 3 5\n"
    assert Rows(file("a", wide)).X.toarray().tolist() == [[0, 0, 5]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 2 1\n1 2 1,5\n", "line 3: expected only numbers"),
        ("2 2 2\n1 2 1\n", "Truncated"),
        ("2 2 1\n1 2 1\n2 1 1\n", "Line 4"),
        ("2 2 1\n0 2 1\n", "Line 3"),
    ],
)
def test_bad_matrix_market(file, body, message):
    with pytest.raises(ValueError, match=message):
        Graph(file("a.mtx", BANNER + "coordinate real general\n" + body))


@pytest.mark.parametrize(
    "text",
    [
        "# made by hand\n+1\n-1 1:2 3:.5 # why\n",
        "1.0e0 \r\n\r\n-1e0\t1:+2.\t3:5E-1",
        "\ufeff1 qid:4\n-1 qid:4 3:0.5 1:2\n",
        "1 0:0\n-1 0:2 2:0.5\n",
    ],
)
def test_libsvm(file, text):
    rows = Rows(file("a", text))
    assert (rows.X.toarray().tolist(), rows.y.tolist()) == ([[0, 0, 0], [2, 0, 0.5]], [1, -1])


def test_libsvm_without_one_target(file):
    assert Rows(file("a", "1:1 2:1 3:1\n2:3\n")).y is None
    with pytest.raises(ValueError, match=r"line 1.*only one target"):
        Rows(file("a", "1,2 1:1\n")).load_batch()


def test_public_files_of_other_shapes():
    groups = Baskets(data_path("graphs/blogcatalog-labels.txt"))
    assert groups.n_baskets == 10_312
    assert Rows(data_path("graphs/email-Eu-core-department-labels.txt")).X.shape == (1005, 2)
    assert Rows(data_path("graphs/cora-labels.txt")).X.shape == (2708, 2)
    assert Graph(data_path("ratings/filmtrust/trust.txt")).n_edges == 1853
    movies = Documents(data_path("ratings/ml-latest-small/movies.csv.gz"), text="title")
    assert movies.n_documents == 9742
    cascades = Baskets(data_path("ads/memetracker-cascades.txt.gz"), sep=" ")
    assert cascades.n_baskets == 10_131


def test_comments_without_a_space_are_no_edges(file):
    assert Graph(file("a", "#my graph\n#by me\n1 2\n2 3\n")).nodes.tolist() == [1, 2, 3]
    assert Graph(file("a", "#tea #jam\n#jam rye\nrye #tea\n")).n_edges == 3


def test_integer_rows_among_comments_in_several_pieces(file):
    rows = [(n, -n - 1) for n in range(30_000)]
    text = "".join(f"{a}\t{b}\n" + "# 1 2\n \n" * (a % 999 == 0) for a, b in rows)
    assert list(Baskets(file("a", text))) == rows


def test_headers_that_would_lose_or_invent_data(file):
    with pytest.raises(ValueError, match="looks like a header"):
        Baskets(file("a.csv", "items\ntea,jam\nrye\n"))
    with pytest.raises(ValueError, match="several columns 'a'"):
        repr(Rows(file("a.csv", "a,a\n1,2\n")))
    assert list(Documents(file("a.txt", "News\n\nid\ttext\n1\ttea\n2\tjam\n"))) == ["tea", "jam"]
