import numpy as np
import pyarrow as pa

from pyminer.recommend import (
    Baseline,
    ContentBased,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    UserKNN,
)
from tests.contract import Case


def ratings(n=20_000, n_users=300, n_items=200, width=4):
    random = np.random.default_rng(0)
    users, items = random.integers(0, n_users, n), random.integers(0, n_items, n)
    stars = 1 + 2 * (users % 2 == items % 2) + random.integers(0, 3, n)
    return (np.column_stack([users, items, stars, random.permutation(n) * 500])[:, :width],)


def observe(model):
    """Without the items' names, whose order among near ties depends on rounding."""
    user, item = model.users_[0], model.items_[0]
    return (
        model.query(k=3).drop(columns="item"),
        model.similar_items([item], k=2)["similarity"].to_numpy(),
        model.predict([(user, item), (-1, item)]),
    )


def on_cluster(as_frame):
    return (
        as_frame(pa.table(list(ratings(300, 20, 20)[0].T), ["user", "item", "rating", "time"])),
    )


def ask_for_long(model):
    users = np.resize(model.users_, 1_000_000)
    return lambda: model.query(users, k=5)


COMMON = {
    "observe": observe,
    "more_data": lambda: ratings(200, 400, 250),
    "small_data": lambda: ratings(60, 8, 8),
    "empty": ([],),
    "refuses_empty": True,
    "bad_data": [
        (([(1, 1, 4), (1, 2, "good")],), "row 1"),
        (([(1, None, 4)],), "missing"),
        (([(1, 1, 1e300)],), "beyond"),
        (("missing.csv",), "missing.csv"),
    ],
    "tolerance": 1e-3,
}
CASES = [
    Case(model=Baseline(), data=ratings, bad_parameters={"user_regularization": -1}, **COMMON),
    Case(
        model=UserKNN(5, similarity="jaccard"),
        data=lambda: ratings(5000),
        bad_parameters={"k": 0, "similarity": "euclidean"},
        slow=lambda: ({}, ratings(300_000, 200_000, 2)),
        **COMMON,
    ),
    Case(
        model=ItemKNN(5),
        data=lambda: ratings(5000),
        bad_parameters={"shrinkage": -1, "damping": -1, "baseline": 1},
        slow=lambda: ({}, ratings(300_000, 2, 200_000)),
        slow_query=ask_for_long,
        **COMMON,
    ),
    Case(
        model=MatrixFactorization(5, n_epochs=3, temporal=True),
        data=lambda: ratings(60_000),
        bad_parameters={"n_factors": 0, "n_epochs": 0, "learning_rate": 0, "regularization": -1},
        slow=lambda: ({"n_epochs": 10**6}, ratings()),
        on_cluster=on_cluster,
        **COMMON,
    ),
    Case(
        model=ImplicitALS(3, n_epochs=3),
        data=lambda: ratings(5000, 1200),
        bad_parameters={"alpha": 0, "regularization": "none"},
        slow=lambda: ({"n_epochs": 10**6}, ratings()),
        slow_query=ask_for_long,
        on_cluster=on_cluster,
        **COMMON | {"tolerance": 1e-2},  # conjugate gradients magnify the rounding of float32
    ),
    Case(
        model=ContentBased(np.random.default_rng(0).normal(size=(250, 4))),
        data=lambda: ratings(5000),
        bad_parameters={"item_features": np.full((3, 2), np.nan)},
        **COMMON,
    ),
]
