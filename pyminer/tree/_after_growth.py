"""The passes that follow growth: linear models for the leaves, and the out-of-bag score."""

import operator
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from pyminer import _config
from pyminer._native import tree as native
from pyminer._types import AnyArray, Floats
from pyminer.engines import Partitions
from pyminer.tree._growth import Examples, Problem
from pyminer.tree._prediction import LinearLeaves, Voter

Training: TypeAlias = Examples | Partitions


def fit_linear_leaves(
    training: Training, voter: Voter, problem: Problem, sample: AnyArray, ridge: float
) -> LinearLeaves:
    """Fit a ridge regression on standardised features in each leaf. Categories are 0 in `sample`."""
    known = np.ma.masked_invalid(sample.astype(float))
    centres, spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    varies = (known.min(axis=0) < known.max(axis=0)).filled(False)
    factors = np.divide(1, spreads, np.zeros(len(spreads)), where=varies)
    side = len(centres) + 2
    first_leaves = [0, *(voter.leaf_numbers[voter.forest.starts[1:] - 1] + 1).tolist()]
    gram_bytes = 8 * side * side * np.diff(first_leaves)
    _config.require_memory(
        6 * gram_bytes.max() + 8 * side * first_leaves[-1],
        "The linear leaves",
        "Set max_depth or min_samples_leaf.",
    )
    turns = (np.cumsum(gram_bytes) - gram_bytes) // min(_config.memory_limit() // 16, 1 << 27)
    parts = []
    for turn in np.unique(turns):
        trees = np.flatnonzero(turns == turn).tolist()
        first, end = first_leaves[trees[0]], first_leaves[trees[-1] + 1]

        def summarize(
            batches: Iterable[Examples],
            trees: list[int] = trees,
            first: int = first,
            end: int = end,
        ) -> Floats:
            grams = np.zeros((end - first, side, side))
            for batch in batches:
                for tree in trees:
                    weights = native.draws(batch, problem, tree) * (
                        batch.weights if len(batch.weights) else 1
                    )
                    leaves = voter.leaf_numbers[voter.predictor.apply(batch.X, tree, tree + 1)]
                    own = grams[first_leaves[tree] - first : first_leaves[tree + 1] - first]
                    targets = batch.targets - problem.centre
                    native.add_grams(
                        batch.X,
                        targets,
                        weights,
                        leaves - first_leaves[tree],
                        centres,
                        factors,
                        own,
                    )
            return grams

        parts.append(_solve(_sum(training, summarize), ridge))
    lines = np.concatenate(parts) * np.append(1, factors)
    lines[:, 0] += problem.centre
    return LinearLeaves(centres, lines)


def score_out_of_bag(
    training: Training, voter: Voter, problem: Problem
) -> tuple[float, Floats | None]:
    """Return the accuracy or R², and for rows in memory their predictions."""
    kept = voter.predict_out_of_bag(training, problem) if isinstance(training, Examples) else None

    def summarize(batches: Iterable[Examples]) -> Floats:
        sums = np.zeros(4)
        for batch in batches:
            values = voter.predict_out_of_bag(batch, problem) if kept is None else kept
            is_scored = ~np.isnan(values[:, 0])
            values, targets = values[is_scored], batch.targets[is_scored]
            errors = (
                values.argmax(axis=1) != targets
                if problem.n_classes
                else (values[:, 0] - targets) ** 2
            )
            centred = targets - problem.centre
            sums += len(targets), errors.sum(), centred.sum(), (centred**2).sum()
        return sums

    n, error, total, squares = _sum(training, summarize)
    if n == 0:
        raise ValueError("oob_score needs more trees or rows: every tree drew every row")
    baseline = n if problem.n_classes else squares - total**2 / n
    return float(1 - error / baseline if baseline > 0 else error == 0), kept


def _sum(training: Training, summarize: Callable[[Iterable[Examples]], Floats]) -> Floats:
    if isinstance(training, Examples):
        return summarize([training])
    return training.reduce(
        lambda partition: summarize(map(Examples.from_arrow, partition)), operator.iadd
    )


def _solve(grams: Floats, ridge: float) -> AnyArray:
    """Return each leaf's intercept, which is not penalised, and slopes."""
    penalties = np.diag([1e-300, *[ridge] * (grams.shape[1] - 2)])
    return np.linalg.solve(grams[:, :-1, :-1] + penalties, grams[:, :-1, -1:])[:, :, 0]
