import gzip
import pickle
from collections import Counter

import igraph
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
from tests.support import data_path

EDGES = [(7, 9_000_000_000), (42, 7), (9_000_000_000, 7), (42, 7), (42, 42)]


def weights_of(graph):
    """{(source, target): weight}, after checking that both adjacencies say the same."""
    nodes = graph.nodes.tolist()
    found = []
    for lists, step in ((graph.outgoing, 1), (graph.incoming, -1)):
        pairs = list(zip(lists.owners().tolist(), lists.neighbors.tolist(), strict=True))
        assert pairs == sorted(set(pairs))
        weights = [1] * len(pairs) if lists.weights is None else lists.weights.tolist()
        found.append(
            {(nodes[u], nodes[v])[::step]: w for (u, v), w in zip(pairs, weights, strict=True)}
        )
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        iter,
        np.array,
        np.asfortranarray,
        lambda edges: np.array(edges, float),
        lambda edges: np.repeat(edges, 2, axis=0)[::2],
        lambda edges: np.array(edges, ">u8"),
        pd.DataFrame,
        lambda edges: pl.DataFrame(edges, orient="row"),
        lambda edges: pa.table(pd.DataFrame(edges, columns=["a", "b"])),
        lambda edges: dict(zip(("source", "target"), zip(*edges, strict=True), strict=True)),
        nx.DiGraph,
        nx.MultiDiGraph,
        lambda edges: nx.DiGraph(edges).edges,
        lambda edges: nx.to_dict_of_lists(nx.DiGraph(edges)),
        lambda edges: nx.to_dict_of_dicts(nx.DiGraph(edges)),
        lambda edges: igraph.Graph.TupleList(edges, directed=True),
    ],
)
def test_objects(convert):
    graph = Graph(convert(EDGES))
    assert graph.nodes.tolist() == [7, 42, 9_000_000_000]
    assert (graph.n_nodes, graph.n_edges, graph.weighted) == (3, 4, False)
    assert weights_of(pickle.loads(pickle.dumps(graph))) == dict.fromkeys(EDGES, 1)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 3))), st.booleans())
def test_repeats_add_up(edges, directed):
    expected = Counter()
    for source, target, weight in edges:
        for pair in {(source, target), (source, target) if directed else (target, source)}:
            expected[pair] += weight
    graph = Graph(edges, directed=directed, weight=2, repeats=None if directed else "total")
    assert weights_of(graph) == +expected
    assert graph.n_edges == sum(directed or u <= v for u, v in +expected)
    assert graph.nodes.tolist() == sorted({node for edge in edges for node in edge[:2]})


@pytest.mark.parametrize("shape", ["random", "sorted", "one hub"])
def test_many_buckets(shape):
    edges = np.random.default_rng(0).integers(0, 3000, (200_000, 2))
    if shape == "sorted":
        edges = edges[np.lexsort(edges.T[::-1])]
    if shape == "one hub":
        edges[10_000:, 1] = 5
    expected = sparse.csr_array((np.ones(len(edges)), edges.T), (3000, 3000))
    assert (Graph(edges, repeats="sum").to_scipy() != expected).nnz == 0
    assert (Graph(edges, directed=False).to_scipy() != (expected + expected.T).sign()).nnz == 0


def test_rules_for_repeats():
    edges = [("a", "b", 2), ("a", "b", 2), ("b", "a", 4)]
    assert weights_of(Graph(edges)) == {("a", "b"): 1, ("b", "a"): 1}
    assert weights_of(Graph(edges, repeats="sum")) == {("a", "b"): 2, ("b", "a"): 1}
    assert weights_of(Graph(edges, weight=True, repeats="once")) == {("a", "b"): 2, ("b", "a"): 4}
    assert weights_of(Graph(edges, weight=2, directed=False)) == {("a", "b"): 4, ("b", "a"): 4}
    with pytest.raises(ValueError, match=r"'a' -> 'b' .* unequal weights in its two directions"):
        Graph(edges[1:], weight=2, directed=False)


