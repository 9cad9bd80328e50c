import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pyminer
from pyminer import Documents

TEXTS = ['Tea, "fresh"', " café 007 ", "NA"]
FRAME = pd.DataFrame({"n": [3, 1, 2], "story": TEXTS})


def ids_of(documents):
    ids = documents.ids_of(list(documents.partitions.batches()))
    return None if ids is None else ids.tolist()


@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        iter,
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda t: pa.chunked_array([t[:1], t[1:]]),
    ],
)
def test_columns(make):
    documents = Documents(make(TEXTS))
    assert (list(documents), documents.n_documents, ids_of(documents)) == (TEXTS, 3, None)


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.table,
        lambda f: pl.from_pandas(f).lazy(),
        lambda f: f.to_dict("records"),
    ],
)
def test_frames(make):
    documents = Documents(make(FRAME), text="story", id="n")
    assert (list(documents), ids_of(documents)) == (TEXTS, [3, 1, 2])
    assert pa.Table.from_batches(documents.records()).to_pydict() == FRAME.to_dict("list")


def test_a_dict_gives_ids_and_a_missing_text_is_empty():
    documents = Documents({7: "a", "7": None, "007": np.nan})
    assert (list(documents), ids_of(documents)) == (["a", "", ""], [7, "7", "007"])


def test_the_text_column_is_found_or_asked_for():
    assert list(Documents(FRAME)) == TEXTS
    assert list(Documents(FRAME.assign(Body="b", url="u"))) == ["b"] * 3
    assert list(Documents(FRAME.assign(url=list("abc")), id="url")) == TEXTS
    with pytest.raises(ValueError, match=r"text=.*story, url"):
        Documents(FRAME.assign(url="u"))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl.zst", "a.parquet", "a.xlsx"])
def test_shards_of_tables(tmp_path, name):
    pyminer.write(FRAME[:2], tmp_path / f"0{name}")
    pyminer.write(FRAME[2:][["story", "n"]], tmp_path / f"1{name}")
    for data in (tmp_path, str(tmp_path / "*"), sorted(tmp_path.iterdir())):
        documents = Documents(data, id="n")
        assert (list(documents), ids_of(documents)) == (TEXTS, [3, 1, 2])
        assert not documents.in_memory


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_is_a_document(tmp_path, encoding, end):
    lines = [*TEXTS, "", "# no comment", '"open']
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(end.join(lines).encode(encoding)))
    assert list(Documents(tmp_path / "a.txt.gz")) == [line for line in lines if line]


def test_lines_survive_the_ends_of_blocks(tmp_path):
    lines = ["x" * (n % 3) for n in range(20_000)]
    (tmp_path / "a.txt").write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    with pyminer.config_context(memory_limit="100kB"):
        assert list(Documents(tmp_path / "a.txt")) == [line for line in lines if line]


def test_a_table_is_known_by_its_header_whatever_its_name(tmp_path):
    (tmp_path / "export").write_text("id,Text\n1,a\n")
    assert list(Documents(tmp_path / "export")) == ["a"]
    assert list(Documents(tmp_path / "export", format="lines")) == ["id,Text", "1,a"]


def test_a_folder_has_a_document_in_each_file(tmp_path):
    (tmp_path / "sub").mkdir()
    contents = {"a.txt": "one\ntwo", "b.txt": "", "sub/c.md": '{"looks": "like JSON"} but is not'}
    for name, content in (contents | {".hidden": "x"}).items():
        (tmp_path / name).write_text(content)
    documents = Documents(tmp_path)
    assert dict(zip(ids_of(documents), documents, strict=True)) == contents
    assert list(Documents(str(tmp_path / "*.txt"), format="lines")) == ["one", "two"]
    (tmp_path / "d.csv").write_text("text\nx\n")
    with pytest.raises(ValueError, match=r"d\.csv is a table"):
        Documents(tmp_path)
    assert Documents(tmp_path, format="text").n_documents == 4


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_an_empty_file_has_no_documents(tmp_path, name):
    (tmp_path / name).touch()
    assert list(Documents(tmp_path / name)) == []


def test_bad_input_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": "a"}\n{"text": "b"}\n')
    for data, options, message in (
        (["a", 3], {}, "row 1.*3 is not text"),
        ([b"a"], {}, "row 0.*not text"),
        (["a \ud800"], {}, "surrogate"),
        (["a"], {"id": "n"}, "has none"),
        (FRAME, {"text": "n"}, "not text"),
        (FRAME, {"text": "stories"}, "no column 'stories'"),
        ([str(tmp_path / "a.jsonl")], {}, "names of files"),
        (tmp_path / "a.jsonl", {"id": "id"}, "line 2.*missing"),
        (tmp_path / "a.jsonl", {"id": "id", "format": "lines"}, "no columns"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            list(Documents(data, **options))
