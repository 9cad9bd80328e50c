import numpy as np

from benchmarks.graph.growth import SHAPES as GRAPHS
from benchmarks.growth import Job
from benchmarks.itemsets.growth import SHAPES as SETS
from pyminer import submodular

ROWS = {
    "usual": lambda n: np.random.default_rng(0).random((n, 16)),
    "all rows equal": lambda n: np.full((n, 16), 0.1),
    "sorted": lambda n: np.linspace(0, 1, 16 * n).reshape(n, 16),
}
EVENTS = {
    "usual": lambda n: np.random.default_rng(0).integers(0, n // 20, (n, 3)),
    "one giant cascade": lambda n: np.column_stack([np.zeros(n, int), *[np.arange(n)] * 2]),
    "all events equal": lambda n: np.ones((n, 3), int),
}
SELECTORS = [
    (submodular.MaxCoverage(20), 30_000, SETS, 1),
    (submodular.ProbabilisticCoverage(20), 20_000, ROWS, 1),
    (submodular.FacilityLocation(5, metric="euclidean"), 600, ROWS, 2),
    (submodular.OutbreakDetection(1), 100_000, EVENTS, 1),
    (submodular.InfluenceMaximization(3, epsilon=0.1, probability=0.05), 10_000, GRAPHS, 1),
]
JOBS = [
    *(
        Job(f"{type(selector).__name__}, {shape}", n, make, selector.fit, exponent)
        for selector, n, shapes, exponent in SELECTORS
        for shape, make in shapes.items()
    ),
    Job(
        "OnlineGreedy, 100 rounds",
        2000,
        int,
        lambda n_items: submodular.OnlineGreedy(n_items, k=3).fit([len] * 100),
    ),
]
