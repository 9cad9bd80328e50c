"""The blocks of each page run in order, in a folder with the examples. So do the examples."""

import doctest
import re
import runpy
import shlex
import shutil

import pytest

from tests.support import DATA, ROOT, run_command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = re.compile(r"^```(python|pycon|sh)\b[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _in_a_scratch_checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYMINER_DATA", str(DATA))


def needs_spark(code):
    return bool(re.search(r"\bspark\.", code))


def runs_of(page):
    """A page runs without its Spark blocks, and if it has some, once more with them."""
    blocks = [code for _, code in BLOCKS.findall(page.read_text())]
    if blocks:
        yield pytest.param(page, False, id=page.stem)
    if any(map(needs_spark, blocks)):
        yield pytest.param(page, True, id=f"{page.stem}-spark", marks=pytest.mark.engine)


def run_commands(script):
    """Run the lines that call pyminer. The others install or check it, as .ci/run does."""
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("pyminer "):
            done = run_command(*shlex.split(line, comments=True)[1:])
            assert done.status == 0, (line, done.err)


@pytest.mark.parametrize(("page", "with_spark"), [run for page in PAGES for run in runs_of(page)])
def test_page_runs(page, with_spark, request):
    names = {"__name__": "__main__"}
    if with_spark:
        names["spark"] = request.getfixturevalue("spark")
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for language, code in BLOCKS.findall(page.read_text()):
        if needs_spark(code) and not with_spark:
            continue
        if language == "sh":
            run_commands(code)
        elif language == "python":
            exec(code, names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_runs(script, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(script)])
    runpy.run_path(f"examples/{script.name}", run_name="__main__")
    assert capsys.readouterr().out.strip()
