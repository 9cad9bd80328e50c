import pickle

import numpy as np
import pyarrow as pa
import pytest

import pyminer
from pyminer import Documents
from pyminer.engines import partitions_of
from pyminer.similarity import MinHash, NearDuplicates, Shingler
from tests.similarity.oracle import corpus

TEXTS = [*corpus(300), "same", "same", "same", "other", None]
IDS = [*np.random.default_rng(0).permutation(300) + 100, 30, 10, 20, 40, 50]
TABLE = pa.table({"id": IDS, "text": TEXTS, "tags": [["x"]] * len(TEXTS)})


def collected(frame):
    return partitions_of(frame).collect()


def test_the_same_documents_are_kept(cluster_frame, tmp_path):
    frame = cluster_frame(TABLE, 3)
    expected = NearDuplicates(0.7, k=3).fit(Documents(TABLE, id="id"))
    model = NearDuplicates(0.7, k=3).fit(Documents(frame, id="id"))
    assert model.duplicates_.equals(expected.duplicates_)
    assert model.pairs().equals(expected.pairs())
    kept = collected(model.filter(frame))
    assert kept.to_pylist() == expected.filter(TABLE).to_pylist()
    assert kept["id"].to_pylist()[-3:] == [10, 40, 50]
    # Saving fetches the shingles that were not needed so far.
    assert pickle.loads(pickle.dumps(model)).query(TEXTS).equals(expected.query(TEXTS))


def test_positions_serve_without_ids(cluster_frame, tmp_path):
    frame = cluster_frame(TABLE, 2)
    expected = NearDuplicates(0.7, k=3, recall=1.0, grouping="components").fit(TABLE)
    with pyminer.config_context(memory_limit="2MB"):  # too little to fetch the shingles at once
        model = NearDuplicates(**expected.get_params()).fit(frame)
    assert model.duplicates_.equals(expected.duplicates_)
    model.write(tmp_path / "kept.jsonl")
    expected.write(tmp_path / "expected.jsonl")
    assert (tmp_path / "kept.jsonl").read_text() == (tmp_path / "expected.jsonl").read_text()
    with pytest.raises(ValueError, match="their order"):
        collected(model.filter(cluster_frame(TABLE[::-1], 1)))


def test_signatures_stay_on_the_engine(cluster_frame):
    signed = collected(
        MinHash(8).transform(Shingler().transform(Documents(cluster_frame(TABLE, 2), id="id")))
    )
    assert signed["id"].to_pylist() == IDS
    assert (
        signed["signature"].to_pylist()
        == MinHash(8).transform(Shingler().transform(TEXTS)).tolist()
    )
