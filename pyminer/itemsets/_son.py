"""The algorithm of Savasere, Omiecinski and Navathe (1995).

A frequent set is frequent in some chunk, at the chunk's share of the threshold. So one pass mines
each chunk in memory, and a second counts all that any of them found.

A small chunk has a threshold so low that nearly every subset of its baskets meets it. Such a chunk
abstains, and so does one that finds too much. The negative border then shows what was missed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from pyminer import _config
from pyminer.engines import Partition
from pyminer.itemsets import _eclat
from pyminer.itemsets._border import mine_from_guesses
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._ranked import Goal, Ranked, joined_rows

_LOWEST_THRESHOLD = 8


class Proposals(NamedTuple):
    sets: Counted
    is_complete: bool

    def merge(self, other: "Proposals") -> "Proposals":
        if self.sets.size > _eclat.most_proposals():
            return Proposals(self.sets, False)
        union = Counted.join([self.sets, other.sets]).distinct()
        return Proposals(union, self.is_complete and other.is_complete)


def mine(baskets: Ranked, goal: Goal, pair_counts: str) -> Counted:
    n_items, n_baskets = baskets.n_items, baskets.n_baskets

    def propose(partition: Partition) -> Proposals:
        proposals = Proposals(Counted.join([]), True)
        for chunk in _chunks(partition):
            threshold = -(-goal.min_count * sum(map(len, chunk)) // n_baskets)
            found = None
            if threshold >= min(_LOWEST_THRESHOLD, goal.min_count):
                found = _eclat.propose(
                    joined_rows(chunk), n_items, goal._replace(min_count=threshold)
                )
            proposals = proposals.merge(Proposals(found or Counted.join([]), found is not None))
        return proposals

    sets, is_complete = baskets.partitions.reduce(propose, Proposals.merge)
    baskets.log.add("chunks", sets.size, 0, sets.nbytes)
    if not is_complete:
        return mine_from_guesses(
            baskets, goal, pair_counts, lambda attempt: None if attempt else sets
        )
    counted = baskets.count(sets, "verify", goal.min_count)
    return Counted.join([baskets.singletons, counted.where(counted.counts >= goal.min_count)])


def _chunks(partition: Partition) -> Iterator[list[pa.RecordBatch]]:
    """Group batches into chunks that fit in memory. A small rest joins the chunk before it."""
    most_bytes = min(_config.memory_limit() // 24, 1 << 26)
    full: list[pa.RecordBatch] = []
    filling: list[pa.RecordBatch] = []
    size = 0
    for batch in partition:
        filling.append(batch)
        size += batch.nbytes
        if full and 2 * size >= most_bytes:
            yield full
            full = []
        if size >= most_bytes:
            full, filling, size = filling, [], 0
    if full or filling:
        yield full + filling
