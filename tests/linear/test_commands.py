import io

import numpy as np
import pandas as pd
import pytest

import pyminer
from tests.linear.problems import a9a, points
from tests.support import data_path, run_command

X, Y = points(200, 2)
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(Y > 0, "007", "7")})


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predicted(*arguments):
    run = run_command("predict", *arguments)
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out), dtype={"prediction": str})


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_tables(name):
    pyminer.write(FRAME, name)
    run = run_command(
        "train", name, "--target", "kind", "--model", "logistic", "--C", 2, "--output", "m"
    )
    assert (run.status, run.out) == (0, "")
    expected = pyminer.linear.LogisticRegression(2).fit(X, FRAME["kind"])
    pyminer.write(FRAME[["b", "a"]], "new.csv")
    found = predicted("m", "new.csv", "--probabilities")
    assert found["prediction"].tolist() == expected.predict(X).tolist()
    assert np.allclose(found["probability_7"], expected.predict_proba(X)[:, 1])


def test_a_file_without_a_header_may_keep_its_target():
    FRAME.to_csv("a.csv", header=False, index=False)
    FRAME[["a", "b"]].to_csv("b.csv", header=False, index=False)
    assert run_command("train", "a.csv", "--target", -1, "--output", "m").status == 0
    assert predicted("m", "a.csv").equals(predicted("m", "b.csv"))


@pytest.mark.parametrize("name", ["a.csv", "a.npy"])
def test_columns_chosen_by_number_are_found_again(name):
    table = np.column_stack([X, Y])
    np.savetxt("a.csv", table, delimiter=",")
    np.save("a.npy", table)
    run_command("train", name, "--target", 2, "--columns", 1, "--columns", 0, "--output", "m")
    expected = pyminer.linear.LinearSVM().fit(X[:, ::-1], Y).decision_function(X[:, ::-1])
    assert np.allclose(predicted("m", name, "--scores")["score"], expected)


def test_true_and_false_in_a_text_file_are_numbers():
    frame = FRAME.assign(flag=X[:, 0] > 0)
    frame.to_csv("a.csv", index=False)
    assert run_command("train", "a.csv", "--target", "kind", "--output", "m").status == 0
    expected = pyminer.linear.LinearSVM().fit(frame, "kind").decision_function(frame)
    assert np.allclose(predicted("m", "a.csv", "--scores")["score"], expected)


def test_a9a():
    assert run_command("train", data_path("tables/a9a.gz"), "--output", "m").status == 0
    found = predicted("m", data_path("tables/a9a.t.gz"))["prediction"].astype(int)
    assert np.mean(found == a9a("a9a.t")[1]) > 0.845


def test_libsvm_features_keep_their_numbers(tmp_path):
    (tmp_path / "a.svm").write_text("1 0:2 2:2\n-1 1:2\n")
    (tmp_path / "narrow.svm").write_text("0 1:2\n")
    (tmp_path / "wide.svm").write_text("1:2 9:5\n2:4\n")
    run_command("train", "a.svm", "--output", "m")
    assert predicted("m", "narrow.svm")["prediction"].tolist() == ["-1"]
    assert predicted("m", "wide.svm")["prediction"].tolist() == ["-1", "1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train a.csv --output n", "--target"),
        ("train a.csv --target kind --output a.csv", "is an input"),
        ("train a.csv --target kind --output no/n", "existing folder"),
        ("train a.csv --target a --output n", "continuous"),
        ("train gap.csv --target kind --output n", "line 3, column 'b': the value is missing"),
        ("train a.csv --target kind --max-depth 3 --output n", "--max-depth does not apply"),
        ("train a.csv --target kind --model tree --C 2 --output n", "--C does not apply"),
        ("train a.csv --target kind --model tree --n-estimators 2 --output n", "--n-estimators"),
        ("train a.csv --target kind --batch-size 9 --output n", "--solver minibatch"),
        ("train a.csv --target kind --first-index 0 --output n", "only to LIBSVM"),
        ("predict m a.csv --probabilities", "logistic"),
        ("predict a.csv a.csv", "not a saved model"),
    ],
)
def test_errors_are_one_line(tmp_path, arguments, message):
    pyminer.write(FRAME, "a.csv")
    (tmp_path / "gap.csv").write_text("a,b,kind\n1,2,x\n1,,y\n")
    run_command("train", "a.csv", "--target", "kind", "--output", "m")
    run = run_command(*arguments.split())
    assert run.status == 2
    assert message in run.err
    assert run.err.count("\n") == 1
