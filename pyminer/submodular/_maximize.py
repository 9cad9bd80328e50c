import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pyminer._labels import Labels, as_column, encode, object_array
from pyminer._monitor import Monitor
from pyminer._types import AnyArray, Codes, Floats
from pyminer.submodular._amounts import Positions, are_row_numbers
from pyminer.submodular._greedy import Greedy
from pyminer.submodular._selector import take_selected
from pyminer.submodular.objective import Function, Objective, from_function


@dataclass(frozen=True, eq=False)
class Selection:
    """What `maximize` found. The attributes are those of `MaxCoverage`.

    >>> maximize(lambda chosen: len(set("".join(chosen))), ["ab", "abc", "de"], k=2).value_
    5.0
    """

    selected_: AnyArray
    positions_: Codes
    gains_: Floats
    value_: float
    upper_bound_: float
    n_evaluations_: int
    n_candidates_: int
    _by_label: bool = field(repr=False)
    _by_number: bool = field(repr=False)

    def transform(self, X: Any) -> Any:
        """Return the chosen rows of X, which has one for each candidate, in the order chosen."""
        labels = Labels(self.selected_)
        return take_selected(
            X, labels, self._by_label, self._by_number, self.positions_, self.n_candidates_
        )


def maximize(
    objective: Objective | Function,
    candidates: Iterable[Any] | None = None,
    *,
    k: int | None = None,
    budget: float | None = None,
    costs: Any = None,
    optimizer: str = "lazy",
    epsilon: float = 0.01,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Selection:
    """Choose the candidates that make a monotone submodular function large.

    Parameters
    ----------
    objective
        A function from a list of candidates, which may be empty, to a number. Or a built-in
        objective, or a sum such as `2 * f + g`.
    candidates
        Any objects. A tie goes to the earlier one. A built-in objective brings its own.
    k, budget, costs, optimizer, epsilon, n_jobs, random_state
        As for `MaxCoverage`. A Python function is called on this thread alone.

    Notes
    -----
    If a gain is seen to grow, the function is not submodular: the search starts again without
    laziness, and warns. Selection stops before a negative gain. After either, `upper_bound_` is
    infinite.

    Examples
    --------
    >>> skills = {"ann": {"sql", "c"}, "bo": {"sql"}, "cy": {"css"}}
    >>> team = maximize(lambda names: len(set().union(*map(skills.get, names))), skills, k=2)
    >>> team.selected_.tolist(), team.value_, team.upper_bound_
    (['ann', 'cy'], 3.0, 3.0)
    """
    greedy = Greedy(k, budget, optimizer, epsilon, random_state)
    if not callable(objective):
        raise TypeError(f"objective must be a function of a list, got {objective!r:.60}")
    if candidates is not None:
        labels = _as_labels(candidates)
    elif isinstance(objective, Objective):
        labels = objective._candidates
    else:
        raise ValueError("candidates must be given with a plain function")
    prices = greedy.check_costs(costs, labels)
    with Monitor("maximize", n_jobs):
        if isinstance(objective, Objective):
            found = greedy.run(objective._over(labels), prices)
        else:
            found = greedy.run(from_function(objective, labels), prices)
    if found.gain_grew and optimizer != "naive":
        warnings.warn(
            "A gain grew, so objective is not submodular and no evaluation could be saved. If it "
            "draws random numbers, give it the same ones in each call.",
            stacklevel=2,
        )
    selected = Labels(labels.take(found.positions))
    if {type(label) for label in selected.objects} in ({int}, {float}):
        selected = Labels(as_column(selected.objects))
    is_named = not isinstance(labels, Positions)
    is_numbered = is_named and are_row_numbers(labels)
    return Selection(selected.to_numpy().copy(), *found[:5], len(labels), is_named, is_numbered)


def _as_labels(candidates: Any) -> Labels:
    if isinstance(candidates, str | bytes) or not isinstance(candidates, Iterable):
        raise TypeError(f"candidates must be a list, got {candidates!r:.60}")
    if isinstance(candidates, range) and candidates == range(len(candidates)):
        return Positions.range(len(candidates))
    if isinstance(candidates, set | frozenset):  # their order changes from process to process
        return encode(as_column(candidates))[1]
    is_column = hasattr(candidates, "tolist") and getattr(candidates, "ndim", 1) == 1
    values = candidates.tolist() if is_column else list(candidates)  # type: ignore[attr-defined]
    if set(map(type, values)) <= {int, str} and len(set(values)) < len(values):
        [(repeated, _)] = Counter(values).most_common(1)
        raise ValueError(f"candidates holds {repeated!r} more than once")
    return Labels(object_array(values))
