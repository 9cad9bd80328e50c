from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.base import ClusterMixin

from pyminer._checks import check_choice, check_int, check_seed
from pyminer._config import require_memory
from pyminer._model import fitting, querying
from pyminer._state import Array
from pyminer._tables import Table, make_table
from pyminer._types import Floats, Integers
from pyminer.data.adjacency import Adjacency
from pyminer.graph._bisection import split_until
from pyminer.graph._nodes import NodeModel, locate
from pyminer.graph.triangles import MOTIFS, motif_lists


class MotifClustering(ClusterMixin, NodeModel):
    """Split a graph so that few instances of a motif are cut.

    Each edge is weighed by the instances that hold it. The nodes are put in spectral order, and cut
    where the motif conductance is lowest. For more clusters, the one with the best cut is cut again.

    Parameters
    ----------
    motif
        "edge", which alone uses the graph's weights; "triangle", in any directions; or a triangle
        with exactly these directions:

        M1    a cycle
        M2    a cycle in which one edge goes both ways
        M3    two edges that go both ways, and one that does not
        M4    three edges that go both ways
        M5    a -> b -> c and a -> c
        M6    a <-> b, and c points to both
        M7    a <-> b, and both point to c
    n_clusters
        How many clusters to make.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the eigensolver.

    Attributes
    ----------
    nodes_, labels_ : array
        The sorted labels of the nodes, and their clusters, numbered by first appearance. A node in
        no instance of the motif has -1.
    clusters_ : table (node, cluster)
        The same as a table.
    conductances_ : array
        The motif conductance of each cluster.
    conductance_ : float
        The highest of them. Two clusters have the same.

    Examples
    --------
    >>> edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3), (5, 6)]
    >>> model = MotifClustering().fit(edges)
    >>> model.labels_.tolist(), model.conductance_
    ([0, 0, 0, 1, 1, 1, -1], 0.0)

    References
    ----------
    Benson, Gleich and Leskovec, "Higher-order organization of complex networks", 2016.
    """

    _state = {
        **NodeModel._state,
        "labels_": Array(np.int64, "nodes", below="clusters", lowest=-1),
        "conductances_": Array(np.float64, "clusters"),
    }

    def __init__(
        self,
        motif: str = "triangle",
        *,
        n_clusters: int = 2,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.motif = motif
        self.n_clusters = n_clusters
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster the nodes of a `Graph`, or of anything that makes one."""
        motif, seed = check_choice("motif", self.motif, MOTIFS), check_seed(self.random_state)
        n_clusters = check_int("n_clusters", self.n_clusters, 2)
        graph = self._open(X)
        lists = motif_lists(graph, motif)
        n_bytes = 48 * len(lists.neighbors) + 400 * graph.n_nodes
        require_memory(n_bytes, "The spectral order", "Raise memory_limit, or use LocalCommunity.")
        is_active = np.diff(lists.offsets) > 0
        if is_active.sum() < n_clusters:
            raise ValueError(
                f"n_clusters is {n_clusters}, but {is_active.sum()} nodes are in the motif {motif!r}"
            )
        matrix = lists.to_scipy()
        components = csgraph.connected_components(matrix, connection="strong")[1]
        clusters = np.full(graph.n_nodes, -1)
        parts = split_until(matrix, _main_components(components, n_clusters), n_clusters, seed)
        for number, part in enumerate(parts):
            clusters[part] = number
        if (clusters[is_active] < 0).any():
            nearest = _nearest_clusters(graph.incoming, components, clusters)[components]
            clusters = np.where(clusters < 0, nearest, clusters)
        first_members = np.unique(clusters[is_active], return_index=True)[1]
        self.labels_ = np.where(is_active, first_members.argsort().argsort()[clusters], -1)
        self.conductances_ = _conductances(lists, self.labels_)
        return self

    @property
    def conductance_(self) -> float:
        return float(self.conductances_.max())

    @cached_property
    def clusters_(self) -> Table:
        return make_table({"node": self._labels.values, "cluster": self.labels_}, self._backend)

    @querying
    def query(self, nodes: Any) -> Integers:
        """Return the clusters of these nodes."""
        return self.labels_[locate(self._labels, nodes, "node")]

    def _facts(self) -> str:
        return f"{super()._facts()}, conductance {self.conductance_:.3g}"


def _main_components(components: Integers, n_clusters: int) -> list[Integers]:
    """Return the components that start as clusters. A speck beside a giant would waste one."""
    sizes = np.bincount(components)
    largest = np.argsort(-sizes, kind="stable")[:n_clusters]
    least = max(sizes.max() / (10 * n_clusters), 2)
    return [np.flatnonzero(components == number) for number in largest if sizes[number] >= least]


def _nearest_clusters(edges: Adjacency, components: Integers, clusters: Integers) -> Integers:
    """Return for each component the cluster with which it shares most edges, or else the largest."""
    ends = np.stack([edges.owners(), edges.neighbors])
    own, other = components[ends].ravel(), clusters[ends[::-1]].ravel()
    is_link = (other >= 0) & (clusters[ends].ravel() < 0)
    shape = components.max() + 1, clusters.max() + 1
    links = sparse.csr_array((np.ones(is_link.sum()), (own[is_link], other[is_link])), shape)
    largest = np.bincount(clusters[clusters >= 0]).argmax()
    return np.where(np.diff(links.indptr) > 0, links.argmax(axis=1), largest)


def _conductances(lists: Adjacency, clusters: Integers) -> Floats:
    own = clusters[lists.owners()]
    weights = np.ones(len(own)) if lists.weights is None else lists.weights
    volumes = np.bincount(own, weights)
    cuts = np.bincount(own, weights * (own != clusters[lists.neighbors]))
    return np.asarray(cuts / np.minimum(volumes, volumes.sum() - volumes), float)
