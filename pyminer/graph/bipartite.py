"""Complete bipartite subgraphs, as frequent itemsets."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from pyminer import _arrow, _config
from pyminer._checks import check_int
from pyminer._labels import Sets
from pyminer._monitor import Monitor
from pyminer._native import graph as native
from pyminer._tables import Table, make_table
from pyminer.data.adjacency import Adjacency, link
from pyminer.data.graph import Graph
from pyminer.itemsets import FrequentItemsets

_WAYS_OUT = "Raise s or memory_limit."


def trawl(graph: Any, s: int, t: int, *, n_jobs: int | None = None) -> Table:
    """Find each set of `t` nodes that `s` or more other nodes all link to.

    Returns the table (left, right): the t nodes on the right, and all that link to them on the left.
    Rows go by the size of left, from the largest, and then by right. Weights are ignored.

    >>> links = [(fan, star) for fan in ("ann", "bo", "cy") for star in ("x", "y")]
    >>> trawl([*links, ("ann", "z")], s=3, t=2)
                left   right
    0  (ann, bo, cy)  (x, y)

    References
    ----------
    Kumar, Raghavan, Rajagopalan and Tomkins, "Trawling the web for emerging cyber-communities", 1999.
    """
    s, t = check_int("s", s), check_int("t", t)
    with Monitor("trawl", n_jobs):
        graph = Graph.wrap(graph)
        incoming = _pruned(graph.incoming._replace(weights=None).without_loops(), s, t)
        try:
            found = FrequentItemsets(s, max_len=t).fit(incoming.reversed().to_scipy()).to_arrow()
        except MemoryError as error:
            raise MemoryError(f"The subgraphs do not fit in memory_limit. {_WAYS_OUT}") from error
        found = found.filter(pc.equal(pc.list_value_length(found["items"]), t))
        n_members = _arrow.to_numpy(found["count"]).sum() + t * len(found)
        _config.require_memory(16 * n_members + 128 * len(found), "The subgraphs", _WAYS_OUT)
        offsets, members = _arrow.list_parts(found["items"])
        right = offsets, _arrow.to_numpy(members).astype(np.int32)
        left = native.common_neighbors(incoming, right)
        sides = {"left": Sets(*left, graph.labels), "right": Sets(*right, graph.labels)}
        return make_table(sides, graph.backend)


def _pruned(incoming: Adjacency, s: int, t: int) -> Adjacency:
    """Drop the edges of nodes with too few to take part, for as long as that drops many."""
    sources, targets, n_nodes = incoming.neighbors, incoming.owners(), incoming.n_nodes
    while True:
        is_kept = (np.bincount(sources)[sources] >= t) & (np.bincount(targets)[targets] >= s)
        sources, targets = sources[is_kept], targets[is_kept]
        if len(sources) >= 0.9 * len(is_kept):
            return link(targets, sources, None, n_nodes)[0]
