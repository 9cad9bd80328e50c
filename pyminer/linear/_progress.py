"""The best point so far, and the proof of how good it is."""

import math

import numpy as np

from pyminer._types import Floats
from pyminer.linear._passes import Measure, Steps, Task


class Point:
    """What one pass found at some coefficients."""

    def __init__(self, probe: Measure, sums: tuple[Floats, ...]) -> None:
        self.probe, self.coefficients = probe, probe.coefficients
        scalars, pulled, self.extra, self.hessian = sums
        self.loss, smoothed, _, _, self.n_curved = scalars.tolist()
        self.duals, self.pulled = scalars[2:4], pulled.reshape(2, -1)
        weights = self.coefficients[:-1]
        penalty = float(weights @ weights) / 2
        self.objective, self.smoothed = penalty + self.loss, penalty + smoothed
        if not math.isfinite(self.objective):
            raise OverflowError

    def lower_bound(self, changes: tuple[Floats, ...] | None = None) -> float:
        """The dual objective at the pulls, after the changes of a `Repair`."""
        duals, pulled = self.duals, self.pulled
        if changes:
            duals, pulled = duals + changes[0][2:4], pulled + changes[1].reshape(2, -1)
        # An intercept needs both classes to pull equally hard, so the stronger is scaled down. Each
        # row's dual term is concave and zero at zero, so it shrinks by no more than that.
        totals = pulled[:, -1]
        scales = np.ones(2)
        if self.probe.task.fit_intercept and totals.max() > 0:
            scales[totals.argmax()] = max(totals.min(), 0) / totals.max()
        weights = scales[1] * pulled[1, :-1] - scales[0] * pulled[0, :-1]
        return float(scales @ duals - weights @ weights / 2)


class Progress:
    def __init__(self, task: Task, n_features: int, tol: float | None, max_epochs: int) -> None:
        self.task, self.tol, self.max_epochs = task, tol, max_epochs
        self.coefficients = np.zeros(n_features + 1)
        self.objective, self.bound = math.inf, 0.0
        self.history: list[tuple[float, float]] = []

    @property
    def allowed_gap(self) -> float:
        return (self.tol or 0) * self.objective / (1 + (self.tol or 0))

    @property
    def converged(self) -> bool:
        return self.tol is not None and self.objective - self.bound <= self.tol * self.bound

    @property
    def is_over(self) -> bool:
        return self.converged or len(self.history) >= self.max_epochs

    def visit(self, probe: Measure) -> Steps[Point]:
        point = Point(probe, (yield probe))
        if point.objective < self.objective:
            self.coefficients, self.objective = point.coefficients, point.objective
        if not probe.objective_only:
            self.prove(point.lower_bound())
        return point

    def prove(self, bound: float) -> None:
        if bound > self.bound:
            self.bound = bound

    def end_epoch(self, estimate: float | None = None) -> None:
        """An `estimate` of the objective stands in the history for an epoch that measured none."""
        objective = self.objective if estimate is None else estimate
        if not math.isfinite(objective):
            raise OverflowError
        self.history.append((objective, min(self.bound, objective)))
