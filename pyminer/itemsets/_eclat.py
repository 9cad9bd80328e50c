"""The depth-first miner, for baskets that fit in one process once their rare items are gone."""

import numpy as np

from pyminer import _config
from pyminer._native import itemsets as native
from pyminer._types import Codes, RaggedCodes
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._ranked import Goal, Ranked, joined_rows

# The baskets, the list of each item's baskets, and the projections of the threads.
_COPIES = 6


def suits(baskets: Ranked) -> bool:
    return baskets.n_baskets < 2**31 and baskets.partitions.fits_one_process(
        baskets.nbytes, _COPIES
    )


def mine(baskets: Ranked, goal: Goal, codes: Codes) -> Counted:
    """The result names rank r as codes[r], and is in the order of results."""
    _config.require_memory(
        _COPIES * baskets.nbytes, "Mining depth-first", "Pass algorithm='auto' or 'son'."
    )
    found = baskets.partitions.gathered().reduce(
        lambda partition: search(joined_rows(list(partition)), goal, codes), _larger
    )
    baskets.log.add("depth-first", found.size, found.size, baskets.nbytes + found.nbytes)
    return found


def search(rows: RaggedCodes, goal: Goal, codes: Codes) -> Counted:
    return Counted(*native.eclat(rows, codes, *goal))


def propose(rows: RaggedCodes, n_items: int, goal: Goal) -> Counted | None:
    """Return the sets of two or more ranks that are frequent in some rows, or None if too many."""
    most_sets = min(goal.most_sets, most_proposals())
    try:
        found = search(rows, goal._replace(most_sets=most_sets), np.arange(n_items, dtype=np.int32))
    except MemoryError:
        return None
    return found.where(found.lengths > 1)


def most_proposals() -> int:
    return min(_config.memory_limit() // 1024, 1 << 22)


def _larger(left: Counted, right: Counted) -> Counted:
    return right if right.size > left.size else left
