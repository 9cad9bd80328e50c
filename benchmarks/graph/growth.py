import numpy as np

from benchmarks.growth import Job
from pyminer import graph


def usual(n):
    return (n // 10 * np.random.default_rng(0).random((n, 2)) ** 2).astype(int)


def hub(n):
    """A wheel: a ring whose nodes all link to node 0 and back."""
    ring, zeros = np.arange(1, n // 3), np.zeros(n // 3 - 1, int)
    return np.column_stack([[*ring, *ring, *zeros], [*np.roll(ring, 1), *zeros, *ring]])


SHAPES = {
    "usual": usual,
    "one hub": hub,
    "all edges equal": lambda n: np.tile([[0, 1], [1, 2], [2, 0]], (n // 3, 1)),
    "a sorted path": lambda n: np.column_stack([np.arange(n), np.arange(n) + 1]),
}
RUNS = {
    "PageRank": (100_000, lambda edges: graph.PageRank().fit(edges).top(None)),
    "LocalCommunity": (100_000, lambda edges: graph.LocalCommunity().fit(edges).query(1)),
    "count_triangles": (100_000, graph.count_triangles),
    "random_walks": (10_000, lambda e: graph.random_walks(e, walk_length=10, n_walks=1, q=0.5)),
    "Node2Vec": (5000, graph.Node2Vec(16, walk_length=10, n_walks=1, p=0.5, q=2).fit),
}
JOBS = [
    *(
        Job(f"{name}, {shape}", n, make, run)
        for name, (n, run) in RUNS.items()
        for shape, make in SHAPES.items()
    ),
    *(
        Job(f"MotifClustering, {shape}", 10_000, SHAPES[shape], graph.MotifClustering(motif).fit)
        for shape, motif in [("usual", "edge"), ("one hub", "triangle"), ("a sorted path", "edge")]
    ),
    *(
        Job(f"trawl, {shape}", 100_000, SHAPES[shape], lambda edges: graph.trawl(edges, 5, 2))
        for shape in ("usual", "one hub")
    ),
]
