"""Examples in memory, and the passes over them that solvers ask for.

A solver is a generator. It yields a pass, and is sent that pass's sums over all rows, wherever the
rows are. See csrc/linear/batch.hpp for what each sum means.
"""

from collections.abc import Generator, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from pyminer._matrices import Matrix
from pyminer._native import linear as native
from pyminer._types import Codes, Floats, Integers
from pyminer.linear._centres import centred

T = TypeVar("T")
Pass: TypeAlias = "Measure | Repair | Slopes"
Steps: TypeAlias = Generator[Pass, Any, T]
NO_COLUMNS, NO_PULLS = np.empty(0, np.int64), np.empty(0)


class Task(NamedTuple):
    """One class against the rest."""

    positive: int
    logistic: bool
    fit_intercept: bool


class Examples:
    """A row's cost is C times its weights."""

    def __init__(self, matrix: Matrix, classes: Codes, costs: Floats) -> None:
        self.matrix, self.classes, self.costs = matrix, classes, costs
        self.n_rows, self.n_features = matrix.n_rows, matrix.n_columns
        self.n_entries: int = matrix.data.size
        self.arrays = matrix.view, classes, costs
        self.last_line: tuple[Floats | None, Floats] = None, NO_PULLS

    @cached_property
    def moments(self) -> Floats:
        """The sums, the sums of squares and the counts of each column's entries."""
        return native.column_moments(self.matrix.view).reshape(3, -1)

    def centred(self, centres: Floats) -> "Examples":
        return Examples(centred(self.matrix, centres), self.classes, self.costs)

    def sample(self, size: int, seed: int) -> "Examples":
        """About `size` rows. A rare class gets more than its share, and lower costs to match."""
        random, usual = np.random.default_rng(seed), size / self.n_rows
        rows = ((np.arange(size) + 0.999 * random.random(size)) / usual).astype(np.int64)
        counts = np.bincount(self.classes)
        shares = np.clip(size / (4 * len(counts) * np.maximum(counts, 1)), usual, 1)
        if shares.max() > usual:
            rows = np.flatnonzero(random.random(self.n_rows) < shares[self.classes])
        classes = self.classes[rows]
        costs = self.costs[rows] * (usual / shares)[classes]
        return Examples(Matrix(self.matrix.data[rows]), classes, costs)

    def run(self, solvers: Iterable[Steps[None]]) -> None:
        for solver in solvers:
            sums = None
            while wanted := advance(solver, sums):
                sums = wanted(self)


def advance(solver: Steps[None], sums: Any) -> "Pass | None":
    """Return the next pass that the solver wants, or None once it is done."""
    try:
        return solver.send(sums)
    except StopIteration:
        return None


class Measure(NamedTuple):
    task: Task
    coefficients: Floats
    smoothing: float = 1.0
    rate: float = 0.0
    block: Integers = NO_COLUMNS
    pulls: Floats = NO_PULLS
    objective_only: bool = False

    def __call__(self, examples: Examples) -> tuple[Floats, ...]:
        return native.measure(examples.arrays, *self)


class Repair(NamedTuple):
    task: Task
    coefficients: Floats
    smoothing: float
    rate: float
    direction: Floats

    def __call__(self, examples: Examples) -> tuple[Floats, ...]:
        return native.repair(examples.arrays, *self)


class Slopes(NamedTuple):
    task: Task
    coefficients: Floats
    smoothing: float
    direction: Floats
    steps: Floats

    def __call__(self, examples: Examples) -> tuple[Floats, ...]:
        # Rows in memory are projected once for a whole search.
        if examples.last_line[0] is not self.direction:
            line = native.project(examples.arrays, self.task, self.coefficients, self.direction)
            examples.last_line = self.direction, line
        line = examples.last_line[1]
        return (native.slopes(line, examples.costs, self.task, self.smoothing, self.steps),)
