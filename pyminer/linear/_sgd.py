"""Averaged stochastic and mini-batch gradient descent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyminer._native import linear as native
from pyminer._types import Floats
from pyminer.linear._passes import Examples, Measure, Steps
from pyminer.linear._progress import Progress


class SgdState(NamedTuple):
    """See csrc/linear/sgd.hpp."""

    clock: Floats
    columns: Floats
    iterates: Floats
    weights: Floats
    intercepts: Floats

    @classmethod
    def starting_at(
        cls, weights: Floats, intercepts: Floats, n_earlier_rows: int = 0
    ) -> "SgdState":
        clock = np.zeros(native.CLOCK_FIELDS)
        clock[3] = n_earlier_rows
        columns = np.zeros((native.COLUMN_FIELDS, weights.shape[1]))
        iterates = np.column_stack([weights, intercepts])
        return cls(clock, columns, iterates, weights.copy(), intercepts.copy())


def descend_stochastically(
    examples: Examples,
    progress: Progress,
    batch_size: int,
    seed: int,
    find_bound: Callable[[], Steps[float]],
) -> Steps[None]:
    """These steps yield no dual point. `find_bound` supplies a lower bound once they level off."""
    state = SgdState.starting_at(np.zeros((1, examples.n_features)), np.zeros(1))
    counts = examples.moments[2]
    state.clock[:3] = examples.n_rows, counts.sum(), examples.costs.sum()
    state.columns[:3] = examples.moments
    while not progress.is_over:
        loss = native.sgd_epoch(examples.arrays, progress.task, state, batch_size, seed)
        before, average = progress.objective, np.append(state.weights, state.intercepts)
        is_last = len(progress.history) + 1 == progress.max_epochs
        if progress.tol is None and not is_last:
            progress.end_epoch(loss + float(average[:-1] @ average[:-1]) / 2)
            continue
        yield from progress.visit(Measure(progress.task, average, objective_only=True))
        has_levelled = before - progress.objective < progress.allowed_gap or is_last
        if progress.tol is not None and has_levelled and not progress.bound:
            progress.prove((yield from find_bound()))
        progress.end_epoch()
