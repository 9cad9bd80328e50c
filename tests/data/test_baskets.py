import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import pyminer
from pyminer import Baskets
from tests.support import data_path

EXPECTED = [{"tea", "jam", "rye"}, {"tea"}, {"jam"}]
LISTS = [["tea", "jam", "rye", "tea"], ["tea", None], ["jam"]]
PADDED = [[*row, None, None, None][:4] for row in LISTS]
ONE_HOT = {"tea": [True, True, False], "jam": [True, False, True], "rye": [True, False, False]}
SALES = {
    "shop": ["a", "a", "a", "a", "b", "b", "b", "b"],
    "Order": [1, 1, 2, 1, 1, 1, 1, 1],
    "item": ["tea", "jam", "tea", "rye", "jam", "oil", "oil", "oil"],
    "amount": [1.0, 2, 1, 0.5, 1, 0.1, 0.2, -0.3],
}


def sets(data, **options):
    return [set(basket) for basket in Baskets(data, **options)]


@pytest.fixture(params=[False, True], ids=["loaded", "streamed"])
def _any_memory(request, monkeypatch):
    if request.param:
        for module in ("baskets", "tables"):
            monkeypatch.setattr(f"pyminer.data.{module}.fit_in_memory", lambda files: False)
        monkeypatch.setattr("pyminer._config.batch_bytes", lambda: 16)


@pytest.mark.parametrize(
    "data",
    [
        LISTS,
        (tuple(row) for row in LISTS),
        dict(enumerate(EXPECTED)),
        pd.Series(LISTS),
        pd.Series([np.array(row) for row in LISTS]),
        pd.DataFrame({"id": [1, 2, 3], "items": LISTS}),
        pd.DataFrame(PADDED),
        pd.DataFrame(PADDED, columns=["Item 1", "Item 2", "Item 3", "Item 4"]),
        pl.Series(LISTS),
        pl.DataFrame({"items": LISTS}).lazy(),
        pl.Series(LISTS, dtype=pl.List(pl.Categorical)),
        pa.chunked_array([[["x"], LISTS[0]], LISTS[1:]])[1:],
        np.array([["tea", "jam", "rye"], ["tea", "", ""], ["jam", "", ""]]),
        pd.DataFrame(ONE_HOT),
        pd.DataFrame(ONE_HOT).astype(pd.SparseDtype(bool, False)),
        pd.DataFrame(ONE_HOT).astype("boolean"),
        pl.DataFrame(ONE_HOT).cast(pl.UInt8),
        pd.DataFrame({"tea": [2, 1, -1], "jam": [0.5, np.nan, 3], "rye": [1, 0, 0], "oil": 0}),
    ],
)
def test_python_objects(data):
    assert sets(data) == EXPECTED


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_matrix_has_its_column_numbers_as_labels(kind):
    assert sets(kind(np.array([[0, 1, 0, 1], [0, 0, 0, 0]]))) == [{1, 3}, set()]


def test_flags_and_pivots_are_not_taken_for_items():
    assert sets([[True, False], [True, True]]) == [{0}, {0, 1}]
    assert sets(pd.crosstab(pd.Series([1, 1, 2]), pd.Series([0, 0, 1]))) == [{0}, {1}]


def test_one_hot_on_a_cluster(cluster_frame):
    assert sets(cluster_frame(pa.table(ONE_HOT), 2)) == EXPECTED


def test_sparse_entries_add_up_and_are_checked():
    matrix = sparse.csr_array(([1, -1, 2], [2, 2, 0], [0, 3]), (1, 3))
    assert sets(matrix) == [{0}]
    assert matrix.indices.tolist() == [2, 2, 0]
    matrix.indices[0] = 99
    with pytest.raises(ValueError, match="indices"):
        Baskets(matrix)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_long_table(kind):
    baskets = Baskets(kind(SALES), basket=["shop", "order"], item=2, quantity="amount")
    assert list(map(set, baskets)) == EXPECTED
    assert baskets.ids.objects == [("a", 1), ("a", 2), ("b", 1)]
    assert baskets.items.tolist() == ["jam", "rye", "tea"]


@pytest.mark.usefixtures("_any_memory")
@pytest.mark.parametrize(
    "name", ["sales.csv", "sales.tsv.gz", "sales.jsonl.zst", "sales.parquet", "sales.xlsx"]
)
def test_a_long_table_in_a_file(tmp_path, name):
    pyminer.write(pd.DataFrame(SALES), tmp_path / name)
    options = {"basket": ["shop", "order"], "item": "item", "quantity": "amount"}
    assert sets(tmp_path / name, **options) == EXPECTED
    assert Baskets(tmp_path / name, **options).ids.objects == [("a", 1), ("a", 2), ("b", 1)]


