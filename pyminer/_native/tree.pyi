from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from pyminer._types import AnyArray, Bytes, Codes, Floats, Hashes, Integers, RaggedCodes

_Trees: TypeAlias = tuple[Codes, Floats, Hashes, int]  # links, numbers, subsets, n_values
_Forest: TypeAlias = tuple[_Trees, Integers]
_Bins: TypeAlias = tuple[Floats, Bytes, Bytes]  # tops, scales, sizes
_Examples: TypeAlias = tuple[AnyArray, Floats, Floats, Integers]  # rows, targets, weights, numbers

def distinct_values(rows: AnyArray, /) -> Floats: ...
def choose_bins(
    sample: AnyArray, distinct: Floats, max_bins: int, scales: Bytes, sizes: Bytes, /
) -> Floats: ...
def draws(examples: _Examples, problem: Any, tree: int, /) -> Floats: ...
def roots(problem: Any, n_trees: int, /) -> Integers: ...
def grow(
    examples: _Examples,
    bins: _Bins,
    problem: Any,
    leaves: Integers,
    root_weights: Floats,
    begins: Integers,
    ends: Integers,
    max_leaves: int,
    alpha: float,
    /,
) -> _Forest: ...
def count_level(
    examples: _Examples,
    bins: _Bins,
    problem: Any,
    trees: _Trees,
    leaves: Integers,
    histograms: Floats,
    extremes: Floats,
    /,
) -> None: ...
def split_level(
    trees: _Trees,
    leaves: Integers,
    histograms: Floats,
    extremes: Floats,
    bins: _Bins,
    problem: Any,
    /,
) -> tuple[_Trees, Integers]: ...
def rows_of_leaves(
    examples: _Examples, problem: Any, trees: _Trees, leaves: Integers, /
) -> RaggedCodes: ...
def assemble(
    tops: _Trees,
    n_trees: int,
    finished: Sequence[tuple[Integers, _Trees, Integers]],
    max_leaves: int,
    alpha: float,
    /,
) -> _Forest: ...
def add_grams(
    rows: AnyArray,
    targets: Floats,
    weights: Floats,
    groups: Codes,
    centres: Floats,
    factors: Floats,
    grams: Floats,
    /,
) -> None: ...

class Predictor:
    def __init__(self, trees: _Trees, starts: Integers, n_features: int, /) -> None: ...
    def predict(self, rows: AnyArray, /) -> Floats: ...
    def apply(self, rows: AnyArray, begin: int, end: int, /) -> Codes: ...
    def values_of_one(self) -> Callable[[Any], Floats | None]: ...
    def class_of_one(self) -> Callable[[Any], int | None]: ...
