from typing import TypeAlias

from pyminer._native.callables import SetFunction
from pyminer._types import AnyArray, Codes, Floats, RaggedCodes

class Objective:
    def evaluate(self, members: Codes, /) -> float: ...
    def greedy(
        self,
        k: int,
        budget: float,
        costs: Floats,
        optimizer: str,
        epsilon: float,
        seed: int,
        bound_interval: int,
        /,
    ) -> tuple[Codes, Floats, float, float, int, bool]: ...

def coverage(rows: RaggedCodes, n_elements: int, weights: Floats, /) -> Objective: ...
def sparse_probabilistic_coverage(
    rows: RaggedCodes, probabilities: Floats, weights: Floats, /
) -> Objective: ...
def dense_probabilistic_coverage(
    n_rows: int, probabilities: Floats, weights: Floats, /
) -> Objective: ...
def best_reward(rows: RaggedCodes, rewards: Floats, weights: Floats, /) -> Objective: ...
def from_function(function: SetFunction, /) -> Objective: ...
def combination(terms: tuple[tuple[float, Objective, Codes], ...], /) -> Objective: ...
def facilities_among_float32(
    rows: AnyArray, n_rows: int, is_distance: bool, highest: float, weights: Floats, /
) -> Objective: ...
def facilities_from_float32(
    matrix: AnyArray, n_rows: int, highest: float, weights: Floats, /
) -> Objective: ...

facilities_among_float64 = facilities_among_float32
facilities_from_float64 = facilities_from_float32

def facilities_among_sparse(
    rows: RaggedCodes,
    values: Floats,
    n_columns: int,
    is_distance: bool,
    highest: float,
    weights: Floats,
    /,
) -> Objective: ...

class Network:
    def __init__(
        self,
        in_edges: RaggedCodes,
        probabilities: Floats,
        probability: float,
        is_threshold: bool,
        is_reversed: bool,
        /,
    ) -> None: ...

def simulate(
    forward: Network, seeds: Codes, n_worlds: int, seed: int, /
) -> tuple[Floats, float]: ...
def reverse_reachable(backward: Network, n_sets: int, seed: int, /) -> RaggedCodes: ...
def count_met(backward: Network, seeds: Codes, n_sets: int, seed: int, /) -> tuple[int, int]: ...
def spread_in_worlds(forward: Network, n_worlds: int, seed: int, /) -> Objective: ...

_Learners: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats, Codes]

def select(learners: _Learners, seed: int, round: int, /) -> None: ...
def update(learners: _Learners, rewards: Floats, /) -> None: ...
def first_visits(
    cascades: Codes, nodes: Codes, times: Floats, n_cascades: int, n_nodes: int, /
) -> Codes: ...
