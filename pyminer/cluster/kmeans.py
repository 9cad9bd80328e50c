"""k-means."""

from typing import Any, Self

import numpy as np

from pyminer._checks import check_choice, check_float, check_int, check_seed
from pyminer._model import fitting
from pyminer._state import Array, Value
from pyminer._tables import Table, make_table
from pyminer._types import Floats
from pyminer.cluster._base import CenterModel, check_centers, check_count, require_same_order
from pyminer.cluster._lloyd import Lloyd
from pyminer.cluster._points import Points, require_rows
from pyminer.cluster._sampling import kmeans_of_spread


class KMeans(CenterModel):
    """Finds the centers that minimise the inertia: the sum of squared distances to the nearest.

    Parameters
    ----------
    n_clusters
        How many centers to find.
    init
        "k-means++", or a row for each first center. Those keep their order; otherwise clusters are
        numbered by first appearance.
    n_init
        How many seedings to try. The lowest inertia wins.
    max_iter
        The most iterations of Lloyd's algorithm for each.
    tol
        It stops once the squared moves of all centers add up to at most this share of the mean
        variance of the columns, or once no row changes cluster.
    metric
        "euclidean", or "cosine", where the centers have unit length and the inertia sums 1 - cosine.
    n_jobs
        The number of threads. By default, one for each core.
    random_state
        The seed.

    Attributes
    ----------
    cluster_centers_, inertia_, n_iter_
        As in scikit-learn.
    labels_
        The cluster of each row. For Spark, Dask and very long files, use `predict`.
    counts_
        The summed weights of each cluster's rows.
    converged_
        Whether it stopped by `tol`.
    history_
        A table of the inertia after each iteration.

    Examples
    --------
    >>> model = KMeans(2).fit([[0, 0], [0, 1], [9, 9], [9, 8]])
    >>> model.labels_.tolist(), model.cluster_centers_.tolist(), model.inertia_
    ([0, 0, 1, 1], [[0.0, 0.5], [9.0, 8.5]], 1.0)
    """

    _state = CenterModel._state | {
        "cluster_centers_": Array(np.float64, "n_clusters", "n_features"),
        "counts_": Array(np.float64, "n_clusters"),
        "inertia_": Value(float),
        "converged_": Value(bool),
        "_history": Array(np.float64, "n_iter"),
        "_is_cosine": Value(bool),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        metric: str = "euclidean",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of a dense or sparse matrix, a frame, files or `Rows`. y is ignored."""
        self._is_cosine = check_choice("metric", self.metric, ("euclidean", "cosine")) == "cosine"
        lloyd = Lloyd(
            check_count("n_clusters", self.n_clusters),
            check_seed(self.random_state),
            check_int("n_init", self.n_init, 1, 10**5),
            check_int("max_iter", self.max_iter),
            check_float("tol", self.tol),
            self._is_cosine,
        )
        start, source = self._start(lloyd.n_clusters), self._source(X, sample_weight)
        require_same_order("init", self.init, source)
        if (points := source.points) is not None:
            require_rows(np.count_nonzero(points.weights > 0), "n_clusters", lloyd.n_clusters)
            found = lloyd.run(points, start)
        else:
            found = kmeans_of_spread(source.spread, lloyd, start)
        self.cluster_centers_, self.counts_ = found.centers, found.weights
        if start is None:
            order = self._number_by_appearance(found)
            self.cluster_centers_, self.counts_ = found.centers[order], found.weights[order]
        elif found.labels is not None:
            self.labels_ = found.labels
        self._history = found.history[1:] / (1 + self._is_cosine)
        self.inertia_, self.converged_ = float(self._history[-1]), found.converged
        self._describe(source, found.centers.shape[1])
        self._warn_if_empty(found.weights)
        return self

    @property
    def n_iter_(self) -> int:
        return len(self._history)

    @property
    def history_(self) -> Table:
        columns = {"iteration": np.arange(self.n_iter_) + 1, "inertia": self._history}
        return make_table(columns, self._backend)

    def _start(self, n_clusters: int) -> Floats | None:
        if isinstance(self.init, str):
            check_choice("init", self.init, ("k-means++",))
            return None
        start = check_centers("init", self.init, n_clusters)
        if not self._is_cosine:
            return start
        directions = Points(start).at_unit_length()
        if not directions.weights.all():
            raise ValueError("init has a row of zeros, which has no cosine with anything")
        return directions.X
