import pandas as pd
import pytest

from pyminer.bandits import UCB1, replay, simulate


@pytest.mark.parametrize(
    ("name", "text", "columns", "counts"),
    [
        ("prices.csv", "arm,reward\n9.99,1\n20.0,0\n20,1\n", {}, [1, 2]),
        ("bare.csv", "9.99,1\n20,0\n20,1\n", {"arm": 0, "rewards": 1}, [1, 2]),
        ("quiet.jsonl", "", {}, [0, 0]),
    ],
)
def test_files(tmp_path, name, text, columns, counts):
    (tmp_path / name).write_text(text)
    assert UCB1([9.99, 20]).partial_fit(tmp_path / name, **columns).counts_.tolist() == counts


@pytest.mark.parametrize("log", [[{"arm": "b", "reward": 1}], {"arm": ["b"], "reward": [1]}])
def test_dicts(log):
    assert UCB1(["a", "b"]).fit(log).counts_.tolist() == [0, 1]


def test_a_short_list_is_checked_like_any_log():
    with pytest.raises(ValueError, match="not uniformly random"):
        replay(UCB1(["a", "b"]), ["a"] * 190 + ["b"] * 10, [1] * 200)
    with pytest.raises(ValueError, match="row 1 is missing"):
        replay(UCB1(["a"]), ["a", None], [1, 1])


def test_a_frame_of_means_goes_by_its_arms():
    means = pd.DataFrame({"b": [1] * 100, "a": 0})
    assert simulate(UCB1(["a", "b"]), means, 100).pulls.argmax() == 1


def test_the_names_of_columns_are_not_taken_for_arms():
    with pytest.raises(TypeError, match="list of labels"):
        UCB1(pd.DataFrame({"headline": ["a", "b"]})).select()
