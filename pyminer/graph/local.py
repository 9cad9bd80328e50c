from functools import cached_property
from typing import Any, Self

import numpy as np

from pyminer._checks import check_choice, check_float, check_int
from pyminer._labels import Labels
from pyminer._model import fitting, querying
from pyminer._native import graph as native
from pyminer._state import Array, Offsets, Optional, Value
from pyminer._tables import Table, make_table
from pyminer._types import AnyArray, Codes, Floats, Integers
from pyminer.graph._nodes import NodeModel, locate
from pyminer.graph.triangles import MOTIFS, motif_lists


class Community:
    """What `LocalCommunity.query` finds.

    Attributes
    ----------
    nodes : array
        The members: the seeds, and then the others by falling score.
    conductance : float
        The weight of the edges that leave the community, over its volume or that of the rest,
        whichever is smaller. NaN if one of them has no edges.
    sweep : table (node, score, conductance)
        The nodes in the order in which they were tried, with the conductance of the set up to each.
        The score is the personalised PageRank over the degree.

    Examples
    --------
    >>> LocalCommunity().fit([(1, 2), (2, 3), (3, 4)]).query(1)
    <Community: 2 nodes, conductance 0.3333>
    """

    def __init__(
        self,
        labels: Labels,
        swept: Codes,
        scores: Floats,
        conductances: Floats,
        size: int,
        backend: str,
    ) -> None:
        self._labels, self._swept, self._backend = labels, swept, backend
        self._columns = {"score": scores, "conductance": conductances}
        self.nodes: AnyArray = Labels(labels.take(swept[:size])).to_numpy()
        self.conductance = float(conductances[size - 1])

    @cached_property
    def sweep(self) -> Table:
        return make_table({"node": self._labels.take(self._swept)} | self._columns, self._backend)

    def __repr__(self) -> str:
        return f"<Community: {len(self.nodes):,} nodes, conductance {self.conductance:.4g}>"


class LocalCommunity(NodeModel):
    """Find the community around some nodes, at a cost that does not depend on the graph's size.

    Directions and loops are ignored, except by the directed motifs.

    Parameters
    ----------
    damping
        As in `PageRank`, with the seeds as the teleport set. A lazy walk that restarts with the
        probability alpha has the damping (1 - alpha) / (1 + alpha).
    eps
        Rank is pushed until each node's residual is below eps times its degree, which is measured in
        edges of average weight. A smaller eps looks further.
    motif
        Weigh the edges by a motif of `MotifClustering`, and minimise its conductance.
    n_jobs
        Threads for `fit`. A query uses one, and several may run at once.

    Examples
    --------
    >>> edges = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "x"), ("x", "y"), ("y", "z"), ("z", "x")]
    >>> community = LocalCommunity().fit(edges).query("a")
    >>> community.nodes.tolist(), round(community.conductance, 3)
    (['a', 'b', 'c'], 0.143)

    References
    ----------
    Andersen, Chung and Lang, "Local graph partitioning using PageRank vectors", 2006.
    Yin, Benson, Leskovec and Gleich, "Local higher-order graph clustering", 2017.
    """

    _state = {
        **NodeModel._state,
        "_offsets": Offsets("nodes", "edges"),
        "_neighbors": Array(np.int32, "edges", below="nodes"),
        "_weights": Optional(Array(np.float64, "edges")),
        "_damping": Value(float),
        "_eps": Value(float),
    }
    _offsets: Integers
    _neighbors: Codes
    _weights: Floats | None

    def __init__(
        self,
        damping: float = 0.85,
        *,
        eps: float = 1e-6,
        motif: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.damping = damping
        self.eps = eps
        self.motif = motif
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Prepare a `Graph`, or anything that makes one, for queries."""
        self._damping = check_float("damping", self.damping, 0, 1, "[)")
        self._eps = check_float("eps", self.eps, ends="()")
        motif = check_choice("motif", self.motif, (None, *MOTIFS)) or "edge"
        self._offsets, self._neighbors, self._weights = motif_lists(self._open(X), motif)
        return self

    @querying
    def query(self, seeds: Any, max_size: int | None = None, *, cut: str = "lowest") -> Community:
        """Return the community of a node or of several, with at most `max_size` members.

        `cut` is "lowest" for the set of lowest conductance, or "first" for the first clear minimum
        of the sweep, which is the smallest community where they are nested.
        """
        cut = check_choice("cut", cut, ("lowest", "first"))
        codes = np.array(sorted({*locate(self._labels, seeds, "seed").tolist()}), np.int32)
        if len(codes) == 0:
            raise ValueError("seeds must hold a node")
        size = (
            len(self._labels) if max_size is None else check_int("max_size", max_size, len(codes))
        )
        nodes, scores, conductances = self._search.query(codes, size)
        size = len(codes) + _best_cut(conductances[len(codes) - 1 :], cut)
        return Community(self._labels, nodes, scores, conductances, size, self._backend)

    @cached_property
    def _search(self) -> native.LocalSearch:
        lists = self._offsets, self._neighbors, self._weights
        return native.LocalSearch(lists, self._damping, self._eps)


def _best_cut(conductances: Floats, cut: str) -> int:
    candidates = np.fmin(conductances, 2)  # NaN comes last
    if cut == "first":
        has_risen = candidates > native.CLEAR_RISE * np.minimum.accumulate(candidates)
        candidates = candidates[: has_risen.argmax() or None]
    return int(candidates.argmin())
