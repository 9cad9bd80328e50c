"""Deduplicating files: in Python, with the command, and beyond memory."""

import gzip
import io
import json
import sys

import pandas as pd
import pytest
from pyarrow import parquet

import pyminer
from pyminer import Documents
from pyminer.similarity import NearDuplicates
from tests.similarity import memory
from tests.similarity.oracle import corpus
from tests.support import run_command

RECORDS = pd.DataFrame(
    {
        "id": ["007", "7", "8"],
        "text": ['=tea, "jam"\nrye', "Tea jam rye", "oats"],
        "note": ["NA", "", "-1.50"],
    }
)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(frame, name):
    if "csv" in name:
        frame.to_csv(name, index=False)
    else:
        pyminer.write(frame, name)


def read(name):
    if "csv" in name:
        return pd.read_csv(name, dtype=str, keep_default_na=False)
    return (
        pd.read_parquet(name) if "parquet" in name else pd.read_json(name, lines=True, dtype=False)
    )


@pytest.mark.parametrize("source", ["csv", "jsonl.gz", "parquet"])
@pytest.mark.parametrize("target", ["csv.gz", "jsonl", "parquet"])
def test_kept_records_are_whole_in_any_format(source, target):
    save(RECORDS[:1], f"in-0.{source}")
    save(RECORDS[1:], f"in-1.{source}")
    run = run_command(
        "dedup",
        f"in-*.{source}",
        "--id",
        "id",
        "--output",
        f"kept.{target}",
        "--duplicates",
        "why.jsonl",
    )
    assert (run.status, run.err) == (0, "Kept 2 of 3 documents.\n")
    expected = RECORDS.iloc[[0, 2]].to_dict("records")
    if "csv" in target and source != "csv":  # where a formula would be new, it stays text
        expected[0]["text"] = "'" + expected[0]["text"]
    assert read(f"kept.{target}").to_dict("records") == expected
    assert read("why.jsonl").to_dict("records") == [{"id": "7", "kept": "007", "similarity": 1}]


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        (
            "a.jsonl",
            '{"text":"a", "n": 1.10}\r\n\n{"text":"a"}\n{"text": "\\u00e9", "n": 1e2}',
            [0, 3],
        ),
        ("a.csv", '\ufefftext;n\r\n"a";01\r\na;2\r\n\r\nb;3,5', [0, 1, 4]),
        ("a.txt", 'a, "b\n\nA b\n# c', [0, 3]),
    ],
)
def test_records_are_copied_as_they_were_written(tmp_path, name, content, kept):
    (tmp_path / name).write_bytes(content.encode())
    NearDuplicates().fit(name).write(f"kept-{name}.gz")
    lines = (content + "\n").splitlines(keepends=True)
    assert gzip.decompress((tmp_path / f"kept-{name}.gz").read_bytes()).decode() == "".join(
        lines[n] for n in kept
    )


def test_columns_that_only_some_records_have_are_kept(tmp_path):
    rows = [{"text": f"text {n}"} for n in range(60_000)] + [
        {"text": "z", "day": "2020-01-02", "tags": [1]}
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "b.csv").write_text("url,text\nu,y\n")
    with pyminer.config_context(memory_limit="40MB"):
        NearDuplicates().fit([tmp_path / "a.jsonl", tmp_path / "b.csv"]).write("kept.parquet")
    assert parquet.read_table("kept.parquet")[-2:].to_pylist() == [
        rows[-1] | {"url": None},
        {"text": "y", "day": None, "tags": None, "url": "u"},
    ]


def test_long_integers_survive_a_change_of_format(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        f'{{"text": "a", "hash": {2**64 - 1}}}\n{{"text": "b", "hash": 1}}'
    )
    assert run_command("dedup", "a.jsonl").out.split()[1:] == [f'"a",{2**64 - 1}', '"b",1']


