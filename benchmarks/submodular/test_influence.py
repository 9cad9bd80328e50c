"""Seeds and their spread, under independent cascade with probabilities of 1 / in-degree."""

import array
import heapq
from functools import cache

import numpy as np
import pytest
from cynetdiff.models import IndependentCascadeModel, LinearThresholdModel

from benchmarks.graph import inputs
from pyminer import Graph
from pyminer.graph import PageRank
from pyminer.submodular import InfluenceMaximization
from tests.support import data_path


@cache
def edges(name):
    if name == "NetHEPT":
        lists = Graph(data_path("graphs/NetHEPT.txt.gz")).outgoing
        return np.column_stack([lists.owners(), lists.neighbors])
    if name == "uniform 5M":
        return np.random.default_rng(0).integers(0, 500_000, (5_000_000, 2))
    return inputs.edges(name)


def cynetdiff(graph, model="ic"):
    offsets, targets, _ = graph.outgoing
    chances = array.array("f", 1 / np.diff(graph.incoming.offsets)[targets])
    lists = array.array("I", offsets[:-1]), array.array("I", targets)
    if model == "lt":
        return LinearThresholdModel(*lists, influence=chances, rng=0)
    return IndependentCascadeModel(*lists, activation_probs=chances, rng=0)


def celf(model, n_nodes, k, n_trials):
    heap = [(-model.compute_marginal_gains([], [v], n_trials)[1], v, 0) for v in range(n_nodes)]
    heapq.heapify(heap)
    seeds = []
    while len(seeds) < k:
        _, node, step = heap[0]
        if step == len(seeds):
            seeds.append(heapq.heappop(heap)[1])
        else:
            gain = model.compute_marginal_gains(seeds, [node], n_trials)[1]
            heapq.heapreplace(heap, (-gain, node, len(seeds)))
    return seeds


def test_seeds(race):
    pairs = edges("NetHEPT")
    graph = Graph(pairs)
    theirs = cynetdiff(graph)

    def check(ours, peers):
        found = ours.tolist(), peers["CELF on cynetdiff"]
        spreads = [theirs.compute_marginal_gains(seeds, [], 20_000)[0] for seeds in found]
        assert spreads[0] > spreads[1] - 2  # twice the standard error
        return "a spread of {:.0f}, against {:.0f}".format(*spreads)

    peers = {"CELF on cynetdiff": lambda: celf(theirs, graph.n_nodes, 50, 1000)}
    race(
        "50 seeds, NetHEPT",
        lambda: InfluenceMaximization(50).fit(pairs).selected_,
        peers,
        check,
        200,
    )


@pytest.mark.parametrize("start", ["edges", "a Graph"])
@pytest.mark.parametrize("name", ["R-MAT 5M", "uniform 5M"])
def test_against_pagerank(race, name, start):
    data = edges(name) if start == "edges" else Graph(edges(name))

    def check(ours, peers):
        ratio = ours.lower_bound_ / ours.upper_bound_
        assert ratio > 1 - 1 / np.e - 0.1
        return f"at least {ratio:.0%} of the optimum"

    peers = {"one PageRank of ours": lambda: PageRank().fit(data)}
    job = f"50 seeds, {name}, from {start}"
    race(job, lambda: InfluenceMaximization(50).fit(data), peers, check, 1 / 20)


@pytest.mark.parametrize(
    ("name", "model", "n_trials"),
    [
        ("NetHEPT", "ic", 10_000),
        ("NetHEPT", "lt", 10_000),
        ("Slashdot", "ic", 500),
        ("Cora", "ic", 100),
    ],
)
def test_spread(race, name, model, n_trials):
    graph = Graph(edges(name))
    fitted, theirs = InfluenceMaximization(50, model=model).fit(graph), cynetdiff(graph, model)

    def check(ours, peers):
        assert ours == pytest.approx(peers["cynetdiff"], rel=0.5 / n_trials**0.5)
        return f"{ours:,.0f}, against {peers['cynetdiff']:,.0f}"

    numbers = fitted.positions_.tolist()
    peers = {"cynetdiff": lambda: theirs.compute_marginal_gains(numbers, [], n_trials)[0]}
    job = f"spread of 50 seeds, {name}, `{model}`, {n_trials:,} cascades"
    race(job, lambda: fitted.query(fitted.selected_, n_trials), peers, check, 4)
