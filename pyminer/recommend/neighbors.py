"""Collaborative filtering by the nearest users or items."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pyminer._checks import check_bool, check_choice, check_float, check_int
from pyminer._config import require_memory
from pyminer._native import recommend as native
from pyminer._state import Array, Field, Offsets
from pyminer._types import AnyArray, Codes, Floats
from pyminer.recommend._history import Change
from pyminer.recommend._recommender import Recommender
from pyminer.recommend._rows import SparseRows, every, inverse, which
from pyminer.recommend._searches import Rule, Similarities, best_products, prior_order
from pyminer.recommend._sorting import Batch, gather

_BYTES_PER_RATING, _BYTES_PER_NEIGHBOR = 48, 16


def _state_of(side: str) -> dict[str, Field]:
    return {
        **Recommender._state,
        "_neighbor_offsets": Offsets(side, "neighbors"),
        "_neighbor_columns": Array(np.int32, "neighbors", below=side),
        "_neighbor_values": Array(np.float32, "neighbors"),
    }


class _Neighbors(Recommender):
    _of_users: ClassVar[bool]

    def __init__(
        self,
        k: int = 40,
        *,
        similarity: str = "pearson",
        baseline: bool = True,
        shrinkage: float = 50.0,
        damping: float = 0.15,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.similarity = similarity
        self.baseline = baseline
        self.shrinkage = shrinkage
        self.damping = damping
        self.n_jobs = n_jobs

    @property
    def neighbors_(self) -> Any:
        return self._neighbors.to_scipy().copy()

    def _check_parameters(self) -> None:
        check_int("k", self.k)
        check_choice("similarity", self.similarity, ["pearson", "cosine", "jaccard"])
        check_bool("baseline", self.baseline)
        check_float("shrinkage", self.shrinkage, 0, 1e12)
        check_float("damping", self.damping, 0, 1e12)

    def _learn(self, users: Change, items: Change) -> None:
        change = users if self._of_users else items
        n = len(change.is_touched)
        require_memory(
            _BYTES_PER_RATING * len(self._values) + _BYTES_PER_NEIGHBOR * n * min(int(self.k), n),
            "The search for neighbours",
            "Lower k, raise memory_limit, or use MatrixFactorization or ImplicitALS, which train from disk.",
        )
        similarities = self._compare(self._of_users)
        if len(change.places):
            found = self._renew(similarities, change)
        else:
            found = similarities.nearest(every(n), self.k)
        self._neighbor_offsets = found.offsets
        self._neighbor_columns, self._neighbor_values = found.columns, found.values

    def _renew(self, similarities: Similarities, change: Change) -> SparseRows:
        """Search anew for the touched. The others only compare themselves with those."""
        places, is_touched = change
        n, touched, others = len(is_touched), which(is_touched), which(~is_touched)
        old = SparseRows(
            self._neighbor_offsets, self._neighbor_columns, self._neighbor_values, len(places)
        )
        rows, columns = old.repeat(places), places[old.columns]
        holds = ~(is_touched[rows] | is_touched[columns])
        batches = [Batch(rows[holds], columns[holds], old.values[holds])]
        for some, search in (touched, similarities), (others, similarities.among(is_touched)):
            found = search.nearest(some, self.k)
            batches.append(Batch(found.repeat(some), found.columns, found.values))
        candidates, _ = gather(batches, (n, n), False)
        return Similarities(SparseRows.identity(n), candidates).nearest(every(n), self.k)

    def _compare(self, of_users: bool) -> Similarities:
        self._check_parameters()
        is_centered = self._is_rated and self.similarity == "pearson"
        matrix = self._evidence if is_centered or not self._is_rated else self._history.matrix
        matrix = matrix.transposed() if of_users else matrix
        if self.similarity == "jaccard":
            return Similarities.by_jaccard(matrix, self.shrinkage)
        if is_centered and not self.baseline:
            sums = np.bincount(matrix.columns, matrix.values, matrix.n_columns)
            means = sums * inverse(native.count_columns(matrix.view, False))
            matrix = matrix.with_values(matrix.values - means[matrix.columns])
        rounding = 1e-6 * abs(self._scale[2:]).max() if is_centered else 0
        return Similarities.by_cosine(matrix, self.shrinkage, rounding)

    def _estimate(self, users: Codes, items: Codes, times: Floats | None) -> Any:
        if self._of_users:
            sums, weights = native.match_pairs(
                self._neighbors.view, self._evidence_by_item.view, users, items
            )
        else:
            neighbors = self._neighbors if self._is_rated else self._neighbor_of
            sums, weights = native.match_pairs(neighbors.view, self._evidence.view, items, users)
        if not self._is_rated:
            return sums
        estimates = sums * inverse(weights + self.damping)
        return (
            estimates
            if self.baseline
            else estimates - self._user_biases[users] - self._item_biases[items]
        )

    def _best(
        self, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        if self._of_users:
            left, right, rule = self._neighbors, self._evidence, Rule.LEFT_MEAN
        else:
            right = self._neighbor_of if self._is_rated else self._neighbors
            left, rule = self._evidence, Rule.RIGHT_MEAN
        order = self._order if eligible is None else prior_order(self._prior, eligible)
        if not self._is_rated:
            return best_products(left, right, users, order, seen, k)
        best = best_products(left, right, users, order, seen, k, rule, self.damping, self._prior)
        return self._as_ratings(best, self._user_biases[users] * self.baseline)

    @cached_property
    def _evidence(self) -> SparseRows:
        """What neighbours go by: how far each rating is from the expected one, or the counts."""
        matrix = self._history.matrix
        if not self._is_rated:
            return matrix.where(matrix.values > 0)
        return (
            self._deviations(matrix)
            if self.baseline
            else matrix.with_values(matrix.values - np.float32(self._scale[0]))
        )

    @cached_property
    def _evidence_by_item(self) -> SparseRows:
        return self._evidence.transposed()

    @cached_property
    def _neighbors(self) -> SparseRows:
        offsets = self._neighbor_offsets
        return SparseRows(offsets, self._neighbor_columns, self._neighbor_values, len(offsets) - 1)

    @cached_property
    def _neighbor_of(self) -> SparseRows:
        return self._neighbors.transposed()

    @cached_property
    def _prior(self) -> AnyArray:
        return self._item_biases * np.float32(self.baseline)

    @cached_property
    def _order(self) -> Codes:
        return prior_order(self._prior, self._popular)

    @cached_property
    def _item_similarities(self) -> Similarities:
        return self._compare(of_users=False)


class ItemKNN(_Neighbors):
    """Judge an item by what the user thought of the items most like it.

    A prediction is the baseline plus the mean deviation of the user's ratings of the item's
    neighbours, weighted by similarity. Without ratings, each of the user's items adds its count
    times its similarity to each of its neighbours.

    Parameters
    ----------
    k
        How many neighbours each item keeps. Only positive similarities count.
    similarity
        "cosine" of the ratings, with 0 for a missing one; "pearson", the cosine of the deviations
        from the baseline; or "jaccard" of who has rated. Without ratings, "pearson" is "cosine".
    baseline
        If False, a prediction is a weighted mean of the plain ratings, and "pearson" takes
        deviations from each item's own mean.
    shrinkage
        A similarity that rests on n common raters is multiplied by n / (n + shrinkage).
    damping
        The weight of one more neighbour that shows no deviation.
    n_jobs
        Threads to use. By default, all cores. The result does not depend on it.

    Attributes
    ----------
    users_, items_ : array
        The sorted labels.
    neighbors_ : sparse array (n_items, n_items)
        Each row holds the similarities of that item's neighbours.

    Examples
    --------
    >>> log = [("ann", "tea"), ("ann", "jam"), ("bo", "tea"), ("bo", "jam"), ("cy", "tea")]
    >>> model = ItemKNN(similarity="jaccard", shrinkage=0).fit(log)
    >>> model.similar_items("tea")
      item match  similarity
    0  tea   jam    0.666667
    >>> model.query("cy")
      user item     score  rank  fallback
    0   cy  jam  0.666667     1     False
    """

    _state = _state_of("items")
    _of_users = False

    def _similar(self, items: Codes, k: int) -> SparseRows:
        if k > self.k:
            return super()._similar(items, k)
        kept = self._neighbors.take(items)
        return kept.where(kept.ranks() <= k)


class UserKNN(_Neighbors):
    """Judge an item by what the users most like this one thought of it.

    A prediction is the baseline plus the mean deviation of the neighbours' ratings of the item,
    weighted by similarity. Without ratings, each neighbour adds its count times its similarity.

    Parameters
    ----------
    k, similarity, baseline, shrinkage, damping, n_jobs
        As for `ItemKNN`, with users and items exchanged.

    Attributes
    ----------
    users_, items_ : array
        The sorted labels.
    neighbors_ : sparse array (n_users, n_users)
        Each row holds the similarities of that user's neighbours.

    Examples
    --------
    >>> ratings = [("ann", "Up", 5), ("bo", "Up", 4), ("bo", "Jaws", 2), ("cy", "Jaws", 5)]
    >>> model = UserKNN(similarity="cosine", baseline=False, damping=0).fit(ratings)
    >>> model.predict([("ann", "Jaws")]).round(2)
    array([2.])
    """

    _state = _state_of("users")
    _of_users = True