@pytest.mark.parametrize("weight", [-1, float("nan"), None, 1e308])
def test_a_bad_weight_names_its_edge(weight):
    with pytest.raises(ValueError, match="'a' -> 'c' has the weight"):
        Graph([("a", "b", 1), ("a", "c", weight)], weight=2)


def test_labels_of_any_type():
    assert Graph([(7, "7"), ("007", (1, 2))]).nodes.tolist() == [7, "007", "7", (1, 2)]
    assert Graph(nx.grid_2d_graph(2, 2)).nodes.tolist() == [(0, 0), (0, 1), (1, 0), (1, 1)]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_matrix(kind):
    matrix = kind(sparse.coo_array(([2, 0, 1, 3], ([0, 1, 2, 2], [1, 0, 0, 0])), (4, 4)))
    assert Graph(matrix).nodes.tolist() == [0, 1, 2, 3]
    assert weights_of(Graph(matrix)) == {(0, 1): 2, (2, 0): 4}
    assert weights_of(Graph(matrix, weight=False)) == {(0, 1): 1, (2, 0): 1}


@pytest.mark.parametrize(
    "convert", [nx.Graph, lambda g: igraph.Graph.from_networkx(g, vertex_attr_hashable="name")]
)
def test_libraries_bring_weights_directions_and_lone_nodes(convert):
    original = nx.Graph([("z", "y", {"weight": 3, "cost": 5}), ("y", "x")])
    original.add_node("alone")
    graph = Graph(convert(original))
    assert repr(graph) == "<Graph: 4 nodes, 2 weighted undirected edges>"
    assert weights_of(graph) == {("z", "y"): 3, ("y", "z"): 3, ("x", "y"): 1, ("y", "x"): 1}
    assert weights_of(Graph(convert(original), weight="cost"))["y", "z"] == 5
    assert not Graph(convert(original), weight=False).weighted
    with pytest.raises(ValueError, match="no edge has the attribute 'price'"):
        Graph(convert(original), weight="price")


@pytest.mark.parametrize(
    ("name", "options", "n_nodes", "n_edges"),
    [
        ("wiki-Vote.txt.gz", {}, 7115, 103_689),
        ("soc-Slashdot0902.txt.gz", {}, 82_168, 948_464),
        ("email-Eu-core.txt", {}, 1005, 25_571),
        ("ca-GrQc.txt.gz", {"directed": False}, 5242, 14_496),
        ("facebook_combined.txt.gz", {"directed": False}, 4039, 88_234),
        ("blogcatalog-adjlist.txt.gz", {"directed": False}, 10_312, 333_983),
        ("cora-edges.txt", {"directed": False}, 2708, 5278),
        ("NetHEPT.txt.gz", {"weight": 2}, 15_229, 62_752),
        ("netscience.mtx", {}, 1589, 2742),
        ("karate.mtx", {}, 34, 78),
    ],
)
def test_public_graphs(name, options, n_nodes, n_edges):
    graph = Graph(data_path(f"graphs/{name}"), **options)
    assert (graph.n_nodes, graph.n_edges) == (n_nodes, n_edges)
    assert graph.weighted == (name[:3].lower() == "net")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.txt", "# Nodes: 3\r\n# From\tTo\r\n1\t2\r\n1\t3\r\n3\t1", {}),
        ("a.txt.gz", "1  2 0.5\n1 3 7\n\n3 1 1\n", {}),
        ("a.txt", "3 3\n1 2 0.5\n1 3 7\n3 1 1\n", {}),
        ("a.txt", "3 9\n" + "1 2\n1 3\n3 1\n" * 3, {}),
        ("a.csv", "\ufeffsource,target\n1,2\n1,3\n3,1\n", {}),
        ("a.csv", ",from,to\n0,1,2\n1,1,3\n2,3,1\n", {}),
        ("a.csv", "to;from\n2;1\n3;1\n1;3\n", {"source": "from", "target": "to"}),
        ("a.jsonl", '{"u":1,"v":2}\n{"u":1,"v":3}\n{"u":3,"v":1}\n', {}),
        ("a.adjlist", "1 2 3\n2\n3 1\n", {}),
        ("a.txt", "#run.py\n# GMT Mon\n# \n1 2 3\n2\n3 1\n", {}),
        ("a.csv", "1,2,3\n3,1,\n", {"format": "adjlist"}),
        ("a.gz", "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n1 3\n3 1\n", {}),
    ],
)
@pytest.mark.parametrize("in_memory", [True, False])
def test_text_files(tmp_path, monkeypatch, name, text, options, in_memory):
    for module in ("graph_files", "tables"):
        monkeypatch.setattr(f"pyminer.data.{module}.fit_in_memory", lambda files: in_memory)
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    assert weights_of(Graph(path, **options)) == {(1, 2): 1, (1, 3): 1, (3, 1): 1}


