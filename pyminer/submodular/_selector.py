"""What the selectors share: their parameters, their results and `transform`."""

import sys
from collections.abc import Mapping
from functools import wraps
from typing import Any, Self, cast

import numpy as np

from pyminer._labels import Labels
from pyminer._model import Method, Model
from pyminer._sparse import checked_csr, is_sparse
from pyminer._state import Array, LabelsOf, Value
from pyminer._summary import count, spell
from pyminer._tables import Table, make_table
from pyminer._types import AnyArray
from pyminer.engines import on_cluster
from pyminer.submodular._amounts import Positions, are_row_numbers, index_is_positions, is_pandas
from pyminer.submodular._greedy import Found, Greedy
from pyminer.submodular.objective import Objective


def ignoring_y(fit: Method) -> Method:
    """Drop the y that a Pipeline or a search passes in the place of `weights` or `costs`.

    Class labels look just like weights, so only the caller tells the two apart.
    """

    @wraps(fit)
    def run(self: Model, /, *args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        is_from_sklearn = caller.startswith(("sklearn.", "imblearn."))
        return fit(self, *(args[:1] if is_from_sklearn else args), **kwargs)

    return cast(Method, run)


class Selector(Model):
    _state = {
        "_selected": LabelsOf("n_selected"),
        "_by_label": Value(bool),
        "_by_number": Value(bool),
        "positions_": Array(np.int32, "n_selected", below="n_candidates"),
        "gains_": Array(np.float64, "n_selected"),
        "value_": Value(float),
        "upper_bound_": Value(float),
        "n_evaluations_": Value(int),
        "n_candidates_": Value(int, size="n_candidates"),
    }

    def __init__(
        self,
        k: int | None = 10,
        *,
        budget: float | None = None,
        optimizer: str = "lazy",
        epsilon: float = 0.01,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.k = k
        self.budget = budget
        self.optimizer = optimizer
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def selected_(self) -> AnyArray:
        return self._selected.to_numpy().copy()

    def transform(self, X: Any) -> Any:
        """Return the chosen rows of X, which has one for each candidate, in the order chosen."""
        self._require_fitted()
        return take_selected(
            X, self._selected, self._by_label, self._by_number, self.positions_, self.n_candidates_
        )

    @ignoring_y
    def fit_transform(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        """Fit, with any further arguments of `fit`, and transform the same data."""
        X = list(X) if hasattr(X, "__next__") else X
        return self.fit(X, *args, **kwargs).transform(X)

    def _facts(self) -> str:
        return f"{len(self.gains_):,} of {count(self.n_candidates_, 'candidate')}, value {spell(self.value_)}"

    def _preview(self) -> Table:
        return make_table({"selected": self._selected.values, "gain": self.gains_}, "pandas")

    def _greedy(self) -> Greedy:
        return Greedy(self.k, self.budget, self.optimizer, self.epsilon, self.random_state)

    def _select(self, greedy: Greedy, objective: Objective, costs: Any) -> Self:
        costs = greedy.check_costs(costs, objective._candidates)
        return self._keep(greedy.run(objective._native(), costs), objective._candidates)

    def _keep(self, found: Found, candidates: Labels) -> Self:
        self._selected = Labels(candidates.take(found.positions))
        self._by_label = not isinstance(candidates, Positions)
        self._by_number = self._by_label and are_row_numbers(candidates)
        self.positions_, self.gains_, self.value_, self.upper_bound_, self.n_evaluations_, _ = found
        self.n_candidates_ = len(candidates)
        return self


def take_selected(
    X: Any, labels: Labels, by_label: bool, by_number: bool, positions: AnyArray, n_candidates: int
) -> Any:
    """Take from a dict by label, from pandas by label where there are any, else by position.

    An index of 0 to n - 1 holds labels only if the candidates had those numbers: `by_number`.
    """
    if isinstance(X, str | bytes) or on_cluster(X):
        raise TypeError(f"X must hold a row for each candidate in memory, got {X!r:.60}")
    has_labels = (
        is_pandas(X) and X.index.is_unique and (by_number or not index_is_positions(X.index))
    )
    if isinstance(X, Mapping) or (by_label and has_labels):
        keys = X.index if is_pandas(X) else X
        for label in labels.objects:
            if label not in keys:
                raise ValueError(f"X lacks the chosen candidate {label!r}")
        return X.loc[labels.objects] if is_pandas(X) else {key: X[key] for key in labels.objects}
    if hasattr(X, "collect_schema") and hasattr(X, "collect"):  # a lazy polars frame
        X = X.collect()
    if not hasattr(X, "shape") and not hasattr(X, "take"):
        X = list(X)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if n_rows != n_candidates:
        raise ValueError(f"X has {n_rows:,} rows, but there were {n_candidates:,} candidates")
    if isinstance(X, list):
        return [X[at] for at in positions.tolist()]
    if is_sparse(X):
        return checked_csr(X)[positions]
    return (
        X[positions] if isinstance(X, np.ndarray) or not hasattr(X, "take") else X.take(positions)
    )
