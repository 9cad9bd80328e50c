"""The passes of NearDuplicates over documents, wherever they are.

Each partition is shingled and signed where it lies. The driver keeps the band keys, and puts
shingles in a temporary file once they are many. From Spark and Dask it first fetches only the keys,
and then the shingles of the texts that it needs, which it names by their fingerprints.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, _monitor, engines
from pyminer._labels import Column
from pyminer._mapped import Spool
from pyminer._native import similarity as native
from pyminer._types import AnyArray, Codes, Integers
from pyminer.data.documents import Documents
from pyminer.similarity._items import Items
from pyminer.similarity._shingling import Shingling, fingerprints

_FEW_PARTITIONS = 32
_STREAMED_BYTES = 1 << 21


class Signer(NamedTuple):
    shingling: Shingling
    bands: int  # none for an exact join
    rows: int
    seed: int

    def sign(
        self, with_shingles: bool, piece_bytes: int, partition: engines.Partition
    ) -> Iterator[pa.RecordBatch]:
        for batch in _pieces(partition, piece_bytes):
            shingles = self.shingling.hashes(batch["text"])
            columns = {"fingerprint": fingerprints(batch["text"])}
            if self.bands:
                keys = native.band_keys(shingles, self.bands, self.rows, self.seed)
                columns |= {f"band {at}": k for at, k in enumerate(keys.reshape(self.bands, -1))}
            if "id" in batch.schema.names:
                columns["id"] = batch["id"]
            if with_shingles:
                columns["shingles"] = _arrow.lists(shingles.offsets, shingles.values)
            yield pa.record_batch(columns)

    def shingle_some(self, wanted: Any, partition: engines.Partition) -> Iterator[pa.RecordBatch]:
        for batch in _pieces(partition, _STREAMED_BYTES):
            prints, rows = np.unique(fingerprints(batch["text"]), return_index=True)
            is_wanted = find_sorted(wanted.value, prints) >= 0
            shingles = self.shingling.hashes(batch["text"].take(rows[is_wanted]))
            lists = _arrow.lists(shingles.offsets, shingles.values)
            yield pa.record_batch({"fingerprint": prints[is_wanted], "shingles": lists})


class Signed(NamedTuple):
    """Documents in the order in which they came."""

    shingles: Items | None  # none if they stayed on the cluster
    key_blocks: list[AnyArray]  # each is bands x some documents
    fingerprints: Integers
    ids: Column | None


def shingle_budget(documents: Documents) -> int:
    """How many bytes of shingles may stay in memory."""
    return (
        _config.memory_limit() // 8 if documents.in_memory else min(_config.batch_bytes(), 1 << 21)
    )


def sign(documents: Documents, signer: Signer, with_shingles: bool) -> Signed:
    budget = shingle_budget(documents)
    piece_bytes = budget // 8 if documents.in_memory else min(_STREAMED_BYTES, budget)
    signed = documents.partitions.map_partitions(partial(signer.sign, with_shingles, piece_bytes))
    store, keys = _ShingleStore(budget), Spool(np.uint32, budget)
    prints, sizes, ids = Spool(np.int64, budget), [], []
    for batch in _stream(signed):
        sizes.append(len(batch))
        prints.add(batch["fingerprint"].to_numpy())
        ids.append(batch.select(["id"] if "id" in batch.schema.names else []))
        for band in range(signer.bands):
            keys.add(batch[f"band {band}"].to_numpy())
        if with_shingles:
            store.add(batch["shingles"])
        _monitor.report(0, 0)
    blocks = np.split(keys.finish(), signer.bands * np.cumsum(sizes, dtype=int))
    shaped = [block.reshape(signer.bands, n) for block, n in zip(blocks, sizes, strict=False)]
    shingles = store.finish() if with_shingles else None
    return Signed(shingles, shaped, prints.finish(), documents.ids_of(ids))


def ordered_keys(blocks: list[AnyArray], bands: int, order: Codes, budget: int) -> AnyArray:
    """Return bands x documents, with the documents in this order."""
    keys = Spool(np.uint32, budget)
    for band in range(bands if blocks else 0):
        keys.add(np.concatenate([block[band] for block in blocks])[order])
    return keys.finish().reshape(bands, len(order))


def fetch_shingles(
    documents: Documents, signer: Signer, prints: Integers, is_wanted: AnyArray
) -> Items:
    """Return shingles for the documents with these fingerprints. Those not wanted may have none."""
    wanted = np.unique(prints[is_wanted])
    store, places = _ShingleStore(shingle_budget(documents)), np.zeros(len(wanted) + 1, np.int32)
    store.add(_arrow.lists(np.zeros(2, np.int64), np.empty(0, np.int64)))  # row 0 is for the others
    if len(wanted):
        step = partial(signer.shingle_some, documents.partitions.broadcast(wanted))
        for batch in _stream(documents.partitions.map_partitions(step)):
            numbers, rows = np.unique(
                find_sorted(wanted, batch["fingerprint"].to_numpy()), return_index=True
            )
            is_new = places[numbers] == 0
            places[numbers[is_new]] = store.n_rows + np.arange(is_new.sum())
            store.add(batch["shingles"].take(rows[is_new]))
    if not places[:-1].all():
        raise ValueError("the frame has changed since it was fitted: persist it, or fit again")
    return store.finish()._replace(places=places[find_sorted(wanted, prints)])


def find_sorted(known: AnyArray, values: AnyArray) -> Codes:
    """The position of each value, or -1."""
    if not len(known):
        return np.full(len(values), -1, np.int32)
    positions = np.searchsorted(known, values)
    return np.where(known.take(positions, mode="clip") == values, positions, -1)


class _ShingleStore:
    def __init__(self, budget: int) -> None:
        self._values, self._lengths = Spool(np.int64, budget), Spool(np.int64, budget)
        self.n_rows = 0

    def add(self, lists: pa.Array) -> None:
        offsets, values = _arrow.list_parts(lists)
        self._values.add(values.to_numpy())
        self._lengths.add(np.diff(offsets))
        self.n_rows += len(lists)

    def finish(self) -> Items:
        return Items(_arrow.offsets_of(self._lengths.finish()), self._values.finish())


def _pieces(partition: engines.Partition, n_bytes: int) -> Iterator[pa.RecordBatch]:
    """Cut batches by the size of their text, since its shingles can take eight times as much."""
    for batch in partition:
        # Keys take room too, so even an empty text counts.
        ends = _arrow.string_parts(batch["text"])[0] + 32 * np.arange(len(batch) + 1)
        start = 0
        while start < len(batch):
            stop = max(int(np.searchsorted(ends, ends[start] + n_bytes, "right")) - 1, start + 1)
            yield batch[start:stop]
            start = stop


def _stream(partitions: engines.Partitions) -> Iterator[pa.RecordBatch]:
    """A cluster hands over a small result at once, and a large one partition by partition."""
    if not partitions.is_remote:
        yield from partitions.batches()
        return
    small = partitions.summaries(partial(_if_small, _config.batch_bytes()))
    if None not in small:
        yield from chain.from_iterable(filter(None, small))
        return
    del small
    with partitions.persist() as kept:
        kept.summaries(lambda partition: sum(map(len, partition)))  # computes all side by side
        yield from kept.batches()


def _if_small(n_bytes: int, partition: engines.Partition) -> list[pa.RecordBatch] | None:
    """Gives up early, so that trying this first wastes little on large data."""
    if partition.index >= _FEW_PARTITIONS:
        return None
    held = []
    for batch in partition:
        if (n_bytes := n_bytes - batch.nbytes) < 0:
            return None
        held.append(batch)
    return held