def test_frames_lists_and_folders_are_written_too(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in "ab":
        (tmp_path / "docs" / f"{name}.txt").write_text("same")
    for data, expected in (
        (RECORDS, RECORDS.iloc[[0, 2]].to_dict("records")),
        (["x", "x"], [{"text": "x"}]),
        ({2: "x", 1: "x"}, [{"id": 1, "text": "x"}]),
        ("docs", [{"id": "a.txt", "text": "same"}]),
        ([], []),
    ):
        NearDuplicates().fit(data).write("kept.parquet")
        assert parquet.read_table("kept.parquet").to_pylist() == expected


def test_a_pipe_gets_the_records_as_csv():
    save(RECORDS, "a.parquet")
    printed = pd.read_csv(io.StringIO(run_command("dedup", "a.parquet").out), dtype=str)
    assert printed.text.tolist() == ["'" + RECORDS.text[0], "oats"]


def test_new_data_against_a_saved_model():
    save(RECORDS, "old.csv")
    save(pd.DataFrame({"id": [1, 2], "text": ["oats!", "barley"]}), "new.csv")
    assert run_command("dedup", "old.csv", "--id", "id", "-k", 2, "--save", "model").status == 0
    options = ["--id", "id", "--against", "model"]
    assert "k was 2" in run_command("dedup", "new.csv", *options, "-k", 3).err
    run = run_command("dedup", "new.csv", *options, "--save", "model", "--duplicates", "why.csv")
    assert (run.out.split(), run.err) == (
        ['"id","text"', '"2","barley"'],
        "Kept 1 of 2 documents.\n",
    )
    assert read("why.csv").to_numpy().tolist() == [["1", "8", "1"]]
    assert pyminer.load("model").n_documents_ == 5
    with pytest.raises(ValueError, match="does not save its records"):
        pyminer.load("model").write("kept.csv")


@pytest.mark.parametrize("option", ["--output", "--duplicates", "--save"])
def test_an_input_is_never_overwritten(tmp_path, option):
    save(RECORDS, "a.csv")
    (tmp_path / "link.csv").symlink_to("a.csv")
    run = run_command("dedup", "a*.csv", option, "link.csv")
    assert (run.status, "is an input" in run.err) == (2, True)
    with pytest.raises(ValueError, match="is an input"):
        NearDuplicates().fit("a.csv").write("link.csv")
    assert len(read("a.csv")) == 3


def test_bad_commands_write_nothing(tmp_path):
    save(RECORDS, "a.csv")
    for arguments, message in (
        (["--duplicates", "out.csv"], "different files"),
        (["--text", "body"], "no column 'body'"),
        (["--threshold", 2], "threshold"),
        (["--id", "note"], "line 4"),
    ):
        run = run_command("dedup", "a.csv", "--output", "out.csv", *arguments)
        assert (run.status, message in run.err) == (2, True), run.err
    assert not (tmp_path / "out.csv").exists()


def test_a_frame_that_was_sorted_after_fit_is_refused():
    frame = RECORDS.copy()
    model = NearDuplicates().fit(frame)
    frame.iloc[:] = RECORDS[::-1].to_numpy()
    with pytest.raises(ValueError, match="their order"):
        model.write("kept.csv")


def test_a_file_that_changed_after_fit_is_refused():
    save(RECORDS, "a.csv")
    model = NearDuplicates().fit("a.csv")
    save(RECORDS[::-1].assign(note="longer"), "a.csv")
    for output in ("kept.csv", "kept.parquet"):
        with pytest.raises(ValueError, match="has changed"):
            model.write(output)


@pytest.mark.parametrize("grouping", ["kept", "components"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_files_larger_than_memory_keep_the_same_documents(name, grouping):
    frame = pd.DataFrame({"id": range(2000, 0, -1), "text": corpus(2000, length=150)})
    save(frame, name)
    model = NearDuplicates(0.9, grouping=grouping)
    expected = model.fit(Documents(frame, id="id")).duplicates_
    with pyminer.config_context(memory_limit="1MB"):
        assert model.fit(Documents(name, id="id")).duplicates_.equals(expected)
        model.write(f"kept-{name}")
    assert read(f"kept-{name}").id.astype(int).tolist() == frame.id[model.keep_].tolist()
    assert len(expected) > 400


def test_a_large_saved_model_is_mapped_and_still_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("pyminer._mapped.SMALLEST_MAPPED", 1000)
    texts = corpus(500, length=600)
    model = NearDuplicates().fit(texts)
    pyminer.save(model, "model")
    with pyminer.config_context(memory_limit="1MB"):  # less than its shingles
        loaded = pyminer.load("model")
        pyminer.save(loaded.partial_fit(texts[:2]), "model")
        assert loaded.query(texts[7]).equals(model.partial_fit(texts[:2]).query(texts[7]))
    damaged = bytearray((tmp_path / "model").read_bytes())
    damaged[1_000_000] ^= 1
    (tmp_path / "damaged").write_bytes(damaged)
    with pytest.raises(ValueError, match="damaged"):
        pyminer.load("damaged")


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_hold_the_shingles(tmp_path):
    """They take 96 MB here."""
    assert max(memory.measure(tmp_path, 12_000, 1000)) < 60e6


def test_lines_can_be_written_as_lines(tmp_path):
    (tmp_path / "a.txt").write_text("tea\nTea\njam\n")
    assert run_command("dedup", "a.txt", "--output", "kept.txt").status == 0
    assert (tmp_path / "kept.txt").read_text() == "tea\njam\n"
