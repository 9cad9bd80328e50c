"""Makes any guess at the frequent itemsets exact, by counting its negative border too.

The negative border of a collection is the sets outside it whose smaller subsets are all inside. If
no set of the border is frequent, nothing outside the collection is (Toivonen, 1996).
"""

from collections.abc import Callable
from itertools import count

from pyminer._native import itemsets as native
from pyminer.itemsets._apriori import SizeGuard
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._pairs import frequent_pairs
from pyminer.itemsets._ranked import Goal, Ranked


def mine_from_guesses(
    baskets: Ranked, goal: Goal, pair_counts: str, guess: Callable[[int], Counted | None]
) -> Counted:
    """`guess(attempt)` proposes sets. Each pass settles at least one more size, whatever it says."""
    if goal.max_len == 1:
        return baskets.singletons
    # Nearly all pairs are in the border, and the triangle counts those far more cheaply.
    pairs = frequent_pairs(baskets, goal.min_count, pair_counts)
    counted, guard = Counted.join([]), SizeGuard(baskets, goal)
    for attempt in count():
        frequent = Counted.join([pairs, counted.where(counted.counts >= goal.min_count)])
        guard.check([frequent, counted])
        unsettled = _border_of(frequent, goal).without(counted)
        if not unsettled.size:
            break
        if guessed := guess(attempt):
            hoped = Counted.join([frequent, guessed.where(guessed.lengths > 2).without(counted)])
            unsettled = _border_of(hoped, goal).without(counted)
        counted = Counted.join([counted, baskets.count(unsettled, "border", goal.min_count)])
    return Counted.join([baskets.singletons, frequent])


def _border_of(sets: Counted, goal: Goal) -> Counted:
    """The border, and the sets themselves as far as all their subsets are among them."""
    return Counted.uncounted(native.next_candidates(sets.distinct().sets, goal.max_len))
