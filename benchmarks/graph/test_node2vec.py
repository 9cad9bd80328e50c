"""Node2Vec on a built graph, judged by a classifier on half of the nodes."""

import os

import fastnode2vec
import numpy as np
import pytest

import pyminer
from benchmarks.graph.inputs import edges
from pyminer.graph import Node2Vec
from tests.graph.labelled import classifier_f1, groups_of


@pytest.mark.parametrize(
    ("name", "size", "p", "q"),
    [("Cora", 64, 1, 1), ("Cora", 128, 0.5, 2), ("BlogCatalog", 128, 0.25, 0.25)],
)
def test_node2vec(race, name, size, p, q):
    pairs, groups = edges(name), groups_of(name.lower())
    graph = pyminer.Graph(pairs, directed=False)
    listed = [(str(u), str(v)) for u, v in pairs.tolist() if u < v]
    in_peer = fastnode2vec.Graph(listed, directed=False, weighted=False, verbose=False)
    in_peer.generate_random_walk(2, p, q, 0)  # compiles its walks
    model = Node2Vec(size, walk_length=40, n_walks=10, window=10, p=p, q=q)

    def theirs():
        peer = fastnode2vec.Node2Vec(in_peer, size, 40, 10, p=p, q=q, workers=os.cpu_count())
        peer.train(epochs=10, verbose=False)
        return peer.wv

    def as_accurate(vectors, peers):
        others = peers["fastnode2vec"][np.arange(len(groups)).astype(str)]
        own, other = (classifier_f1(found, groups, n_splits=5)[0] for found in (vectors, others))
        assert own >= other - 0.01
        return f"micro-F1 {own:.3f} against {other:.3f}"

    job = f"Node2Vec, {name}, 10 walks of 40, d={size}, p={p}, q={q}"
    race(job, lambda: model.fit(graph).embedding_, {"fastnode2vec": theirs}, as_accurate, 5)
