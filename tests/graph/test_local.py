import io
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer import Graph
from pyminer.graph import LocalCommunity, PageRank, motif_adjacency
from tests.graph.labelled import departments, set_f1
from tests.support import data_path, run_command


@given(
    st.integers(0, 1000),
    st.sampled_from([1e-2, 1e-4, 1e-8]),
    st.sets(st.integers(0, 29), min_size=1, max_size=3),
    st.booleans(),
)
def test_scores_are_within_eps_and_conductances_exact(seed, eps, seeds, weighted):
    graph = nx.connected_watts_strogatz_graph(30, 4, 0.2, seed=seed)
    for number, (_, _, attributes) in enumerate(graph.edges(data=True)):
        attributes |= {"weight": 1 + number % 7 / 3} if weighted else {}
    found = LocalCommunity(0.8, eps=eps).fit(graph).query(seeds)
    nodes = found.sweep["node"].tolist()
    degrees = np.array([graph.degree(node, "weight") for node in nodes])
    shortfall = (
        PageRank(0.8, tol=1e-12, teleport=seeds).fit(graph).query(nodes) / degrees
        - found.sweep["score"]
    )
    assert shortfall.between(-1e-12, eps).all()
    assert found.sweep["score"][len(seeds) :].is_monotonic_decreasing
    exact = [
        nx.conductance(graph, nodes[:n], weight="weight") for n in range(1, min(len(nodes), 29) + 1)
    ]
    assert found.sweep["conductance"][:29].tolist() == pytest.approx(exact)
    assert found.conductance == pytest.approx(min(exact[len(seeds) - 1 :]))
    assert found.conductance == pytest.approx(nx.conductance(graph, found.nodes, weight="weight"))
    assert seeds <= set(found.nodes)


def test_a_community_may_hold_most_of_the_graph():
    graph = nx.disjoint_union(nx.complete_graph(12), nx.complete_graph(5))
    graph.add_edge(0, 12)
    model = LocalCommunity().fit(graph)
    assert sorted(model.query(3).nodes) == list(range(12))
    assert sorted(model.query(14).nodes) == list(range(12, 17))
    assert len(model.query(3, max_size=4).nodes) == 4


def test_a_clear_community_is_not_passed_over_for_its_whole_component():
    graph = nx.disjoint_union(nx.ring_of_cliques(9, 6), nx.path_graph(2))
    model = LocalCommunity().fit(graph)
    assert 6 < len(model.query(2).nodes) < 27
    assert sorted(model.query(2, cut="first").nodes) == list(range(6))


def test_the_scale_of_the_weights_does_not_matter():
    matrix = nx.to_scipy_sparse_array(nx.karate_club_graph())
    found = [LocalCommunity(eps=1e-3).fit(matrix * scale).query(0) for scale in (2.0**-40, 2.0**40)]
    assert found[0].sweep["node"].tolist() == found[1].sweep["node"].tolist()
    assert len(found[0].nodes) > 5


def test_a_query_stays_local_beside_a_hub():
    spokes = [(0, leaf) for leaf in range(5, 50_000)]
    found = LocalCommunity(eps=1e-4).fit([*nx.complete_graph(5).edges, *spokes]).query(1)
    assert found.sweep["node"].tolist()[-1] == 0
    assert found.sweep["conductance"].tolist()[-2:] == pytest.approx([4 / 16, 1])


def test_queries_leave_no_trace_and_may_run_at_once():
    model = LocalCommunity(eps=1e-4).fit(data_path("graphs/ca-GrQc.txt.gz"))
    seeds = model.nodes_[:40].tolist()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.query, seeds[::-1]))[::-1]
    assert all(model.query(s).sweep.equals(f.sweep) for s, f in zip(seeds, found, strict=True))


def test_seeds():
    model = LocalCommunity(motif="triangle").fit([(1, 2), (2, 3), (3, 1), (3, 4)])
    assert model.query(4).nodes.tolist() == [4]
    assert np.isnan(model.query(4).conductance)
    for seeds, message in [([1, 9], "unknown seed 9"), ("1", "labels are int"), ([], "seeds")]:
        with pytest.raises(ValueError, match=message):
            model.query(seeds)


@pytest.mark.parametrize(("motif", "conductance"), [("edge", 0.70425), ("triangle", 0.73095)])
def test_departments(motif, conductance):
    graph = Graph(data_path("graphs/email-Eu-core.txt"))
    matrix, groups = motif_adjacency(graph, motif), departments()
    leaving = [1 - matrix[g][:, g].sum() / matrix[g].sum() for g in groups]
    assert np.mean(leaving) == pytest.approx(conductance, abs=1e-5)
    model = LocalCommunity(eps=1e-4, motif=motif).fit(graph)
    best = [max(set_f1(model.query(seed, 2 * len(g)).nodes, g) for seed in g) for g in groups]
    assert np.mean(best) > 0.45


def test_a_larger_eps_finds_departments_in_a_dense_core():
    model = LocalCommunity(eps=1e-3).fit(data_path("graphs/email-Eu-core.txt"))
    best = [max(set_f1(model.query(seed).nodes, g) for seed in g) for g in departments()]
    assert np.mean(best) > 0.53


def test_command(tmp_path):
    path = tmp_path / "a.txt"
    nx.write_edgelist(nx.barbell_graph(4, 0), path, data=False)
    run = run_command("communities", path, "--seed", 7)
    assert sorted(pd.read_csv(io.StringIO(run.out))["node"]) == [4, 5, 6, 7]
    assert "0.07692" in run.err
    whole = pd.read_csv(io.StringIO(run_command("communities", path, "--motif", "edge").out))
    assert whole["cluster"].tolist() == [0] * 4 + [1] * 4
    assert "unknown seed 'ann'" in run_command("communities", path, "--seed", "ann").err
    assert run_command("communities", path, "--seed", 7, "-k", 2).status == 2
    assert "--eps needs a --seed" in run_command("communities", path, "--eps", 0.1).err
