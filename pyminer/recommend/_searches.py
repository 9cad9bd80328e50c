"""The searches for the best k, among sparse rows and among dense ones."""

from typing import NamedTuple, Self

import numpy as np

from pyminer._native import recommend as native
from pyminer._types import AnyArray, Codes
from pyminer.recommend._rows import NOTHING, Singles, SparseRows, inverse

Rule = native.Rule


class Similarities(NamedTuple):
    """Compares the columns of `right`, which are the rows of `left`."""

    left: SparseRows
    right: SparseRows
    rule: Rule = Rule.SUM
    shrinkage: float = 0
    sizes: Singles = NOTHING

    @classmethod
    def by_cosine(cls, matrix: SparseRows, shrinkage: float = 0, negligible: float = 0) -> Self:
        right = matrix.with_values(native.normalize_columns(matrix.view, max(negligible, 1e-30)))
        return cls(right.transposed(), right, Rule.SHRUNK if shrinkage else Rule.SUM, shrinkage)

    @classmethod
    def by_jaccard(cls, matrix: SparseRows, shrinkage: float) -> Self:
        right = matrix.with_values(np.ones(len(matrix.values), np.float32))
        left = right.transposed()
        return cls(left, right, Rule.JACCARD, shrinkage, left.lengths.astype(np.float32))

    def among(self, is_candidate: AnyArray) -> Self:
        return self._replace(right=self.right.where(is_candidate[self.right.columns]))

    def nearest(self, rows: Codes, k: int) -> SparseRows:
        found = native.nearest(
            self.left.view, self.right.view, self.rule, self.shrinkage, self.sizes, rows, k
        )
        return SparseRows.of(found, self.right.n_columns)


class DenseSimilarities:
    """Compares rows of length 1 or 0."""

    def __init__(self, units: Singles, order: Codes) -> None:
        self._units, self._selves = units, SparseRows.identity(len(units))
        self.catalog = native.Catalog(units, np.zeros(len(units), np.float32), order)

    def nearest(self, rows: Codes, k: int) -> SparseRows:
        found = SparseRows.of(
            self.catalog.best(self._units, rows, self._selves.view, k), len(self._units)
        )
        return found.where(found.values > 0)


def best_products(
    left: SparseRows,
    right: SparseRows,
    rows: Codes,
    eligible: Codes,
    seen: SparseRows | None,
    k: int,
    rule: Rule = Rule.SUM,
    damping: float = 0,
    prior: Singles = NOTHING,
) -> SparseRows:
    found = native.best_products(
        left.view, right.view, rule, damping, prior, rows, eligible, seen.view if seen else None, k
    )
    return SparseRows.of(found, right.n_columns)


def prior_order(prior: AnyArray, items: Codes) -> Codes:
    return items[np.argsort(-prior[items], kind="stable")]


def row_lengths(rows: AnyArray) -> AnyArray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))


def unit_rows(rows: AnyArray) -> Singles:
    return rows * inverse(row_lengths(rows), 1e-30).astype(np.float32)[:, None]
