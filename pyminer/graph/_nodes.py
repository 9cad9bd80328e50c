"""What the models of a graph share: its nodes, and how users name them."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from pyminer._labels import Labels
from pyminer._model import Model
from pyminer._state import Field, LabelsOf, Value
from pyminer._summary import count
from pyminer._types import AnyArray, Codes, Integers
from pyminer.data.graph import Graph


class NodeModel(Model):
    _state: ClassVar[Mapping[str, Field]] = {"_labels": LabelsOf("nodes"), "_backend": Value(str)}
    _labels: Labels
    _backend: str

    @property
    def nodes_(self) -> AnyArray:
        return self._labels.to_numpy()

    def _facts(self) -> str:
        return count(len(self._labels), "node")

    def _open(self, data: Any) -> Graph:
        """Load the graph, and keep its labels."""
        graph = Graph.wrap(data)
        self._labels, self._backend = graph.labels, graph.backend
        return graph


def locate(labels: Labels, nodes: Any, noun: str) -> Codes:
    """Number one node or several. A tuple is one node if the graph has it."""
    is_one = isinstance(nodes, str | bytes) or not np.iterable(nodes)
    if isinstance(nodes, tuple | frozenset) and labels.label_type is None:
        is_one = labels.find([nodes])[0] >= 0
    if getattr(nodes, "shape", ())[1:] == (1,):  # a column, as pipelines pass it
        nodes = np.asarray(nodes)[:, 0]
    return labels.locate([nodes] if is_one else nodes, noun)


def highest(scores: AnyArray, k: int) -> Integers:
    """Return the positions of the k highest scores, from the top. A tie goes to the earlier one."""
    lowest = np.partition(scores, -k)[-k] if 0 < k < len(scores) else -np.inf
    candidates = np.flatnonzero(scores >= lowest)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
