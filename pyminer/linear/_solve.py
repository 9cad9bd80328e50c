"""Which method solves a two-class problem, and from where it starts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyminer import _config
from pyminer._blas import serial_blas
from pyminer._types import Floats, Integers
from pyminer.linear._batch import BatchDescent
from pyminer.linear._centres import far_centres
from pyminer.linear._dual import Tamed, descend_dual
from pyminer.linear._partitioned import PartitionedExamples
from pyminer.linear._passes import Examples, Steps, Task
from pyminer.linear._progress import Progress
from pyminer.linear._sgd import descend_stochastically

SOLVERS = ("auto", "newton", "batch", "dual", "sgd", "minibatch")
_LARGEST_BLOCK = 2048


@dataclass(frozen=True)
class Settings:
    solver: str
    tol: float | None
    max_epochs: int
    batch_size: int
    seed: int


def solve(
    data: Examples | PartitionedExamples, tasks: list[Task], settings: Settings
) -> list[Progress]:
    if isinstance(data, PartitionedExamples) and data.fits_one_worker:
        return data.on_one_worker(partial(solve, tasks=tasks, settings=settings))
    sample = data if isinstance(data, Examples) else data.sample
    centres = far_centres(sample.matrix) if tasks[0].fit_intercept and sample.n_rows else None
    if centres is None:
        return _solve(data, tasks, settings)
    found = _solve(data.centred(centres), tasks, settings)
    for progress in found:
        progress.coefficients[-1] -= math.fsum(progress.coefficients[:-1] * centres)
    return found


def _solve(
    data: Examples | PartitionedExamples, tasks: list[Task], settings: Settings
) -> list[Progress]:
    size = 8 * (data.n_features + 1)
    _config.require_memory(size * (2 * len(tasks) + 48), "The coefficients", "Use fewer features.")
    found = [Progress(task, data.n_features, settings.tol, settings.max_epochs) for task in tasks]
    with serial_blas(), np.errstate(all="ignore"):
        try:
            data.run(map(Solver(data, settings).run, found))
        except OverflowError:
            # Any pass shows a NaN in its sums, so it takes none of its own to look for one.
            if isinstance(data, Examples):
                data.matrix.require_finite()
            raise ValueError(
                "the objective overflows: scale the features down, or lower C"
            ) from None
    return found


class Solver:
    def __init__(self, data: Examples | PartitionedExamples, settings: Settings) -> None:
        self.data, self.settings = data, settings
        self.row_length = data.n_entries / data.n_rows + 1

    def run(self, progress: Progress) -> Steps[None]:
        data, solver, seed = self.data, self.settings.solver, self.settings.seed
        width = data.n_features
        has_few_features = width <= _LARGEST_BLOCK and width**3 <= 100 * data.n_entries + 4e6
        if solver == "newton" or (solver == "auto" and has_few_features):
            yield from self._batch(progress, width)
        elif solver == "batch":
            yield from self._batch(progress, 32)
        elif not isinstance(data, Examples):  # the other methods need all rows at hand
            yield from self._batch(progress, width if has_few_features else 256)
        elif solver in ("sgd", "minibatch"):
            size = self.settings.batch_size if solver == "minibatch" else 1
            yield from descend_stochastically(
                data, progress, size, seed, partial(self._bound, progress)
            )
        else:
            yield from self._dual(data, progress)

    def _dual(self, data: Examples, progress: Progress) -> Steps[None]:
        """Each later method is for features that are scaled too badly for the one before."""
        seed, is_auto = self.settings.seed, self.settings.solver == "auto"
        yield from descend_dual(data, progress, seed, gives_up=True)
        if not progress.is_over and is_auto and data.n_features <= _LARGEST_BLOCK:
            yield from self._batch(progress, data.n_features)
        elif not progress.is_over:
            tamed = Tamed.of(data, progress.task.fit_intercept)
            yield from descend_dual(
                tamed, progress, seed, gives_up=is_auto and progress.task.logistic
            )
            if not progress.is_over:
                yield from self._batch(progress, 256)

    def _bound(self, of: Progress) -> Steps[float]:
        assert of.tol is not None
        progress = Progress(of.task, self.data.n_features, of.tol / 8, 1000)
        yield from Solver(self.data, replace(self.settings, solver="auto")).run(progress)
        return progress.bound

    def _batch(self, progress: Progress, block_size: int) -> Steps[None]:
        block = self._heaviest_columns(block_size)
        descent = self._descent(progress, block, self.data.n_rows)
        start = np.zeros(self.data.n_features + 1)
        if len(block) == self.data.n_features and (sample := self._sample):
            start = self._warm_start(sample, descent)
        yield from descent.run(start)

    def _descent(self, progress: Progress, block: Integers, n_rows: int) -> BatchDescent:
        size = len(block) + 1
        _config.require_memory(64 * size**2, "The Hessian", "Use solver='dual' or 'batch'.")
        # A Hessian may cost about as much as the rest of a pass, or more where passes are dear.
        row_cost = min(self.row_length**2 / 2, size**2 / 16) + 2 * self.row_length
        budget = n_rows * self.row_length * (0.5 if isinstance(self.data, Examples) else 30)
        return BatchDescent(progress, block, n_rows, max(budget / row_cost, 25 * size))

    def _warm_start(self, sample: Examples, descent: BatchDescent) -> Floats:
        """Take the first steps, which are the most, on a sample of the rows."""
        task = descent.task
        progress = Progress(task, sample.n_features, 0.02, 30)
        rough = self._descent(progress, descent.block, sample.n_rows)
        if 0 < np.count_nonzero(sample.classes == task.positive) < sample.n_rows:
            sample.run([rough.run(progress.coefficients, proves=False)])
            descent.smoothing = min(max(rough.smoothing, 0.5), 1)
            descent.n_curved *= rough.n_curved / sample.n_rows
        return progress.coefficients

    @cached_property
    def _sample(self) -> Examples | None:
        if not isinstance(self.data, Examples):
            return self.data.sample
        size = max(40 * self.data.n_features, self.data.n_rows // 16, 2000)
        return self.data.sample(size, self.settings.seed) if 4 * size <= self.data.n_rows else None

    def _heaviest_columns(self, n: int) -> Integers:
        if n >= self.data.n_features:
            return np.arange(self.data.n_features)
        rows = self.data if isinstance(self.data, Examples) else self.data.sample
        return np.sort(np.argsort(-rows.moments[1], kind="stable")[:n])
