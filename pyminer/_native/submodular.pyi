from pyminer._native.callables import SetFunction
from pyminer._types import Codes, Floats, RaggedCodes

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
