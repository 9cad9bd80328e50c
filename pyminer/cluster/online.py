"""k-means of a stream."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pyminer._checks import check_int, check_seed
from pyminer._model import fitting, updating
from pyminer._state import Array, Optional, Value
from pyminer._types import Floats
from pyminer.cluster._base import CenterModel, check_count
from pyminer.cluster._lloyd import Lloyd, assign, heirs, pooled
from pyminer.cluster._points import Points, StoredPoints, require_rows
from pyminer.cluster._source import Source

# A batch that costs this much more than the past, for its weight, may hold a new cluster.
_SURPRISE = 1.25


class Centers(NamedTuple):
    means: Floats
    counts: Floats
    cost: float  # of each row, to the present mean of the cluster that it joined


class OnlineKMeans(CenterModel):
    """k-means in one pass: each center is the mean of the rows it has won.

    A batch that fits badly is clustered anew together with the centers, so a cluster that appears
    late still gets one. The result does not depend on how the rows are split among calls.

    Parameters
    ----------
    n_clusters
        How many centers to keep.
    batch_size
        How many rows move the centers together. By default 2,048, or 20 for each cluster if more.
        Rows that do not fill a batch count at once, and wait in the model for the rest.
    n_jobs
        The number of threads. By default, one for each core.
    random_state
        The seed.

    Attributes
    ----------
    cluster_centers_, counts_
        The centers, and the summed weights of the rows that each has won.
    inertia_
        After `fit` on rows in memory, their inertia. Otherwise an upper bound on it.
    labels_
        After `fit` on rows in memory, the cluster of each. `partial_fit` keeps the clusters' numbers
        from batch to batch.

    Examples
    --------
    >>> model = OnlineKMeans(2)
    >>> for row in [0], [2], [10], [14]:
    ...     _ = model.partial_fit([row])
    >>> model.cluster_centers_.tolist(), model.predict([[11]]).tolist()
    ([[1.0], [12.0]], [1])
    """

    _state = CenterModel._state | {
        "_means": Optional(Array(np.float64, "n_clusters", "n_features")),
        "_counts": Optional(Array(np.float64, "n_clusters")),
        "_cost": Optional(Value(float)),
        "_inertia": Optional(Value(float)),
        "_waiting": Optional(StoredPoints("n_waiting")),
        "_seed": Value(int),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one pass over the rows. y is ignored."""
        source = self._source(X, sample_weight)
        kept: list[Points] = []  # ever fewer rows of each batch, by which to number the clusters
        for at, block in enumerate(self._learn(source), 1):
            if source.points is None and at % (1 + at // len(block)) == 0:
                kept.append(block[np.arange(0, len(block), at)])
        if "_means" not in self.__dict__:
            require_rows(len(self._waiting[1]), "n_clusters", self.n_clusters)
        means, counts, self._cost = self._with_waiting()
        if stored := self.__dict__.pop("_waiting", None):
            kept.append(Points.from_state(stored))
        if source.points is not None:
            found = assign(source.points, means)
            self._inertia = float(found.history[0])
        else:
            found = assign(Points.join(kept), means)._replace(labels=None)
        order = self._number_by_appearance(found)
        self._means, self._counts = means[order], counts[order]
        self._warn_if_empty(self.counts_)
        return self

    @updating
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows, however few. Until there are enough, some centers repeat."""
        for _ in self._learn(self._source(X, sample_weight)):
            pass
        return self

    @property
    def cluster_centers_(self) -> Floats:
        return self._current.means

    @property
    def counts_(self) -> Floats:
        return self._current.counts

    @property
    def inertia_(self) -> float:
        return self.__dict__.get("_inertia") or self._current.cost

    @cached_property
    def _current(self) -> Centers:
        self._require_fitted()
        with self._monitor():
            return self._with_waiting()

    def _with_waiting(self) -> Centers:
        if stored := self.__dict__.get("_waiting"):
            return self._moved_by(Points.from_state(stored))
        return Centers(self._means, self._counts, self._cost)

    def _learn(self, source: Source) -> Iterator[Points]:
        """Yield each full batch once it has moved the centers."""
        k = check_count("n_clusters", self.n_clusters)
        if k != len(self.__dict__.get("_means", range(k))):
            raise ValueError(f"n_clusters must stay {len(self._means):,}")
        size = max(2048, 20 * k) if self.batch_size is None else self.batch_size
        self.__dict__.setdefault("_seed", check_seed(self.random_state))
        for stale in ("labels_", "_ranks", "_inertia"):
            self.__dict__.pop(stale, None)
        for block in self._full_blocks(source, check_int("batch_size", size, k)):
            self._means, self._counts, self._cost = self._moved_by(block)
            self._seed += 1
            yield block

    def _moved_by(self, block: Points) -> Centers:
        if "_means" not in self.__dict__:
            found = Lloyd(check_count("n_clusters", self.n_clusters), self._seed, 3).run(block)
            seen = np.argsort(found.firsts, kind="stable")
            return Centers(found.means[seen], found.weights[seen], float(found.history[-1]))
        means, counts, cost = self._means, self._counts, self._cost
        found = assign(block, means)
        moved, totals = pooled(counts, means, found.weights, found.means), counts + found.weights
        added = max(found.history[0] - totals @ ((moved - means) ** 2).sum(axis=1), 0)
        if found.history[0] * counts.sum() > _SURPRISE * cost * found.weights.sum():
            anew = Lloyd(len(means), self._seed).run(Points.join([Points(means, counts), block]))
            if anew.history[-1] < added and anew.labels is not None:
                order = heirs(anew.labels[: len(means)], counts)
                moved, totals, added = anew.means[order], anew.weights[order], anew.history[-1]
        return Centers(moved, totals, float(cost + added))
