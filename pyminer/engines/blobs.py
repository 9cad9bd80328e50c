"""Batches as bytes, and their split by key. Engines move these, so any Arrow type survives."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from pyminer._labels import hash_rows
from pyminer._native import data as native


def to_blob(batch: pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def from_blob(blob: bytes | pa.Buffer) -> pa.RecordBatch:
    return pa.ipc.open_stream(blob).read_next_batch()


def coalesce(batches: Iterable[pa.RecordBatch], n_bytes: int) -> Iterator[pa.RecordBatch]:
    """Join small batches into ones of about this size."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if waiting and (size >= n_bytes or batch.schema != waiting[0].schema):
            yield pa.concat_batches(waiting) if len(waiting) > 1 else waiting[0]
            waiting, size = [], 0
        waiting.append(batch)
        size += batch.nbytes
    if waiting:
        yield pa.concat_batches(waiting) if len(waiting) > 1 else waiting[0]


def split_by_key(
    batch: pa.RecordBatch, keys: Sequence[str], n_buckets: int, salt: int = 0
) -> Iterator[tuple[int, pa.Buffer]]:
    """Yield (bucket, blob) for each bucket that gets rows. Another salt gives another split."""
    hashes = hash_rows([batch.column(key) for key in keys])
    salted = hash_rows([pa.array(hashes.view(np.int64) + salt)])
    buckets = ((salted >> 32) * n_buckets >> 32).astype(np.int32)
    offsets, order = native.group(buckets, np.arange(len(batch), dtype=np.int32), n_buckets)
    used = np.flatnonzero(np.diff(offsets)).tolist()
    grouped = batch.take(order) if len(used) > 1 else batch
    for bucket in used:
        yield bucket, to_blob(grouped[offsets[bucket] : offsets[bucket + 1]])
