"""Dual coordinate descent, until a pass over all rows confirms the gap that its sweeps suggest."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pyminer import _config
from pyminer._matrices import Matrix
from pyminer._native import linear as native
from pyminer._types import Floats
from pyminer.linear._passes import Examples, Measure, Steps
from pyminer.linear._progress import Progress

_PATIENCE = 12  # epochs in which the gap should halve
_WINDOW = 32  # epochs whose coefficients are averaged
_LARGEST_SHARE = 1 / 64  # of the rows' squared length, for one column


class Tamed(NamedTuple):
    """Rows that share a large offset or one huge column are nearly parallel, and single pulls then
    barely move. This is a copy of them without either, and with the same optimum."""

    examples: Examples
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, examples: Examples, fit_intercept: bool) -> "Tamed":
        _config.require_memory(
            20 * examples.n_entries, "A rescaled copy of X", "Scale its columns."
        )
        X, (means, squares, _) = examples.matrix.data, examples.moments / examples.n_rows
        centres = means * (fit_intercept and not examples.matrix.is_sparse)
        spreads = np.maximum(squares - centres**2, 0)
        # The largest columns come down to the level at which each has its share of the new total.
        ordered = np.sort(spreads)
        n_lowered = np.arange(min(len(ordered), 32))
        levels = ordered.cumsum()[::-1][n_lowered] / (1 / _LARGEST_SHARE - n_lowered)
        fits = np.append(ordered[::-1][n_lowered][:-1] <= levels[:-1], True)
        level = max(levels[fits.argmax()], 8 / examples.costs.sum())
        scales = np.sqrt(level / np.maximum(spreads, level))
        if examples.matrix.is_sparse:
            X = sparse.csr_array(
                (X.data * scales[X.indices[: len(X.data)]], X.indices, X.indptr), X.shape
            )
        else:
            X = X - centres
            X *= scales
        return cls(Examples(Matrix(X), examples.classes, examples.costs), centres, scales)

    def restore(self, coefficients: Floats) -> Floats:
        weights = coefficients[:-1] * self.scales
        return np.append(weights, coefficients[-1] - weights @ self.centres)


def descend_dual(
    rows: Examples | Tamed, progress: Progress, seed: int, *, gives_up: bool
) -> Steps[None]:
    """With `gives_up`, return as soon as progress is slow, as it is on badly scaled features."""
    examples, carries = (
        (rows.examples, 1 - rows.scales**2) if isinstance(rows, Tamed) else (rows, np.empty(0))
    )
    descent = native.DualDescent(examples.arrays, progress.task, carries, seed)
    gaps: list[float] = []
    total = np.zeros(examples.n_features + 1)
    # A sweep meets most rows before it has improved them, so it overstates the gap at its end.
    optimism, tol, dual = 8.0 if progress.task.logistic else 1.5, progress.tol or 0, 0.0
    while not progress.is_over:
        gaps.append(descent.run_epoch(optimism * tol * dual))
        dual = descent.objective()
        is_slow = gives_up and len(gaps) > _PATIENCE and min(gaps[-3:]) > gaps[-_PATIENCE] / 2
        is_last = len(progress.history) + 1 == progress.max_epochs
        is_due = is_slow or is_last or gaps[-1] <= optimism * tol * dual
        if is_due or len(gaps) > _WINDOW:
            found = descent.coefficients()
            found = rows.restore(found) if isinstance(rows, Tamed) else found
        if len(gaps) > _WINDOW:  # in a long run the coefficients jitter, and their mean is better
            total += found
            if len(gaps) % _WINDOW == 0:
                yield from progress.visit(
                    Measure(progress.task, total / _WINDOW, objective_only=True)
                )
                total[:] = 0
                is_due = is_due or progress.objective - dual <= progress.allowed_gap
        if is_due:
            yield from progress.visit(Measure(progress.task, found, pulls=descent.pulls()))
            progress.end_epoch()
            if is_slow:
                return
            descent.restore()
            gap = max(progress.objective - progress.bound, 1e-300)
            optimism *= max(0.8 * progress.allowed_gap / gap, 0.3)
        else:
            progress.end_epoch(dual + gaps[-1])
            if (
                len(gaps) >= 8 and len(gaps).bit_count() == 1
            ):  # a row may have been set aside too soon
                descent.restore()
