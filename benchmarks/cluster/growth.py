import numpy as np
from scipy import sparse

from benchmarks.cluster.hierarchy_growth import JOBS as HIERARCHY_JOBS
from benchmarks.growth import Job
from pyminer.cluster import BFR, Coreset, GaussianMixture, KMeans, OnlineKMeans
from tests.cluster.blobs import blobs

SHAPES = {
    "blobs": lambda n: blobs(n, 8, 20)[0],
    "sorted": lambda n: np.sort(blobs(n, 8, 20)[0], axis=0),
    "all rows equal": lambda n: np.ones((n, 8)),
}
RUNS = {
    "KMeans": lambda X: KMeans(20, max_iter=20).fit(X).predict(X),
    "OnlineKMeans": lambda X: OnlineKMeans(20).fit(X).predict(X),
    "BFR": lambda X: BFR(20).fit(X).predict(X),
    "Coreset": lambda X: Coreset(n_clusters=20).fit(X).points_,
    "GaussianMixture": lambda X: GaussianMixture(5, max_iter=5, tol=0).fit(X).predict(X),
}
JOBS = [
    *(
        Job(f"{name}, {shape}", 100_000, make, run)
        for name, run in RUNS.items()
        for shape, make in SHAPES.items()
    ),
    Job(
        "KMeans, sparse",
        10_000,
        lambda n: sparse.random_array((n, 5000), density=0.004, format="csr", rng=0),
        RUNS["KMeans"],
    ),
    *HIERARCHY_JOBS,
]
