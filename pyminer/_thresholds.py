"""Thresholds that are inclusive and exact: 7 of 100 meets 0.07, although 0.07 * 100 > 7."""

import math


def lowest_count(share: float, total: int) -> int:
    """Return the lowest count for which `count / total >= share`, as Python computes that.

    Division rounds correctly, so a ratio that equals the decimal or fraction that the user wrote
    gives the very same float. Kernels compare ratios in the same way.
    """
    count = max(math.ceil(share * total) - 2, 0)
    while total and count / total < share:
        count += 1
    return count
