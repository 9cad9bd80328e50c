import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer import Rows
from pyminer.linear import ActiveLearner, LinearSVM, LogisticRegression, OnlineConvex
from tests.contract import Case
from tests.linear.problems import documents, points

X, Y = points(12_000, 12)
TEXTS = documents(12_000, 20_000, 150)


def observe(model):
    rows = X[:50] if model.n_features_in_ == X.shape[1] else TEXTS[0][:50]
    scores = model.decision_function(rows)
    return model.coef_, model.intercept_, model.predict(rows), scores, getattr(model, "history_", 0)


def on_cluster(as_frame):
    return (Rows(as_frame(pa.table([*X.T, Y], [*"abcdefghijkl", "y"])), target="y"),)


def classifier(model, data, variant="", **others):
    return Case(
        model=model,
        data=lambda: tuple(part.copy() for part in data),
        more_data=lambda: (data[0][:300], data[1][:300]),
        observe=observe,
        empty=(np.empty((0, 3)), []),
        refuses_empty=True,
        bad_data=[
            (([[1, 2], [3, np.nan]], [0, 1]), "NaN in row 1, column 1"),
            ((sparse.csr_array([[np.inf], [1]]), [0, 1]), "infinity in row 0"),
            (([[1], [2]], ["a", "a"]), "only one class, 'a'"),
            (([[1], [2]], [0, 1, 1]), "2 and 3"),
            (([[1], [2]], [0, None]), "missing or NaN in row 1"),
            (([[1], [2]], [0, 1], [1, -1]), "sample_weight .* row 1"),
            (("missing.csv", "y"), "missing.csv"),
        ],
        bad_parameters={"C": 0, "tol": -1, "solver": "lbfgs", "class_weight": {"no such": 2}},
        slow=lambda: ({"solver": "sgd", "tol": None, "max_epochs": 10**6}, data),
        variant=variant,
        **others,
    )


ROUGH = "the solver stops at its tolerance, while the check wants seven digits"
CHECKS = {f"check_sample_weight_equivalence_on_{form}_data": ROUGH for form in ("dense", "sparse")}
CASES = [
    classifier(LinearSVM(tol=1e-11), (X, Y), on_cluster=on_cluster),
    classifier(
        LogisticRegression(tol=1e-14),
        (X, np.digitize(X[:, 0], [-1, 1]).astype(str)),
        on_cluster=on_cluster,
    ),
    classifier(
        LinearSVM(solver="sgd", tol=None, max_epochs=5), TEXTS, "sgd", expected_failed_checks=CHECKS
    ),
    Case(
        model=OnlineConvex(12, radius=1),
        data=lambda: (X[:100].copy(),),
        observe=lambda model: (model.coef_, model.average_, model.n_updates_),
        empty=(np.empty((0, 12)),),
        bad_data=[((X[:2, :3],), r"shape \(12,\)"), ((X[:2] * np.nan,), "NaN")],
        bad_parameters={"n_features": 0, "radius": 0, "step": "adam", "project": np.abs},
        slow=lambda: ({}, (np.tile(X, (50, 1)),)),
    ),
    Case(
        model=ActiveLearner(LogisticRegression(), strategy="informative"),
        data=lambda: (X[:100].copy(), Y[:100].copy()),
        observe=lambda model: (model.predict(X[:50]), model.query(X, 10)),
        empty=(np.empty((0, 3)), []),
        refuses_empty=True,
        bad_data=[((X[:2], [0, 1, 1]), "2 and 3"), ((X[:2] * np.nan, [0, 1]), "NaN")],
        bad_parameters={"strategy": "random"},
        slow_query=lambda model: lambda: model.query(X, 4000),
        saves=False,
    ),
]
