import io

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import pyminer
from pyminer import Graph
from pyminer.graph import PageRank
from tests.support import data_path, run_command

THREE_PAGES = ["yy", "ya", "ay", "am", "ma"]
FOUR_PAGES = ["AB", "AC", "AD", "BA", "BD", "DB", "DC"]


def solved(matrix, damping, landings):
    """PageRank from a dense linear system."""
    totals = matrix.sum(axis=1, keepdims=True)
    steps = np.where(totals > 0, matrix / np.where(totals > 0, totals, 1), landings)
    return np.linalg.solve(np.eye(len(matrix)) - damping * steps.T, (1 - damping) * landings)


def iterated(graph, damping=0.85):
    matrix = graph.to_scipy()
    shares, scores = damping / matrix.sum(axis=1).clip(1e-300), np.ones(graph.n_nodes)
    for _ in range(200):
        scores = (scores / scores.sum() * shares) @ matrix
        scores += (1 - scores.sum()) / len(scores)
    return scores


def skewed_edges(n_nodes, n_edges):
    random = np.random.default_rng(0)
    return (n_nodes * random.random((n_edges, 2)) ** 3).astype(int)


@pytest.mark.parametrize(
    ("links", "parameters", "expected"),
    [
        (THREE_PAGES, {"damping": 1}, [2, 1, 2]),
        (THREE_PAGES, {"damping": 0.8}, [37, 21, 35]),
        ([*THREE_PAGES[:-1], "mm"], {"damping": 0.8}, [5, 21, 7]),
        ([*FOUR_PAGES, "CA"], {"damping": 1}, [3, 2, 2, 2]),
        ([*FOUR_PAGES, "CC"], {"damping": 0.8}, [15, 19, 95, 19]),
        ([*FOUR_PAGES, "CA"], {"damping": 0.8, "teleport": {"B", "D"}}, [54, 59, 38, 59]),
        (["ab", "ba", "bc", "cb"], {"damping": 1}, [1, 2, 1]),  # periodic
        (["ab", "ac", "bb", "cc", "dc"], {"damping": 1}, [0, 3, 5, 0]),  # two traps
        (["ab"], {"damping": 1}, [1, 2]),
        (["ab"], {"damping": 0}, [1, 1]),
    ],
)
def test_known_answers(links, parameters, expected):
    scores = PageRank(**parameters).fit(map(tuple, links)).scores_
    assert abs(scores - np.divide(expected, sum(expected))).sum() < 1e-9


@given(
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.sampled_from([0, 1e-3, 1, 50]))),
    st.sampled_from([0.1, 0.85, 0.999]),
    st.sampled_from([0.5, 1e-4, 1e-10]),
    st.dictionaries(st.integers(0, 11), st.integers(1, 5)),
)
def test_the_bound_is_true(edges, damping, tol, teleport):
    matrix, landings = (
        np.zeros((12, 12)),
        np.array([teleport.get(n, not teleport) for n in range(12)]),
    )
    for source, target, weight in edges:
        matrix[source, target] += weight
    model = PageRank(damping, tol=tol, teleport=teleport or None).fit(sparse.csr_array(matrix))
    error = abs(model.scores_ - solved(matrix, damping, landings / landings.sum())).sum()
    assert error <= model.error_bound_ <= tol
    assert model.scores_.min() >= 0
    assert model.scores_.sum() == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize("tol", [1e-3, 1e-12])
@pytest.mark.parametrize("shape", ["skewed", "chain", "star"])
def test_the_bound_is_true_in_waves(shape, tol):
    nodes = np.arange(60_000)
    edges = {
        "skewed": skewed_edges(30_000, 300_000),
        "chain": np.column_stack([nodes + 1, nodes]),
        "star": np.column_stack([nodes, nodes % 20]),
    }[shape]
    graph = Graph(edges, repeats="sum")
    model = PageRank(tol=tol).fit(graph)
    assert abs(model.scores_ - iterated(graph)).sum() - 2e-12 <= model.error_bound_ <= tol


def test_wiki_vote():
    top = PageRank().fit(data_path("graphs/wiki-Vote.txt.gz")).top(5)
    assert top["node"].tolist() == [4037, 15, 6634, 2625, 2398]
    assert top["score"].round(6).tolist() == [0.004607, 0.00368, 0.003587, 0.003284, 0.002609]


def test_agrees_with_networkx():
    graph = nx.les_miserables_graph()
    graph.add_edge("Javert", "Javert", weight=9)
    expected = nx.pagerank(graph, tol=1e-13, max_iter=1000)
    assert PageRank().fit(graph).query(expected.keys()) == pytest.approx(
        [*expected.values()], abs=1e-9
    )