def test_binary_files(tmp_path):
    pd.DataFrame(EDGES, columns=["u", "v"]).to_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", EDGES)
    for name in ("a.parquet", "a.npy"):
        assert weights_of(Graph(tmp_path / name)) == dict.fromkeys(EDGES, 1)


def test_both_ends_share_their_label_type(tmp_path):
    (tmp_path / "a.txt").write_text("7 8\n8 007\n")
    assert Graph(tmp_path / "a.txt").nodes.tolist() == ["007", "7", "8"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 2\n2 3\n3\n4 5\n", {}, "line 3: expected 2 cells"),
        ("1 2\n2 3\n3 4 5\n4 5\n", {}, "line 3: expected 2 cells"),
        ("9 5\n1 2 1\n2 3 1\n", {}, "line 1: expected 3 cells"),
        ("1 2 1\n2 3 x\n3 4 1\n", {"weight": 2}, "line 2.*not a number"),
        ("1 2 1\n2 3 -4\n", {"weight": 2}, "2 -> 3 has the weight -4"),
        ("1\n2\n", {}, "no column for the target"),
        ("id,from,to\n1,2,3\n", {}, "source='from', target='to'"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", {}, "cannot read"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1\n", {}, "Line 3"),
    ],
)
def test_bad_files(tmp_path, text, options, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        Graph(tmp_path / "a.txt", **options)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(4), {}, "csr_array"),
        (np.eye(4), {"weight": True}, "csr_array"),
        (np.eye(4).tolist(), {}, "csr_array"),
        (nx.to_pandas_adjacency(nx.path_graph("abc")), {}, "csr_array"),
        ((np.arange(5), np.arange(5) + 1), {}, "transpose"),
        (np.zeros((2, 9), int), {}, "transpose"),
        (sparse.csr_array((2, 3)), {}, "square"),
        (sparse.eye_array(2), {"source": 0}, "source="),
        ([(1, None)], {}, "row 0.*missing"),
        ([(1, 2)], {"weight": 2}, "weight"),
        ([(1, 2)], {"repeats": "mean"}, "repeats"),
        (igraph.Graph(2, vertex_attrs={"name": ["a", "a"]}), {}, "several nodes"),
    ],
)
def test_bad_objects(data, options, message):
    with pytest.raises(ValueError, match=message):
        Graph(data, **options)


def test_a_graph_keeps_little_and_refuses_what_cannot_fit():
    edges = np.random.default_rng(0).integers(0, 2000, (100_000, 2))
    graph = Graph(edges)
    assert graph.outgoing.weights is None
    assert len(pickle.dumps(graph)) < 8 * graph.n_edges + 48 * graph.n_nodes
    with pyminer.config_context(memory_limit="100kB"), pytest.raises(MemoryError, match="graph"):
        Graph(edges)
