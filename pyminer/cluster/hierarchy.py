"""Agglomerative clustering."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from pyminer._checks import check_choice, check_float, check_int
from pyminer._matrices import Matrix
from pyminer._model import Model, fitting
from pyminer._native import hierarchy as native
from pyminer._state import Array, Optional, Value
from pyminer._summary import count
from pyminer._types import Floats, Integers
from pyminer.cluster import _spaces
from pyminer.data import model_inputs

# In the order of the kernels' enumerations.
_LINKAGES = ("single", "complete", "average", "ward", "centroid", "clustroid")
_METRICS = ("euclidean", "cosine", "jaccard", "precomputed", "edit")


class Agglomerative(ClusterMixin, Model):
    """Merges the two closest clusters again and again, and cuts the tree that this builds.

    Parameters
    ----------
    n_clusters
        How many clusters to return: exactly so many, even where distances tie.
    linkage
        The distance between two clusters: that of their closest members ("single"), their farthest
        ("complete"), their means ("centroid") or their most central members ("clustroid"); the
        mean over all pairs ("average"); or by the growth in squared error ("ward").
    metric
        "euclidean" or "cosine" for rows of numbers, "jaccard" for sets, "edit" for strings, or
        "precomputed" for a square matrix of distances or the vector that `pdist` returns.
    distance_threshold
        If given, it takes the place of `n_clusters`: clusters merge while they are at most this far
        apart.
    n_jobs
        The number of threads. By default, one for each core.

    Attributes
    ----------
    labels_
        The cluster of each row, numbered by first appearance.
    linkage_matrix_
        The whole tree in SciPy's format: two nodes, their distance and their size for each merge.
    clustroids_
        With clustroid linkage, the row that stands for each cluster.
    n_clusters_, n_leaves_, children_, distances_
        As in scikit-learn.

    Examples
    --------
    >>> model = Agglomerative(2).fit([[0], [1], [10], [12]])
    >>> model.labels_.tolist(), model.distances_.tolist()
    ([0, 0, 1, 1], [1.0, 2.0, 10.5])
    >>> words = ["colour", "color", "colors", "flavour", "flavor"]
    >>> model = Agglomerative(2, linkage="clustroid", metric="edit").fit(words)
    >>> [words[row] for row in model.clustroids_]
    ['color', 'flavour']
    """

    _takes_arrays = True
    _state = model_inputs.STATE | {
        "n_features_in_": Optional(model_inputs.STATE["n_features_in_"]),
        "linkage_matrix_": Array(np.float64, "n_merges", 4),
        "n_clusters_": Value(int),
        "_merged_clustroids": Optional(Array(np.int64, "n_merges")),
    }

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        linkage: str = "average",
        metric: str = "euclidean",
        distance_threshold: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree from rows of numbers, sets, strings or distances, as `metric` says."""
        linkage = _LINKAGES.index(check_choice("linkage", self.linkage, _LINKAGES))
        metric = _METRICS.index(check_choice("metric", self.metric, _METRICS))
        keeps_means = self.linkage in ("ward", "centroid")
        if keeps_means and self.metric not in ("euclidean", "precomputed"):
            raise ValueError(
                f"linkage={self.linkage!r} needs means, which metric={self.metric!r} does not have. "
                "Use linkage='clustroid' or 'average', or Euclidean distances between unit rows."
            )
        n_clusters, threshold = self.n_clusters, self.distance_threshold
        if threshold is not None and n_clusters == 2:
            n_clusters = None
        _check_cut(n_clusters, threshold, 2**62)

        if self.metric == "edit":
            # Clustroids keep the order of the rows, since it breaks their ties.
            strings, rows = _spaces.read_strings(X, by_length=self.linkage != "clustroid")
            _check_cut(n_clusters, threshold, len(rows))
            tree, clustroids = native.link_strings(strings, linkage)
            nodes, children = np.r_[rows, len(rows) : 2 * len(rows)], tree.reshape(-1, 4)[:, :2]
            children[:] = np.sort(nodes[children.astype(int)], axis=1)
        else:
            matrix, n_rows = self._read(X, keeps_means)
            _check_cut(n_clusters, threshold, n_rows)
            are_points = self.metric != "precomputed" and not matrix.is_sparse
            if are_points and (self.linkage == "single" or (keeps_means and _is_tall(matrix))):
                tree = native.link_points(matrix.view, linkage, self.metric == "cosine")
            else:
                tree, clustroids = native.link_rows(matrix.view, linkage, metric)
            is_squared = keeps_means and self.metric == "precomputed"
            if is_squared and tree[2::4].max(initial=0) < 1e-140 and matrix.data.any():
                raise ValueError("the distances are too small to square: scale them up")
        self.linkage_matrix_: Floats = tree.reshape(-1, 4)
        if self.linkage == "clustroid":
            self._merged_clustroids = clustroids
        self.n_clusters_ = self._count_clusters(n_clusters, threshold)
        return self

    def cut(
        self, n_clusters: int | None = None, *, distance_threshold: float | None = None
    ) -> Integers:
        """Return the labels of another cut of the same tree, without fitting again."""
        n_merges = self.n_leaves_ - self._count_clusters(n_clusters, distance_threshold)
        return native.cut(np.ascontiguousarray(self.linkage_matrix_), n_merges)

    @cached_property
    def labels_(self) -> Integers:
        return self.cut(self.n_clusters_)

    @property
    def clustroids_(self) -> Integers:
        rows = np.concatenate([np.arange(self.n_leaves_), self._merged_clustroids])
        n_merges = self.n_leaves_ - self.n_clusters_
        rows = np.delete(rows[: self.n_leaves_ + n_merges], self.children_[:n_merges].ravel())
        return rows[np.argsort(self.labels_[rows])]

    @property
    def n_leaves_(self) -> int:
        return len(self.linkage_matrix_) + 1

    @property
    def children_(self) -> Integers:
        return self.linkage_matrix_[:, :2].astype(np.int64)

    @property
    def distances_(self) -> Floats:
        return self.linkage_matrix_[:, 2].copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric not in ("precomputed", "edit")
        return tags

    def _read(self, X: Any, keeps_means: bool) -> tuple[Matrix, int]:
        """Return X as a matrix, and the number of items."""
        if self.metric == "precomputed":
            matrix, self.n_features_in_ = _spaces.read_distances(X)
            return matrix, self.n_features_in_
        if self.metric == "jaccard":
            matrix = _spaces.read_sets(X)
        else:
            matrix, described = _spaces.read_vectors(X, keeps_means)
            self.__dict__.update(described)
        return matrix, matrix.n_rows

    def _count_clusters(self, n_clusters: int | None, threshold: float | None) -> int:
        _check_cut(n_clusters, threshold, self.n_leaves_)
        if n_clusters is not None:
            return int(n_clusters)
        return 1 + int((np.maximum.accumulate(self.distances_) > threshold).sum())

    def _set_state(self, state: Mapping[str, Any]) -> None:
        super()._set_state(state)
        if state:
            self.cut(1)  # checks the tree
            _check_cut(self.n_clusters_, None, self.n_leaves_)

    def _facts(self) -> str:
        return f"{count(self.n_clusters_, 'cluster')} of {count(self.n_leaves_, 'row')}"


def _is_tall(matrix: Matrix) -> bool:
    """If not, keeping all distances is quicker, and takes at most 1 MB or 8 times the rows' size."""
    return matrix.n_rows > max(16 * matrix.n_columns, 500)


def _check_cut(n_clusters: Any, threshold: Any, n_rows: int) -> None:
    if threshold is not None:
        check_float("distance_threshold", threshold)
    if (n_clusters is None) == (threshold is None):
        raise ValueError("give either n_clusters or distance_threshold")
    if n_clusters is not None and check_int("n_clusters", n_clusters) > n_rows:
        raise ValueError(f"n_clusters is {n_clusters}, but X has {count(n_rows, 'sample')}")
