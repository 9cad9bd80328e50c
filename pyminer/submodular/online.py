from collections.abc import Iterable
from copy import copy
from itertools import pairwise
from math import isclose
from typing import Any, Self

import numpy as np

from pyminer._checks import check_int, check_seed
from pyminer._config import require_memory
from pyminer._model import Model, fitting, updating
from pyminer._native import submodular as native
from pyminer._state import Array, Value
from pyminer._summary import count
from pyminer._types import Codes, Floats
from pyminer.submodular._amounts import as_numbers
from pyminer.submodular.objective import Function


class OnlineGreedy(Model):
    """Learn a list of k items from its rewards alone, with an adversarial bandit for each slot.

    Each slot is told what its item added to those before it. Over many rounds of monotone
    submodular rewards, the average approaches at least 63% of that of the best fixed list.

    Parameters
    ----------
    n_items
        The items are the numbers below this.
    k
        The length of a list.
    n_jobs
        Threads for built-in objectives in `fit`.
    random_state
        Seeds the exploration.

    Attributes
    ----------
    selected_ : array
        The best list so far, without exploration.
    n_rounds_ : int
        The updates so far.

    Examples
    --------
    >>> model, likes = OnlineGreedy(4, k=2), [0.0, 0.9, 0.1, 0.7]
    >>> for _ in range(500):
    ...     model.update([likes[item] for item in model.select()])
    >>> sorted(model.selected_.tolist())
    [1, 3]
    """

    _seed: int
    _state = {
        "_losses": Array(np.float64, "k", "n_items"),
        "_rounds": Array(np.float64, "k"),
        "_highest": Array(np.float64, "k"),
        "_shown": Array(np.int32, "k", below="n_items"),
        "_chances": Array(np.float64, "k", "n_items"),
        "_mean": Array(np.float64, "k"),
        "_seed": Value(int),
        "_n_lists": Value(int),
        "_awaits_rewards": Value(bool),
        "n_rounds_": Value(int),
    }

    def __init__(
        self, n_items: int, *, k: int, n_jobs: int | None = None, random_state: Any = 0
    ) -> None:
        self.n_items = n_items
        self.k = k
        self.n_jobs = n_jobs
        self.random_state = random_state

    def select(self) -> list[int]:
        """Draw k distinct items. The next `update` is about the latest list."""
        with self._lock:
            if "_seed" not in self.__dict__:
                self._start()
            self._n_lists += 1
            native.select(self._learners(), self._seed, self._n_lists)
            self._awaits_rewards = True
            return self._shown.tolist()

    def update(self, marginal_rewards: Any) -> None:
        """Learn what each item of the list added to those before it: k numbers, none negative."""
        with self._lock:
            if not self.__dict__.get("_awaits_rewards"):
                raise ValueError("each update needs a select before it")
            native.update(self._learners(), as_numbers("marginal_rewards", marginal_rewards))
            self._awaits_rewards = False
            self.n_rounds_ += 1

    @fitting
    def fit(self, objectives: Iterable[Function], y: None = None) -> Self:
        """Start afresh, and play a round against each function from a list of items to its reward."""
        return self._play(objectives)

    @updating
    def partial_fit(self, objectives: Iterable[Function], y: None = None) -> Self:
        """Play more rounds, as `fit` does."""
        self._set_state(self._get_state())
        return self._play(objectives)

    @property
    def selected_(self) -> Codes:
        best: list[int] = []
        for losses in self._losses.copy():
            losses[best] = np.inf
            best.append(int(losses.argmin()))
        return np.array(best, np.int32)

    def _facts(self) -> str:
        return count(self.n_rounds_, "round")

    def _set_state(self, state: Any) -> None:
        # Rounds write to the arrays, so each model needs its own.
        super()._set_state({name: copy(value) for name, value in state.items()})

    def _start(self) -> None:
        n_items = check_int("n_items", self.n_items, 1, 2**31 - 1)
        k, seed = check_int("k", self.k, 1, n_items), check_seed(self.random_state)
        require_memory(16 * k * n_items, "The learners", "Lower k or n_items.")
        self._losses, self._chances = np.zeros((k, n_items)), np.zeros((k, n_items))
        self._shown = np.arange(k, dtype=np.int32)
        self._rounds, self._highest, self._mean = np.zeros(k), np.zeros(k), np.zeros(k)
        self._n_lists, self._awaits_rewards, self.n_rounds_, self._seed = 0, False, 0, seed

    def _learners(self) -> tuple[Floats, Floats, Floats, Floats, Floats, Codes]:
        return self._losses, self._chances, self._rounds, self._highest, self._mean, self._shown

    def _play(self, objectives: Iterable[Function]) -> Self:
        if not self.__sklearn_is_fitted__():
            self._start()
        for objective in objectives:
            if not callable(objective):
                raise TypeError(f"objectives must hold functions of a list, got {objective!r:.60}")
            items = self.select()
            values = [float(objective(items[:size])) for size in range(len(items) + 1)]
            # Rounding can make a gain of nothing slightly negative.
            self.update([0 if isclose(a, b) else b - a for a, b in pairwise(values)])
        return self
