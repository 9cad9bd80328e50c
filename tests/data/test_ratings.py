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
