from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import pyminer
from pyminer.graph import Node2Vec, random_walks


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 2), (4, 0.5), (0.1, 0.3), (30, 30)])
def test_steps_follow_the_stated_distribution(p, q, weighted):
    graph = nx.gnp_random_graph(7, 0.55, seed=2, directed=True)
    for u, v, attributes in graph.edges(data=True):
        attributes |= {"weight": 1 + (u + 2 * v) % 4} if weighted else {}
    walks = random_walks(graph, walk_length=3, n_walks=5000, p=p, q=q)["walk"]
    seen = Counter(walk for walk in walks if len(walk) == 3)

    def odds(node, bias):
        found = {x: edge.get("weight", 1) * bias(x) for x, edge in graph[node].items()}
        return {x: value / sum(found.values()) for x, value in found.items()}

    expected = {
        (t, v, x): 5000 * first * second
        for t in graph
        for v, first in odds(t, lambda x: 1).items()
        for x, second in odds(
            v, lambda x, t=t: 1 / p if x == t else 1 if x in graph[t] else 1 / q
        ).items()
    }
    assert seen.keys() <= expected.keys()
    statistic = sum((seen[walk] - count) ** 2 / count for walk, count in expected.items())
    assert stats.chi2.sf(statistic, len(expected)) > 1e-3


def test_a_dead_end_ends_the_walk():
    walks = random_walks([("z", "y"), ("m", "n")], n_walks=2)["walk"].tolist()
    assert walks == [("m", "n"), ("n",), ("y",), ("z", "y")] * 2


def test_the_seed_alone_decides():
    graph = nx.karate_club_graph()
    walks = [
        random_walks(graph, q=2, n_jobs=n, random_state=s) for n, s in [(1, 0), (3, 0), (1, 1)]
    ]
    assert walks[0].equals(walks[1])
    assert not walks[0].equals(walks[2])
    assert all(graph.has_edge(*step) for walk in walks[0]["walk"] for step in pairwise(walk))


def test_a_star_needs_only_linear_memory():
    leaves = np.arange(1, 50_001)
    star = pyminer.Graph(np.column_stack([0 * leaves, leaves]), directed=False)
    with pyminer.config_context(memory_limit="30MB"):
        walks = random_walks(star, walk_length=3, n_walks=1, p=0.5, q=2)["walk"]
        vectors = Node2Vec(8, walk_length=4, n_walks=1, p=0.5, q=2).fit(star).embedding_
        with pytest.raises(MemoryError, match="Lower n_walks"):
            random_walks(star)
    assert all(walk[1] == 0 for walk in walks[1:])
    assert abs(vectors).max() < 10


@pytest.mark.parametrize("name", ["walk_length", "n_walks", "p", "q"])
def test_bad_parameters(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        random_walks([(1, 2)], **{name: 0})
