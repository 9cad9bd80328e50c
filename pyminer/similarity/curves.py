"""The chance that a pair becomes a candidate, and the bands that make it high enough."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from pyminer._checks import check_choice, check_float, check_int

MOST_HASHES = 1 << 16
MOST_ROWS = 64


def amplify(p: Any, steps: Iterable[tuple[str, int]]) -> Any:
    """Return what a chance of agreeing, or an array of them, becomes after AND and OR steps.

    ("and", n) needs all of n independent functions to agree, and ("or", n) any of them.

    >>> amplify([0.2, 0.8], [("and", 4), ("or", 4)]).round(4)
    array([0.0064, 0.8785])
    """
    chance = np.array(p, float)
    if not ((chance >= 0) & (chance <= 1)).all():
        raise ValueError(f"a chance or similarity must be in [0, 1], got {p!r:.60}")
    for step in steps:
        if not isinstance(step, tuple | list) or len(step) != 2:
            raise ValueError(f"each step must be a pair such as ('and', 4), got {step!r}")
        kind, n = (
            check_choice("a step", step[0], ("and", "or")),
            check_int("a step's count", step[1]),
        )
        with np.errstate(divide="ignore"):  # the logarithm keeps tiny chances, and is -inf at 1
            chance = chance**n if kind == "and" else 0 - np.expm1(n * np.log1p(-chance))
    return chance if np.ndim(chance) else float(chance)


def s_curve(similarity: Any, bands: int, rows: int) -> Any:
    """Return the chance that signatures agree in all rows of some band: 1 - (1 - s**rows)**bands.

    >>> round(s_curve(0.8, bands=20, rows=5), 4)
    0.9996
    """
    return amplify(
        similarity, [("and", check_int("rows", rows)), ("or", check_int("bands", bands))]
    )


def choose_bands(threshold: float, recall: float = 0.99, *, n_hashes: int = 160) -> tuple[int, int]:
    """Return the (bands, rows) of MinHash that find this share of the pairs at the threshold.

    Of the choices within `n_hashes`, it is the one with the most rows, and so the fewest false
    candidates. If there is none, it has one row and as many bands as that needs.

    >>> choose_bands(0.8, 0.99)
    (21, 7)
    """
    threshold = check_float("threshold", threshold, 0, 1, "(]")
    recall = check_float("recall", recall, 0, 1, "(]" if threshold == 1 else "()")
    n_hashes = check_int("n_hashes", n_hashes, 1, MOST_HASHES)
    for rows in range(min(MOST_ROWS, n_hashes), 1, -1):
        if (bands := minhash_bands(threshold, rows, recall, n_hashes // rows)) is not None:
            return bands, rows
    return bands_needed(threshold, recall, 2**62) or 2**62, 1


def bands_needed(chance: float, recall: float, most: int) -> int | None:
    """How many bands reach the recall if each agrees with this chance, unless it is over `most`."""
    if chance >= 1:
        return 1
    if chance <= 0 or recall >= 1:
        return None
    bands = math.log1p(-recall) / math.log1p(-chance)
    return max(math.ceil(bands), 1) if bands <= most else None


def all_agree(share: Any, rows: int, pool: int) -> Any:
    """The chance that `rows` draws without replacement all hit a share of the pool."""
    drawn = np.arange(rows)
    left = np.subtract.outer(np.multiply(share, pool), drawn)
    return (np.maximum(left, 0) / (pool - drawn)).prod(-1)


@lru_cache(1024)
def minhash_bands(similarity: float, rows: int, recall: float, most: int) -> int | None:
    """The slots of a signature agree more evenly than by chance, which a whole band must allow for."""
    bands = bands_needed(similarity**rows, recall, most)
    while bands is not None:
        needed = bands_needed(all_agree(similarity, rows, bands * rows), recall, most)
        if needed is not None and needed <= bands:
            break
        bands = bands + 1 if bands < most else None
    return bands
