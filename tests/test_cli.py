"""What all commands share."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from pyminer.cli import app
from tests.support import ROOT, run_command

EXAMPLE = ROOT / "examples" / "baskets.csv"
PYMINER = [sys.executable, "-m", "pyminer"]


@pytest.mark.parametrize("name", app.commands)
def test_help_shows_an_example_that_the_command_accepts(name):
    status, out, _ = run_command(name, "--help")
    examples = re.findall(rf"Example: .*pyminer {name} (.*)", out)
    assert (status, bool(examples)) == (0, True)
    for example in examples:
        assert app.commands[name].make_context(name, shlex.split(example)).params["files"]


def test_an_error_suggests_options_and_not_keywords():
    error = run_command("rules", ROOT / "examples" / "data" / "till.csv").err
    assert "--basket and --item" in error
    assert "--no-header" in error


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


@pytest.mark.process
def test_a_deferred_module_loads_when_it_is_used():
    script = (
        "import pyminer.__main__ as start, sys; start.main = int; start.run();"
        "import sklearn.base; from scipy.stats import norm; print(norm.cdf(0))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0.5\n"
