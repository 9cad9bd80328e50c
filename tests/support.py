"""What tests and benchmarks share: the public data sets, and a way to run the command."""

import gzip
import html
import io
import os
import re
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("PYMINER_DATA", ROOT.parent / "shared" / "data")).resolve()


def skip_unless_ci(reason):
    """CI has everything, so a skip there would hide a test."""
    (pytest.fail if os.environ.get("PYMINER_NO_SKIPS") else pytest.skip)(reason)


def data_path(name):
    if not (DATA / name).exists():
        skip_unless_ci(f"needs {name} in the folder that PYMINER_DATA names")
    return DATA / name


@cache
def basket_lists(name):
    with gzip.open(data_path(f"baskets/{name}.dat.gz"), "rt") as file:
        return [[int(item) for item in line.split()] for line in file]


@cache
def reuters_bodies():
    """The 19,043 stories of Reuters-21578 that have a body."""
    files = sorted(data_path("text/reuters21578").glob("*.sgm.gz"))
    text = "".join(gzip.decompress(file.read_bytes()).decode("latin-1") for file in files)
    return [html.unescape(body) for body in re.findall(r"<BODY>(.*?)</BODY>", text, re.DOTALL)]


class Run(NamedTuple):
    status: int
    out: str
    err: str


def run_command(*arguments):
    """Run `pyminer` in this process, with its output going to a pipe."""
    from pyminer.cli import main

    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Run(stop.value.code, out.buffer.getvalue().decode(), err.getvalue())
