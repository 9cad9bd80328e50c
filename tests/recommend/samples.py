"""Small ratings, and the dense forms that the oracles work on."""

from functools import cache

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import pyminer
from pyminer.recommend import (
    Baseline,
    ContentBased,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    UserKNN,
)
from tests.support import data_path

FILES = {"MovieLens": "ml-latest-small/ratings.csv.gz", "FilmTrust": "filmtrust/ratings.txt.gz"}
FEATURES = np.random.default_rng(0).normal(size=(400, 5))
MODELS = {
    "baseline": Baseline,
    "users": lambda: UserKNN(8),
    "items": lambda: ItemKNN(8),
    "factors": lambda: MatrixFactorization(6),
    "als": lambda: ImplicitALS(6),
    "content": lambda: ContentBased(FEATURES),
}


def ratings(n_users=60, n_items=40, n=900, seed=0):
    """Distinct pairs in a random order. Users like the items that share their remainder by 3."""
    random = np.random.default_rng(seed)
    users, items = np.divmod(random.choice(n_users * n_items, n, replace=False), n_items)
    stars = 2.5 + 2 * (users % 3 == items % 3) + random.normal(0, 0.3, n)
    return pd.DataFrame({"user": users, "item": items, "rating": stars.astype(np.float32)})


@st.composite
def any_ratings(draw):
    """From dense to so sparse that products take their other path."""
    n_users, n_items = draw(st.sampled_from([(1, 5), (5, 1), (12, 9), (30, 200), (300, 400)]))
    n = draw(st.integers(1, min(n_users * n_items, 600)))
    return ratings(n_users, n_items, n, draw(st.integers(0, 99)))


def dense(model, frame):
    """Users by items in the model's order, with NaN where there is no rating."""
    table = frame.pivot(index="user", columns="item", values="rating")
    return table.reindex(index=model.users_, columns=model.items_).to_numpy(float)


def all_predictions(model):
    users, items = np.meshgrid(model.users_, model.items_, indexing="ij")
    return model.predict(np.column_stack([users.ravel(), items.ravel()])).reshape(users.shape)


def assert_best(model, table, scores, k):
    """The table must hold each user's k highest scores, apart from NaN."""
    rows, columns = (
        np.searchsorted(known, table[c])
        for known, c in ((model.users_, "user"), (model.items_, "item"))
    )
    best = -np.sort(-scores, axis=1)[:, :k]
    np.testing.assert_allclose(table["score"], best[~np.isnan(best)], atol=1e-4)
    np.testing.assert_allclose(table["score"], scores[rows, columns], atol=1e-4)
    assert not table.duplicated(["user", "item"]).any()


@cache
def real(name):
    return pyminer.Ratings(data_path(f"ratings/{FILES[name]}")).to_frame()
