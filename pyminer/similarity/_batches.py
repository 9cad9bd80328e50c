"""The transforms of one batch, which Spark and Dask run on their workers."""

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._native import similarity as native
from pyminer._types import AnyArray
from pyminer.similarity._items import Items
from pyminer.similarity._sets import read_sets
from pyminer.similarity._shingling import Shingling

SHINGLES = SIGNATURE = pa.large_list(pa.int64())


def with_shingles(shingling: Shingling, batch: pa.RecordBatch) -> pa.RecordBatch:
    shingles = _arrow.lists(*native.distinct_tokens(shingling.hashes(batch["text"])))
    return batch.append_column("shingles", shingles).drop_columns("text")


def signatures_of(sets: Items, n_hashes: int, seed: int) -> AnyArray:
    return native.signatures(sets, n_hashes, seed).reshape(-1, n_hashes)


def with_signatures(column: str, n_hashes: int, seed: int, batch: pa.RecordBatch) -> pa.RecordBatch:
    signatures = signatures_of(read_sets(batch[column])[0], n_hashes, seed)
    rows = Items.of_matrix(signatures.astype(np.int64))  # Spark has no unsigned types
    return batch.drop_columns(column).append_column("signature", _arrow.lists(*rows[:2]))