def test_the_tolerance_does_not_grow_with_the_graph():
    cycles = [(f"{n} {end}", f"{n} {1 - end}") for n in range(3000) for end in (0, 1)]
    model = PageRank().fit([*map(tuple, ["ac", "bc", "cd", "dc"]), *cycles])
    assert model.query(["a", "c", "d"]) * 6004 == pytest.approx(
        [0.15, 71 / 37, 659 / 370], abs=1e-5
    )


def test_ids_are_not_positions():
    model = PageRank().fit([(7, 9_000_000_000), (9_000_000_000, 7), (42, 7)])
    assert model.query([7, 9_000_000_000, 42]) == pytest.approx([18 / 37, 343 / 740, 0.05])


def test_top_breaks_ties_by_label_and_keeps_the_kind_of_frame():
    top = PageRank().fit(pl.DataFrame({"u": list("dcb"), "v": list("zzz")})).top(3)
    assert isinstance(top, pl.DataFrame)
    assert top["node"].to_list() == ["z", "b", "c"]


def test_what_the_teleport_set_cannot_reach_scores_zero():
    model = PageRank(teleport=(0, 1)).fit([((0, 0), (0, 1)), ((0, 1), (1, 1)), ((1, 1), (0, 1))])
    assert model.query((0, 0)).tolist() == [0]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"teleport": ["x"]}, "unknown teleport node 'x'"),
        ({"teleport": {"y": -1}}, "weight of 'y'"),
        ({"teleport": {"y": float("nan")}}, "weight of 'y'"),
        ({"teleport": []}, "teleport needs a node"),
        ({"teleport": pd.Series(["y"])}, "tolist"),
        ({"tol": 1e-16}, "rounding"),
        ({"max_iter": 2}, "did not converge"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PageRank(**parameters).fit(map(tuple, THREE_PAGES))


def test_weights_beyond_floating_point():
    with pytest.raises(ValueError, match="edges from 'a' weigh"):
        PageRank().fit(Graph([("a", "b", 1e-320)], weight=2))


@pytest.mark.parametrize(
    ("prefix", "options"),
    [
        ("", {}),
        ("n", {"weight": 2}),
        ("", {"directed": False}),
        ("", {"directed": False, "weight": 2, "repeats": "total"}),
    ],
)
def test_from_disk(tmp_path, prefix, options):
    edges = skewed_edges(3000, 40_000).tolist()
    path = tmp_path / "edges.txt"
    path.write_text("".join(f"{prefix}{u} {prefix}{v} {(u + v) % 4}\n" for u, v in edges))
    expected = PageRank().fit(Graph(path, **options))
    with pyminer.config_context(memory_limit="4MB"):
        graph = Graph(path, **options)
        model = PageRank().fit(graph)
    assert not graph.in_memory
    assert model.nodes_.tolist() == expected.nodes_.tolist()
    assert abs(model.scores_ - expected.scores_).sum() < 2e-9


def test_an_adjacency_list_from_disk_keeps_lone_nodes(tmp_path):
    (tmp_path / "a.adjlist").write_text("1 2\n2 1\n3\n" * 100)
    with pyminer.config_context(memory_limit="10kB"):
        model = PageRank(0.5).fit(tmp_path / "a.adjlist")
    assert model.scores_ == pytest.approx([0.4, 0.4, 0.2])


def test_on_a_cluster(cluster_frame):
    table = pa.table({"u": list("yyaamy"), "v": list("yaymaa"), "w": [2, 1, 1, 1, 5, 1]})
    model = PageRank(0.8).fit(Graph(cluster_frame(table, 2), weight="w"))
    assert model.query(list("amy")) * 93 == pytest.approx([37, 21, 35])
    table = table.set_column(2, "w", [[1, 1, 1, -1, 1, 1]])
    with pytest.raises(ValueError, match="'a' -> 'm' has the weight -1"):
        PageRank().fit(Graph(cluster_frame(table, 1), weight="w"))


@pytest.mark.parametrize("limit", ["1GB", "40kB"])
def test_command(tmp_path, limit):
    (tmp_path / "a.csv").write_text("from,to,count\n" + "1,2,3\n1,3,1\n" * 300)
    options = f"--weight count --teleport 1 --damping 0.5 --top 2 --memory-limit {limit}"
    table = pd.read_csv(
        io.StringIO(run_command("pagerank", tmp_path / "a.csv", *options.split()).out)
    )
    assert table["node"].tolist() == [1, 2]
    assert table["score"].tolist() == pytest.approx([2 / 3, 1 / 4])
    failed = run_command("pagerank", tmp_path / "a.csv", "--teleport", "9")
    assert failed.status == 2
    assert "unknown teleport node 9" in failed.err
