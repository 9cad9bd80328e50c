from typing import Any, Self

import numpy as np

from pyminer._labels import Labels
from pyminer._model import fitting, querying
from pyminer._native import submodular as native
from pyminer._paths import names_files
from pyminer._types import Floats
from pyminer.data.baskets import Baskets
from pyminer.engines import on_cluster
from pyminer.submodular._amounts import as_numbers, is_keyed, match_amounts, row_labels
from pyminer.submodular._selector import Selector, ignoring_y
from pyminer.submodular.objective import Objective


class CoverageObjective(Objective):
    """The number, or the weight, of the items that some chosen set holds.

    The arguments are those of `MaxCoverage.fit`.

    >>> CoverageObjective([["oil", "opec"], ["oil"], ["wheat"]])([0, 1])
    2.0
    """

    def __init__(self, sets: Any, weights: Any = None) -> None:
        baskets = Baskets.wrap(sets)
        self._sets = baskets.sets
        self._candidates = baskets.ids or row_labels(sets, self._sets.n_rows)
        self._weights = _item_weights(weights, self._sets.labels)

    def _native(self) -> native.Objective:
        return native.coverage(self._sets.ragged, len(self._sets.labels), self._weights)


class MaxCoverage(Selector):
    """Choose the sets that together hold the most items, greedily.

    Parameters
    ----------
    k
        How many to choose, also where the last ones gain nothing. None leaves only the budget.
    budget
        The most that the chosen candidates may cost together.
    optimizer
        "lazy" and "naive" choose the same, and reach at least 63% of the optimum without a budget.
        "stochastic" looks at a sample in each step.
    epsilon
        The share of the optimum that "stochastic" may lose beyond that, on average.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds "stochastic".

    Attributes
    ----------
    selected_ : array
        The labels, in the order chosen: the keys of a dict, the index in pandas, the ids of a long
        table, or else positions. A tie goes to the lowest position.
    positions_, gains_ : array
        Where each stands among the candidates, and what it added.
    value_, upper_bound_ : float
        The value reached, and one that no choice within the limits can exceed.
    n_evaluations_ : int
        How many gains were computed, including those for the bound.

    Examples
    --------
    >>> stories = {"a": ["oil", "opec", "price"], "b": ["oil", "price"], "c": ["wheat"]}
    >>> model = MaxCoverage(2).fit(stories)
    >>> model.selected_.tolist(), model.gains_.tolist(), model.upper_bound_
    (['a', 'c'], [3.0, 1.0], 4.0)
    """

    @ignoring_y
    @fitting
    def fit(self, sets: Any, weights: Any = None, costs: Any = None) -> Self:
        """Choose among sets: a `Baskets`, or anything that makes one.

        `weights` maps each item to its worth; for integer items, a list indexed by them will do.
        `costs` maps each set's label to its cost, or lists them in order.
        """
        return self._select(self._greedy(), CoverageObjective(sets, weights), costs)

    @querying
    def transform(self, X: Any) -> Any:
        """Return the chosen sets, in the order chosen. Those of a `Baskets` or a file are tuples."""
        if not (isinstance(X, Baskets) or names_files(X) or on_cluster(X)):
            return super().transform(X)
        baskets = Baskets.wrap(X)
        sets = baskets.sets
        if baskets.ids and self._by_label:
            rows = baskets.ids.locate(self._selected.values, "set")
        else:
            rows = super().transform(np.arange(sets.n_rows))
        return sets.take(rows).to_tuples().tolist()


def _item_weights(weights: Any, items: Labels) -> Floats:
    if weights is None:
        return np.empty(0)
    if not is_keyed(weights) and len(items):
        numbers, indices = as_numbers("weights", weights), items.to_numpy()
        if items.label_type is not int or indices[0] < 0 or indices[-1] >= len(numbers):
            item = items.objects[-1 if items.label_type is int and indices[0] >= 0 else 0]
            raise ValueError(
                f"weights is a list, which the item {item!r} does not index: give a dict of items"
            )
        weights = numbers[indices]
    return match_amounts("weights", weights, items, "item") if len(items) else np.empty(0)
