"""Weights and costs, matched to the things that they belong to."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from pyminer._labels import Labels, as_column
from pyminer._types import Floats


class Positions(Labels):
    """The labels of things that have no names, but only an order."""


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def labels_of(index: Any) -> Labels:
    return Labels(as_column(index if index.nlevels == 1 else index.tolist()))


def row_labels(data: Any, n_rows: int) -> Labels:
    """Return the index of a pandas object, and positions for anything else."""
    if is_pandas(data) and not index_is_positions(data.index):
        return labels_of(data.index)
    return Positions.range(n_rows)


def index_is_positions(index: Any) -> bool:
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))


def _is_shuffled(index: Any) -> bool:
    is_numbered = index.dtype.kind == "i" and index_is_positions(index.sort_values())
    return is_numbered and not index_is_positions(index)


def are_row_numbers(labels: Labels) -> bool:
    """Whether the labels are 0 to n - 1 in any order, as those of a shuffled frame are."""
    is_numbered = labels.label_type is int
    return is_numbered and np.array_equal(np.sort(labels.to_numpy()), np.arange(len(labels)))


def is_keyed(amounts: Any) -> bool:
    return isinstance(amounts, Mapping) or is_pandas(amounts)


def match_amounts(name: str, amounts: Any, labels: Labels, noun: str) -> Floats:
    """Return a non-negative number for each label, from a dict, a Series, or a list in order."""
    if is_pandas(amounts):
        if isinstance(labels, Positions) and _is_shuffled(amounts.index):
            raise ValueError(
                f"{name} has an index that numbers each {noun} in another order: pass "
                f"{name}.to_dict() to go by that index, or {name}.to_numpy() to go by the order"
            )
        is_aligned = isinstance(labels, Positions) or amounts.index.tolist() == labels.objects
        if not is_aligned and not amounts.index.is_unique:
            raise ValueError(f"{name} names a {noun} more than once")
        amounts = amounts.to_numpy() if is_aligned else dict(amounts.items())
    if isinstance(amounts, Mapping):
        found = list(map(amounts.get, labels.objects))
        if None in found:
            raise ValueError(f"{name} lacks the {noun} {labels.objects[found.index(None)]!r}")
        amounts = found
    numbers = as_numbers(name, amounts)
    if len(numbers) != len(labels):
        raise ValueError(
            f"{name} must have one number for each {noun}, {len(labels):,} in all, "
            f"but has {len(numbers):,}"
        )
    is_fine = (numbers >= 0) & (numbers < np.inf)
    if not is_fine.all():
        at = int(is_fine.argmin())
        raise ValueError(
            f"{name} must be finite and not negative, but has {numbers[at]:g} for the {noun} "
            f"{labels.objects[at]!r}"
        )
    return numbers


def match_weights(weights: Any, labels: Labels, noun: str) -> Floats:
    if weights is None:
        return np.ones(len(labels))
    return match_amounts("weights", weights, labels, noun)


def as_numbers(name: str, values: Any) -> Floats:
    try:
        numbers = np.asarray(values)
        if numbers.ndim == 1 and numbers.dtype.kind in "biufO":
            return numbers.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{name} must be a list of numbers, got {values!r:.60}")
