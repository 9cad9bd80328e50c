import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer.cluster import BFR, Coreset, GaussianMixture, KMeans, OnlineKMeans
from tests.cluster.blobs import blobs
from tests.cluster.hierarchy_cases import CASES as HIERARCHY_CASES
from tests.contract import Case

X = blobs(5000, 10, 6, spread=1.5)[0]
SPARSE = sparse.csr_array(X * (X > 0.5))
TABLE = pa.table(dict(zip("abcdefghij", X[:300].T, strict=True)))
SEEDED = "the seeding draws rows by their place, which repeating and shuffling them changes"
CHECKS = {f"check_sample_weight_equivalence_on_{form}_data": SEEDED for form in ("dense", "sparse")}
NOISE = lambda: np.random.default_rng(0).random((60_000, 40))  # noqa: E731


def observe_centers(model):
    found = model.predict(X[:50]), model.transform(X[:50]), model.score(X[:50])
    extras = [getattr(model, name, None) for name in ("labels_", "history_", "variances_")]
    return model.cluster_centers_, model.counts_, model.inertia_, found, extras


def observe_mixture(model):
    found = model.predict(X[:50]), model.predict_proba(X[:50]), model.score_samples(X[:50])
    return model.weights_, model.means_, model.covariances_, found, getattr(model, "history_", None)


def case(model, observe, slow, bad_parameters, data=X, variant="", is_distributed=True, **others):
    return Case(
        model=model,
        data=lambda: (data.copy(),),
        more_data=lambda: (data[:300],),
        observe=observe,
        empty=(np.empty((0, 3)),),
        refuses_empty=True,
        bad_data=[
            (([[1, 2], [3, np.nan]],), "NaN in row 1, column 1"),
            ((sparse.csr_array([[np.inf], [1]]),), "infinity in row 0"),
            ((X[:9], None, -np.ones(9)), "sample_weight .* row 0"),
            ((X[:9], None, np.zeros(9)), "weights are zero"),
            (({"name": ["a", "b"], "age": [1, 2]},), "'name' .* does not hold numbers"),
            (({"user_id": [7, 9], "age": [1, 2]},), "'user_id' looks like an id"),
            (("missing.csv",), "missing.csv"),
        ],
        bad_parameters=bad_parameters,
        slow=slow and (lambda: (slow, (NOISE(),))),
        on_cluster=(lambda as_frame: (as_frame(TABLE),)) if is_distributed else None,
        variant=variant,
        **({"expected_failed_checks": CHECKS} | others),
    )


CASES = [
    case(
        KMeans(4),
        observe_centers,
        {"n_clusters": 500, "n_init": 1000},
        {"n_clusters": 0, "init": np.zeros((4, 3)), "tol": -1, "metric": "jaccard", "n_init": 0},
    ),
    case(KMeans(4, metric="cosine"), observe_centers, None, {"init": "x"}, SPARSE, "cosine", False),
    case(
        OnlineKMeans(4),
        observe_centers,
        {"n_clusters": 20_000},
        {"batch_size": 3},
        is_distributed=False,
    ),
    case(
        BFR(4, load_size=2000),
        observe_centers,
        {"n_clusters": 2000},
        {"threshold": 0, "load_size": 0},
    ),
    case(
        GaussianMixture(3),
        observe_mixture,
        {"tol": 0, "max_iter": 10**6},
        {"covariance_type": "tied", "reg_covar": -1, "means_init": np.zeros((3, 2))},
        expected_failed_checks=CHECKS
        | dict.fromkeys(
            ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
            "the check takes any model with predict_proba for a classifier",
        ),
    ),
    case(
        Coreset(30, n_clusters=4),
        lambda model: (model.points_, model.weights_, model.n_rows_),
        {"n_clusters": 10_000, "size": 10_000},
        {"size": 3},
        expected_failed_checks={},
    ),
    *HIERARCHY_CASES,
]
