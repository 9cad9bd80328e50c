from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pyminer import Graph
from pyminer.graph import count_triangles, motif_adjacency
from tests.support import data_path

# The names of the directed triangles in the triad census.
TRIADS = {
    "M1": "030C",
    "M2": "120C",
    "M3": "210",
    "M4": "300",
    "M5": "030T",
    "M6": "120D",
    "M7": "120U",
}


@given(st.lists(st.booleans(), min_size=49, max_size=49), st.booleans())
def test_motif_weights_against_brute_force(cells, directed):
    matrix = np.reshape(cells, (7, 7))
    graph = Graph(sparse.csr_array(2.5 * matrix), directed=directed)
    simple = nx.DiGraph((matrix if directed else matrix | matrix.T) & ~np.eye(7, dtype=bool))
    expected = {motif: np.zeros((7, 7)) for motif in [*TRIADS, "triangle"]}
    for trio in combinations(range(7), 3):
        shape = nx.triad_type(simple.subgraph(trio))
        for motif in [m for m in TRIADS if TRIADS[m] == shape]:
            for name in (motif, "triangle"):
                expected[name][np.ix_(trio, trio)] += 1 - np.eye(3)
    expected["edge"] = 2.5 * nx.to_numpy_array(simple.to_undirected())
    for motif, weights in expected.items():
        assert np.array_equal(motif_adjacency(graph, motif).toarray(), weights), motif
    assert count_triangles(graph) == expected["triangle"].sum() / 6


@pytest.mark.parametrize(
    ("name", "count", "clustering"),
    [
        ("wiki-Vote.txt.gz", 608_389, 0.1409),
        ("ca-GrQc.txt.gz", 48_260, 0.5296),
        ("facebook_combined.txt.gz", 1_612_010, 0.6055),
        ("email-Eu-core.txt", 105_461, 0.3994),
    ],
)
def test_public_graphs(name, count, clustering):
    graph = Graph(data_path(f"graphs/{name}"))
    assert count_triangles(graph, n_jobs=1) == count_triangles(graph, n_jobs=3) == count
    table = count_triangles(graph, per_node=True, n_jobs=3)
    assert table["triangles"].sum() == 3 * count
    assert table["clustering"].mean() == pytest.approx(clustering, abs=5e-5)


def test_extreme_shapes():
    leaves = np.arange(1, 100_001)
    wheel = np.column_stack([np.r_[0 * leaves, leaves], np.r_[leaves, np.roll(leaves, 1)]])
    assert count_triangles(wheel) == len(leaves)
    assert count_triangles(np.argwhere(np.ones((600, 600)))) == 600 * 599 * 598 // 6
    assert count_triangles([]) == 0
    assert count_triangles([], per_node=True).shape == (0, 3)
