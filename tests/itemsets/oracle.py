"""Itemsets and rules by brute force, straight from their definitions."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

from hypothesis import strategies as st

small_baskets = st.lists(st.lists(st.integers(0, 8), max_size=8), max_size=40)


def subsets(items, longest=None):
    sizes = range(1, len(items) + 1 if longest is None else longest + 1)
    return [subset for size in sizes for subset in combinations(items, size)]


def itemsets(baskets, min_count, kind="all", max_len=None):
    """Return (items, count) in the order of `itemsets_`."""
    counts = Counter(subset for basket in baskets for subset in subsets(sorted(set(basket))))
    frequent = {items: count for items, count in counts.items() if count >= min_count}
    covered = {
        subset
        for items, count in frequent.items()
        for subset in combinations(items, len(items) - 1)
        if kind == "maximal" or (kind == "closed" and frequent.get(subset) == count)
    }
    kept = [
        row for row in frequent.items() if row[0] not in covered and len(row[0]) <= (max_len or 99)
    ]
    return sorted(kept, key=lambda row: (-row[1], len(row[0]), row[0]))


def rules(baskets, min_count):
    """Return {(antecedent, consequent): (count, confidence, support of the consequent)}."""
    counts = dict(itemsets(baskets, min_count))
    found = {}
    for items, count in counts.items():
        for right in subsets(items, len(items) - 1):
            left = tuple(item for item in items if item not in right)
            found[left, right] = (
                count,
                Fraction(count, counts[left]),
                Fraction(counts[right], len(baskets)),
            )
    return found


def listed(model):
    return list(zip(model.itemsets_["items"], model.itemsets_["count"], strict=True))
