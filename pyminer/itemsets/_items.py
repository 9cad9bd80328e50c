"""The first pass, which counts the items and, for PCY, the buckets of pairs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pyminer import _config
from pyminer._labels import Column, Labels, Sets, encode_together, hash_rows
from pyminer._native import itemsets as native
from pyminer._types import AnyArray, Integers
from pyminer.data.baskets import Baskets


class ItemCounts(NamedTuple):
    labels: Labels
    counts: Integers
    n_baskets: int
    n_pairs: int  # within baskets, repeats included
    buckets: AnyArray  # empty unless PCY asked for them

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + self.buckets.nbytes


def count_items(baskets: Baskets, n_buckets: int = 0) -> ItemCounts:
    def summarize(batches: Iterator[Sets]) -> ItemCounts:
        buckets = np.zeros(n_buckets, np.uint32)
        parts: list[ItemCounts] = []
        for batch in batches:
            if n_buckets:
                native.count_buckets(batch.ragged, item_hashes(batch.labels.values), buckets)
            counts = native.count_items(batch.codes, len(batch.labels))
            parts.append(
                ItemCounts(batch.labels, counts, batch.n_rows, count_pairs(batch), buckets)
            )
            # Merging only when as much again is waiting keeps the total time linear.
            if sum(len(part.labels) for part in parts) > 3 * len(parts[0].labels):
                parts = [_sum(parts, buckets)]
        return _sum(parts, buckets)

    def merge(left: ItemCounts, right: ItemCounts) -> ItemCounts:
        return _sum([left, right], left.buckets + np.minimum(right.buckets, ~left.buckets))

    return baskets.reduce(summarize, merge)


def item_hashes(labels: Column) -> AnyArray:
    return hash_rows([labels]).astype(np.uint32)


def count_pairs(baskets: Sets) -> int:
    lengths = np.diff(baskets.offsets)
    return (int(lengths @ lengths) - len(baskets.codes)) // 2


def _sum(parts: Sequence[ItemCounts], buckets: AnyArray) -> ItemCounts:
    if len(parts) <= 1:
        return parts[0] if parts else ItemCounts(Labels.range(0), np.empty(0, int), 0, 0, buckets)
    _config.require_memory(
        sum(3 * part.labels.values.nbytes + 40 * len(part.labels) for part in parts),
        "Counting the distinct items",
        "Raise memory_limit.",
    )
    numbers, labels = encode_together([part.labels.values for part in parts])
    counts = np.zeros(len(labels), np.int64)
    for part, codes in zip(parts, numbers, strict=True):
        counts[codes] += part.counts
    n_baskets, n_pairs = sum(p.n_baskets for p in parts), sum(p.n_pairs for p in parts)
    return ItemCounts(labels, counts, n_baskets, n_pairs, buckets)
