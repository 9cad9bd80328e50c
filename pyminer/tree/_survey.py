"""The first pass: the categories, the classes, a sample for the bins, and the size of the sums."""

import math
from typing import NamedTuple

import numpy as np

from pyminer._labels import Labels, encode_together
from pyminer._native import tree as native
from pyminer._types import AnyArray, Bytes, Codes, Floats
from pyminer.tree._features import Categories

_N_BINS, _CATEGORIES = 256, 2  # as in csrc/tree


class Tally(NamedTuple):
    labels: Labels
    totals: Floats

    @classmethod
    def of(cls, codes: Codes, labels: Labels, weights: Floats | None = None) -> "Tally":
        return cls(labels, np.bincount(codes + 1, weights, len(labels) + 1)[1:].astype(float))

    def merge(self, other: "Tally") -> "Tally":
        codes, labels = encode_together([self.labels.values, other.labels.values])
        return Tally.of(np.concatenate(codes), labels, np.concatenate([self.totals, other.totals]))


class Survey(NamedTuple):
    n_rows: int
    weight: float
    sample: AnyArray  # in random order
    distinct: Floats
    categories: dict[int, Tally]
    classes: Tally | None
    centre: float  # a typical target of a regression
    spread: float  # at least the weighted sum of the targets' distances from it

    @classmethod
    def of(
        cls,
        X: AnyArray,
        categories: dict[int, tuple[Codes, Labels]],
        target: Floats | tuple[Codes, Labels],
        weights: Floats | None,
    ) -> "Survey":
        n_rows, n_features = X.shape
        sample = distinct = np.empty((0, n_features))  # sparse rows need no bins
        if isinstance(X, np.ndarray):
            # A fixed seed: the bins are the same for every random_state.
            size = min(n_rows, _sample_size(n_features))
            sample = X[np.random.default_rng(0).choice(n_rows, size, replace=False)]
            distinct = _distinct(X)
        tallies = {at: Tally.of(*found) for at, found in categories.items()}
        classes, centre, spread = None, 0.0, 0.0
        if isinstance(target, tuple):
            classes = Tally.of(*target, weights)
        else:
            centre = float(np.median(target[:101]))
            spread = float((abs(target - centre) * (1 if weights is None else weights)).sum())
        weight = n_rows if weights is None else float(weights.sum())
        return cls(n_rows, weight, sample, distinct, tallies, classes, centre, spread)

    def merge(self, other: "Survey") -> "Survey":
        if self.sample.shape[1] != other.sample.shape[1]:
            raise ValueError(
                f"the rows have {self.sample.shape[1]} and {other.sample.shape[1]} features"
            )
        n_rows = self.n_rows + other.n_rows
        size = min(n_rows, _sample_size(self.sample.shape[1]))
        n_own = round(size * self.n_rows / n_rows)
        sample = np.concatenate([self.sample[:n_own], other.sample[: size - n_own]])
        tallies = self.categories | other.categories
        for at in self.categories.keys() & other.categories.keys():
            tallies[at] = self.categories[at].merge(other.categories[at])
        return Survey(
            n_rows,
            self.weight + other.weight,
            np.random.default_rng(0).permutation(sample),
            _distinct(np.concatenate([self.distinct, other.distinct])),
            tallies,
            self.classes.merge(other.classes) if self.classes and other.classes else None,
            self.centre,
            self.spread + other.spread + other.weight * abs(other.centre - self.centre),
        )

    def ranked_categories(self) -> Categories:
        found: Categories = [None] * self.sample.shape[1]
        for at, (labels, totals) in self.categories.items():
            found[at] = Labels(labels.take(np.argsort(-totals, kind="stable")))
        return found

    def bins(self, max_bins: int) -> tuple[Floats, Bytes, Bytes]:
        distinct = self.distinct.copy()
        scales, sizes = np.zeros((2, distinct.shape[1]), np.uint8)
        if not len(distinct):
            return distinct, scales, sizes
        for at, tally in self.categories.items():
            scales[at] = _CATEGORIES
            distinct[:, at] = np.where(
                np.arange(_N_BINS) < len(tally.labels), np.arange(_N_BINS), np.nan
            )
        return native.choose_bins(self.sample, distinct, max_bins, scales, sizes), scales, sizes


def unit_for(total: float, name: str) -> float:
    """Return a power of two such that sums of its multiples up to 64 times `total` are exact."""
    if total != 0 and not 1e-20 < total < (1e30 if name == "sample_weight" else 1e100):
        raise ValueError(f"{name} is too large or too small: its sum is {total:g}. Rescale it.")
    return 2.0 ** (math.frexp(total)[1] - 47)


def _sample_size(n_features: int) -> int:
    return min(max(2**22 // n_features, 2048), 16384)


def _distinct(X: AnyArray) -> Floats:
    return native.distinct_values(X).reshape(_N_BINS, -1)
