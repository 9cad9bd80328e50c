import io
import json

import pandas as pd
import pytest

from tests.support import run_command


@pytest.fixture
def baskets(tmp_path):
    (tmp_path / "a.dat").write_text("1 2\n1 2 3\n1\n4\n")
    return tmp_path / "a.dat"


def table(*arguments):
    status, out, err = run_command(*arguments)
    assert (status, err) == (0, "")
    return pd.read_csv(io.StringIO(out))


@pytest.mark.parametrize("support", ["2", "0.5"])
def test_itemsets(baskets, support):
    found = table("itemsets", baskets, "--min-support", support)
    assert found.to_numpy().tolist() == [["[1]", 3, 0.75], ["[2]", 2, 0.5], ["[1, 2]", 2, 0.5]]
    assert len(table("itemsets", baskets, "--top-k", 4, "--exclude", 2)) == 4


def test_rules(baskets, tmp_path):
    options = ["--min-support", 2, "--consequents", 2, "--output", tmp_path / "rules.jsonl"]
    assert run_command("rules", baskets, *options) == (0, "", "")
    rule = json.loads((tmp_path / "rules.jsonl").read_text())
    assert (rule["antecedent"], rule["consequent"], rule["confidence"]) == ([1], [2], 2 / 3)


def test_a_long_table(tmp_path):
    (tmp_path / "a.csv").write_text("Order;Product\n1;tea\n1;jam\n2;tea\n")
    found = table(
        "itemsets", tmp_path / "a.csv", "--basket", "order", "--item", 1, "--min-support", 2
    )
    assert found["items"].tolist() == ['["tea"]']


def test_an_empty_result_names_the_highest_support(baskets):
    status, out, err = run_command("rules", baskets, "--min-support", 0.9)
    assert (status, out.count("\n")) == (0, 1)
    assert "highest support is 0.75" in err
