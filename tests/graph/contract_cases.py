import numpy as np
import pyarrow as pa

from pyminer.graph import LocalCommunity, MotifClustering, Node2Vec, PageRank
from tests.contract import Case


def edges(n_nodes, n_edges):
    return ((n_nodes * np.random.default_rng(0).random((n_edges, 2)) ** 2).astype(int),)


def path(n_nodes):
    return (np.column_stack([np.arange(n_nodes), np.arange(n_nodes) + 1]),)


COMMON = {
    "empty": ([],),
    "bad_data": [
        (([(1, None)],), "missing"),
        ((np.eye(5),), "shape"),
        (("missing.txt",), "missing.txt"),
    ],
}
CASES = [
    Case(
        model=PageRank(teleport={0: 1, 5: 2.5}),
        data=lambda: edges(40_000, 150_000),
        observe=lambda model: (model.top(), model.scores_, model.query([3]), model.error_bound_),
        refuses_empty=True,
        bad_parameters={"damping": 1.5, "tol": 0, "teleport": [-1], "max_iter": 0},
        slow=lambda: ({"damping": 1}, path(500_000)),
        small_data=lambda: edges(20, 100),
        on_cluster=lambda as_frame: (as_frame(pa.table([*edges(8, 100)[0].T], ["from", "to"])),),
        **COMMON,
    ),
    Case(
        model=LocalCommunity(eps=1e-4, motif="M5"),
        data=lambda: edges(1000, 30_000),
        observe=lambda model: model.query([0, 7]).sweep,
        bad_parameters={"damping": 1, "eps": 0, "motif": "M8"},
        slow=lambda: ({}, edges(5000, 4_000_000)),
        small_data=lambda: edges(30, 200),
        **COMMON,
    ),
    Case(
        model=MotifClustering(n_clusters=3),
        data=lambda: edges(1000, 30_000),
        observe=lambda model: (model.clusters_, model.conductances_),
        refuses_empty=True,
        bad_parameters={"motif": "square", "n_clusters": 1},
        slow=lambda: ({"motif": "edge"}, path(300_000)),
        small_data=lambda: edges(30, 200),
        **COMMON,
    ),
    Case(
        model=Node2Vec(20, walk_length=10, n_walks=2, q=0.5),
        data=lambda: edges(400, 3000),
        observe=lambda model: (model.embedding_, model.query(1), model.transform([2])),
        bad_parameters={"n_components": 0, "walk_length": 1, "window": 0, "p": 0, "epochs": 0},
        slow=lambda: ({"n_walks": 10**6}, edges(400, 3000)),
        tolerance=1e-5,  # float32
        **COMMON,
    ),
]
