"""A graph with the probabilities of its edges, checked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pyminer._checks import check_choice, check_float
from pyminer._config import require_memory
from pyminer._labels import Labels
from pyminer._native import submodular as native
from pyminer._types import Codes, Floats, Integers
from pyminer.data.graph import Graph

_BY_IN_DEGREE = -1.0
_ROUNDING = 1e-3  # weights that a file rounds may sum to this much over 1


class Diffusion(NamedTuple):
    nodes: Labels
    offsets: Integers
    sources: Codes
    probabilities: Floats  # of each edge; or empty, and then the next holds
    probability: float
    is_threshold: bool

    def network(self, *, is_reversed: bool = False) -> native.Network:
        size = (12 if self.is_threshold else 8) * len(self.sources) + 12 * len(self.nodes)
        require_memory(2 * size, "The edges in both directions", "Raise memory_limit.")
        chances = self.probabilities, self.probability, self.is_threshold
        return native.Network((self.offsets, self.sources), *chances, is_reversed)


def read_diffusion(data: Any, model: Any, probability: Any) -> Diffusion:
    is_threshold = check_choice("model", model, ("ic", "lt")) == "lt"
    if isinstance(probability, str):
        check_choice("probability", probability, ("weighted", "edge"))
        shared = _BY_IN_DEGREE
    else:
        shared = check_float("probability", probability, 0, 1)
    by_edge = probability == "edge"
    graph = (
        Graph(data, weight=True) if by_edge and not isinstance(data, Graph) else Graph.wrap(data)
    )
    offsets, sources, weights = graph.incoming
    if by_edge and weights is None:
        raise ValueError("probability='edge' needs a graph with weights: pass weight= to Graph")
    own = weights if by_edge and weights is not None else np.empty(0)
    diffusion = Diffusion(graph.labels, offsets, sources, own, shared, is_threshold)
    if own.max(initial=0) > 1:
        at = own.argmax()
        ends = graph.labels.take(np.array([sources[at], graph.incoming.owners()[at]])).tolist()
        raise ValueError(
            f"the edge {ends[0]!r} -> {ends[1]!r} has the probability {own[at]}, outside [0, 1]"
        )
    if is_threshold and probability != "weighted" and len(sources):
        totals = np.bincount(graph.incoming.owners(), own) if by_edge else np.diff(offsets) * shared
        if totals.max() > 1 + _ROUNDING:
            raise ValueError(
                "under model='lt' the probability of a node's in-edges must sum to at most 1, but "
                f"sums to {totals.max():g} for the node {graph.labels.objects[totals.argmax()]!r}"
            )
    return diffusion


def seed_stream(seed: int, purpose: int) -> Iterator[int]:
    """Yield independent seeds, so that no two samples share a world."""
    generator = np.random.PCG64([seed, purpose])
    while True:
        yield int(generator.random_raw())
