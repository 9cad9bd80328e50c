"""Random walks, biased as in node2vec."""

from typing import Any

from pyminer._checks import check_float, check_int, check_seed
from pyminer._labels import Sets
from pyminer._monitor import Monitor
from pyminer._native import graph as native
from pyminer._tables import Table, make_table
from pyminer.data.graph import Graph


def random_walks(
    graph: Any,
    *,
    walk_length: int = 80,
    n_walks: int = 10,
    p: float = 1.0,
    q: float = 1.0,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Table:
    """Return the table (walk): one walk from each node in the order of the labels, `n_walks` times.

    A walk has `walk_length` nodes, or ends sooner at a dead end. See `Node2Vec` for `p` and `q`.

    >>> random_walks([("z", "y"), ("m", "n"), ("n", "m")], walk_length=3, n_walks=1)
            walk
    0  (m, n, m)
    1  (n, m, n)
    2       (y,)
    3     (z, y)
    """
    walking = check_walking(walk_length, n_walks, p, q, random_state)
    with Monitor("random_walks", n_jobs):
        graph = Graph.wrap(graph)
        walks = Sets(*native.random_walks(graph.outgoing, walking), graph.labels)
        return make_table({"walk": walks}, graph.backend)


def check_walking(
    walk_length: Any, n_walks: Any, p: Any, q: Any, random_state: Any
) -> tuple[int, int, float, float, int]:
    return (
        check_int("walk_length", walk_length, 1, 2**28),
        check_int("n_walks", n_walks, 1, 2**28),
        check_float("p", p, 1e-100, 1e100),
        check_float("q", q, 1e-100, 1e100),
        check_seed(random_state),
    )
