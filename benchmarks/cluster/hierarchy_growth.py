import numpy as np

from benchmarks.growth import Job
from pyminer.cluster.hierarchy import Agglomerative


def star(n):
    """The first row is the nearest to all others, which are sorted by their distance from it."""
    spokes = np.r_[0, np.linspace(1, 1.1, n - 1)]
    return (spokes + spokes[:, None]) * (1 - np.eye(n))


SHAPES = {
    "in a plane": lambda n: np.random.default_rng(0).normal(size=(n, 2)),
    "all rows equal": lambda n: np.ones((n, 2)),
    "sorted on a line": lambda n: np.arange(n)[:, None] ** 1.5,
}
JOBS = [
    *(
        Job(
            f"{linkage} linkage, {shape}",
            n=20_000,
            make=make,
            run=Agglomerative(linkage=linkage).fit_predict,
        )
        for linkage in ("single", "ward", "centroid")
        for shape, make in SHAPES.items()
    ),
    *(
        Job(
            f"{linkage} linkage, {shape}",
            n=1000,
            make=make,
            run=Agglomerative(
                linkage=linkage, metric="precomputed" if make is star else "euclidean"
            ).fit_predict,
            exponent=2,
            memory_exponent=2,
        )
        for linkage in ("average", "clustroid")
        for shape, make in (SHAPES | {"one hub": star}).items()
    ),
]
