"""Maximum matching, from the same matrix or array of edges."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from pyminer.ads import max_matching
from tests.support import data_path


@cache
def edges_of(name):
    random = np.random.default_rng(0)
    if name == "Slashdot":
        edges = np.loadtxt(data_path("graphs/soc-Slashdot0902.txt.gz"), int)
        return edges[edges[:, 0] != edges[:, 1]]
    n, degree, skew = {
        "200k a side, degree 3": (200_000, 3, 1),
        "200k a side, degree 10": (200_000, 10, 1),
        "200k a side, skewed": (200_000, 5, 3),
        "5k a side, degree 300": (5000, 300, 1),
    }[name]
    return (random.random((n * degree, 2)) ** skew * n).astype(int)


@pytest.mark.parametrize("form", ["edges", "CSR"])
@pytest.mark.parametrize(
    "name",
    [
        "200k a side, degree 3",
        "200k a side, degree 10",
        "200k a side, skewed",
        "5k a side, degree 300",
        "Slashdot",
    ],
)
def test_max_matching(race, name, form):
    edges = edges_of(name)

    def as_matrix():
        return sparse.csr_array((np.ones(len(edges), bool), edges.T.astype(np.int32)))

    def check(ours, peers):
        assert len(ours) == (peers["SciPy"] >= 0).sum()
        return f"the same {len(ours):,} pairs"

    data = edges if form == "edges" else as_matrix()
    peer = {"SciPy": lambda: maximum_bipartite_matching(as_matrix() if form == "edges" else data)}
    race(f"maximum matching, {name}, from {form}", lambda: max_matching(data), peer, check, 2)
