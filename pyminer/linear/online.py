from collections.abc import Callable
from typing import Any, Self

import numpy as np

from pyminer._checks import check_choice, check_float, check_int
from pyminer._config import require_memory
from pyminer._matrices import Matrix
from pyminer._model import Model, fitting, updating
from pyminer._monitor import count_threads
from pyminer._state import Array, Value
from pyminer._summary import count
from pyminer._types import Floats


class OnlineConvex(Model):
    """Projected online gradient descent: play `coef_`, see a convex loss, and pass its gradient.

    Against the best fixed point in hindsight, the regret after T rounds grows as the root of T.

    Parameters
    ----------
    n_features
        The length of `coef_`.
    radius
        Keep `coef_` in the ball of this radius around zero.
    project
        Or keep it in your own convex set: a function from a point to the nearest point of the set.
    step
        "adagrad" divides each coordinate's step by the root of its summed squared gradients. With
        `project` all coordinates share one sum, since a nearest point is right only for equal steps.
        "sqrt" divides the step by the root of the round's number.
    learning_rate
        The step before that division. By default it is the radius (or 1) times the root of 2, and
        "sqrt" also divides it by the longest gradient so far, so the gradients' units do not matter.
    n_jobs
        Threads for checking a batch of gradients.

    Attributes
    ----------
    coef_ : array
        The point to play next. It starts at zero.
    average_ : array
        The mean of the points played, which converges if all losses come from one distribution.
    n_updates_ : int

    Examples
    --------
    >>> learner = OnlineConvex(2, radius=1)
    >>> for _ in range(100):
    ...     learner = learner.update(learner.coef_ - [3, 4])  # of half the squared distance
    >>> learner.coef_.round(2)
    array([0.6, 0.8])
    """

    _state = {
        "_point": Array(np.float64, "n_features"),
        "_total": Array(np.float64, "n_features"),
        "_norms": Array(np.float64, "n_features"),  # of each coordinate's gradients so far
        "_longest": Value(float),
        "_n_updates": Value(int),
    }

    def __init__(
        self,
        n_features: int,
        *,
        radius: float | None = None,
        project: Callable[[Floats], Any] | None = None,
        step: str = "adagrad",
        learning_rate: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features = n_features
        self.radius = radius
        self.project = project
        self.step = step
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def coef_(self) -> Floats:
        return self._current("_point").copy()

    @property
    def average_(self) -> Floats:
        return self._current("_total") / max(self.n_updates_, 1)

    @property
    def n_updates_(self) -> int:
        return self.__dict__.get("_n_updates", 0)

    def update(self, gradient: Any) -> Self:
        """Step against the gradient of this round's loss at `coef_`."""
        self._check_parameters()
        with self._lock:
            self._advance(self._vector("gradient", gradient))
        return self

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Start from zero, and update with each row of X as a gradient."""
        return self.partial_fit(X)

    @updating
    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Update with each row of X as a gradient."""
        self._check_parameters()
        count_threads(self.n_jobs)
        gradients = Matrix(X)
        gradients.require_finite()
        if gradients.n_rows:
            self._require_shape("gradient", (gradients.n_columns,))
        for at in range(gradients.n_rows):
            row = gradients.data[at : at + 1]
            self._advance(
                self._vector("gradient", (row.toarray() if gradients.is_sparse else row)[0])
            )
        return self

    def _facts(self) -> str:
        return count(self.n_updates_, "update")

    def _current(self, name: str) -> Floats:
        if name in self.__dict__:
            return self.__dict__[name]
        n_features = check_int("n_features", self.n_features)
        require_memory(80 * n_features, "The learner", "Lower n_features.")
        return np.zeros(n_features)

    def _check_parameters(self) -> None:
        if len(self._current("_point")) != check_int("n_features", self.n_features):
            raise ValueError("n_features has changed since the first update")
        check_choice("step", self.step, ("adagrad", "sqrt"))
        for name, value in (("radius", self.radius), ("learning_rate", self.learning_rate)):
            if value is not None:
                check_float(name, value, ends="(]")
        if self.project is not None and not callable(self.project):
            raise TypeError(f"project must be a function, got {self.project!r}")
        if self.project is not None and self.radius is not None:
            raise ValueError(
                "pass radius or project, not both. learning_rate sets the step's size."
            )

    def _require_shape(self, name: str, shape: tuple[int, ...]) -> None:
        if shape != (self.n_features,):
            raise ValueError(f"{name} must have the shape ({self.n_features},), got {shape}")

    def _vector(self, name: str, values: Any) -> Floats:
        vector = np.array(values, float)
        self._require_shape(name, vector.shape)
        if not np.isfinite(vector).all():
            raise ValueError(f"{name} holds NaN or infinity")
        return vector

    def _advance(self, gradient: Floats) -> None:
        played, n_updates = self._current("_point"), self.n_updates_ + 1
        norms = np.hypot(self._current("_norms"), gradient)
        longest = max(self.__dict__.get("_longest", 0.0), _length(gradient))
        rate = self.learning_rate or 2**0.5 * (self.radius or 1)
        divisor: Any = norms if self.project is None else _length(norms)
        if self.step == "sqrt":
            divisor = n_updates**0.5 * (1 if self.learning_rate else longest)
        point = played - rate * (gradient / np.where(divisor > 0, divisor, 1))
        if self.project is not None:
            point = self._vector("the result of project", self.project(point))
        elif self.radius is not None and _length(point) > self.radius:
            if self.step == "adagrad":
                point = self.radius * _toward_unit_ball(point / self.radius, norms / norms.max())
            point *= self.radius / _length(point)
        self._total = self._current("_total") + played
        self._point, self._norms, self._longest, self._n_updates = point, norms, longest, n_updates


def _length(vector: Floats) -> float:
    return float(np.hypot.reduce(vector, initial=0.0))  # without overflow, and without BLAS threads


def _toward_unit_ball(point: Floats, weights: Floats) -> Floats:
    """The nearest point of the unit sphere, when coordinate j counts `weights[j]` times.

    AdaGrad's bound needs that point. It is point * weights / (weights + shift) for one shift, which
    Newton's method on the reciprocal of the length reaches from below.
    """
    weights, shift, nearest = np.maximum(weights, 1e-150), 0.0, point
    for _ in range(50):
        squares = nearest * nearest
        total = squares.sum()
        if total < 1 + 1e-9:
            break
        shift += (total**0.5 - 1) * total / (squares / (weights + shift)).sum()
        nearest = point * (weights / (weights + shift))
    return nearest
