"""k-means of rows in memory, and by passes over partitions. Workers run this too."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyminer import _config, _monitor
from pyminer._native import cluster as native
from pyminer._types import Codes, Floats, Integers
from pyminer.cluster._points import Points, require_width
from pyminer.cluster._source import Spread

_NEVER = np.iinfo(np.int64).max


class Clustering(NamedTuple):
    centers: Floats
    labels: Codes | None  # None if they are too many, or too far away
    weights: Floats  # of each center's rows
    means: Floats
    firsts: Integers  # ascend with the place of each center's first row
    history: Floats  # the inertia at the start, and after each iteration
    converged: bool


class Lloyd(NamedTuple):
    n_clusters: int
    seed: int = 0
    n_init: int = 1
    max_iter: int = 300
    tol: float = 1e-4
    spherical: bool = False
    n_trials: int = 7  # with the last winner, they fill a register

    def run(self, points: Points, start: Floats | None = None) -> Clustering:
        k = self.n_clusters
        require_width("init", start, points.width)
        centers, labels, weights, means, history, converged = native.kmeans(
            points.matrix.view,
            points.weights,
            np.empty(0) if start is None else np.ascontiguousarray(start),
            k,
            *self[2:],
            self.seed % 2**64,
        )
        firsts = native.first_rows(labels, k)
        firsts[firsts == len(labels)] = _NEVER
        return Clustering(
            centers.reshape(k, -1),
            labels,
            weights,
            means.reshape(k, -1),
            firsts,
            history,
            converged,
        )

    def run_passes(self, spread: Spread, centers: Floats, n_rows: int) -> Clustering:
        """Take a pass for each iteration, and one more."""
        keeps_labels = not spread.partitions.is_remote and 16 * n_rows <= _config.memory_limit()

        def measure(centers: Floats) -> Clustering:
            _monitor.report(0, 0)
            shared = spread.partitions.broadcast(centers)
            found = spread.reduce(
                lambda batches, index: _assign_all(shared.value, keeps_labels, batches, index),
                _merge,
            )
            assert found is not None
            return found

        found = measure(centers)
        history, tolerance = [found.history[0]], self.tol * _mean_variance(found)
        converged = False
        while len(history) <= self.max_iter and not converged:
            centers = self._next_centers(found, spread)
            shift = ((centers - found.centers) ** 2).sum()
            converged = bool(shift <= tolerance)
            found = measure(centers) if shift > 0 else found
            history.append(found.history[0])
        return found._replace(history=np.array(history), converged=converged)

    def _next_centers(self, found: Clustering, spread: Spread) -> Floats:
        centers = found.means.copy()
        if self.spherical:
            norms = np.linalg.norm(centers, axis=1, keepdims=True)
            centers = np.divide(centers, norms, out=found.centers.copy(), where=norms > 0)
        if len(empty := np.flatnonzero(found.weights == 0)):
            farthest = partial(_farthest, found.centers, len(empty))
            if far := spread.reduce(farthest, lambda left, right: farthest(left + right, 0)):
                centers[empty[: len(far[0])]] = far[0].dense().X
        return centers


def assign(points: Points, centers: Floats) -> Clustering:
    """Find the rows of each center, which stays where it is."""
    return Lloyd(len(centers), max_iter=0).run(points, centers)


def nearest(points: Points, centers: Floats, with_squares: bool = False) -> tuple[Codes, Floats]:
    return native.nearest_centers(points.matrix.view, np.ascontiguousarray(centers), with_squares)


def pooled(weights: Floats, means: Floats, added: Floats, added_means: Floats) -> Floats:
    """The means of two sets of rows for each cluster."""
    share = np.divide(added, weights + added, out=np.zeros(len(added)), where=added > 0)[:, None]
    return np.where(share == 1, added_means, means + share * (added_means - means))


def heirs(labels: Codes, weights: Floats) -> Codes:
    """For each old cluster, the new one that takes its number: its own, unless a heavier one's."""
    by_weight = np.argsort(-weights, kind="stable")
    taken, firsts = np.unique(labels[by_weight], return_index=True)
    order = np.full(len(labels), -1, np.int32)
    order[by_weight[firsts]] = taken
    order[order < 0] = np.setdiff1d(np.arange(len(labels)), taken)
    return order


def _assign_all(
    centers: Floats, keeps_labels: bool, batches: Iterable[Points], index: int
) -> Clustering | None:
    total, start = None, index << 40
    labels: list[Any] = []
    for points in batches:
        found = assign(points, centers)
        found.firsts[found.firsts < _NEVER] += start
        labels += [found.labels] * keeps_labels
        total, start = _merge(total, found._replace(labels=None)), start + len(points)
    return total._replace(labels=np.concatenate(labels)) if total and labels else total


def _merge(left: Clustering | None, right: Clustering | None) -> Clustering | None:
    if left is None or right is None:
        return left or right
    labels = [part.labels for part in (left, right) if part.labels is not None]
    return left._replace(
        labels=np.concatenate(labels) if labels else None,
        weights=left.weights + right.weights,
        means=pooled(left.weights, left.means, right.weights, right.means),
        firsts=np.minimum(left.firsts, right.firsts),
        history=left.history + right.history,
    )


def _mean_variance(found: Clustering) -> float:
    middle = np.average(found.means, axis=0, weights=found.weights)
    gains = ((found.means - middle) ** 2 - (found.means - found.centers) ** 2).sum(axis=1)
    return max(found.history[0] + found.weights @ gains, 0) / found.weights.sum() / len(middle)


def _farthest(centers: Floats, count: int, batches: Iterable[Points], _: int) -> list[Points]:
    """The rows that are farthest from any center, as one batch or none."""
    kept: list[Points] = []
    for batch in batches:
        points = Points.join([*kept, batch])
        squares = nearest(points, centers, True)[1] * (points.weights > 0)
        rows = np.argsort(-squares, kind="stable")[: min(count, np.count_nonzero(squares))]
        kept = [points[rows]] if len(rows) else []
    return kept
