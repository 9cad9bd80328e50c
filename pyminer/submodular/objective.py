"""Set functions that the optimiser can take, and their sums."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from pyminer._checks import check_float
from pyminer._labels import Labels, as_column
from pyminer._monitor import Monitor
from pyminer._native import submodular as native
from pyminer._native.callables import SetFunction
from pyminer._types import AnyArray, Codes

Function: TypeAlias = Callable[[list[Any]], float]


class Objective:
    """The base of the built-in objectives. Call one on a list of candidates for its value.

    Objectives add to each other and to plain functions, and multiply by non-negative numbers.

    >>> from pyminer.submodular import CoverageObjective
    >>> words = CoverageObjective({"a": ["oil", "opec"], "b": ["oil"], "c": ["wheat"]})
    >>> (2 * words + len)(["a", "b"])
    6.0
    """

    _candidates: Labels
    __array_ufunc__ = None  # so that a NumPy number on the left defers to __rmul__

    @property
    def candidates(self) -> AnyArray:
        return self._candidates.to_numpy()

    def __call__(self, members: Iterable[Any]) -> float:
        distinct = Labels(as_column(list(dict.fromkeys(as_column(members).tolist()))))
        with Monitor(type(self).__name__):
            return self._over(distinct).evaluate(np.arange(len(distinct), dtype=np.int32))

    def __add__(self, other: "Objective | Function") -> "Objective":
        if not callable(other):
            return NotImplemented
        return Combination([*terms_of(self), *terms_of(other)])

    def __radd__(self, other: Any) -> "Objective":
        return self if other == 0 else self.__add__(other)  # sum() starts from 0

    def __mul__(self, factor: float) -> "Objective":
        factor = check_float("the factor of an objective", factor)
        return Combination([(factor * own, term) for own, term in terms_of(self)])

    __rmul__ = __mul__

    def _native(self) -> native.Objective:
        """Make the kernel's objective over all candidates. It has a state, and serves one call."""
        raise NotImplementedError

    def _over(self, candidates: Labels) -> native.Objective:
        """Like `_native`, for these candidates in this order."""
        terms = []
        for factor, term in terms_of(self):
            if isinstance(term, Objective):
                terms.append((factor, term._native(), term._locate(candidates)))
            else:
                numbers = np.arange(len(candidates), dtype=np.int32)
                terms.append((factor, from_function(term, candidates), numbers))
        return native.combination(tuple(terms))

    def _locate(self, candidates: Labels) -> Codes:
        if candidates is self._candidates:
            return np.arange(len(candidates), dtype=np.int32)
        if len(set(self._candidates.objects)) < len(self._candidates):
            raise ValueError("the candidates of an objective have repeated labels: reset the index")
        numbers = self._candidates.locate(candidates.values, "candidate")
        if len(np.unique(numbers)) < len(numbers):
            raise ValueError("candidates holds a candidate more than once")
        return numbers


class Combination(Objective):
    def __init__(self, terms: list[tuple[float, Objective | Function]]) -> None:
        self.terms = terms

    @property
    def _candidates(self) -> Labels:  # type: ignore[override]
        first, *others = (term._candidates for _, term in self.terms if isinstance(term, Objective))
        for other in others:
            if len(other) != len(first):
                raise ValueError(
                    f"one objective has {len(first):,} candidates and another {len(other):,}: "
                    "name those to choose from with candidates="
                )
        return first

    def _native(self) -> native.Objective:
        return self._over(self._candidates)


def terms_of(objective: Objective | Function) -> list[tuple[float, Objective | Function]]:
    return objective.terms if isinstance(objective, Combination) else [(1.0, objective)]


def from_function(function: Function, candidates: Labels) -> native.Objective:
    return native.from_function(SetFunction(function, candidates.objects))
