"""The algorithm of Bradley, Fayyad and Reina."""

from typing import Any, Self

import numpy as np

from pyminer._checks import check_float, check_int, check_seed
from pyminer._model import fitting, updating
from pyminer._state import Array, Value
from pyminer._tables import Table, make_table
from pyminer._types import Floats
from pyminer.cluster._base import CenterModel, check_count
from pyminer.cluster._lloyd import Lloyd, assign
from pyminer.cluster._loads import Scan, Summaries
from pyminer.cluster._points import require_rows
from pyminer.cluster._source import Source

_PIECES = {
    "_piece_weights": Array(np.float64, "n_pieces"),
    "_piece_means": Array(np.float64, "n_pieces", "n_features"),
    "_piece_variances": Array(np.float64, "n_pieces", "n_features"),
    "_piece_sizes": Array(np.int64, "n_pieces"),
    "_piece_firsts": Array(np.int64, "n_pieces"),
}


class BFR(CenterModel):
    """k-means in one pass over data of any size and in any order, from summaries of the rows.

    A row that is close to a cluster, by Mahalanobis distance, joins its discard set. The others
    form small compressed sets, or are retained alone. At the end, all sets are clustered.

    Parameters
    ----------
    n_clusters
        How many clusters to find.
    threshold
        How close is close, in standard deviations. In any dimension, 3 takes in 99.7% of a normal
        cluster.
    load_size
        How many rows are in memory at a time.
    n_init
        How many seedings the final clustering tries.
    n_jobs
        The number of threads. By default, one for each core.
    random_state
        The seed.

    Attributes
    ----------
    cluster_centers_, variances_, counts_
        Each cluster's mean and variance in each column, and the summed weights of its rows.
    sums_, sums_of_squares_
        The same as SUM and SUMSQ.
    inertia_
        After `fit` on rows in memory, their inertia. Otherwise an upper bound on it.
    labels_
        After `fit` on rows in memory, the cluster of each. Otherwise use `predict`.
    history_
        A table of the rows in the discard, compressed and retained sets after each load.

    Examples
    --------
    >>> model = BFR(1).fit([[5, 1], [6, -2], [7, 0]])
    >>> model.counts_, model.sums_, model.sums_of_squares_
    (array([3.]), array([[18., -1.]]), array([[110.,   5.]]))
    """

    _state = CenterModel._state | {
        "cluster_centers_": Array(np.float64, "n_clusters", "n_features"),
        "variances_": Array(np.float64, "n_clusters", "n_features"),
        "counts_": Array(np.float64, "n_clusters"),
        "inertia_": Value(float),
        **_PIECES,
        "_homes": Array(np.int32, "n_pieces", below="n_clusters", lowest=-1),
        "_history": Array(np.int64, "n_loads", 3),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        threshold: float = 3.0,
        load_size: int = 20_000,
        n_init: int = 10,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.threshold = threshold
        self.load_size = load_size
        self.n_init = n_init
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one pass over the rows. Each partition on Spark or Dask takes its own. y is ignored."""
        scan, source = self._new_scan(), self._source(X, sample_weight)
        scan = source.reduce(scan.read, Scan.merge)
        require_rows(scan.n_rows, "n_clusters", scan.n_clusters)
        self._finish(scan, source)
        if source.points is not None:
            found = assign(source.points, self.cluster_centers_)
            self.inertia_ = float(found.history[0])
        else:
            assert scan.head is not None
            found = assign(scan.head, self.cluster_centers_)._replace(labels=None)
        order = self._number_by_appearance(found)
        for name in ("cluster_centers_", "variances_", "counts_"):
            self.__dict__[name] = self.__dict__[name][order]
        self._warn_if_empty(self.counts_)
        return self

    @updating
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take more loads, and cluster all sets anew. Until there are enough, some centers repeat."""
        scan, source = self._new_scan(), self._source(X, sample_weight)
        if "_homes" in self.__dict__:
            if scan.n_clusters != len(self.counts_):
                raise ValueError(f"n_clusters must stay {len(self.counts_):,}")
            pieces = Summaries(*(self.__dict__[name] for name in _PIECES))
            scan = scan._replace(pieces=pieces, homes=self._homes, history=self._history)
        scan = scan.read(source.batches())
        require_rows(scan.n_rows, "n_clusters", 1)
        for stale in ("labels_", "_ranks"):
            self.__dict__.pop(stale, None)
        self._finish(scan, source)
        return self

    @property
    def sums_(self) -> Floats:
        return self.counts_[:, None] * self.cluster_centers_

    @property
    def sums_of_squares_(self) -> Floats:
        return self.counts_[:, None] * (self.variances_ + self.cluster_centers_**2)

    @property
    def history_(self) -> Table:
        sets = dict(zip(("discard", "compressed", "retained"), self._history.T, strict=True))
        return make_table({"load": np.arange(len(self._history)) + 1, **sets}, self._backend)

    def _new_scan(self) -> Scan:
        check_int("n_init", self.n_init, 1, 10**5)
        return Scan(
            check_count("n_clusters", self.n_clusters),
            check_float("threshold", self.threshold, ends="(]"),
            check_int("load_size", self.load_size),
            check_seed(self.random_state),
        )

    def _finish(self, scan: Scan, source: Source) -> None:
        pieces = scan.pieces
        assert pieces is not None
        found = Lloyd(scan.n_clusters, scan.seed, int(self.n_init), tol=0).run(pieces.points())
        assert found.labels is not None
        clusters = pieces.grouped(found.labels, scan.n_clusters)
        order = np.argsort(clusters.firsts, kind="stable")
        self.cluster_centers_ = found.means[order]
        self.variances_, self.counts_ = clusters.variances[order], clusters.weights[order]
        self.inertia_ = float(self.counts_ @ self.variances_.sum(axis=1))
        self.__dict__.update(zip(_PIECES, pieces, strict=True))
        self._homes, self._history = scan.homes, scan.history
        self._describe(source, pieces.means.shape[1])
