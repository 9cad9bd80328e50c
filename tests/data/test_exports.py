"""Files as databases, R, pandas and spreadsheets export them."""

import zipfile

import numpy as np
import pandas
import pyarrow as pa
import pytest
from scipy import sparse

import pyminer
from pyminer import Baskets, Graph, Ratings, Rows


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.fixture(params=["loaded", "streamed"])
def _any_memory(request, monkeypatch):
    if request.param == "streamed":
        for module in ("tables", "baskets", "graph_files"):
            monkeypatch.setattr(f"pyminer.data.{module}.fit_in_memory", lambda files: False)


def edges(path, **options):
    graph = Graph(path, **options)
    return graph.nodes[np.transpose(graph.to_scipy().nonzero())].tolist()


EDGE_LISTS = {
    "psql": " source | target\n--------+--------\n  5 |  6\n  6 |  7\n  7 |  9\n(3 rows)\n\n",
    "sqlcmd": "a,b\r\n-----,-----\r\n5,6\r\n6,7\r\n7,9\r\n\r\n(3 rows affected)\r\n",
    "sqlite": "source  target\n------  ------\n5       6\n6       7\n7       9\n",
    "Markdown": "| a | b |\n|---|---|\n| 5 | 6 |\n| 6 | 7 |\n| 7 | 9 |\n",
    "R, filtered": '"a" "b"\n"2" 5 6\n"4" 6 7\n"8" 7 9\n',
    "R, without quotes": "a\tb\n1\t5\t6\n2\t6\t7\n3\t7\t9\n",
    "pandas, saved twice": "Unnamed: 0,a,b\n0,5,6\n1,6,7\n2,7,9\n",
}


@pytest.mark.parametrize("writer", EDGE_LISTS)
def test_edge_lists(saved, writer):
    assert edges(saved(EDGE_LISTS[writer])) == [[5, 6], [6, 7], [7, 9]]


BASKETS = {
    "pandas": ",0,1\n0,tea,jam\n1,tea,\n",
    "pandas, without its index": "0,1\ntea,jam\ntea,\n",
    "R": '"","V1","V2"\n"1","tea","jam"\n"2","tea",NA\n',
    "a form": "Item 1,Item 2\ntea,jam\ntea,\n",
    "yes and no": "tea,jam\nYes,Yes\nYes,No\n",
    "Postgres": "tea,jam\nt,t\nt,f\n",
    "NumPy arrays": "items\n['tea' 'jam']\n['tea']\n",
    "frozen sets": "items\n\"frozenset({'tea', 'jam'})\"\nfrozenset({'tea'})\n",
}


@pytest.mark.usefixtures("_any_memory")
@pytest.mark.parametrize("writer", BASKETS)
def test_baskets(saved, writer):
    assert list(map(set, Baskets(saved(BASKETS[writer], "a.csv")))) == [{"tea", "jam"}, {"tea"}]


def test_padded_columns_share_their_label_type(saved):
    assert Baskets(saved(",0,1\n0,7,x\n1,8,7\n")).items.tolist() == ["7", "8", "x"]


@pytest.mark.parametrize("title", ["Sales in May\n", "Sales:\n", "May, 2024\n\n", "Sales\n\n"])
def test_a_title_is_no_basket(saved, title):
    path = saved(title + "tea,plum jam\nrye,tea\nrye\n")
    with pytest.raises(ValueError, match="skip="):
        Baskets(path)
    assert Baskets(path, header=False).n_baskets == 4


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (Graph, "source,target\n1,2\n\ufeffsource,target\n2,3\n", "line 3 repeats the header"),
        (Graph, "a,b\n1,2\n4,5\na,b\n2,3\n", "line 4 repeats the header"),
        (Graph, "gene1,gene2\nTP53,BRCA1\nBRCA1,MDM2\n", "header=True"),
        (Graph, ",a,b\na,0,1\nb,1,0\n", "adjacency matrix"),
        (Graph, "0,1,0,1\n0,0,1,0\n1,0,0,0\n1,1,0,0\n", "adjacency matrix"),
        (Graph, "a,b\n1.23457E+12,5\n1.23457E+12,6\n", "spreadsheet rounded"),
        (Baskets, '"tea,jam"\n"rye,tea"\njam\n', "is one cell"),
        (Baskets, "tea;jam;rye\nWAHR;FALSCH;WAHR\nFALSCH;WAHR;WAHR\n", "header"),
        (Ratings, "user,item,rating,time\n1,2,3,Mar 4\n", "has no year|is not a date"),
        (Baskets, "чай,молоко\n".encode("cp1251"), "encoding="),
        (Baskets, "牛奶,面包\n".encode("gbk"), "encoding="),
        (Baskets, "mąka,masło\n".encode("cp1250"), "encoding="),
        (Baskets, "café,thé\n".encode() + b"caf\xe9\n", "encoding="),
    ],
)
def test_what_would_be_misread_is_refused(saved, read, text, message):
    with pytest.raises(ValueError, match=message):
        read(saved(text))


def test_western_text_is_not_refused(saved):
    items = ("größe", "ação", "½ m²", "Þórður", "“x”")
    assert list(Baskets(saved(",".join(items).encode("cp1252")))) == [items]


@pytest.mark.usefixtures("_any_memory")
@pytest.mark.parametrize("spelling", ["100000.0", "1e+05"])
def test_whole_numbers_in_two_spellings(saved, spelling):
    path = saved(f"5,{spelling}\n100000,5\n")
    for labels in (lambda **o: Graph(path, **o).nodes, lambda **o: Baskets(path, **o).items):
        with pytest.raises(ValueError, match="label_type=int"):
            labels()
        assert labels(label_type=int).tolist() == [5, 100000]
        assert set(labels(label_type=str)) == {"5", "100000", spelling}
    with pytest.raises(ValueError, match=r"line 2.*plain integer"):
        list(Baskets(saved("1.0\n9007199254740993.0\n"), label_type=int))


def test_features(saved):
    assert np.isnan(Rows(saved("a\tb\n1.5\t2\n\\N\t3\n")).X[1, 0])
    assert Rows(saved("land,2020,2021\nFR,1.5,2\n")).feature_names == ["land", "2020", "2021"]
    batches = Rows(saved(f"id,x\n{2**60},1\n{2**60 + 1},2\n")).partitions().batches()
    assert pa.Table.from_batches(batches)["0"].to_pylist() == [2**60, 2**60 + 1]


def test_a_count_of_rows_is_not_copied(saved, tmp_path):
    path = saved("id,text\n--,----\n1,tea\n2,tea\n(2 rows)\n", "a.csv")
    pyminer.similarity.NearDuplicates().fit(path).write(tmp_path / "kept.csv")
    assert (tmp_path / "kept.csv").read_text() == "id,text\n--,----\n1,tea\n"


def test_workbooks(tmp_path):
    pyminer.write(pandas.DataFrame({"text": ["a\r\nb"], "n": 1}), tmp_path / "a.xlsx")
    assert list(pyminer.Documents(tmp_path / "a.xlsx", sheet="0")) == ["a\r\nb"]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "1,2")
    with pytest.raises(ValueError, match="unpack it"):
        Graph(tmp_path / "a.zip")


def test_ones_in_a_matrix_are_weights_only_if_they_add_up():
    assert not Graph(sparse.csr_array(np.eye(2))).weighted
    assert Graph(sparse.csr_array(np.eye(2)), weight=True).weighted
    twice = sparse.csr_array(([1.0, 1.0], [1, 1], [0, 2, 2]), (2, 2))
    assert Graph(twice).to_scipy()[0, 1] == 2
