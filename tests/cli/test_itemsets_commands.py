import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import ROOT, run_command

EXAMPLE = ROOT / "examples" / "baskets.csv"
PYMINER = [sys.executable, "-m", "pyminer"]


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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no such file: missing.csv"),
        ([EXAMPLE, "--min-support", "1.5"], "min_support"),
        ([EXAMPLE, "--min-support", "lots"], "--min-support"),
        ([EXAMPLE, "--kind", "open"], "--kind"),
        ([EXAMPLE, "--output", "a.doc"], "a.doc"),
        ([EXAMPLE, "--output", EXAMPLE], "will not be overwritten"),
        ([EXAMPLE, "--memory-limit", "lots"], "memory_limit"),
        ([], "FILE"),
    ],
)
def test_an_error_is_one_line(arguments, message):
    status, out, err = run_command("itemsets", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.process
def test_standard_input_and_a_closed_pipe():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*PYMINER, "itemsets", "-"], **pipes) as process:
        process.stdin.write(" ".join(map(str, range(16))).encode())
        process.stdin.close()
        assert process.stdout.readline() == b'"items","count","support"\n'
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.process
@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_gets_a_table_and_obeys_no_escape_in_a_label(tmp_path):
    (tmp_path / "a.csv").write_text("\x1b]0;title\x07[red]tea\n")
    screen, terminal = os.openpty()
    subprocess.run([*PYMINER, "itemsets", tmp_path / "a.csv"], stdout=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    for handle in (screen, terminal):
        os.close(handle)
    assert r"title\x07[red]tea" in shown
    assert "\x1b]" not in shown
    assert "─" in shown
