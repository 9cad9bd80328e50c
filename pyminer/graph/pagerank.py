import math
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Self

import numpy as np

from pyminer._checks import check_float, check_int
from pyminer._labels import Labels
from pyminer._model import fitting, querying
from pyminer._native import graph as native
from pyminer._state import Array, Value
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._tables import Table, make_table
from pyminer._types import Floats
from pyminer.data.graph import Graph
from pyminer.graph._nodes import NodeModel, highest, locate
from pyminer.graph._stripes import striped

# Twice what the kernel allows for rounding, before it is divided by 1 - damping.
_ROUNDING = 128 * math.ulp(1)
# Rank is divided by a node's total weight, and the result must stay a normal float.
_LIGHTEST, _HEAVIEST = 1e-280, 1e280


class PageRank(NodeModel):
    """Rank nodes by how much time a random surfer spends on them.

    Parameters
    ----------
    damping
        The probability of following an edge, chosen by weight, and not jumping. Dead ends always
        jump. At 1, the result is the limit that the scores approach.
    tol
        A bound on the sum of the errors of all scores.
    teleport
        Where jumps land: some nodes, or {node: weight}. By default, all nodes alike.
    max_iter
        The most sweeps. Not reaching `tol` within them is an error.
    n_jobs
        Threads to use. By default, all cores.

    Attributes
    ----------
    nodes_, scores_ : array
        The sorted labels, and their scores, which sum to 1.
    error_bound_ : float
        The sum of the errors is at most this. At damping 1 no bound is known, and it is infinite.
    n_iter_ : int
        The sweeps over the edges.

    Examples
    --------
    >>> links = [("y", "y"), ("y", "a"), ("a", "y"), ("a", "m"), ("m", "a")]
    >>> model = PageRank(0.8).fit(links)
    >>> model.top(2)
      node     score
    0    a  0.397849
    1    y  0.376344
    >>> PageRank(0.8, teleport=["m"]).fit(links).query(["m", "y"]).round(3)
    array([0.355, 0.258])

    References
    ----------
    Page, Brin, Motwani and Winograd, "The PageRank citation ranking", 1999.
    """

    _state = {
        **NodeModel._state,
        "scores_": Array(np.float64, "nodes"),
        "error_bound_": Value(float),
        "n_iter_": Value(int),
    }

    def __init__(
        self,
        damping: float = 0.85,
        *,
        tol: float = 1e-9,
        teleport: Any = None,
        max_iter: int = 100_000,
        n_jobs: int | None = None,
    ) -> None:
        self.damping = damping
        self.tol = tol
        self.teleport = teleport
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Rank the nodes of a `Graph`, or of anything that makes one."""
        damping = check_float("damping", self.damping, 0, 1)
        tol, max_iter = (
            check_float("tol", self.tol, ends="()"),
            check_int("max_iter", self.max_iter),
        )
        if damping < 1 and tol < (lowest := _ROUNDING / (1 - damping)):
            raise ValueError(
                f"tol={tol:g} is below what rounding allows at damping={damping}, {1.05 * lowest:.1e}"
            )
        graph = Graph.wrap(X)
        with nullcontext(graph) if graph.in_memory else striped(graph) as edges:
            self._labels, self._backend = edges.labels, graph.backend
            if len(edges.labels) == 0:
                raise ValueError("the graph has no nodes")
            if not graph.in_memory or graph.weighted:
                _check_weights(edges.out_weights, edges.labels)
            weights = edges.out_weights, edges.loop_weights, _landings(self.teleport, edges.labels)
            self.scores_, self.error_bound_, self.n_iter_, converged = native.rank_nodes(
                edges.incoming, *weights, damping, tol, max_iter
            )
        if not converged:
            raise ValueError(
                f"PageRank did not converge in max_iter={max_iter:,} sweeps. "
                "Raise max_iter or tol, or lower damping."
            )
        return self

    @querying
    def query(self, nodes: Any) -> Floats:
        """Return the scores of these nodes."""
        return self.scores_[locate(self._labels, nodes, "node")]

    @querying
    def top(self, k: int | None = 10) -> Table:
        """Return the table (node, score) of the k best nodes, or of all. Ties go by label."""
        return self._top(len(self.scores_) if k is None else check_int("k", k, 0))

    def _top(self, k: int) -> Table:
        best = highest(self.scores_, k)
        columns = {"node": self._labels.take(best), "score": self.scores_[best]}
        return make_table(columns, self._backend)

    def _facts(self) -> str:
        return f"{super()._facts()}, {count(self.n_iter_, 'sweep')}"

    def _preview(self) -> Table:
        return self._top(PREVIEW_ROWS)


def _check_weights(totals: Floats, labels: Labels) -> None:
    is_extreme = (totals > _HEAVIEST) | ((totals > 0) & (totals < _LIGHTEST))
    if is_extreme.any():
        at = is_extreme.argmax()
        raise ValueError(
            f"the edges from {labels.objects[at]!r} weigh {totals[at]:g} in all: rescale the weights"
        )


def _landings(teleport: Any, labels: Labels) -> Floats:
    """Return the probability that a jump lands on each node, or nothing if all are alike."""
    if teleport is None:
        return np.empty(0)
    landings = np.zeros(len(labels))
    if hasattr(teleport, "iloc"):
        raise TypeError(
            "teleport: a pandas object could hold nodes or their weights. "
            "Pass its .tolist() for nodes, or its .to_dict() for weights."
        )
    if isinstance(teleport, Mapping):
        weights = [check_float(f"the teleport weight of {n!r}", w) for n, w in teleport.items()]
        landings[labels.locate(list(teleport), "teleport node")] = weights
    else:
        landings[locate(labels, teleport, "teleport node")] = 1
    if not 0 < (total := landings.sum()) < math.inf:
        raise ValueError("teleport needs a node of positive weight, and a finite sum of weights")
    return landings / total