@pytest.mark.usefixtures("_any_memory")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"tea,jam,rye\ntea,,\njam,,\n"),
        ("a.csv", b"\xef\xbb\xbftea; jam ;rye\r\n\r\n;;\r\ntea\r\njam"),
        ("a.csv", b'# till 4\n"tea", "jam",rye\rtea\rjam\r'),
        ("a.txt", "tea\tjam\trye\ntea\njam\n".encode("utf-16")),
        ("a.csv", b"sep=;\ntea;jam;rye\ntea\njam\n"),
        ("a.dat", b"  tea   jam rye \ntea\n# a note\njam\n"),
        ("a", gzip.compress(b"tea|jam|rye\ntea\njam\n")),
        ("a.csv", b"tea,jam,rye\n1,1,1\n1,0,0\n0,1,0\n"),
        ("a.csv", b",tea,jam,rye\n0,True,True,True\n1,True,False,False\n2,False,True,False\n"),
        ("a.jsonl", b'{"items": ["tea", "jam", "rye"]}\n\n{"items": ["tea"]}\n{"items": ["jam"]}'),
    ],
)
def test_files_as_users_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert sets(tmp_path / name) == EXPECTED


def test_padding_read_by_pandas_is_no_item(tmp_path):
    (tmp_path / "a.csv").write_text("tea,jam,rye\ntea,,\njam,,\n")
    assert sets(pd.read_csv(tmp_path / "a.csv", header=None)) == EXPECTED
    assert sets(pd.read_csv(tmp_path / "a.csv", header=None, keep_default_na=False)) == EXPECTED
    assert Baskets(pd.DataFrame([[5, 6], [7, None]])).items.tolist() == [5, 6, 7]


@pytest.mark.usefixtures("_any_memory")
@pytest.mark.parametrize("odd", ["007", "+7", "7.5", "-0", "0x1F", "NA", "9" * 20])
def test_labels_are_integers_only_if_all_are(tmp_path, odd):
    (tmp_path / "a.dat").write_text("1 -2\n" * 20)
    assert sets(tmp_path / "*.dat")[0] == {1, -2}
    (tmp_path / "b.dat").write_text(f"7 {odd}\n")
    assert sets(tmp_path / "*.dat")[19:] == [{"1", "-2"}, {"7", odd}]
    with pytest.raises(ValueError, match=r"b\.dat, line 1.*plain integer"):
        sets(tmp_path, label_type=int)


def test_a_fitted_model_reads_later_files_to_its_own_label_type(tmp_path):
    (tmp_path / "a.dat").write_text("7\n")
    model = pyminer.itemsets.FrequentItemsets(1).fit([["7"], ["x"]])
    for data in (tmp_path / "a.dat", Baskets(tmp_path / "a.dat")):
        assert model.transform(data).toarray().tolist() == [[1, 0]]


@pytest.mark.usefixtures("_any_memory")
def test_exclude(tmp_path):
    (tmp_path / "a.dat").write_text("1 2\n2\n")
    assert (
        sets(tmp_path / "a.dat", exclude=["2"]) == sets([[1, 2], [2]], exclude=[2]) == [{1}, set()]
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame(SALES), {}, "basket= and item="),
        (pd.DataFrame({"order_id": [1, 1, 2], "product_id": [5, 6, 5]}), {}, "basket= and item="),
        (pd.DataFrame(SALES), {"item": "item"}, "basket="),
        (pd.DataFrame(SALES), {"basket": "till", "item": "item"}, "no column 'till'.*shop, Order"),
        ({"a": [1, None], "b": [1, 2]}, {"basket": "a", "item": "b"}, "row 1, column 'a'.*missing"),
        ([1, 2], {}, "row 0 must be a list"),
        ([], {"seperator": ","}, "seperator"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Baskets(data, **options)


@pytest.mark.parametrize(
    ("name", "options", "n_baskets", "n_items"),
    [
        ("retail.dat.gz", {}, 88_162, 16_470),
        ("connect-part.dat.gz", {}, 10_000, 116),
        ("kosarak-part.spmf.txt.gz", {}, 69_999, 21_144),
        ("groceries.csv.gz", {}, 9_835, 169),
        ("BreadBasket_DMS.csv.gz", {"basket": ["date", "transaction"], "item": "item"}, 9_531, 95),
    ],
)
def test_real_files(name, options, n_baskets, n_items):
    baskets = Baskets(data_path(f"baskets/{name}"), **options)
    assert (baskets.n_baskets, len(baskets.items)) == (n_baskets, n_items)


@pytest.mark.parametrize("top", ["Sales in May\n\n", "order,product\n"])
def test_a_title_or_a_header_is_not_taken_for_a_basket(tmp_path, top):
    (tmp_path / "a.csv").write_text(top + "tea,jam\nrye,tea\n")
    with pytest.raises(ValueError, match=r"line 1.*skip="):
        Baskets(tmp_path / "a.csv")
    assert Baskets(tmp_path / "a.csv", skip=1).n_baskets == 2


def test_a_long_table_is_not_taken_for_baskets():
    with pytest.raises(ValueError, match="basket= and item="):
        Baskets(data_path("baskets/BreadBasket_DMS.csv.gz"))
