import io
import math
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyminer
from pyminer import Graph
from pyminer.submodular import InfluenceMaximization
from tests.submodular import oracle
from tests.support import data_path, run_command

ALGORITHMS = ["auto", "celf"]
NODES = range(5)
edge_lists = st.dictionaries(
    st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)), st.integers(1, 4), max_size=7
)


def all_worlds(chances, model):
    """Each set of live edges, with its probability."""
    if model == "ic":
        choices = [[([edge], p), ([], 1 - p)] for edge, p in chances.items()]
    else:
        into = [[([edge], p) for edge, p in chances.items() if edge[1] == node] for node in NODES]
        choices = [[*edges, ([], 1 - sum(p for _, p in edges))] for edges in into]
    return [
        ([edge for edges, _ in world for edge in edges], math.prod(p for _, p in world))
        for world in product(*choices)
    ]


def exact_spread(worlds, seeds):
    total = 0
    for edges, probability in worlds:
        reached = set(seeds)
        while more := {v for u, v in edges if u in reached} - reached:
            reached |= more
        total += probability * len(reached)
    return total


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("model", ["ic", "lt"])
@settings(max_examples=20)
@given(edge_lists, st.sampled_from(["weighted", "edge", 0.2]))
def test_against_all_worlds(algorithm, model, weights, probability):
    targets = [target for _, target in weights]
    own = {edge: weight / 4 / targets.count(edge[1]) for edge, weight in weights.items()}
    chances = {
        edge: {"weighted": 1 / targets.count(edge[1]), "edge": own[edge], 0.2: 0.2}[probability]
        for edge in weights
    }
    worlds = all_worlds(chances, model)
    graph = {node: {v: p for (u, v), p in own.items() if u == node} for node in NODES}
    fitted = InfluenceMaximization(
        2,
        model=model,
        probability=probability if own else 0.2,
        algorithm=algorithm,
        n_simulations=5000,
    ).fit(graph)
    first, spread = (exact_spread(worlds, fitted.selected_[:size]) for size in (1, 2))
    best = oracle.optimum(lambda seeds: exact_spread(worlds, seeds), 5, 2)
    assert fitted.gains_.cumsum() == pytest.approx([first, spread], abs=0.06)
    assert fitted.query([3, 1, 3]) == pytest.approx(exact_spread(worlds, [1, 3]), abs=0.06)
    assert first > max(exact_spread(worlds, [node]) for node in NODES) - 0.08
    assert fitted.lower_bound_ <= spread + 1e-9
    assert fitted.upper_bound_ >= best - (1e-9 if algorithm == "auto" else 0.06)


@pytest.mark.parametrize("highest", [0.005, 0.5])
def test_hubs_forwards_and_backwards(highest):
    """Long rows of small chances are drawn by skips, and others block by block."""
    chances = np.linspace(0, highest, 1001)[1:]
    outwards = [(0, leaf, p) for leaf, p in enumerate(chances, 1)]
    model = InfluenceMaximization(1, probability="edge").fit(outwards)
    assert model.query([0], 40_000) == pytest.approx(1 + chances.sum(), rel=0.01)
    # Many small chances into a hub with a long tail: the leaf of the highest chance is a rival.
    inwards = [(leaf, 0, highest / (1 if leaf == 77 else 9)) for leaf in range(1, 300)]
    tail = [(0, leaf, 1.0) for leaf in range(300, 700)]
    model.set_params(k=None, budget=1).fit(inwards + tail, costs=[9] + [1] * 699)
    assert model.selected_.tolist() == [77]
    assert model.lower_bound_ <= 1 + 401 * highest <= model.upper_bound_


def test_neighbouring_edges_are_independent():
    """All of a row's leaves lead to one node with a long tail, which is missed only if all fail."""
    edges = [(0, leaf, 0.05) for leaf in range(1, 41)] + [(leaf, 41, 1) for leaf in range(1, 41)]
    edges += [(41, leaf, 1) for leaf in range(42, 141)]
    spread = InfluenceMaximization(1, probability="edge").fit(edges).query([0], 100_000)
    assert spread == pytest.approx(3 + 100 * (1 - 0.95**40), abs=0.4)


@cache
def nethept():
    return Graph(data_path("graphs/NetHEPT.txt.gz"), weight=2)


