import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from pyminer import Ratings
from tests.data.ratings_rows import rows_of
from tests.support import data_path

ROWS = [(0, 2, 4.5), (1, 0, 3.0)]
COLUMNS = {"who": [0, 1], "what": [2, 0], "stars": [4.5, 3.0]}


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        np.array(ROWS),
        COLUMNS,
        pd.DataFrame(COLUMNS).assign(price=9),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        sparse.csr_array([[0, 0, 4.5], [3, 0, 0]]),
    ],
)
def test_python_objects(data):
    assert repr(rows_of(Ratings(data))) == repr(ROWS)


def test_once_a_column_is_named_optional_ones_are_left_out():
    frame = pd.DataFrame(COLUMNS).assign(time=pd.to_datetime(["1970-01-02", "1970-01-03"]))
    assert rows_of(Ratings(frame)) == [(0, 2, 4.5, 86400), (1, 0, 3, 172800)]
    assert rows_of(Ratings(frame, user="what")) == [(2, 0), (0, 1)]


def test_bad_rows_are_named():
    with pytest.raises(ValueError, match="row 1, column 2: 'good' is not a number"):
        Ratings([(1, 1, 4), (1, 2, "good")])
    with pytest.raises(ValueError, match="row 1 has 2 values"):
        Ratings([(1, 1, 4), (1, 2)])


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("ml-latest-small/ratings.csv.gz", (100_836, 610, 9_724)),
        ("filmtrust/ratings.txt.gz", (35_497, 1_508, 2_071)),
    ],
)
def test_real_files(name, sizes):
    ratings = Ratings(data_path(f"ratings/{name}"))
    assert (ratings.n_ratings, len(ratings.users), len(ratings.items)) == sizes


@pytest.mark.parametrize(
    "names", [["movieId", "rating", "userId"], ["what", "stars", "Customer ID"]]
)
def test_usual_headers_say_what_a_column_is(names):
    frame = pd.DataFrame(COLUMNS)[["what", "stars", "who"]].set_axis(names, axis=1)
    assert rows_of(Ratings(frame)) == ROWS


@pytest.mark.parametrize(
    ("name", "times"), [("timestamp", [86400]), ("when", pd.to_datetime(["1970-01-02"]))]
)
def test_a_third_column_of_times_is_no_rating(name, times):
    frame = Ratings(pd.DataFrame({"who": [1], "what": [2], name: times})).to_frame()
    assert frame.to_dict("list") == {"user": [1], "item": [2], "time": [86400]}


def test_taken_rows_keep_only_their_own_labels():
    taken = Ratings(ROWS).take(np.array([1]))
    assert (rows_of(taken), taken.users.tolist()) == (ROWS[1:], [1])
    assert taken.partitions().collect().to_pylist() == [{"user": 1, "item": 0, "rating": 3}]
    with pytest.raises(ValueError, match="X has 1 rows, but y has 2"):
        taken.with_ratings([1, 2])


def test_a_dense_table_of_users_by_items_is_not_taken_for_rows():
    with pytest.raises(ValueError, match="as a sparse matrix"):
        Ratings(np.eye(5))


@pytest.mark.parametrize(
    ("header", "used"),
    [
        ("order_id,customer,product,quantity", "customer,product,quantity"),
        ("Order,Date,Customer,Article,Quantity,Price", "Customer,Article,Quantity,Date"),
        ("store,customer,product", "customer,product"),
        ("customer,product,orderId", "customer,product"),
        ("user,item,unit price,qty", "user,item,qty"),
        ("user,song,order_count", "user,song,order_count"),
        ("who,what,overall,vote_count", "who,what,overall"),
        ("timestamp,who,what,paid", "who,what,paid,timestamp"),
    ],
)
def test_the_other_columns_of_an_export_are_no_ratings(header, used):
    frame = pd.DataFrame(dict.fromkeys(header.split(","), (1, 2)))
    assert ",".join(Ratings(frame).headers.values()) == used


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("InvoiceNo,StockCode,Quantity,CustomerID", {}),
        ("InvoiceNo,StockCode,Quantity,CustomerID", {"user": "CustomerID"}),
        ("id,who,what,rating", {}),
        ("order,customer,description", {}),
    ],
)
def test_users_and_items_are_not_guessed_among_columns_out_of_order(header, named):
    with pytest.raises(ValueError, match="does not say which column holds the"):
        Ratings(pd.DataFrame(dict.fromkeys(header.split(","), (1, 2))), **named)


def test_ids_in_an_index_or_a_header_are_not_passed_over():
    frame = pd.DataFrame(COLUMNS).assign(n=1)
    with pytest.raises(ValueError, match="reset_index"):
        Ratings(frame.groupby(["who", "what"]).sum())
    for wide in pd.crosstab(frame["who"], frame["what"]), {"al": {"Up": 1}, "bo": {"Up": 2}}:
        with pytest.raises(ValueError, match="table of users by items"):
            Ratings(wide)
    assert rows_of(Ratings(frame.set_index(["who", "what"], drop=False))) == ROWS


def test_a_matrix_is_read_as_scipy_reads_it():
    repeated = sparse.csr_array(([1.0, 2.0], [0, 0], [0, 2]), (1, 1))
    assert (rows_of(Ratings(repeated)), repeated.nnz) == ([(0, 0, 3)], 2)
    with pytest.raises(ValueError, match="row 1, column 0: the rating is nan"):
        Ratings(sparse.csr_array([[1, 2], [np.nan, 0]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,Up,Jaws,Heat\nann,4,5,1\nbo,3,2,2\n", "users by items"),
        ("7 1 1700000000\n8 2 1700000060\n", "rating=2 or time=2"),
    ],
)
def test_other_layouts_are_not_taken_for_ratings(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Ratings(tmp_path / "a.csv")
