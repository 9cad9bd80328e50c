from functools import cached_property
from typing import Any, Self

import numpy as np

from pyminer._checks import check_float, check_int
from pyminer._model import fitting, querying
from pyminer._native import graph as native
from pyminer._state import Array
from pyminer._tables import Table, make_table
from pyminer._types import AnyArray
from pyminer.graph._nodes import NodeModel, highest, locate
from pyminer.graph.walks import check_walking


class Node2Vec(NodeModel):
    """Give each node a vector, so that nodes which random walks visit together lie close.

    Parameters
    ----------
    n_components
        The length of a vector.
    walk_length, n_walks
        The nodes in a walk, and the walks from each node. Walks follow directions and weights.
    window
        How many steps apart two nodes of a walk may be to count as together.
    p, q
        A step back has its weight divided by p, and a step away from the neighbours of the last node
        by q. A low q explores, and a high one stays near. With both at 1, this is DeepWalk.
    epochs
        Passes of training, each with new walks.
    learning_rate
        The size of the first steps. It falls to almost zero.
    n_jobs
        Threads to use. By default, all cores. The result does not depend on it.
    random_state
        Seeds the walks and the training.

    Attributes
    ----------
    nodes_ : array
        The sorted labels.
    embedding_ : float32 array (n_nodes, n_components)

    Examples
    --------
    >>> from itertools import permutations
    >>> model = Node2Vec(16).fit([*permutations("abc", 2), *permutations("xyz", 2)])
    >>> model.transform(["a", "x"]).shape
    (2, 16)
    >>> sorted(model.query("a", k=2)["node"])
    ['b', 'c']

    References
    ----------
    Grover and Leskovec, "node2vec: scalable feature learning for networks", 2016.
    """

    _state = {**NodeModel._state, "embedding_": Array(np.float32, "nodes", "components")}

    def __init__(
        self,
        n_components: int = 128,
        *,
        walk_length: int = 80,
        n_walks: int = 10,
        window: int = 10,
        p: float = 1.0,
        q: float = 1.0,
        epochs: int = 1,
        learning_rate: float = 0.025,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.walk_length = walk_length
        self.n_walks = n_walks
        self.window = window
        self.p = p
        self.q = q
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Embed the nodes of a `Graph`, or of anything that makes one."""
        length = check_int("walk_length", self.walk_length, 2)
        walking = check_walking(length, self.n_walks, self.p, self.q, self.random_state)
        size = check_int("n_components", self.n_components, 1, 2**20)
        window, epochs = (
            check_int("window", self.window, 1, 2**28),
            check_int("epochs", self.epochs, 1, 2**28),
        )
        rate = check_float("learning_rate", self.learning_rate, 0, 1, "(]")
        vectors = native.embed_nodes(self._open(X).outgoing, walking, size, window, epochs, rate)
        if not abs(vectors).max(initial=0) < 1e6:
            raise ValueError("the training diverged: lower learning_rate or window")
        self.embedding_ = vectors.reshape(-1, size)
        return self

    def fit_transform(self, X: Any, y: None = None) -> AnyArray:
        """Fit, and return the vectors in the order of `nodes_`."""
        return self.fit(X).embedding_.copy()

    @querying
    def transform(self, nodes: Any) -> AnyArray:
        """Return the vectors of these nodes."""
        return self.embedding_[locate(self._labels, nodes, "node")]

    @querying
    def query(self, node: Any, k: int = 10) -> Table:
        """Return the table (node, similarity) of the k other nodes nearest by cosine."""
        [own] = self._labels.locate([node], "node")
        # Not BLAS, whose rounding depends on its threads.
        products = np.einsum("ij,j->i", self.embedding_, self.embedding_[own])
        similarities = (products / (self._lengths * self._lengths[own])).clip(-1, 1)
        similarities[own] = -np.inf
        best = highest(similarities, min(check_int("k", k, 0), len(similarities) - 1))
        columns = {"node": self._labels.take(best), "similarity": similarities[best]}
        return make_table(columns, self._backend)

    @cached_property
    def _lengths(self) -> AnyArray:
        squares = np.einsum("ij,ij->i", self.embedding_, self.embedding_, dtype=np.float64)
        return np.sqrt(squares).clip(1e-100)
