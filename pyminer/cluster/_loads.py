"""BFR's pass over the rows, load by load. Workers run this too.

A cluster's discard set is held as several pieces, and all pieces are grouped anew after each load.
So clusters that early rows took up can be given to later ones, as a sorted file needs.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pyminer import _monitor
from pyminer._native import cluster as native
from pyminer._types import AnyArray, Codes, Floats, Integers
from pyminer.cluster._lloyd import Lloyd, nearest
from pyminer.cluster._points import Points, in_blocks


class Summaries(NamedTuple):
    """Sets of rows. Means and variances say what sums and squares do, but do not cancel."""

    weights: Floats
    means: Floats
    variances: Floats
    sizes: Integers  # in rows
    firsts: Integers  # the place of each set's first row

    @classmethod
    def of(cls, points: Points, places: Integers, labels: Codes, n_sets: int) -> "Summaries":
        weights, means, variances = native.group_moments(
            points.matrix.view, points.weights, labels, n_sets
        )
        firsts = np.full(n_sets, np.iinfo(np.int64).max)
        np.minimum.at(firsts, labels, places)
        shape, sizes = (n_sets, points.width), np.bincount(labels, minlength=n_sets)
        return cls(weights, means.reshape(shape), variances.reshape(shape), sizes, firsts)

    def points(self) -> Points:
        return Points(self.means, self.weights)

    def take(self, sets: AnyArray) -> "Summaries":
        columns: list[AnyArray] = [column[sets] for column in self]
        return Summaries(*columns)

    def join(self, other: "Summaries") -> "Summaries":
        columns: list[AnyArray] = list(map(np.concatenate, zip(self, other, strict=True)))
        return Summaries(*columns)

    def grouped(self, labels: Codes, n_sets: int) -> "Summaries":
        between = Summaries.of(self.points(), self.firsts, labels, n_sets)
        within = native.group_moments(self.variances, self.weights, labels, n_sets)[1]
        return between._replace(
            variances=between.variances + within.reshape(n_sets, -1),
            sizes=np.bincount(labels, self.sizes, n_sets).astype(np.int64),
        )

    def distances(self, points: Points, labels: Codes) -> Floats:
        """The squared Mahalanobis distance of each row to its set."""
        return native.group_distances(points.matrix.view, labels, self.means, self.variances)


class Scan(NamedTuple):
    n_clusters: int
    threshold: float
    load_size: int
    seed: int
    pieces: Summaries | None = None
    homes: Codes = np.empty(0, np.int32)  # the cluster of each piece of a discard set, or else -1
    history: Integers = np.empty((0, 3), np.int64)  # the rows in the three kinds of set
    head: Points | None = None  # the first rows, by which the clusters are numbered

    @property
    def n_rows(self) -> int:
        return int(self.history[-1:].sum())

    def read(self, batches: Iterable[Points], index: int = 0) -> "Scan":
        scan = self
        for load in in_blocks(batches, self.load_size):
            places = (index << 40) + scan.n_rows + np.arange(len(load))
            if scan.head is None:
                scan = scan._replace(head=load[np.arange(min(len(load), 2 * self._n_pieces))])
            scan = scan._settle(scan._absorb(load.dense(), places))
            _monitor.report(0, 0)
        return scan

    def merge(self, other: "Scan") -> "Scan":
        if self.pieces is None or other.pieces is None:
            return other if self.pieces is None else self
        history = np.concatenate([self.history, self.history[-1] + other.history[:-1]])
        return self._replace(history=history)._settle(self.pieces.join(other.pieces))

    @property
    def _n_pieces(self) -> int:
        return 6 * self.n_clusters + 32

    def _limit(self, width: int) -> float:
        """A normal cluster has as many rows within this as a line has within the threshold."""
        from scipy.special import chdtri, erfc

        return float(chdtri(width, erfc(self.threshold / np.sqrt(2))))

    def _cluster(self, points: Points, n_clusters: int) -> Codes:
        lloyd = Lloyd(n_clusters, self.seed + len(self.history), max_iter=3, n_trials=3)
        labels = lloyd.run(points).labels
        assert labels is not None
        return labels

    def _absorb(self, load: Points, places: Integers) -> Summaries:
        """Return the pieces, with the load's rows in the discard sets or in new pieces."""
        pieces = self.pieces
        if pieces is not None and len(held := np.flatnonzero(self.homes >= 0).astype(np.int32)):
            clusters = pieces.take(held).grouped(self.homes[held], self.n_clusters)
            closest, squares = nearest(load, pieces.means[held], True)
            closest, limit = held[closest], self._limit(load.width)
            is_far = clusters.distances(load, self.homes[closest]) > limit
            # A cluster may still be several, and must not take in one that is just starting.
            usual = np.average(pieces.variances.mean(axis=1), weights=pieces.weights)
            is_far |= squares > limit * usual
            n_sets = len(self.homes) + 1  # the last takes the far rows, and is dropped
            closest[is_far] = n_sets - 1
            added = Summaries.of(load, places, closest, n_sets).take(np.arange(n_sets - 1))
            numbers = np.tile(np.arange(n_sets - 1, dtype=np.int32), 2)
            pieces = pieces.join(added).grouped(numbers, n_sets - 1)
            far = np.flatnonzero(is_far)
            if not len(far):
                return pieces
            load, places = load[far], places[far]
        n_sets = min(len(load), self._n_pieces)
        is_few = n_sets == len(load)
        labels = np.arange(n_sets, dtype=np.int32) if is_few else self._cluster(load, n_sets)
        added = Summaries.of(load, places, labels, n_sets)
        return added if pieces is None else pieces.join(added)

    def _settle(self, pieces: Summaries) -> "Scan":
        """Keep the pieces few, and find those that belong to the discard sets."""
        if len(pieces.sizes) > 2 * self._n_pieces:
            pieces = pieces.grouped(self._cluster(pieces.points(), self._n_pieces), self._n_pieces)
        pieces = pieces.take(pieces.sizes > 0)
        points = pieces.points()
        labels = self._cluster(points, self.n_clusters)
        clusters = pieces.grouped(labels, self.n_clusters)
        is_held = clusters.distances(points, labels) <= self._limit(points.width)
        is_held &= clusters.sizes[labels] > 1
        kinds = np.where(is_held, 0, np.where(pieces.sizes > 1, 1, 2))
        counts = np.bincount(kinds, pieces.sizes, 3).astype(np.int64)
        return self._replace(
            pieces=pieces,
            homes=np.where(is_held, labels, -1).astype(np.int32),
            history=np.vstack([self.history, counts]),
        )
