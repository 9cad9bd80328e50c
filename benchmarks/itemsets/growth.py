import numpy as np

from benchmarks.growth import Job
from pyminer.itemsets import AssociationRules, FrequentItemsets


def usual(n):
    return np.random.default_rng(0).zipf(1.3, (n, 10)) % 5000


SHAPES = {
    "usual": usual,
    "one giant basket": lambda n: [*usual(n // 2).tolist(), range(5000, 5 * n)],
    "all baskets equal": lambda n: np.tile(np.arange(5), (n, 1)),
    "one item in all": lambda n: np.column_stack([np.arange(n) + 1, np.zeros(n, int)]),
    "sorted": lambda n: np.arange(10 * n).reshape(n, 10) // 3 * 600 // n,
}


def mine(algorithm):
    return lambda baskets: FrequentItemsets(algorithm=algorithm).fit(baskets).transform(baskets)


JOBS = [
    *(
        Job(f"FrequentItemsets, {algorithm}, {shape}", 30_000, make, mine(algorithm))
        for algorithm in ("eclat", "apriori", "pcy", "son", "toivonen", "sample")
        for shape, make in SHAPES.items()
        if algorithm in ("eclat", "apriori", "pcy") or shape in ("usual", "sorted")
    ),
    *(
        Job(f"AssociationRules, {shape}", 30_000, SHAPES[shape], AssociationRules().fit)
        for shape in ("usual", "all baskets equal")
    ),
    *(
        Job(
            f"FrequentItemsets, {kind}, two giant baskets",
            2000,
            lambda n: [range(n)] * 2,
            FrequentItemsets(2, kind=kind).fit,
        )
        for kind in ("closed", "maximal")
    ),
]
