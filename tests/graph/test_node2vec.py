import networkx as nx
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import cross_val_score

from pyminer import Graph
from pyminer.graph import Node2Vec
from tests.graph.labelled import classifier_f1, groups_of
from tests.support import data_path


def test_cora():
    graph = Graph(data_path("graphs/cora-edges.txt"), directed=False)
    vectors = Node2Vec(48, walk_length=40, n_walks=5).fit_transform(graph)
    assert classifier_f1(vectors, groups_of("cora"), n_splits=1)[0] > 0.77


@pytest.mark.parametrize("n_components", [5, 128])
def test_a_small_graph_with_the_defaults(n_components):
    graph = nx.karate_club_graph()
    vectors = Node2Vec(n_components).fit(graph).transform(graph.nodes)
    clubs = [club for _, club in graph.nodes(data="club")]
    assert cross_val_score(LogisticRegression(), vectors, clubs).mean() > 0.9


def test_weights_decide_who_is_near():
    edges = [(u, v, 100 if u % 2 == v % 2 else 1) for u, v in nx.complete_graph(12).edges]
    model = Node2Vec(16).fit(Graph(edges, weight=2, directed=False))
    near = model.query(0, k=100)
    assert sorted(near["node"][:5]) == [2, 4, 6, 8, 10]
    exact = np.sort(cosine_similarity(model.embedding_)[0, 1:])[::-1]
    assert near["similarity"].tolist() == pytest.approx(exact, abs=1e-5)


def test_unknown_and_lone_nodes():
    model = Node2Vec(4).fit({"a": ["b"], "alone": []})
    assert np.isfinite(model.query("alone")["similarity"]).all()
    with pytest.raises(ValueError, match="unknown node 'c'"):
        model.transform(["a", "c"])
