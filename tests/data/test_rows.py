import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import pyminer
from pyminer import Rows
from pyminer._matrices import Matrix
from pyminer.data.row_batches import RowBatch
from tests.support import data_path

NUMBERS = np.random.default_rng(0).normal(size=(700, 4)).round(3)
FRAME = pd.DataFrame(NUMBERS, columns=list("abcd")).assign(kind=["x", "y"] * 350)


def streamed(rows):
    return RowBatch.join([RowBatch.from_arrow(b) for b in rows.number_batches().batches()])


@pytest.mark.parametrize(
    ("name", "n_rows", "width"),
    [
        ("a9a.gz", 32_561, 123),
        ("a9a.t.gz", 16_281, 123),
        ("adult.data.gz", 32_561, 15),
        ("adult.test.gz", 16_281, 15),
        ("california-housing.csv.gz", 20_640, 10),
        ("letter.csv.gz", 20_000, 17),
        ("s1.data.gz", 5000, 2),
        ("s1.labels0.gz", 5000, 1),
        ("a3.data.gz", 7500, 2),
        ("a3.labels0.gz", 7500, 1),
        ("birch1.data.gz", 100_000, 2),
        ("birch1.labels0.gz", 100_000, 1),
    ],
)
def test_public_tables_open(name, n_rows, width):
    assert repr(Rows(data_path(f"tables/{name}"))).startswith(
        f"<Rows: {n_rows:,} rows of {width} feature"
    )


def test_a9a_is_what_scikit_learn_reads():
    rows = Rows(data_path("tables/a9a.gz"))
    X, y = load_svmlight_file(str(data_path("tables/a9a.gz")))
    assert (rows.X != X).nnz == 0
    assert rows.y.dtype == np.int64
    assert np.array_equal(rows.y, y)


def test_text_columns_and_gaps_of_real_tables():
    adult = Rows(data_path("tables/adult.data.gz"), target=-1)
    assert [adult.features[at][0].as_py() for at in (0, 1)] == [39, "State-gov"]
    assert set(adult.y) == {"<=50K", ">50K"}
    with pytest.raises(ValueError, match=r"line 1, column 1: .*State-gov.* is not a number"):
        _ = adult.X
    houses = Rows(data_path("tables/california-housing.csv.gz"), target="median_house_value")
    assert houses.features["total_bedrooms"].null_count == 207
    assert houses.features["ocean_proximity"][0].as_py() == "NEAR BAY"
    assert houses.y[0] == 452_600


@pytest.mark.parametrize(
    "make", [pd.DataFrame.copy, pl.from_pandas, pa.table, lambda f: f.to_dict("list")]
)
def test_frames(make):
    rows = Rows(make(FRAME), target="kind", columns=["c", "a"], weight=None)
    assert rows.feature_names == ["c", "a"]
    assert np.array_equal(rows.X, NUMBERS[:, [2, 0]])
    assert rows.y.tolist() == FRAME["kind"].tolist()


def test_categories_and_codes_stay_as_they_are(tmp_path):
    frame = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "M", "L"]), "zip": ["007", "7"]})
    features = Rows(frame).features
    assert features["size"].dictionary.tolist() == ["S", "M", "L"]
    frame.to_csv(tmp_path / "a.csv", index=False)
    for rows in (Rows(frame), Rows(tmp_path / "a.csv", header=True)):
        assert rows.features["zip"].tolist() == ["007", "7"]
    assert Rows(tmp_path / "a.csv", target="zip").y.tolist() == ["007", "7"]
    with pytest.raises(TypeError, match=r"'size' .* does not hold numbers"):
        _ = Rows(frame).X


def test_a_target_that_starts_with_whole_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n" * 500 + "1,2.5\n")
    assert Rows(tmp_path / "a.csv", target="y").y[-2:].tolist() == [2, 2.5]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl", "a.npy", "a.npy.gz", "a.svm"])
