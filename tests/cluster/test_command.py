import io

import numpy as np
import pandas as pd
import pytest

from tests.cluster.blobs import blobs
from tests.support import run_command

X, GROUPS = blobs(90, 2, 3, spread=40)
LABELS = pd.factorize(GROUPS)[0].tolist()
TABLE = pd.DataFrame({"city": ["Oslo", "Lima"] * 45, "visits": X[:, 0], "spend": X[:, 1]})


def run(tmp_path, table, *arguments, name="table.csv"):
    path = tmp_path / name
    table.to_csv(path, index=False) if name.endswith("csv") else table.to_parquet(path)
    done = run_command("cluster", path, *arguments)
    return done, done.status == 0 and pd.read_csv(io.StringIO(done.out), dtype={"who": str})


@pytest.mark.parametrize("algorithm", ["kmeans", "online", "bfr", "mixture", "agglomerative"])
def test_each_algorithm(tmp_path, algorithm):
    centers = tmp_path / "centers.csv"
    options = "-k", 3, "--algorithm", algorithm, "--centers", centers, "--standardize"
    found = run(tmp_path, TABLE, *options)[1]
    assert found.to_dict("list") == {"row": list(range(90)), "cluster": LABELS}
    expected = TABLE.groupby(np.array(LABELS))[["visits", "spend"]].mean()
    assert np.allclose(pd.read_csv(centers)[["visits", "spend"]], expected)


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
@pytest.mark.parametrize(
    "ids",
    [[f"{7 * n % 90:05}" for n in range(90)], [f"c{n}" for n in range(90)], range(1000, 1090)],
)
def test_ids_and_text_are_left_out_and_said_to_be(tmp_path, ids, name):
    done, found = run(tmp_path, TABLE.assign(who=ids), "-k", 3, name=name)
    assert found.to_dict("list") == {"who": list(map(str, ids)), "cluster": LABELS}
    assert "Clustering on 'visits', 'spend'." in done.err
    assert "Left out as ids or text: 'city', 'who'." in done.err


def test_a_file_sorted_by_its_first_feature_keeps_it(tmp_path):
    table = pd.DataFrame({"income": np.arange(90) ** 2, "key": np.arange(90) % 12})
    assert "Clustering on 'income', 'key'." in run(tmp_path, table, "-k", 3)[0].err


def test_a_comma_at_the_end_of_each_line_is_no_id(tmp_path):
    found = run(tmp_path, TABLE.assign(**{"": None}), "-k", 3)[1]
    assert found.to_dict("list") == {"row": list(range(90)), "cluster": LABELS}


def test_named_columns_on_a_file_larger_than_memory(tmp_path):
    table = pd.concat([TABLE.assign(w=2)] * 60)
    options = "--id", "city", "--columns", "visits", "--columns", "spend", "--weight", "w"
    done, found = run(tmp_path, table, "-k", 3, *options, "--memory-limit", "1MB")
    assert found.to_dict("list") == {"city": table["city"].tolist(), "cluster": LABELS * 60}
    assert "3 clusters of 10,800 rows" in done.err


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (TABLE, [], "with -k"),
        (TABLE, ["-k", 91], "only 90"),
        (TABLE, ["-k", 2, "--linkage", "ward"], "--linkage does not apply"),
        (TABLE, ["-k", 2, "--columns", "city"], "'city'"),
        (TABLE, ["-k", 2, "--id", "name"], "no column 'name'"),
        (TABLE[["city"]].assign(user_id=1), ["-k", 2], "no columns of numbers"),
        (TABLE.assign(age=[3, 4, 3, "old", 5] * 18), ["-k", 2], "line 5, column 'age'"),
        (TABLE.assign(age=[3, None] * 45), ["-k", 2], "line 3, column 'age'"),
    ],
)
def test_errors(tmp_path, table, arguments, message):
    done = run(tmp_path, table, *arguments)[0]
    assert (done.status, done.out) == (2, "")
    assert message in done.err.splitlines()[-1]
