from enum import Enum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pyminer._types import Codes, Floats, Integers, RaggedCodes

_Singles: TypeAlias = NDArray[np.float32]
_Sparse: TypeAlias = tuple[Integers, Codes, _Singles, Floats]  # offsets, columns, values, times
_Side: TypeAlias = tuple[_Singles, _Singles, _Singles]  # factors, biases, paces

BIAS_FACTOR: float

class SparseView:
    def __init__(
        self, offsets: Integers, columns: Codes, values: _Singles, n_columns: int, /
    ) -> None: ...

class Catalog:
    def __init__(self, factors: _Singles, biases: _Singles, eligible: Codes, /) -> None: ...
    def best(self, users: _Singles, rows: Codes, seen: SparseView | None, k: int, /) -> _Sparse: ...

class Rule(Enum):
    SUM = 0
    SHRUNK = 1
    JACCARD = 2
    LEFT_MEAN = 3
    RIGHT_MEAN = 4

def collect(
    rows: Codes,
    columns: Codes,
    values: _Singles,
    times: Floats,
    n_rows: int,
    n_columns: int,
    add_up: bool,
    /,
) -> _Sparse: ...
def transpose(matrix: SparseView, /) -> _Sparse: ...
def count_columns(matrix: SparseView, only_positive: bool, /) -> Integers: ...
def normalize_columns(matrix: SparseView, negligible: float, /) -> _Singles: ...
def subtract(matrix: SparseView, of_rows: _Singles, of_columns: _Singles, /) -> _Singles: ...
def fit_biases(
    ratings: SparseView, user_ridge: float, item_ridge: float, n_sweeps: int, /
) -> tuple[float, float, float, float, _Singles, _Singles]: ...
def arrange(targets: SparseView, users: Codes, side: int, seed: int, /) -> RaggedCodes: ...
def descend(
    blocks: RaggedCodes,
    side: int,
    users: _Side,
    items: _Side,
    n_epochs: int,
    learning_rate: float,
    regularization: float,
    spread: float,
    learns_biases: bool,
    seed: int,
    /,
) -> tuple[_Singles, _Singles, _Singles, _Singles]: ...
def alternate(
    by_user: SparseView,
    of_users: _Singles,
    users: Codes,
    by_item: SparseView,
    of_items: _Singles,
    items: Codes,
    n_sweeps: int,
    regularization: float,
    has_biases: bool,
    seed: int,
    /,
) -> tuple[_Singles, _Singles]: ...
def nearest(
    left: SparseView,
    right: SparseView,
    rule: Rule,
    constant: float,
    per_column: _Singles,
    rows: Codes,
    k: int,
    /,
) -> _Sparse: ...
def best_products(
    left: SparseView,
    right: SparseView,
    rule: Rule,
    constant: float,
    per_column: _Singles,
    rows: Codes,
    eligible: Codes,
    seen: SparseView | None,
    k: int,
    /,
) -> _Sparse: ...
def dot_pairs(left: _Singles, right: _Singles, rows: Codes, columns: Codes, /) -> _Singles: ...
def match_pairs(
    left: SparseView, right: SparseView, left_rows: Codes, right_rows: Codes, /
) -> tuple[_Singles, _Singles]: ...
