"""Batch descent: sums over all rows, then one update. The same for threads, files and clusters.

Steps are Newton's for a block of the columns, from a Hessian of sampled rows, and L-BFGS corrects
for the sampling and for the columns outside the block. The hinge's corner is rounded, ever less,
until the duality gap of the true hinge meets the tolerance.
"""

from collections import deque

import numpy as np
from scipy.linalg import lapack

from pyminer._types import Floats, Integers
from pyminer.linear._line_search import best_step
from pyminer.linear._passes import Measure, Repair, Steps
from pyminer.linear._progress import Point, Progress

_MEMORY = 12  # pairs that L-BFGS keeps
_LEAST_SMOOTHING = 1e-12


class Curvature:
    """The inverse of a point's Hessian: exact within the block, and diagonal outside it."""

    def __init__(self, point: Point, steepening: float = 1.0) -> None:
        probe = point.probe
        size, width = len(probe.block) + 1, len(point.coefficients)
        self.is_whole = size == width
        self._block = np.append(probe.block, width - 1)[: size - (not probe.task.fit_intercept)]
        self._diagonal = None if self.is_whole else 1 + point.extra
        hessian = steepening * point.hessian.reshape(size, size)
        diagonal = hessian.diagonal() + np.append(np.ones(size - 1), 0)
        diagonal[-1] = diagonal[-1] or 1
        # Beside large columns that depend on each other, rounding loses the penalty's 1.
        for jitter in (1e-14, 1e-11, 1e-7, 1):
            hessian.flat[:: size + 1] = diagonal * (1 + jitter)
            kept = len(self._block)
            self._factor, failed = lapack.dpotrf(hessian.T[:kept, :kept], lower=True, clean=False)
            if not failed:
                return
        raise OverflowError

    def within_block(self, vector: Floats) -> Floats:
        solved = np.zeros(len(vector))
        if len(self._block):
            solved[self._block] = lapack.dpotrs(self._factor, vector[self._block], lower=True)[0]
        return solved

    def __call__(self, vector: Floats) -> Floats:
        solved = self.within_block(vector)
        if self._diagonal is not None:
            solved += self.outside_block(vector) / self._diagonal
        return solved

    def outside_block(self, vector: Floats) -> Floats:
        rest = vector.copy()
        rest[self._block] = 0
        return rest


