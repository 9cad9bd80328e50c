"""Mining a random sample: as it is, or made exact by the negative border (Toivonen, 1996)."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pyminer import _config
from pyminer._labels import hash_rows
from pyminer.engines import Partition
from pyminer.itemsets import _eclat
from pyminer.itemsets._apriori import WAYS_OUT
from pyminer.itemsets._border import mine_from_guesses
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._ranked import Goal, Ranked, joined_rows

# How far the sample's threshold is lowered, in standard deviations. A set that is just frequent
# falls below it about once in 700 times.
_MARGIN = 3.0


def toivonen(baskets: Ranked, goal: Goal, pair_counts: str, seed: int) -> Counted:
    return mine_from_guesses(
        baskets, goal, pair_counts, lambda attempt: _mine_sample(baskets, goal, seed, attempt)
    )


def sample(baskets: Ranked, goal: Goal, seed: int) -> Counted:
    """Return true counts of frequent sets, but perhaps not all of the sets."""
    found = _mine_sample(baskets, goal, seed, 0)
    if found is None:
        raise MemoryError(f"The sample has more frequent itemsets than fit in memory. {WAYS_OUT}")
    counted = baskets.count(found.distinct(), "verify", goal.min_count)
    return Counted.join([baskets.singletons, counted.where(counted.counts >= goal.min_count)])


def _mine_sample(baskets: Ranked, goal: Goal, seed: int, attempt: int) -> Counted | None:
    # A tenth of the baskets, or what gives a set at the threshold 64 to 1,000 of them.
    rate = max(min(0.1, 1000 / goal.min_count), 64 / goal.min_count)
    rate = min(rate, 1, _config.memory_limit() / (16 * baskets.nbytes + 1))
    expected = rate * goal.min_count
    threshold = max(round(expected - _MARGIN * math.sqrt(expected * (1 - rate))), 1)

    def draw(partition: Partition) -> Iterator[pa.RecordBatch]:
        for number, batch in enumerate(partition):
            place = [pa.array([n], pa.uint64()) for n in (seed, attempt, partition.index, number)]
            hashes = hash_rows(
                [pa.array(hash_rows(place) + np.arange(len(batch), dtype=np.uint64))]
            )
            yield batch.filter(hashes >> 11 < rate * 2**53)

    drawn = baskets.partitions.map_partitions(draw).reduce(list, list.__add__)
    found = _eclat.propose(joined_rows(drawn), baskets.n_items, goal._replace(min_count=threshold))
    baskets.log.add("sample", found.size if found else 0, 0, sum(batch.nbytes for batch in drawn))
    return found
