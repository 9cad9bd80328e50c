import numpy as np
from scipy import sparse

from benchmarks.growth import Job
from benchmarks.linear.growth import SHAPES as ROWS
from benchmarks.linear.growth import learn
from pyminer import tree

SHAPES = ROWS | {
    "classes that alternate": lambda n: (np.arange(n, dtype=float)[:, None], np.arange(n) % 2),
    "a category for each row": lambda n: ({"id": [*map(str, range(n))]}, np.arange(n) % 7 // 4),
}
# The best split peels off a few rows at a time, so the tree itself is as deep as the data is long.
DEEP = ["classes that alternate"]
MODELS = [
    tree.DecisionTreeClassifier(),
    tree.DecisionTreeRegressor(),
    tree.RandomForestClassifier(4),
    tree.RandomForestRegressor(2),
]


def words(n):
    """Ten words in each row, from a vocabulary that grows with the rows."""
    columns = np.random.default_rng(0).zipf(1.3, 10 * n) % (n // 2)
    X = sparse.csr_array((np.ones(10 * n, np.float32), columns, np.arange(n + 1) * 10))
    return X, X[:, [2]].toarray()[:, 0] > X[:, [3]].toarray()[:, 0]


JOBS = [
    *(
        Job(f"{type(model).__name__}, {shape}", 10_000, make, learn(model), 1 + (shape in DEEP))
        for model in MODELS
        for shape, make in SHAPES.items()
    ),
    Job("DecisionTreeClassifier, sparse", 2000, words, learn(MODELS[0])),
]
