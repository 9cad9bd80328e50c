"""A-Priori: one pass for each size of itemset. With buckets from the first pass, it is PCY."""

from dataclasses import replace

from pyminer import _config
from pyminer._native import itemsets as native
from pyminer.itemsets import _eclat
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._pairs import frequent_pairs
from pyminer.itemsets._ranked import Goal, PassLog, Ranked

WAYS_OUT = "Raise min_support, or set max_len, top_k, or kind='closed' or 'maximal'."


def mine(baskets: Ranked, goal: Goal, pair_counts: str) -> Counted:
    levels, guard = [baskets.singletons], SizeGuard(baskets, goal)
    if goal.max_len > 1:
        levels.append(frequent_pairs(baskets, goal.min_count, pair_counts))
    while levels[-1].size > 1 and len(levels) < goal.max_len:
        guard.check(levels)
        candidates = Counted.uncounted(native.next_candidates(levels[-1].sets, goal.max_len))
        counted = baskets.count(candidates, f"sets of {len(levels) + 1}", goal.min_count)
        levels.append(counted.where(counted.counts >= goal.min_count))
    return Counted.join(levels)


class SizeGuard:
    """Refuses a result that outgrows memory, or `most_sets`."""

    def __init__(self, baskets: Ranked, goal: Goal) -> None:
        self._baskets, self._goal = baskets, goal
        self._can_look_ahead = _eclat.suits(baskets)

    def check(self, tables: list[Counted]) -> None:
        # Putting the result in order makes two more copies, and keys to sort by.
        n_bytes = sum(3 * table.nbytes + 56 * table.size for table in tables)
        _config.require_memory(n_bytes, "The itemsets found so far", WAYS_OUT)
        n_sets = sum(table.size for table in tables)
        if n_sets > self._goal.most_sets:
            raise MemoryError("more itemsets than were asked for")
        # Passes would take minutes to fill the memory. Going depth-first tells in a moment.
        if n_sets > 500_000 and self._can_look_ahead:
            self._can_look_ahead = False
            unlogged = replace(self._baskets, log=PassLog())
            _eclat.mine(unlogged, self._goal, unlogged.codes)
