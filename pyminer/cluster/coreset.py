"""Coresets for k-means."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from pyminer._checks import check_int, check_seed
from pyminer._model import fitting, updating
from pyminer._state import Array, Value
from pyminer._summary import count
from pyminer._types import Floats
from pyminer.cluster._base import INPUT_STATE, PointModel, check_count
from pyminer.cluster._points import Points, StoredPoints, require_rows
from pyminer.cluster._sampling import Sampler
from pyminer.cluster._thinning import can_thin, thin


class Coreset(PointModel):
    """A few weighted rows whose k-means cost, for any centers, is close to that of all the rows.

    Rows are drawn by sensitivity, so small and distant groups are kept. Streams and partitions are
    merged and reduced, in memory that grows with the logarithm of their length.

    Parameters
    ----------
    size
        The most rows to keep. Allow 50 for each cluster, or 10 if there are few columns.
    n_clusters
        How many clusters the coreset is meant for.
    n_jobs
        The number of threads. By default, one for each core.
    random_state
        The seed.

    Attributes
    ----------
    points_
        Rows of the input, dense or sparse as they came.
    weights_
        How many rows each stands for. They add up to the weight of all.
    n_rows_
        How many rows were seen.

    Examples
    --------
    >>> from pyminer.cluster import KMeans
    >>> X = np.concatenate([np.zeros((9_999, 2)), [[500, 500]]])
    >>> coreset = Coreset(20, n_clusters=2).fit(X)
    >>> model = KMeans(2).fit(coreset.points_, sample_weight=coreset.weights_)
    >>> model.cluster_centers_.tolist(), model.counts_.round().tolist()
    ([[0.0, 0.0], [500.0, 500.0]], [9999.0, 1.0])
    """

    _state = INPUT_STATE | {
        "_held": StoredPoints("n_held"),
        "_levels": Array(np.int8, "n_held"),
        "n_rows_": Value(int),
        "_seed": Value(int),
    }

    def __init__(
        self,
        size: int = 1000,
        *,
        n_clusters: int = 8,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.size = size
        self.n_clusters = n_clusters
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one pass over the rows. Each partition on Spark or Dask takes its own. y is ignored."""
        return self._learn(X, sample_weight)

    @updating
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add more rows."""
        return self._learn(X, sample_weight)

    def merge(self, other: "Coreset") -> Self:
        """Add the rows that another coreset of the same columns stands for."""
        if not isinstance(other, Coreset):
            raise TypeError(f"cannot merge a Coreset with a {type(other).__name__}")
        other._require_fitted()
        return self._merge(other._draft(afresh=False))

    @property
    def points_(self) -> Any:
        return self._reduced.X

    @property
    def weights_(self) -> Floats:
        return self._reduced.weights

    @cached_property
    def _reduced(self) -> Points:
        self._require_fitted()
        with self._monitor():
            sampler = self._sampler()
            points, size = sampler.union(), int(self.size)
            if sampler.size > size and can_thin(points):
                points = thin(sampler.reduce(points, 1), size, sampler.n_clusters, sampler.seed)
            else:
                points = Sampler(size, sampler.n_clusters, sampler.seed).reduce(points, 1)
            return Points.from_state(points.to_state())

    @updating
    def _merge(self, other: "Coreset") -> Self:
        for name in INPUT_STATE.keys() & other.__dict__.keys():
            if "_held" not in self.__dict__:
                self.__dict__[name] = other.__dict__[name]
            elif name in ("n_features_in_", "feature_names_in_"):
                theirs = other.__dict__[name]
                if not np.array_equal(self.__dict__.get(name, theirs), theirs):
                    raise ValueError("cannot merge coresets of different columns")
        self._keep(self._sampler().merge(other._sampler()))
        return self

    def _learn(self, X: Any, weights: Any) -> Self:
        sampler, source = self._sampler(), self._source(X, weights)
        empty = Sampler(sampler.size, sampler.n_clusters, sampler.seed + sampler.n_rows)
        sampler.merge(source.reduce(empty.add_all, Sampler.merge))
        require_rows(sampler.n_rows, "size", 1)
        self._keep(sampler)
        self._describe(source, self._held[0])
        return self

    def _sampler(self) -> Sampler:
        k = check_count("n_clusters", self.n_clusters)
        seed = self.__dict__.setdefault("_seed", check_seed(self.random_state))
        size = check_int("size", self.size, k)
        is_thinned = size < 30 * k and size <= 5000  # which takes time of the size squared
        sampler = Sampler(8 * size if is_thinned else size, k, seed)
        if "_held" in self.__dict__:
            held, levels = Points.from_state(self._held), self._levels
            sampler.n_rows = self.n_rows_
            sampler.levels = {
                int(at): held[np.flatnonzero(levels == at)] for at in np.unique(levels)
            }
        return sampler

    def _keep(self, sampler: Sampler) -> None:
        levels = sorted(sampler.levels, reverse=True)
        sizes = [len(sampler.levels[level]) for level in levels]
        self._levels = np.repeat(np.clip(levels, 0, 100).astype(np.int8), sizes)
        self._held, self.n_rows_ = sampler.union().to_state(), sampler.n_rows

    def _facts(self) -> str:
        return f"a sample of {count(self.n_rows_, 'row')}"
