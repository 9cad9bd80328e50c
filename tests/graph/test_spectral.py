import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from sklearn.metrics import adjusted_rand_score

from pyminer.graph import MotifClustering, motif_adjacency


@given(
    st.integers(0, 1000), st.sampled_from(["edge", "triangle"]), st.sampled_from([25, 25, 25, 220])
)
def test_the_cut_is_the_best_of_the_spectral_order(seed, motif, n):
    graph = nx.gnp_random_graph(n, 2.5 / n**0.5, seed=seed)
    weights = motif_adjacency(graph, motif).toarray()
    degrees = weights.sum(axis=1)
    values, vectors = linalg.eigh(
        np.diag(degrees) - weights, np.diag(degrees + 1e-12), subset_by_index=(1, 1)
    )
    model = MotifClustering(motif).fit(graph)
    inside = model.labels_ == 0
    smaller = min(degrees[inside].sum(), degrees[~inside].sum())
    assert model.conductance_ == pytest.approx(weights[inside][:, ~inside].sum() / smaller)
    assert np.array_equal(model.labels_ < 0, degrees == 0)
    if degrees.all():
        order = vectors[:, 0].argsort()
        volumes = degrees[order].cumsum()[:-1]
        cuts = volumes - 2 * np.tril(weights[order][:, order]).sum(axis=1).cumsum()[:-1]
        best = (cuts / np.minimum(volumes, degrees.sum() - volumes)).min()
        assert model.conductance_ == pytest.approx(best, rel=0.01)
        assert values[0] / 2 <= model.conductance_ <= (2 * values[0]) ** 0.5  # Cheeger's bounds


@pytest.mark.parametrize("motif", ["edge", "triangle"])
def test_planted_clusters(motif):
    graph = nx.random_partition_graph([150, 60, 90, 40, 70], 0.4, 0.01, seed=0)
    model = MotifClustering(motif, n_clusters=5).fit(graph)
    assert adjusted_rand_score([graph.nodes[n]["block"] for n in model.nodes_], model.labels_) == 1
    assert model.query([0, 150, 409]).tolist() == [0, 1, 4]
    assert model.conductance_ == model.conductances_.max() < 0.3


def test_a_directed_motif_sees_what_edges_do_not():
    # Within each half, every three nodes in a row form a cycle. All edges between go one way.
    cycles = [(h + i, h + (i + step) % 9) for h in (0, 9) for i in range(9) for step in (1, 7)]
    between = [(u, v) for u in range(9) for v in range(9, 18)]
    model = MotifClustering("M1").fit([*cycles, *between, (0, 18)])
    assert model.labels_.tolist() == [0] * 9 + [1] * 9 + [-1]
    assert model.conductance_ == 0


def test_a_speck_joins_its_neighbours_and_takes_no_cluster():
    graph = nx.disjoint_union(nx.barbell_graph(40, 0), nx.complete_graph(3))
    graph.add_edges_from([(79, 80), *zip(range(4), range(40, 44), strict=True), (0, 41)])
    assert MotifClustering().fit_predict(graph).tolist() == [0] * 40 + [1] * 43


def test_more_components_than_clusters():
    graph = nx.disjoint_union_all([nx.complete_graph(n) for n in (3, 6, 5)])
    assert MotifClustering().fit(graph).clusters_["cluster"].tolist() == [0] * 9 + [1] * 5


def test_graphs_without_a_clear_order():
    clique = [MotifClustering("edge").fit(nx.complete_graph(210)) for _ in range(2)]
    assert clique[0].conductance_ == pytest.approx(105 / 209)
    assert np.array_equal(clique[0].labels_, clique[1].labels_)
    assert MotifClustering("edge").fit(nx.path_graph(500)).labels_.tolist() == [0] * 250 + [1] * 250
    assert MotifClustering(n_clusters=3).fit(nx.complete_graph(3)).labels_.tolist() == [0, 1, 2]


def test_too_few_nodes_in_the_motif():
    with pytest.raises(ValueError, match="0 nodes are in the motif 'triangle'"):
        MotifClustering().fit(nx.path_graph(5))


def test_a_long_path_is_cut_in_the_middle():
    model = MotifClustering("edge").fit([(node, node + 1) for node in range(4999)])
    assert model.labels_.tolist() == [0] * 2500 + [1] * 2500
