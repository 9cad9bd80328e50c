"""Frames, files, pipes, clusters and the command."""

import gzip
import io
import os
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pyminer
from pyminer.data.files import pipe
from pyminer.streams import AMS, BloomFilter, CountMin, HeavyHitters, HyperLogLog, _sources
from tests.streams.sketches import skewed, state
from tests.support import data_path, run_command

USERS = ["007", "7", None, "NA", "Zoë, Jr.", "7"]
VISITS = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6], "user": USERS})


def sketched(*arguments, **options):
    return state(CountMin(0.01).fit(*arguments, **options))


def test_frames():
    table = pa.table(VISITS)
    for frame in (VISITS, table, table.to_reader(), pl.from_arrow(table).lazy()):
        assert sketched(frame, column="user") == sketched(USERS)
    assert sketched(VISITS[["user"]]) == sketched(VISITS.to_numpy(), column=1) == sketched(USERS)
    assert sketched(table.to_reader(), counts="n") == sketched(USERS, counts=VISITS["n"])
    assert CountMin().fit(USERS).query(VISITS, column="user").tolist() == [1, 2, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (VISITS, {}, "pass column=.*n, user"),
        (VISITS, {"column": "usr"}, "no column 'usr'"),
        (VISITS, {"sep": ","}, "sep="),
        (VISITS, {"column": []}, "at least one"),
        (range(3), {"column": 0}, "no columns"),
        (__file__, {"colour": 1}, "colour="),
    ],
)
def test_wrong_arguments(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        HyperLogLog().fit(data, **options)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
def test_files_of_tables(name, tmp_path):
    pyminer.write(VISITS, tmp_path / name)
    assert sketched(tmp_path / name, column="user") == sketched(USERS)
    assert sketched(str(tmp_path / name), column="user", counts="n") == sketched(VISITS, counts="n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_line_of_plain_text_is_an_item(encoding, end, tmp_path, monkeypatch):
    monkeypatch.setattr(_sources, "_LINE_BLOCK_BYTES", 16)
    lines = ["name", "# red, fox", '"open', "café\tau lait", "007"]
    (tmp_path / "a.txt").write_bytes(end.join(["", *lines]).encode(encoding))
    assert sketched(tmp_path / "a.txt") == sketched([None, *lines])
    assert sketched(tmp_path / "a.txt", header=True) == sketched([None, *lines[1:]])


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_text_files_are_strings_unless_told_otherwise(name, tmp_path):
    (path := tmp_path / name).write_text("5\n6\n5\n")
    assert sketched(path) == sketched(["5", "6", "5"])
    assert sketched([path, path], label_type=int) == sketched([5, 6, 5] * 2)
    path.write_text("5\n6\n007\n")
    with pytest.raises(ValueError, match="line 3"):
        sketched(path, label_type=int)
    path.write_text("")
    assert sketched(path) == sketched([])


def test_several_columns_make_tuples(tmp_path):
    pairs = list(zip(USERS, VISITS["n"], strict=True))
    assert sketched(VISITS, column=["user", "n"]) == sketched(pairs)
    assert sketched(pairs, column=[0, 1]) == sketched(pairs)
    assert sketched(VISITS, column=["user"]) == sketched(zip(USERS, strict=True))
    VISITS.to_parquet(tmp_path / "a.parquet")
    assert HeavyHitters().fit(tmp_path / "a.parquet", column=[1, 0]).top()["item"].tolist() == pairs
    out = run_command("distinct", tmp_path / "a.parquet", "--column", "user", "--column", "n").out
    assert printed(out)["distinct"] == 6


def test_a_file_larger_than_memory(tmp_path):
    numbers = skewed(50_000)
    pd.DataFrame({"id": numbers, "other": "x"}).to_csv(tmp_path / "a.csv")
    with pyminer.config_context(memory_limit="300kB"):
        assert sketched(tmp_path / "a.csv", column="id") == sketched(numbers.astype(str))


@pytest.fixture
def piped(tmp_path, monkeypatch):
    """Serves bytes through a named pipe, of which only a little is kept."""
    monkeypatch.setattr(pipe, "_KEPT_BYTES", 1 << 17)
    os.mkfifo(path := tmp_path / "pipe")

    def write(data):
        with suppress(BrokenPipeError), path.open("wb") as file:
            file.write(data)

    def serve(data):
        threading.Thread(target=write, args=[data], daemon=True).start()
        return path

    with pyminer.config_context(memory_limit="4MB"):
        yield serve


@pytest.mark.parametrize("form", ["lines", "csv", "gzip", "parquet", "short"])
def test_pipes_are_read_once(form, piped):
    words = [f"user {number}" for number in range(5 if form == "short" else 100_000)]
    frame = pd.DataFrame({"n": 1, "user": words})
    data = {
        "lines": lambda: "\n".join(words).encode(),
        "gzip": lambda: gzip.compress(frame.to_csv().encode(), 1),
        "parquet": frame.to_parquet,
    }.get(form, lambda: frame.to_csv().encode())()
    assert sketched(piped(data), column=None if form == "lines" else "user") == sketched(words)


def test_an_error_deep_in_a_pipe_names_its_line(piped):
    with pytest.raises(ValueError, match="line 100002: expected 2 cells"):
        sketched(piped(b"n,user\n" + b"1,ann\n" * 100_000 + b"2\n3,bo\n"), column="user")


def printed(text):
    return pd.read_csv(io.StringIO(text)).iloc[0].to_dict()


def test_the_command_on_real_files():
    queries = printed(run_command("distinct", data_path("ads/queries.txt.gz")).out)
    assert queries["low"] <= 99 <= queries["high"] <= queries["low"] + 4
    assert (queries["items"], queries["missing"]) == (23_945, 0)
    ratings = data_path("ratings/ml-latest-small/ratings.csv.gz")
    movies = printed(run_command("distinct", ratings, "--column", "movieId").out)
    assert movies["distinct"] == round(HyperLogLog().fit(ratings, column=1).estimate())
    assert movies["distinct"] == pytest.approx(9724, rel=0.02)
    for wrong, word in (([], "movieId"), (["--precision", "2"], "precision")):
        status, out, err = run_command("distinct", ratings, *wrong)
        assert (status, out, word in err, err.count("\n")) == (2, "", True, 1)


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_command_reads_standard_input_in_constant_memory():
    script = (
        "import atexit, re, sys; from pyminer.cli import main;"
        "peak = lambda: re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1];"
        "atexit.register(lambda: print(peak(), 'sklearn' in sys.modules, file=sys.stderr));"
        "main(['distinct', '-'])"
    )
    lines = "".join(f"{number:099}\n" for number in range(10_000)).encode()

    def peak_bytes(n_megabytes):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        child = subprocess.Popen([sys.executable, "-c", script], **streams)
        for _ in range(n_megabytes):
            child.stdin.write(lines)
        out, err = child.communicate()
        assert printed(out.decode())["items"] == 10_000 * n_megabytes
        assert err.split()[1] == b"False"
        return 1024 * int(err.split()[0])

    assert peak_bytes(400) - peak_bytes(50) < 60e6


def test_a_cluster_gives_the_local_sketch(cluster_frame):
    numbers = skewed(3000) % 1000
    users = [None, *map(str, numbers[1:])]
    frame = cluster_frame(pa.table({"user": users, "n": numbers}), 3)
    assert sketched(frame, column="user", counts="n") == sketched(users, counts=numbers)
    seen = BloomFilter(1000).fit(["first"]).partial_fit(frame[["user"]])
    assert state(seen) == state(BloomFilter(1000).fit(["first", *users]))
    assert state(AMS(3).fit(frame, column="n")) == state(AMS(3).fit(numbers))
    top = HeavyHitters(3).fit(frame, column="n").top()
    assert top.equals(HeavyHitters(3).fit(numbers).top())


def test_answers_stay_on_the_cluster(cluster_frame):
    frame = cluster_frame(pa.table({"user": ["ann", "bo", "cy"]}), 2)
    seen = BloomFilter(10).fit(["bo"])
    answers = seen.query(frame)
    seen.add("cy")
    rows = answers.collect() if hasattr(answers, "mapInArrow") else answers.compute().to_numpy()
    assert list(map(tuple, rows)) == [("ann", False), ("bo", True), ("cy", False)]
    if hasattr(frame, "mapInArrow"):
        with pytest.raises(TypeError, match="DataFrame and column="):
            seen.fit(frame["user"])
    else:
        assert np.all(seen.fit(frame["user"]).query(["ann", "cy"]))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "c"])
def test_blank_lines_are_missing_values(tmp_path, end, last):
    (tmp_path / "log.txt").write_bytes((end.join(["a", "", " ", "b", ""]) * 3000 + last).encode())
    with pyminer.config_context(memory_limit="256kB"):  # so that it takes several blocks
        sketch = HyperLogLog().fit(tmp_path / "log.txt")
    assert (sketch.n_items_, sketch.n_missing_) == (6000 + len(last), 6000)
