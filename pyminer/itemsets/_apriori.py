"""A-Priori: one pass for each size of itemset. With buckets from the first pass, it is PCY."""

from pyminer import _config
from pyminer._native import itemsets as native
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._pairs import frequent_pairs
from pyminer.itemsets._ranked import Goal, Ranked

WAYS_OUT = "Raise min_support, or set max_len, top_k, or kind='closed' or 'maximal'."


def mine(baskets: Ranked, goal: Goal, pair_counts: str) -> Counted:
    levels = [baskets.singletons]
    if goal.max_len > 1:
        levels.append(frequent_pairs(baskets, goal.min_count, pair_counts))
    while levels[-1].size > 1 and len(levels) < goal.max_len:
        check_size(levels, goal)
        candidates = Counted.uncounted(native.next_candidates(levels[-1].sets, goal.max_len))
        counted = baskets.count(candidates, f"sets of {len(levels) + 1}", goal.min_count)
        levels.append(counted.where(counted.counts >= goal.min_count))
    return Counted.join(levels)


def check_size(tables: list[Counted], goal: Goal) -> None:
    # Putting the result in order makes two more copies, and keys to sort by.
    n_bytes = sum(3 * table.nbytes + 56 * table.size for table in tables)
    _config.require_memory(n_bytes, "The itemsets found so far", WAYS_OUT)
    if sum(table.size for table in tables) > goal.most_sets:
        raise MemoryError("more itemsets than were asked for")
