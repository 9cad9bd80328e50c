import numpy as np
from scipy import sparse

from pyminer.cluster.hierarchy import Agglomerative
from tests.contract import Case

# Whole numbers, so that many distances tie.
GRID = np.random.default_rng(0).integers(0, 12, (1200, 4)).astype(float)


def words(n, longest=12, seed=0, letters="abcde"):
    random = np.random.default_rng(seed)
    return ["".join(random.choice(list(letters), size)) for size in random.integers(0, longest, n)]


def case(model, data, slow, **others):
    return Case(
        model=model,
        data=lambda: (data.copy(),),
        observe=lambda model: (model.labels_, model.linkage_matrix_, model.cut(5)),
        empty=(data[:0],),
        refuses_empty=True,
        bad_parameters={"n_clusters": 5000, "linkage": "median", "distance_threshold": -1},
        slow=lambda: ({}, (np.random.default_rng(0).random(slow, np.float32),)),
        variant=model.linkage,
        **others,
    )


BAD_ROWS = [
    (([[1, 2], [3, np.nan]],), "NaN in row 1, column 1"),
    ((sparse.csr_array([[np.inf], [1]]),), "infinity in row 0"),
    (([[1, 2]],), "n_clusters is 2, but X has 1 sample"),
    (([[-1.7e308], [1.7e308]],), "overflows"),
    (("missing.csv",), "missing.csv"),
]
CASES = [
    case(Agglomerative(), GRID[:600], (6000, 2000), bad_data=BAD_ROWS),
    case(Agglomerative(linkage="single"), GRID, (100_000, 40), bad_data=BAD_ROWS),
    case(Agglomerative(linkage="ward"), GRID, (100_000, 40), bad_data=BAD_ROWS),
]
