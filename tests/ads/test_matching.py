import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from pyminer.ads import max_matching, online_matching
from tests.support import data_path

edge_lists = st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), max_size=60)


def pairs_of(table):
    return list(zip(table["left"].to_list(), table["right"].to_list(), strict=True))


def checked_size(table, edges):
    pairs = pairs_of(table)
    assert set(pairs) <= set(map(tuple, np.asarray(edges).tolist()))
    assert len(pairs) == len(set(table["left"])) == len(set(table["right"]))
    return len(pairs)


def largest(edges):
    if not len(edges):
        return 0
    matrix = sparse.csr_array((np.ones(len(edges)), np.asarray(edges, np.int32).T))
    return (maximum_bipartite_matching(matrix) >= 0).sum()


@given(edge_lists)
def test_small_graphs_match_scipy(edges):
    assert checked_size(max_matching(edges), edges) == largest(edges)


@pytest.mark.parametrize("degree", [1, 2.7, 5, 40])
@pytest.mark.parametrize("shape", [(2000, 2000), (2000, 1500), (1000, 2000)])
@pytest.mark.parametrize("skew", [1, 3])
def test_random_graphs_match_scipy(degree, shape, skew):
    edges = (np.random.default_rng(0).random((int(degree * 1000), 2)) ** skew * shape).astype(int)
    assert checked_size(max_matching(edges), edges) == largest(edges)


def test_a_real_graph_from_its_file():
    path = data_path("graphs/wiki-Vote.txt.gz")
    edges = np.loadtxt(path, int)
    assert checked_size(max_matching(path), edges) == largest(edges)


def test_a_shuffled_grid_is_tiled_by_dominoes():
    cells = np.arange(100 * 101).reshape(100, 101)  # the odd width colours them by parity
    pairs = np.r_[
        np.c_[cells[:, 1:].ravel(), cells[:, :-1].ravel()],
        np.c_[cells[1:].ravel(), cells[:-1].ravel()],
    ]
    pairs = np.where(pairs[:, :1] % 2, pairs[:, ::-1], pairs) // 2
    edges = np.random.default_rng(0).permutation(5050)[pairs]
    assert checked_size(max_matching(edges), edges) == 5050


@pytest.mark.parametrize("shift", [-1, 1])
def test_one_long_augmenting_path(shift):
    nodes = np.arange(200_000)
    edges = np.r_[np.c_[nodes, nodes], np.c_[nodes, nodes + shift]]
    assert len(max_matching(edges[(edges[:, 1] >= 0) & (edges[:, 1] < 200_000)])) == 200_000


@given(edge_lists)
def test_greedy_follows_the_order_of_the_edges(edges):
    expected = {}
    for right in dict.fromkeys(right for _, right in edges):
        free = [left for left, end in edges if end == right and left not in expected]
        expected |= dict.fromkeys(free[:1], right)
    assert pairs_of(online_matching(edges)) == list(expected.items())


@given(edge_lists, st.integers(0, 9))
def test_ranking_leaves_no_edge_with_both_ends_free(edges, seed):
    table = online_matching(edges, "ranking", random_state=seed)
    assert 2 * checked_size(table, edges) >= largest(edges)
    assert all(left in set(table["left"]) or right in set(table["right"]) for left, right in edges)


def test_the_worst_case_gives_greedy_half_and_ranking_1_minus_1_over_e():
    n = 300
    edges = np.array([(left, right) for right in range(n) for left in range(n - 1, right - 1, -1)])
    assert len(max_matching(edges)) == n
    assert len(online_matching(edges)) == n // 2
    sizes = [len(online_matching(edges, "ranking", random_state=seed)) for seed in range(30)]
    assert np.mean(sizes) / n == pytest.approx(1 - 1 / np.e, abs=0.01)


@pytest.mark.parametrize("match", [max_matching, online_matching])
def test_any_form_of_edges(match, tmp_path):
    edges = [("007", 7), ("7", 8)]
    (tmp_path / "edges.csv").write_text(",right,left\n0,7,007\n1,8,7\n")
    frame = pd.DataFrame(edges, columns=["user", "job"])
    for data in (
        edges,
        iter(edges),
        {"007": [7], "7": [8], "x": []},
        frame,
        tmp_path / "edges.csv",
    ):
        assert pairs_of(match(data)) == edges
    assert pairs_of(match(frame, left="job")) == [(7, "007"), (8, "7")]
    assert isinstance(match(pl.from_pandas(frame)), pl.DataFrame)
    stored_zero = sparse.csr_array(([0, 5], np.array([0, 2], np.int64), [0, 1, 2]), shape=(2, 3))
    assert pairs_of(match(stored_zero)) == [(1, 2)]
    assert list(match([]).columns) == ["left", "right"]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([(1, None)], "missing"),
        (np.ones((3, 3)), "expected pairs"),
        (pd.DataFrame({"left": [1]}), "needs a column"),
        (sparse.csr_array(([1], [9], [0, 1]), shape=(1, 2)), "ind"),
    ],
)
def test_bad_edges(edges, message):
    with pytest.raises(ValueError, match=message):
        max_matching(edges)


def test_row_numbers_are_not_taken_for_nodes(tmp_path):
    frame = pd.DataFrame({"worker": ["a", "a"], "job": ["x", "y"]})
    frame.to_csv(tmp_path / "edges.csv")
    assert len(max_matching(pd.read_csv(tmp_path / "edges.csv"))) == 1
    with pytest.raises(ValueError, match="column of the left in the frame: index, worker"):
        max_matching(frame.reset_index(), right="job")
