"""The limits of a selection, checked, and the call of the one optimiser."""

import math
from typing import Any, NamedTuple

import numpy as np

from pyminer._checks import check_choice, check_float, check_int, check_seed
from pyminer._labels import Labels
from pyminer._native import submodular as native
from pyminer._types import Codes, Floats
from pyminer.submodular._amounts import match_amounts


class Found(NamedTuple):
    positions: Codes
    gains: Floats
    value: float
    upper_bound: float
    n_evaluations: int
    gain_grew: bool


class Greedy:
    def __init__(
        self, k: Any, budget: Any, optimizer: Any, epsilon: Any, random_state: Any
    ) -> None:
        if k is None and budget is None:
            raise ValueError("give k, budget or both")
        self.k = 0 if k is None else check_int("k", k)
        self.budget = math.inf if budget is None else check_float("budget", budget)
        self.optimizer = check_choice("optimizer", optimizer, ("lazy", "naive", "stochastic"))
        self.epsilon = check_float("epsilon", epsilon, 1e-9, 1, "[)")
        self.seed = check_seed(random_state)

    def check_costs(self, costs: Any, candidates: Labels) -> Floats:
        """Return the costs as `run` takes them, and check that there are enough candidates."""
        has_budget = self.budget < math.inf
        if self.k > len(candidates):
            hint = ". Pass k=None to leave only the budget" if has_budget else ""
            raise ValueError(
                f"k is {self.k}, but there are only {len(candidates)} candidates{hint}"
            )
        if costs is None:
            return np.ones(len(candidates) if has_budget else 0)
        numbers = match_amounts("costs", costs, candidates, "candidate") + 0.0  # -0.0 becomes 0.0
        if not has_budget:
            raise ValueError("costs have no effect without a budget")
        return numbers

    def run(self, objective: native.Objective, costs: Floats, bound_interval: int = 0) -> Found:
        limits = self.k, self.budget, costs
        method = self.optimizer, self.epsilon, self.seed
        return Found(*objective.greedy(*limits, *method, bound_interval))
