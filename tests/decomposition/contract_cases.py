import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer.decomposition import CUR, TruncatedSVD
from tests.contract import Case
from tests.decomposition.matrices import scattered

SPARSE = scattered(6000, 1100, 150_000, skew=3)
DENSE = np.random.default_rng(0).normal(size=(30_000, 20)) * np.arange(1, 21)
BAD_DATA = [
    (([[1, 2], [3, np.nan]],), "NaN in row 1, column 1"),
    ((sparse.csr_array([[np.inf], [1]]),), "infinity in row 0"),
    (([[1e200, 2], [3, 4]],), "rescale"),
    (([[1e-200, 0], [0, 1e-200]],), "rescale"),
    (("missing.csv",), "missing.csv"),
]
SHARED = {"empty": (np.empty((0, 3)),), "refuses_empty": True, "bad_data": BAD_DATA}


def observe_svd(model):
    Z = model.transform(np.cos(np.arange(3.0 * model.n_features_in_)).reshape(3, -1))
    variances = model.explained_variance_, model.explained_variance_ratio_
    return model.singular_values_, model.components_, variances, Z, model.inverse_transform(Z)


def observe_cur(model):
    return model.C_, model.U_, model.R_, model.columns_, model.rows_, model.error_


CASES = [
    Case(
        model=TruncatedSVD(),
        data=lambda: (SPARSE.copy(),),
        small_data=lambda: (SPARSE[:60, :150],),
        observe=observe_svd,
        bad_parameters={"n_components": 2000, "algorithm": "qr", "tol": -1, "energy": 1.5},
        slow=lambda: ({"n_components": 300}, (scattered(40_000, 30_000, 400_000),)),
        on_cluster=lambda as_frame: (as_frame(pa.table(list(DENSE[:50, :3].T), list("abc"))),),
        tolerance=1e-6,
        **SHARED,
    ),
    Case(
        model=TruncatedSVD(algorithm="power", tol=1e-4),
        data=lambda: (DENSE[:4000] ** 3,),
        observe=observe_svd,
        variant="power",
        tolerance=1e-4,
        **SHARED,
    ),
    Case(
        model=CUR(3),
        data=lambda: (DENSE.copy(),),
        observe=observe_cur,
        bad_parameters={"rank": 0, "n_columns": 21, "n_rows": 0},
        slow=lambda: ({"rank": 150}, (scattered(40_000, 30_000, 4_000_000),)),
        **SHARED,
    ),
    Case(
        model=CUR(2),
        data=lambda: (SPARSE.copy(),),
        observe=observe_cur,
        variant="sparse",
        **SHARED,
    ),
]
