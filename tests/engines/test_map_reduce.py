from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from tests.support import reuters_bodies


def total(key, counts):
    return sum(counts)


def as_dict(table):
    return dict(zip(table["key"], table["value"], strict=True))


def count_words(data, column=None, **options):
    def words(record):
        return ((word, 1) for word in (record[column] if column else record).split())

    return as_dict(pyminer.map_reduce(data, words, total, **options))


scalars = st.integers(0, 3) | st.sampled_from(
    [1.0, 2.5, True, "1", "a", b"a", None, np.int8(2), Decimal(3)]
)


@pytest.mark.parametrize("memory_limit", [None, 2048])
@given(st.lists(scalars | st.tuples(scalars, scalars), max_size=30), st.sampled_from([None, total]))
def test_keys_are_grouped_as_a_dict_groups_them(memory_limit, keys, combiner):
    with pyminer.config_context(memory_limit=memory_limit):
        table = pyminer.map_reduce(keys, lambda key: [(key, 1)], total, combiner=combiner)
    assert len(table) == len(set(keys))
    assert {
        None if key is pd.NA or key != key else key: n for key, n in as_dict(table).items()
    } == Counter(keys)


@pytest.mark.parametrize("combiner", [None, total])
def test_word_count_of_a_file_that_outgrows_memory(tmp_path, combiner):
    text = "\n".join(reuters_bodies()[:400])
    (tmp_path / "news.txt").write_text(text)
    with pyminer.config_context(memory_limit="5MB"):
        assert count_words(tmp_path / "news.txt", combiner=combiner) == Counter(text.split())


def test_records_of_tables_are_dicts(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "text": ["to be", "or not, to be"]})
    for name in ("notes.csv", "notes.jsonl", "notes.parquet"):
        pyminer.write(frame, tmp_path / name)
    for data in (frame, pl.from_pandas(frame), pa.table(frame), *tmp_path.iterdir()):
        assert count_words(data, "text") == {"be": 2, "not,": 1, "or": 1, "to": 2}


@pytest.mark.parametrize("n_partitions", [1, 2, 7])
def test_on_a_cluster(cluster_frame, n_partitions):
    lines = ["to be", "or not to be", "", "that is"]
    frame = cluster_frame(pa.table({"line": lines}), n_partitions)

    def words(record):
        return [((word, len(word)), 1) for word in record["line"].split()]

    table = pyminer.map_reduce(frame, words, lambda _, n: sum(n), combiner=lambda _, n: sum(n))
    assert as_dict(table) == Counter((word, len(word)) for word in " ".join(lines).split())


def test_empty_and_bad_input():
    assert list(pyminer.map_reduce([], lambda record: [], total).columns) == ["key", "value"]
    with pytest.raises(TypeError, match=r"\(key, value\) pairs, got 'ab'"):
        pyminer.map_reduce(["ab"], lambda word: (word, 1), total)
    with pytest.raises(TypeError, match="reducer"):
        pyminer.map_reduce([], total, 3)
