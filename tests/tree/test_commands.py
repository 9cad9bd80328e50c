import io

import pandas as pd
import pytest

from tests.support import run_command
from tests.tree.tables import mixed


@pytest.fixture
def train(tmp_path):
    def train(target, *options):
        frame = mixed(300)[0].assign(target=target)
        frame.to_csv(tmp_path / "flats.csv", index=False)
        return run_command(
            "train",
            tmp_path / "flats.csv",
            "--target",
            "target",
            "--output",
            tmp_path / "model",
            *options,
        )

    return train


def predict(tmp_path, *options):
    status, out, _ = run_command("predict", tmp_path / "model", tmp_path / "flats.csv", *options)
    assert status == 0
    return pd.read_csv(io.StringIO(out))


def test_a_forest_of_classes(train, tmp_path):
    classes = mixed(300)[2]
    assert "3 classes, 6 features" in train(classes, "--model", "forest", "--n-estimators", 30).err
    found = predict(tmp_path, "--probabilities")
    assert list(found) == ["prediction", "probability_high", "probability_low", "probability_usual"]
    assert (found["prediction"] == classes).mean() > 0.98


def test_a_tree_of_numbers(train, tmp_path):
    price = mixed(300)[1]
    assert train(price, "--model", "tree").status == 0
    assert predict(tmp_path)["prediction"].tolist() == pytest.approx(price)


def test_whole_numbers_need_a_task(train):
    assert "--task" in train(range(300), "--model", "tree").err
    assert "a regression" in train(range(300), "--model", "tree", "--task", "regression").err


def test_two_fractions_are_regressed(train):
    assert "a regression" in train([0.5, 1.5] * 150, "--model", "tree").err
