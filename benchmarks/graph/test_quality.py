"""Figures without a peer: `python -m benchmarks graph -k quality -s` prints them."""

import numpy as np
import pytest

import pyminer
from benchmarks.graph.inputs import edges
from pyminer.graph import LocalCommunity, MotifClustering, Node2Vec
from tests.graph.labelled import classifier_f1, departments, groups_of, set_f1

# Micro and macro F1 by the share of labelled nodes, from the README of DeepWalk's reference code.
DEEPWALK = {0.1: (0.3586, 0.2108), 0.5: (0.4151, 0.2768), 0.9: (0.4240, 0.2821)}


def test_deepwalk_on_blogcatalog():
    vectors = Node2Vec(128, walk_length=40, n_walks=80).fit(edges("BlogCatalog")).embedding_
    found = {s: classifier_f1(vectors, groups_of("blogcatalog"), s, n_splits=5) for s in DEEPWALK}
    for share, scores in found.items():
        print(f"\n{share:.0%} labelled: F1 {scores.round(4)}, published {DEEPWALK[share]}")
    assert all(
        (scores >= np.subtract(DEEPWALK[share], 0.01)).all() for share, scores in found.items()
    )


@pytest.mark.parametrize("motif", ["edge", "triangle", "M4"])
def test_departments(motif):
    graph, groups = pyminer.Graph(edges("email-Eu-core")), departments()
    for eps, cut in ((1e-6, "lowest"), (1e-6, "first"), (1e-3, "lowest")):
        search = LocalCommunity(eps=eps, motif=motif).fit(graph)
        scores = [
            [set_f1(search.query(seed, cut=cut).nodes, group) for seed in group] for group in groups
        ]
        best, mean = (np.mean([*map(summary, scores)]) for summary in (np.max, np.mean))
        print(
            f"\n{motif}, eps {eps:g}, {cut}: F1 {best:.3f} from the best seed, {mean:.3f} on average"
        )
    clusters = MotifClustering(motif, n_clusters=42).fit_predict(graph)
    found = [np.flatnonzero(clusters == number) for number in range(42)]
    matched = np.mean([max(set_f1(cluster, group) for cluster in found) for group in groups])
    print(f"{motif}, 42 clusters: F1 {matched:.3f} with the best cluster")
    assert min(best, matched) > 0.3


def test_memory():
    graph = pyminer.Graph(edges("R-MAT 5M"))
    lists = [graph.incoming, graph.outgoing]
    for_edges = sum(one.neighbors.nbytes for one in lists) / graph.n_edges
    arrays = [*(one.offsets for one in lists), graph.out_weights, graph.loop_weights, graph.nodes]
    for_nodes = sum(array.nbytes for array in arrays) / graph.n_nodes
    print(f"\nwith both directions: {for_edges:.1f} bytes per edge, and {for_nodes:.1f} per node")
    assert for_edges < 10
