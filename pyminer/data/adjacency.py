"""Edges and adjacency lists, with nodes as numbers."""

from typing import Any, NamedTuple

import numpy as np

from pyminer import _arrow
from pyminer._labels import Labels
from pyminer._native import graph as native
from pyminer._types import AnyArray, Codes, Floats, Integers


class Adjacency(NamedTuple):
    """The neighbours of node u are `neighbors[offsets[u] : offsets[u + 1]]`, distinct and ascending.

    `weights` lies beside `neighbors`, and is positive and finite. None means all ones. Kernels take
    the tuple as it is, for their (offsets, values).
    """

    offsets: Integers
    neighbors: Codes
    weights: Floats | None

    @property
    def n_nodes(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> Codes:
        """The node in whose list each of `neighbors` is."""
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(self.offsets))

    def reversed(self) -> "Adjacency":
        return link(self.neighbors, self.owners(), self.weights, self.n_nodes)[0]

    def without_loops(self) -> "Adjacency":
        owners = self.owners()
        is_kept = owners != self.neighbors
        if is_kept.all():
            return self
        lengths = np.diff(self.offsets)
        lengths[owners[~is_kept]] -= 1
        weights = None if self.weights is None else self.weights[is_kept]
        return Adjacency(_arrow.offsets_of(lengths), self.neighbors[is_kept], weights)

    def to_scipy(self) -> Any:
        from scipy import sparse

        weights = np.ones(len(self.neighbors)) if self.weights is None else self.weights
        offsets = self.offsets.astype(np.int32 if len(weights) < 2**31 else np.int64)
        return sparse.csr_array((weights, self.neighbors, offsets), (self.n_nodes,) * 2, copy=True)


class Edges(NamedTuple):
    """Edges as they were listed. Their ends are numbers of `labels`."""

    ends: Codes  # all sources and then all targets, or with the shape (m, 2)
    weights: Floats | None
    labels: Labels

    @property
    def sources(self) -> Codes:
        return self.ends[:, 0] if self.ends.ndim == 2 else self.ends[: len(self.ends) // 2]

    @property
    def targets(self) -> Codes:
        return self.ends[:, 1] if self.ends.ndim == 2 else self.ends[len(self.ends) // 2 :]

    def name(self, source: int, target: int) -> str:
        ends = self.labels.take(np.array([source, target])).tolist()
        return "the edge {!r} -> {!r}".format(*ends)

    def checked(self) -> "Edges":
        """Refuse weights that are negative or not finite, and drop the edges of weight 0."""
        weights = self.weights
        if weights is None or len(weights) == 0:
            return self
        with np.errstate(over="ignore", invalid="ignore"):
            lowest, total = weights.min(), 4 * weights.sum()
        if not (lowest >= 0 and np.isfinite(total)):
            is_bad = ~(weights >= 0) | np.isinf(weights)
            at = is_bad.argmax() if is_bad.any() else weights.argmax()
            raise ValueError(
                f"{self.name(self.sources[at], self.targets[at])} has the weight "
                f"{'NaN or none' if np.isnan(weights[at]) else weights[at]}, but weights must not be "
                "negative or missing, and their sum must be finite"
            )
        if lowest > 0:
            return self
        kept = weights > 0
        ends = np.concatenate([self.sources[kept], self.targets[kept]])
        return Edges(ends, weights[kept], self.labels)

    def incoming(self, directed: bool, repeats: str | None) -> Adjacency:
        """List the sources of each node, with repeated edges merged as `Graph` describes."""
        weights, n_nodes = self.weights, len(self.labels)
        repeats = repeats or ("once" if weights is None else "sum")
        if weights is None and repeats != "once":
            weights = np.ones(len(self.sources))
        if self.ends.ndim == 2:
            rows, columns, step = self.ends.ravel()[1:], self.ends.ravel(), 2
        else:
            rows, columns, step = self.targets, self.sources, 1
        if repeats == "sum" and not directed:  # first each direction by itself
            summed, _ = link(rows, columns, weights, n_nodes, add=True, step=step)
            lists, unequal = link(summed.owners(), *summed[1:], n_nodes, mirror=True)
        else:
            add = repeats != "once"
            lists, unequal = link(
                rows, columns, weights, n_nodes, mirror=not directed, add=add, step=step
            )
        if unequal:
            raise ValueError(
                f"{self.name(*unequal[:: -1 if directed else 1])} is listed with unequal weights"
                f"{' in its two directions' if repeats == 'sum' else ''}. "
                "Pass repeats='total' to add them up."
            )
        return lists


def link(
    rows: Codes,
    columns: Codes,
    weights: AnyArray | None,
    n_nodes: int,
    *,
    mirror: bool = False,
    add: bool = False,
    step: int = 1,
) -> tuple[Adjacency, tuple[int, int] | None]:
    """List each column under its row, and with `mirror` each row under its column too.

    Repeats add their weights, or else the largest counts. Then a (row, column) whose repeats
    differ, if there is one, is returned too.
    """
    given = np.empty(0) if weights is None else np.require(weights, np.float64, ["C", "A"])
    offsets, neighbors, merged, unequal = native.build_adjacency(
        rows, columns, given, step, n_nodes, mirror, add
    )
    for array in (offsets, neighbors, merged):  # graphs and models share them
        array.flags.writeable = False
    return Adjacency(offsets, neighbors, None if weights is None else merged), unequal
