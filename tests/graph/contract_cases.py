import numpy as np

from pyminer.graph import PageRank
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
        **COMMON,
    ),
]