@pytest.mark.parametrize(
    ("model", "probability", "least"), [("ic", "weighted", 950), ("lt", "edge", 1200)]
)
def test_nethept(model, probability, least):
    fitted = InfluenceMaximization(50, model=model, probability=probability).fit(nethept())
    spread = fitted.query(fitted.selected_, 2000)
    assert spread > least
    assert fitted.value_ == pytest.approx(spread, rel=0.015)
    assert (1 - 1 / math.e - 0.1) * fitted.upper_bound_ <= fitted.lower_bound_ < spread


def test_celf_is_lazy_naive_and_not_scored_on_its_own_worlds():
    edges = np.random.default_rng(0).integers(0, 300, (900, 2))
    lazy, naive = (
        InfluenceMaximization(8, algorithm="celf", n_simulations=3, optimizer=name).fit(edges)
        for name in ("lazy", "naive")
    )
    assert lazy.selected_.tolist() == naive.selected_.tolist()
    assert lazy.value_ == pytest.approx(lazy.query(lazy.selected_), rel=0.02)


def test_a_smaller_epsilon_certifies_more():
    model = InfluenceMaximization(30, probability=0.05, epsilon=0.02)
    model.fit(np.random.default_rng(0).integers(0, 3000, (9000, 2)))
    assert model.lower_bound_ >= (1 - 1 / math.e - 0.02) * model.upper_bound_


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_direction_and_budget(algorithm):
    edges = [("hub", "a"), ("hub", "b"), ("hub", "c"), ("x", "y")]
    model = InfluenceMaximization(1, probability=1.0, algorithm=algorithm)
    assert model.fit_transform(edges).to_numpy().tolist() == [list(edge) for edge in edges[:3]]
    assert (model.query(["a"]), model.query([])) == (1, 0)
    assert model.fit(Graph(edges, directed=False)).query(["a"]) == 4
    costs = dict.fromkeys("abcxy", 1) | {"hub": 5}
    assert model.set_params(k=None, budget=2).fit(edges, costs).selected_.tolist() == ["x", "a"]
    assert model.set_params(budget=0.5).fit(edges, costs).value_ == 0


def test_mistakes():
    edges = [("a", "c", 0.7), ("b", "c", 0.7)]
    for parameters, graph, message in [
        ({"probability": "edge"}, [("a", "b", 1.5)], r"'a' -> 'b' has the probability 1.5"),
        ({"probability": "edge"}, [("a", "b", -0.5)], r"'a' -> 'b' has the weight -0.5"),
        ({"probability": "edge"}, Graph([("a", "b")]), "needs a graph with weights"),
        ({"probability": "edge", "model": "lt"}, edges, "sums to 1.4 for the node 'c'"),
        ({"probability": 0.6, "model": "lt"}, edges, "sums to 1.2 for the node 'c'"),
    ]:
        with pytest.raises(ValueError, match=message):
            InfluenceMaximization(1, **parameters).fit(graph)
    model = InfluenceMaximization(1).fit(edges)
    with pytest.raises(ValueError, match="unknown node 'z'"):
        model.query(["z"])
    with pytest.raises(TypeError, match="single value"):
        model.query("ab")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_too_many_samples_for_the_memory(algorithm):
    model, graph = InfluenceMaximization(algorithm=algorithm, n_simulations=10**6), nethept()
    with (
        pyminer.config_context(memory_limit="3MB"),
        pytest.raises(MemoryError, match=r"epsilon|n_sim"),
    ):
        model.fit(graph)


def test_command(tmp_path):
    (path := tmp_path / "edges.csv").write_text("source,target,p\n007,a,1\n007,b,1\n7,c,1\n")
    for options in ([], ["--weight", "p"], ["--probability", "edge"], ["--probability", "1"]):
        run = run_command("influence", path, "-k", 2, *options)
        table = pd.read_csv(io.StringIO(run.out), dtype={"node": str})
        assert table.to_numpy().tolist() == [["007", 3, 3], ["7", 2, 5]]
    run = run_command("influence", path, "-k", 2, "--probability", "1.5")
    assert (run.status, run.err) == (2, "pyminer: probability must be in [0, 1], got 1.5\n")