class BatchDescent:
    def __init__(
        self, progress: Progress, block: Integers, n_rows: int, hessian_rows: float
    ) -> None:
        """`hessian_rows` is how many curved rows a Hessian should have, as long as steps go well."""
        self.progress, self.task, self.block = progress, progress.task, block
        self.n_curved, self.hessian_rows = float(n_rows), hessian_rows
        # At zero all margins are 0. This smoothing takes them in, so the first step is least squares.
        self.smoothing = 4.0
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._trusts_steps = True

    def run(self, start: Floats, *, proves: bool = True) -> Steps[None]:
        """Without `proves`, stop on an estimate of the gap, which will do for a warm start."""
        progress = self.progress
        point = yield from self._visit(start)
        n_stalls = 0
        while True:
            gradient, curvature = self._gradient(point), Curvature(point)
            newton = -curvature.within_block(gradient)
            direction = -_two_loops(gradient, self._pairs, curvature)
            decrement = -float(gradient @ direction)
            rounding = self._rounding_gap(point)
            rest = curvature.outside_block(gradient)
            # A long repair pushes rows out of the hinge's corner, and then fails.
            caution = (0.75 if self.task.logistic else 4) / point.probe.rate
            expected = rounding + float(rest @ rest / 2 - caution * gradient @ newton)
            if not proves:
                progress.bound = point.objective - rounding - decrement
            elif (
                not progress.converged
                and expected < progress.allowed_gap + point.objective - progress.objective
            ):
                probe = point.probe
                changes = yield Repair(
                    self.task, probe.coefficients, probe.smoothing, probe.rate, newton
                )
                progress.prove(point.lower_bound(changes))
            progress.end_epoch()
            if progress.is_over or n_stalls == 3:
                return
            is_rounded = rounding > 0.6 * progress.allowed_gap and self.smoothing > _LEAST_SMOOTHING
            if is_rounded and (decrement < rounding or n_stalls):
                factor = max(np.sqrt(0.35 * progress.allowed_gap / rounding), 0.25)
                point, n_stalls = (yield from self._sharpen(point, direction, factor)), 0
                continue
            moved = yield from self._step(point, direction, decrement)
            change, turn = moved.coefficients - point.coefficients, self._gradient(moved) - gradient
            if curvature.is_whole and moved.probe.rate == 1:
                self._pairs.clear()
            elif (bend := float(change @ turn)) > 0:
                self._pairs.append((change, turn, bend))
            has_stalled = moved.smoothed >= point.smoothed and decrement < 1e-20 * point.smoothed
            n_stalls = n_stalls + 1 if has_stalled or not change.any() else 0
            if n_stalls:
                self._pairs.clear()
            point = moved

    def _visit(self, coefficients: Floats) -> Steps[Point]:
        rate = self.hessian_rows / max(self.n_curved, 1)
        probe = Measure(
            self.task, coefficients, self.smoothing, 1 if rate > 0.7 else rate, self.block
        )
        point = yield from self.progress.visit(probe)
        self.n_curved = point.n_curved
        return point

    def _gradient(self, point: Point) -> Floats:
        gradient = point.pulled[0] - point.pulled[1]
        gradient[:-1] += point.coefficients[:-1]
        gradient[-1] *= self.task.fit_intercept
        return gradient

    def _rounding_gap(self, point: Point) -> float:
        """The part of the duality gap that only less smoothing can close."""
        if self.task.logistic:
            return 0.0
        margins = point.coefficients @ (point.pulled[1] - point.pulled[0])
        return max(float(point.loss - point.duals.sum() + margins), 0.0)

    def _step(self, point: Point, direction: Floats, decrement: float) -> Steps[Point]:
        if self._trusts_steps:
            moved = yield from self._visit(point.coefficients + direction)
            if moved.smoothed <= point.smoothed - 0.1 * decrement:
                return moved
        return (yield from self._search(point, direction))

    def _search(self, point: Point, direction: Floats) -> Steps[Point]:
        step = yield from best_step(self.task, point.coefficients, self.smoothing, direction)
        self._trusts_steps = 0.6 < step < 2
        if step < 0.6:
            self.hessian_rows = min(2 * self.hessian_rows, 1e18)
        self.n_curved = min(self.n_curved, point.n_curved)
        return (yield from self._visit(point.coefficients + step * direction))

    def _sharpen(self, point: Point, direction: Floats, factor: float) -> Steps[Point]:
        """Lower the smoothing, and step to where the rows that are in the corner would stay in it."""
        self.smoothing *= factor
        self.n_curved *= factor
        if len(self.block) + 1 == len(direction):
            gradient = self._gradient(point) - (1 / factor - 1) * point.extra
            direction = -Curvature(point, 1 / factor)(gradient)
            self._pairs.clear()
        if self._trusts_steps:
            moved = yield from self._visit(point.coefficients + direction)
            if moved.objective < point.objective:
                return moved
        return (yield from self._search(point, direction))


def _two_loops(
    gradient: Floats, pairs: deque[tuple[Floats, Floats, float]], solve: Curvature
) -> Floats:
    """Apply the L-BFGS inverse Hessian, which starts from `solve`."""
    vector, shares = gradient.copy(), []
    for change, turn, bend in reversed(pairs):
        shares.append(change @ vector / bend)
        vector -= shares[-1] * turn
    vector = solve(vector)
    if pairs and not solve.is_whole:  # a diagonal misjudges the scale
        _, turn, bend = pairs[-1]
        vector *= bend / (turn @ solve(turn))
    for change, turn, bend in pairs:
        vector += (shares.pop() - turn @ vector / bend) * change
    return vector
