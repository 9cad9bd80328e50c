"""The second pass, which counts pairs: in a triangular matrix, or as triples behind PCY's bitmap."""

import math
import operator
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from pyminer import _config
from pyminer._native import itemsets as native
from pyminer._types import AnyArray, Integers
from pyminer.engines import Partition
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._items import item_hashes
from pyminer.itemsets._ranked import Ranked, rows_of

Range: TypeAlias = tuple[int, int, int]  # the pairs (i, j) below n_items with begin <= i < end
Triples: TypeAlias = tuple[Integers, Integers]
_TRIPLE_BYTES = 16
_NO_WORDS = np.empty(0, np.uint32)


def frequent_pairs(baskets: Ranked, min_count: int, layout: str = "auto") -> Counted:
    """Return the frequent pairs, sorted by their ranks. Too many counters take several passes."""
    n_items = baskets.n_items
    n_pairs = n_items * (n_items - 1) // 2
    hashes, bitmap = _pcy_filter(baskets, min_count)
    n_candidates = _count_passing(hashes, bitmap, n_pairs) if len(bitmap) else n_pairs
    counter = np.dtype(np.uint32 if baskets.n_baskets < 2**32 else np.uint64)
    most_triples = min(n_candidates, baskets.first_pass.n_pairs)
    if layout == "auto":
        is_smaller = _TRIPLE_BYTES * most_triples < counter.itemsize * n_pairs
        layout = "triples" if is_smaller or len(bitmap) else "triangular"
    if layout == "triangular":
        n_candidates = n_pairs
    # Merging holds two tables and their sum.
    budget = _config.memory_limit() // 6
    n_bytes = counter.itemsize * n_pairs if layout == "triangular" else _TRIPLE_BYTES * most_triples
    found = []
    for pairs in _ranges(n_items, -(-n_bytes // budget)):
        if layout == "triangular":
            (keys, counts), size = _by_triangle(baskets, pairs, counter, min_count)
        else:
            (keys, counts), size = _by_triples(baskets, pairs, (hashes, bitmap), min_count)
        share = _size(pairs) / n_pairs
        spared = round(share * (n_pairs - n_candidates))
        baskets.log.add(f"pairs, {layout}", _size(pairs) - spared, len(keys), size, spared)
        found.append(Counted.of_size(np.stack(np.divmod(keys, 2**32), axis=1), counts))
    return Counted.join(found)


def _pcy_filter(baskets: Ranked, min_count: int) -> tuple[AnyArray, AnyArray]:
    buckets = baskets.first_pass.buckets
    if not len(buckets):
        return _NO_WORDS, _NO_WORDS
    bitmap = np.packbits(buckets >= min(min_count, 2**32 - 1), bitorder="little")
    return item_hashes(baskets.labels.values)[baskets.codes], bitmap.view(np.uint32)


def _count_passing(hashes: AnyArray, bitmap: AnyArray, n_pairs: int) -> int:
    if n_pairs <= 10**8:
        return native.count_passing(hashes, bitmap)
    # Trying every pair would take longer than the pass, so go by the share of frequent buckets.
    return math.ceil(n_pairs * np.bitwise_count(bitmap).mean() / 32)


def _size(pairs: Range) -> int:
    n_items, begin, end = pairs
    return (end - begin) * (2 * n_items - begin - end - 1) // 2


def _ranges(n_items: int, n_ranges: int) -> Iterator[Range]:
    """Cut the triangle into ranges of about as many pairs each."""
    begin, n_ranges = 0, max(n_ranges, 1)
    for n_left in reversed(range(n_ranges)):
        end = n_items - int(n_items * (n_left / n_ranges) ** 0.5)
        if _size((n_items, begin, end)):
            yield n_items, begin, end
        begin = end


def _by_triangle(
    baskets: Ranked, pairs: Range, counter: np.dtype[np.generic], min_count: int
) -> tuple[Triples, int]:
    def summarize(partition: Partition) -> AnyArray:
        triangle = np.zeros(_size(pairs), counter)
        for batch in partition:
            native.count_triangle(rows_of(batch), pairs, triangle)
        return triangle

    triangle = baskets.partitions.reduce(summarize, operator.iadd)
    return native.frequent_in_triangle(triangle, pairs, min_count), triangle.nbytes


def _by_triples(
    baskets: Ranked, pairs: Range, pcy_filter: tuple[AnyArray, AnyArray], min_count: int
) -> tuple[Triples, int]:
    shared = baskets.partitions.broadcast(pcy_filter)

    def merge(left: Triples, right: Triples) -> Triples:
        return native.merge_triples(*left, *right) if len(left[0]) else right

    def summarize(partition: Partition) -> Triples:
        triples = np.empty(0, np.int64), np.empty(0, np.int64)
        for batch in partition:
            triples = merge(triples, native.count_triples(rows_of(batch), pairs, *shared.value))
        return triples

    keys, counts = baskets.partitions.reduce(summarize, merge)
    rows = np.flatnonzero(counts >= min_count)
    return (keys[rows], counts[rows]), _TRIPLE_BYTES * len(keys) + pcy_filter[1].nbytes