def test_files_whole_and_in_batches(tmp_path, name):
    path, y, target = tmp_path / name, np.arange(700) % 3, "y"
    frame = FRAME.drop(columns="kind").assign(y=y)
    if name == "a.svm":
        dump_svmlight_file(NUMBERS, y, str(path))
        target = None
    elif "npy" in name:
        np.save(buffer := io.BytesIO(), frame.to_numpy())
        path.write_bytes((gzip.compress if "gz" in name else bytes)(buffer.getvalue()))
        target = -1
    elif name == "a.csv":
        frame.to_csv(path)  # with its index, which is no feature
    else:
        pyminer.write(frame, path)
    whole = Rows(path, target=target)
    with pyminer.config_context(memory_limit=80_000):
        large = Rows(path, target=target)
        assert not large.in_memory
        assert large.n_rows == 700
        parts = streamed(large)
    for X, found in ((whole.X, whole.y), (parts.X, parts.target)):
        assert np.allclose(sparse.csr_array(X).toarray(), NUMBERS, rtol=1e-15, atol=0)
        assert found.tolist() == y.tolist()


def test_a_column_of_vectors():
    rows = Rows(pa.table({"v": NUMBERS[:, :3].tolist(), "d": NUMBERS[:, 3]}))
    assert np.array_equal(rows.X, NUMBERS)
    with pytest.raises(ValueError, match="'v' holds vectors of 1 and of 2"):
        _ = Rows(pa.table({"v": [[1], [1, 2]]})).X


def test_cluster_frames(cluster_frame):
    rows = Rows(cluster_frame(pa.table(FRAME), 3), target="kind")
    found = streamed(rows)
    assert np.array_equal(found.X, NUMBERS)
    assert found.target.tolist() == FRAME["kind"].tolist()


@given(
    st.lists(st.dictionaries(st.integers(1, 30), st.floats(-1e300, 1e300)), min_size=1),
    st.sampled_from(["\n", "\r\n", " # a note\n", " \n\n"]),
)
def test_libsvm_lines(tmp_path_factory, lines, end):
    path = tmp_path_factory.getbasetemp() / "lines.svm"
    pairs = ["".join(f" {index}:{value!r}" for index, value in line.items()) for line in lines]
    path.write_bytes(end.join(f"+1 qid:3{text}" for text in pairs).encode())
    X = Rows(path).X.toarray()
    assert X.tolist() == [[line.get(at + 1, 0) for at in range(X.shape[1])] for line in lines]
    assert X.shape[1] == max(max(line, default=0) for line in lines)


@pytest.mark.parametrize("word", ["2:x", "2:nan", "-2:1", "2", "2:", "9999999999:1", "2:1e999"])
def test_a_bad_libsvm_word_is_named(tmp_path, word):
    (tmp_path / "a.svm").write_text(f"1 1:1\n\n-1 1:2 {word}\n")
    with pytest.raises(ValueError, match=f"a.svm, line 3: .* '{word}'"):
        _ = Rows(tmp_path / "a.svm").X


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matrices_are_not_copied(dtype):
    array = NUMBERS.astype(dtype)
    array.flags.writeable = False
    for view in (array, array[::2], array[::-1, 1:]):
        assert np.shares_memory(Matrix(view).data, array)
    assert np.shares_memory(Rows(array, target=-1).X, array)
    unsorted = sparse.csr_array(array)[:, ::-1][:, [2, 0, 1]]
    wide = unsorted.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert Matrix(unsorted).data is unsorted
    assert Matrix(wide).data is wide


def test_other_matrices_are_converted():
    for given_as in (np.asfortranarray(NUMBERS), NUMBERS.astype(">f8"), NUMBERS.tolist()):
        assert np.array_equal(Matrix(given_as).data, NUMBERS)
    twice = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), (1, 2))
    assert Matrix(twice).data.data.tolist() == [2, 5]
    assert twice.data.tolist() == [1, 2, 4]


@pytest.mark.parametrize(("part", "value"), [("indices", 4), ("indices", -1), ("indptr", 10**6)])
def test_a_damaged_matrix_is_refused(part, value):
    matrix = sparse.csr_array(NUMBERS)
    getattr(matrix, part)[5] = value
    with pytest.raises(ValueError, match="damaged"):
        Matrix(matrix)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X[::-1][::-1]])
def test_the_first_bad_number_is_named(form):
    X = NUMBERS.copy()
    X[[5, 9], [2, 0]] = np.inf, np.nan
    with pytest.raises(ValueError, match="infinity in row 5, column 2"):
        Matrix(form(X)).require_finite()
