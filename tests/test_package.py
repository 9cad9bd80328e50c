"""Imports, settings, threads and progress."""

import ast
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer import _config, _monitor, _native
from pyminer._lazy import FAMILIES
from pyminer._thresholds import lowest_count
from pyminer.itemsets import FrequentItemsets
from tests.support import ROOT

LAYERS = [("cli", "__main__", "plot"), (*FAMILIES, "_map_reduce"), ("data",), ("engines",)]


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.process
@pytest.mark.parametrize(
    "code", ["import pyminer", "from pyminer.cli import main; main(['rules', '--help'])"]
)
def test_nothing_heavy_loads_early(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
    loaded = python(report + code).stdout.split()
    assert "pyminer" in loaded
    assert {"numpy", "pandas", "pyarrow", "scipy", "sklearn"}.isdisjoint(loaded)


@pytest.mark.process
def test_the_instruction_set_can_be_forced():
    for isa in _native.AVAILABLE_ISAS:
        folder = python(
            "import pyminer._native.data as m; print(m.__file__)", PYMINER_ISA=isa
        ).stdout
        assert f"{os.sep}{isa}{os.sep}" in folder
    assert "PYMINER_ISA is 'sse9'" in python("import pyminer._native", PYMINER_ISA="sse9").stderr


def test_imports_point_one_way():
    def depth(part):
        return next((at for at, layer in enumerate(LAYERS) if part in layer), len(LAYERS))

    for path in sorted((ROOT / "pyminer").rglob("*.py")):
        home = path.relative_to(ROOT / "pyminer").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if home != "__init__" and isinstance(node, ast.ImportFrom):
                for package, part, *rest in (
                    f"{node.module}.{name.name}".split(".") for name in node.names
                ):
                    assert package != "pyminer" or depth(part) >= depth(home), path
                    if package == "pyminer" and home in FAMILIES and part in set(FAMILIES) - {home}:
                        assert not any(name.startswith("_") for name in rest), path


@given(st.integers(1, 1000), st.integers(1, 10**9))
def test_a_decimal_threshold_is_exact(thousandths, total):
    assert lowest_count(thousandths / 1000, total) == -(-thousandths * total // 1000)


def test_settings():
    default = _config.memory_limit()
    with pyminer.config_context(memory_limit="1.5 GB"):
        with pyminer.config_context(progress=False):
            assert _config.memory_limit() == 1_500_000_000
        with pyminer.config_context(memory_limit="2MiB"):
            assert _config.memory_limit() == 2 << 20
    assert _config.memory_limit() == default
    for name, value in {
        "memory_limit": "much",
        "temp_dir": "/no/such/folder",
        "progress": 1,
    }.items():
        with pytest.raises((ValueError, TypeError), match=name):
            pyminer.set_config(**{name: value})


@pytest.mark.parametrize(
    ("wanted", "quiet_seconds", "is_shown"), [(True, 0, True), (True, 99, False), (None, 0, False)]
)
def test_a_bar_shows_for_long_work_unless_output_is_captured(
    capsys, monkeypatch, wanted, quiet_seconds, is_shown
):
    monkeypatch.setattr(_monitor, "QUIET_SECONDS", quiet_seconds)
    with pyminer.config_context(progress=wanted):
        FrequentItemsets(2, algorithm="pcy", n_jobs=1).fit([range(12_000)])
    assert ("FrequentItemsets" in capsys.readouterr().err) == is_shown


def count_itemsets():
    return len(
        FrequentItemsets(0.1, n_jobs=2).fit(np.eye(4, dtype=bool).repeat(50_000, 0)).to_arrow()
    )


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_after_threads_were_used_still_works():
    assert count_itemsets() == 4
    child = multiprocessing.get_context("fork").Process(target=count_itemsets)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
