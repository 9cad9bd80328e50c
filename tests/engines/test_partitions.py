"""The partition interface behaves the same on each back end."""

import operator
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import pyminer
from pyminer import engines

KEYS = np.random.default_rng(0).integers(0, 40, 500)
TABLE = pa.table({"key": KEYS, "name": [f"k{key}" for key in KEYS], "row": np.arange(len(KEYS))})


def check_interface(partitions, table):
    rows = table["row"].to_pylist()

    def read(partition):
        return [row for batch in partition for row in batch["row"].to_pylist()]

    assert partitions.reduce(read, operator.iadd) == rows
    assert [part for part in partitions.gathered().summaries(read) if part] == [rows]
    offset = partitions.broadcast(np.uint64(2**63))
    shifted = partitions.with_row_numbers("number").map_batches(
        lambda batch: batch.append_column(
            "big", pa.array(batch["row"].to_numpy().astype(np.uint64) + offset.value)
        )
    )
    with shifted.persist() as kept:
        assert kept.collect()["big"].to_pylist() == [row + 2**63 for row in rows]
        assert [n for batch in kept.batches() for n in batch["number"].to_pylist()] == list(
            range(len(rows))
        )
    keys = partitions.shuffle(["key", "name"]).summaries(
        lambda partition: Counter(key for batch in partition for key in batch["key"].to_pylist())
    )
    assert sum(keys, Counter()) == Counter(table["key"].to_pylist())
    assert sum(map(len, keys)) == len(set(table["key"].to_pylist()))


def test_in_memory():
    check_interface(
        engines.MemoryPartitions(TABLE[:99].to_batches(7), [], TABLE[99:].to_batches()), TABLE
    )


def test_on_disk():
    check_interface(engines.FilePartitions(lambda: TABLE.to_batches(7)), TABLE)


@pytest.mark.parametrize(("n_rows", "n_partitions"), [(500, 2), (11, 19)])
def test_on_a_cluster(cluster_frame, n_rows, n_partitions):
    table = TABLE[:n_rows]
    check_interface(engines.partitions_of(cluster_frame(table, n_partitions)), table)


def test_a_shuffle_on_disk_gives_partitions_that_fit(tmp_path):
    keys = np.arange(3_000_000)
    keys[::100] = 7
    with pyminer.config_context(memory_limit="4MB", temp_dir=tmp_path):
        shuffled = engines.FilePartitions(
            lambda: pa.table({"key": keys}).to_batches(200_000)
        ).shuffle(["key"])
        sizes = shuffled.summaries(lambda partition: sum(batch.nbytes for batch in partition))
    assert sum(sizes) == keys.nbytes
    assert max(sizes) < 1_000_000
    assert list(tmp_path.iterdir()) == []


def test_a_result_stays_on_its_engine(cluster_frame):
    frame = cluster_frame(TABLE[:3], 4)
    schema = pa.schema({"rows": pa.large_list(pa.int32())})
    nested = engines.partitions_of(frame, ["row"]).map_batches(
        lambda batch: pa.record_batch({"rows": [[row] for row in batch["row"].to_pylist()]})
    )
    result = nested.to_frame(schema)
    assert type(result) is type(frame)
    assert engines.partitions_of(result).collect()["rows"].to_pylist() == [[0], [1], [2]]


def test_an_error_about_the_input_arrives_as_it_is(cluster_frame):
    table = pa.table({"user": [1, 2], "item": [1, 2], "rating": ["4", "good"]})
    with pytest.raises(ValueError, match="column 'rating': 'good' is not a number"):
        pyminer.Ratings(cluster_frame(table, 2)).n_ratings  # noqa: B018
