import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from pyminer._checks import check_choice, check_int, check_seed
from pyminer._labels import Sets
from pyminer._model import fitting, querying
from pyminer._native import submodular as native
from pyminer._state import Array, LabelsOf, Offsets, Value
from pyminer._tables import Table, make_table
from pyminer._types import Codes, Floats
from pyminer.data.graph import Graph
from pyminer.submodular._diffusion import Diffusion, read_diffusion, seed_stream
from pyminer.submodular._reverse_sets import select_seeds
from pyminer.submodular._selector import Selector, ignoring_y
from pyminer.submodular.objective import Objective

_FIT, _QUERY = 0, 1  # each has its own stream of seeds
_MOST_SIMULATIONS = 2**40


class InfluenceObjective(Objective):
    """The mean number of nodes that seeds reach, over `n_simulations` fixed live-edge worlds.

    The arguments are those of `InfluenceMaximization` and its `fit`.

    >>> InfluenceObjective([("a", "b"), ("b", "c"), ("d", "c")], probability=1.0)(["a"])
    3.0
    """

    def __init__(
        self,
        graph: Any,
        *,
        model: str = "ic",
        probability: str | float = "weighted",
        n_simulations: int = 1000,
        random_state: Any = 0,
    ) -> None:
        n_worlds = check_int("n_simulations", n_simulations, 1, _MOST_SIMULATIONS)
        self._worlds = n_worlds, check_seed(random_state)
        self._diffusion = read_diffusion(graph, model, probability)
        self._candidates = self._diffusion.nodes

    def _native(self) -> native.Objective:
        return native.spread_in_worlds(self._diffusion.network(), *self._worlds)


class InfluenceMaximization(Selector):
    """Choose the seeds from which a cascade reaches the most nodes, on average.

    Influence flows along an edge from its source to its target.

    Parameters
    ----------
    model
        "ic", independent cascade: each edge of an active node gets one try. "lt", linear threshold:
        a node turns active once its active in-edges sum to a random threshold.
    probability
        Of each edge: "weighted" for 1 / in-degree of its target, a number, or "edge" for its weight.
    algorithm
        "auto" covers reverse-reachable sets until the ratio is certified. "celf" runs greedy on
        `n_simulations` sampled worlds.
    epsilon
        "auto" certifies 1 - 1/e - epsilon of the optimum. With a budget it certifies what the
        sample allows, less epsilon.
    k, budget, optimizer, n_jobs, random_state
        As for `MaxCoverage`, whose attributes it also has. The candidates are the nodes, sorted.

    Attributes
    ----------
    value_, gains_
        The expected spread, the seeds included, and each seed's part, from fresh simulations.
    lower_bound_, upper_bound_ : float
        On the spread of the seeds, and on the optimum. For "auto", both hold with a probability of
        1 - 1 / max(nodes, 1000). For "celf", the first is just the number of seeds, and the second
        is for the sampled worlds.

    Examples
    --------
    >>> follows = [("ann", "bo"), ("ann", "cy"), ("bo", "di"), ("ed", "flo")]
    >>> model = InfluenceMaximization(2).fit(follows)
    >>> model.selected_.tolist(), model.value_, model.query(["bo"])
    (['ann', 'ed'], 6.0, 2.0)
    """

    _state = {
        **Selector._state,
        "_nodes": LabelsOf("n_candidates"),
        "_offsets": Offsets("n_candidates", "n_edges"),
        "_sources": Array(np.int32, "n_edges", below="n_candidates"),
        "_probabilities": Array(np.float64, "n_probabilities"),
        "_probability": Value(float),
        "_is_threshold": Value(bool),
        "_seed": Value(int),
        "lower_bound_": Value(float),
    }

    def __init__(
        self,
        k: int | None = 10,
        *,
        model: str = "ic",
        probability: str | float = "weighted",
        algorithm: str = "auto",
        n_simulations: int = 1000,
        budget: float | None = None,
        optimizer: str = "lazy",
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            k,
            budget=budget,
            optimizer=optimizer,
            epsilon=epsilon,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.model = model
        self.probability = probability
        self.algorithm = algorithm
        self.n_simulations = n_simulations

    @ignoring_y
    @fitting
    def fit(self, graph: Any, costs: Any = None) -> Self:
        """Choose seeds in a `Graph`, or anything that makes one. `costs` maps nodes to costs."""
        greedy = self._greedy()
        check_choice("algorithm", self.algorithm, ("auto", "celf"))
        n_worlds = check_int("n_simulations", self.n_simulations, 1, _MOST_SIMULATIONS)
        diffusion = read_diffusion(graph, self.model, self.probability)
        self._nodes, self._offsets, self._sources = diffusion[:3]
        self._probabilities, self._probability, self._is_threshold = diffusion[3:]
        if not len(self._nodes):
            raise ValueError("the graph has no nodes")
        prices = greedy.check_costs(costs, self._nodes)
        self._seed, seeds = greedy.seed, seed_stream(greedy.seed, _FIT)
        if self.algorithm == "auto":
            backward = diffusion.network(is_reversed=True)
            found, lower = select_seeds(backward, len(self._nodes), greedy, prices, seeds)
        else:
            worlds = native.spread_in_worlds(self._forward, n_worlds, next(seeds))
            found = greedy.run(worlds, prices)
            lower = len(found.positions)
        gains = self._fresh_gains(found.positions, seeds)
        value = math.fsum(gains)
        self.lower_bound_ = min(float(lower), value)
        upper = float(max(found.upper_bound, value))
        found = found._replace(gains=gains, value=value, upper_bound=upper)
        return self._keep(found, self._nodes)

    @querying
    def query(self, seeds: Any, n_simulations: int = 10_000) -> float:
        """Return the expected spread of a list of nodes, themselves included."""
        n_worlds = check_int("n_simulations", n_simulations, 1, _MOST_SIMULATIONS)
        codes = np.unique(self._nodes.locate(seeds, "node"))
        seed = next(seed_stream(self._seed, _QUERY))
        return math.fsum(native.simulate(self._forward, codes, n_worlds, seed)[0])

    @querying
    def transform(self, X: Any) -> Table:
        """Return the edges of a graph that leave the seeds: a table (source, target), seed by seed."""
        graph = Graph.wrap(X, self._nodes.label_type)
        seeds = graph.labels.locate(self._selected.values, "node")
        edges = Sets(*graph.outgoing[:2], graph.labels).take(seeds)
        sources = np.repeat(seeds, np.diff(edges.offsets))
        columns = {"source": graph.labels.take(sources), "target": graph.labels.take(edges.codes)}
        return make_table(columns, graph.backend)

    @cached_property
    def _forward(self) -> native.Network:
        edges = self._nodes, self._offsets, self._sources
        return Diffusion(
            *edges, self._probabilities, self._probability, self._is_threshold
        ).network()

    def _fresh_gains(self, positions: Codes, seeds: Iterator[int]) -> Floats:
        """Simulate to a standard error of 1%, and longer where that is cheap, up to 10,000 times."""
        pilot, variance = native.simulate(self._forward, positions, 16, next(seeds))
        mean = max(pilot.sum(), 1)
        n_worlds = max(variance / (0.01 * mean) ** 2, 2**20 / mean)
        n_worlds = min(max(math.ceil(n_worlds), 16), 10_000)
        return native.simulate(self._forward, positions, n_worlds, next(seeds))[0]
