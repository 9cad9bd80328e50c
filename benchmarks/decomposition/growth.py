import numpy as np
from scipy import sparse

from benchmarks.growth import Job
from pyminer.decomposition import CUR, TruncatedSVD
from tests.decomposition.matrices import scattered


def hub(n):
    """One row and one column are full."""
    spokes = sparse.coo_array((np.ones(n), (np.zeros(n, int), np.arange(n))), (n, n))
    return sparse.csr_array(spokes + spokes.T + sparse.diags_array(1 / np.arange(1, n + 1)))


SHAPES = {
    "sparse": lambda n: scattered(n, n // 5, 20 * n, skew=3),
    "dense": lambda n: np.random.default_rng(0).normal(size=(n, 100)),
    "all rows equal": lambda n: np.ones((n, 100)),
    "one hub": hub,
}
JOBS = [
    Job(f"{name}, {shape}", n=40_000, make=make, run=run)
    for name, run in {"TruncatedSVD": TruncatedSVD(10).fit_transform, "CUR": CUR(5).fit}.items()
    for shape, make in SHAPES.items()
]
