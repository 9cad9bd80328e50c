"""Coresets by sensitivity sampling, kept small by merge and reduce. Workers run this too."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from pyminer._types import Floats
from pyminer.cluster._lloyd import Clustering, Lloyd, nearest
from pyminer.cluster._points import Points, require_rows, require_width
from pyminer.cluster._source import Spread

T = TypeVar("T")
_MOST_FOR_THE_DRIVER = 100 << 20  # bytes, well within what Spark lets a job return


class Sampler:
    """Holds at most one set at each level. Level 0 is rows as they came, while they are few.

    Two sets of a level are reduced to one of the next, so a row is sampled a logarithmic number of
    times, and the errors add up to little more than those of one sampling.
    """

    def __init__(self, size: int, n_clusters: int, seed: int, room: int = 0) -> None:
        self.size, self.n_clusters, self.seed = size, n_clusters, seed
        self.room = room  # the bytes that may stay unsampled
        self.levels: dict[int, Points] = {}
        self.n_rows = self.n_bytes = 0  # of the rows that count

    def add_all(self, batches: Iterable[Points], index: int, room: int = 0) -> "Sampler":
        """Return a new sampler that has seen only these. `index` tells partitions apart."""
        sampler = Sampler(self.size, self.n_clusters, self.seed + (index << 40), room)
        for points in map(Points.counted, batches):
            sampler.n_rows += len(points)
            sampler.n_bytes += (12 if points.matrix.is_sparse else 8) * (
                points.X.size + len(points)
            )
            sampler._insert(0, points)
        return sampler

    def merge(self, other: "Sampler") -> "Sampler":
        self.n_rows += other.n_rows
        self.n_bytes += other.n_bytes
        self.room += other.room
        for level in sorted(other.levels):
            self._insert(level, other.levels[level])
        return self

    def union(self) -> Points:
        return Points.join([self.levels[level] for level in sorted(self.levels, reverse=True)])

    def reduce(self, points: Points, salt: int = 0) -> Points:
        if len(points) <= self.size:
            return points
        random = np.random.default_rng([self.seed, self.n_rows, salt])
        # More centers than clusters spread the draws evenly over each cluster.
        n_centers = min(max(self.size // 3, self.n_clusters), 4 * self.n_clusters)
        return _sample(points, self.size, n_centers, random)

    def _insert(self, level: int, points: Points) -> None:
        if level == 0 and len(points):
            points = Points.join([self.levels.pop(0), points] if 0 in self.levels else [points])
            if len(points) > 4 * self.size and self.n_bytes > self.room:
                level, points = 1, self.reduce(points)
        while level in self.levels and len(points):
            level, points = level + 1, Points.join([self.levels.pop(level), points])
            points = self.reduce(points, level)
        if len(points):
            self.levels[level] = points


def solve_spread(
    spread: Spread,
    name: str,
    lloyd: Lloyd,
    in_memory: Callable[[Points], T],
    by_passes: Callable[[Spread, Sampler], T],
) -> T:
    """Take a first pass for a coreset and the size. Then fit here, on one worker or pass by pass.

    A cluster sends its rows to Python anew for each pass, which costs more than the arithmetic.
    """
    partitions, read = spread.partitions, spread.read._replace(suspects=())
    has_room = partitions.is_remote and partitions.fits_one_process(_MOST_FOR_THE_DRIVER, 8)
    n_shares = getattr(partitions, "_n_partitions", 16)  # a guess costs only speed
    empty = Sampler(2000 + 40 * lloyd.n_clusters, lloyd.n_clusters, lloyd.seed)

    def survey(batches: Iterable[Points], index: int) -> Sampler:
        room = _MOST_FOR_THE_DRIVER // n_shares if has_room and index < n_shares else 0
        return empty.add_all(batches, index, room)

    with partitions.persist() as kept:
        # A cluster fills its cache at the first pass, which one worker alone has no use for.
        first = spread if partitions.is_remote else spread._replace(partitions=kept)
        sampler = first.reduce(survey, Sampler.merge)
        require_rows(sampler.n_rows, name, lloyd.n_clusters)
        if has_room and sampler.levels.keys() == {0}:
            return in_memory(sampler.union())
        if partitions.is_remote and partitions.fits_one_process(sampler.n_bytes, 4):
            gathered = Spread(partitions.gathered(), read)
            return gathered.reduce(partial(_solve_joined, in_memory), list.__add__)[0]
        return by_passes(Spread(kept, read), sampler)


def kmeans_of_spread(spread: Spread, lloyd: Lloyd, start: Floats | None) -> Clustering:
    def by_passes(kept: Spread, sampler: Sampler) -> Clustering:
        sample = sampler.union()
        require_width("init", start, sample.width)
        restarted = lloyd._replace(n_init=max(lloyd.n_init, 3))  # which costs no passes
        centers = restarted.run(sample).centers if start is None else start
        return lloyd.run_passes(kept, centers, sampler.n_rows)

    def in_memory(points: Points) -> Clustering:
        return lloyd.run(points, start)._replace(labels=None)

    return solve_spread(spread, "n_clusters", lloyd, in_memory, by_passes)


def _solve_joined(solve: Callable[[Points], T], batches: Iterable[Points], _: int) -> list[T]:
    parts = list(batches)
    return [solve(Points.join(parts))] if parts else []


def _sample(points: Points, size: int, n_centers: int, random: np.random.Generator) -> Points:
    """Draw rows by a bound on their share of any clustering's cost (Bachem and others, 2018)."""
    rough = Lloyd(n_centers, int(random.integers(2**63)), max_iter=2, n_trials=3)
    # A group that this subset misses is far from the centers, which makes its rows likely.
    n_tried = 1000 + 10 * n_centers
    tried = points[random.integers(0, len(points), n_tried)] if len(points) > n_tried else points
    labels, squares = nearest(points, rough.run(tried).centers, True)
    weights = points.weights
    masses, costs = np.bincount(labels, weights), weights * squares
    if not np.isfinite(cost := costs.sum()):
        raise ValueError("the squared distances overflow: scale the features down")
    shares = weights / (masses * np.count_nonzero(masses))[labels] + costs / (cost or 1)
    chances = _chances(shares, size)
    # One draw from each of equal stretches, with the rows in the order of their clusters.
    order = np.argsort(labels.astype(np.min_scalar_type(n_centers)), kind="stable")
    certain = np.flatnonzero(chances == 1)
    ends = np.cumsum(np.where(chances == 1, 0, chances)[order])
    n_draws = size - len(certain)
    places = (np.arange(n_draws) + random.random(n_draws)) * (ends[-1] / max(n_draws, 1))
    drawn = order[np.searchsorted(ends, places).clip(max=len(ends) - 1)]
    rows, repeats = np.unique(np.concatenate([certain, drawn]), return_counts=True)
    kept = weights[rows] * repeats / chances[rows]
    kept *= masses[labels[rows]] / np.bincount(labels[rows], kept)[labels[rows]]
    return Points(points.X[rows], kept * (masses.sum() / kept.sum()))


def _chances(shares: Floats, size: int) -> Floats:
    """Scale the shares so that, cut off at 1, they add up to `size`."""
    shares = np.maximum(shares, 1e-100)
    if shares.max() * size < shares.sum():
        return shares * (size / shares.sum())
    split = np.partition(shares, len(shares) - size)
    largest = np.sort(split[-size:])
    scales = np.arange(1, size + 1) / (split[:-size].sum() + np.cumsum(largest))
    return np.minimum(shares * scales[np.flatnonzero(largest * scales <= 1)[-1]], 1)
