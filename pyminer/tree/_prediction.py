"""What a fitted forest predicts, on this machine or on a worker."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pyminer._native import tree as native
from pyminer._types import AnyArray, Codes, Floats
from pyminer.tree._features import Categories, dense
from pyminer.tree._growth import FEATURE, VALUES, Examples, Forest, Problem


class LinearLeaves(NamedTuple):
    centres: Floats  # a gap counts as this
    coefficients: Floats  # for each leaf: its value at the centres, then its slopes


class Voter:
    def __init__(
        self, forest: Forest, categories: Categories, linear: LinearLeaves | None = None
    ) -> None:
        self.forest, self.categories, self.linear = forest, categories, linear

    def __reduce__(self) -> tuple[Any, ...]:
        return Voter, (self.forest, self.categories, self.linear)

    @cached_property
    def predictor(self) -> native.Predictor:
        return native.Predictor(*self.forest, len(self.categories))

    @cached_property
    def values_of_one(self) -> Callable[[Any], Floats | None]:
        """Predicts a single row of numbers in a microsecond, and gives None for any other input."""
        return self.predictor.values_of_one() if self._takes_plain_rows() else lambda X: None

    @cached_property
    def class_of_one(self) -> Callable[[Any], int | None]:
        return self.predictor.class_of_one() if self._takes_plain_rows() else lambda X: None

    def _takes_plain_rows(self) -> bool:
        return self.linear is None and all(labels is None for labels in self.categories)

    @cached_property
    def leaf_numbers(self) -> Codes:
        """For each node that is a leaf, how many leaves come before it."""
        return np.cumsum(self.forest.trees.links[:, FEATURE] < 0, dtype=np.int32) - 1

    def predict(self, X: AnyArray) -> Floats:
        """Return a row of values for each row of X."""
        if self.linear is None:
            return self.predictor.predict(X).reshape(X.shape[0], self.forest.trees.n_values)
        return sum(self.each_tree(X), np.zeros((X.shape[0], 1))) / self.forest.n_trees

    def each_tree(self, X: AnyArray) -> Iterator[Floats]:
        offsets = None if self.linear is None else np.nan_to_num(dense(X) - self.linear.centres)
        for tree in range(self.forest.n_trees):
            nodes = self.predictor.apply(X, tree, tree + 1)
            if self.linear is None or offsets is None:
                yield self.forest.trees.numbers[nodes, VALUES:]
            else:
                lines = self.linear.coefficients[self.leaf_numbers[nodes]]
                yield (lines[:, 0] + (lines[:, 1:] * offsets).sum(axis=1))[:, None]

    def predict_out_of_bag(self, examples: Examples, problem: Problem) -> Floats:
        """Average the trees that did not draw a row. NaN where all did."""
        sums, counts = (
            np.zeros((len(examples.targets), self.forest.trees.n_values)),
            np.zeros((len(examples.targets), 1)),
        )
        for tree, values in enumerate(self.each_tree(examples.X)):
            is_out = native.draws(examples, problem, tree)[:, None] == 0
            sums += values * is_out
            counts += is_out
        return np.divide(sums, counts, np.full(sums.shape, np.nan), where=counts > 0)
