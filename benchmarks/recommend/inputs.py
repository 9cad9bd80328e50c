"""Real and generated ratings, as frames of user, item and rating with ids from 0."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

import pyminer
from pyminer.recommend import split
from tests.support import basket_lists, data_path

FILES = {"MovieLens": "ml-latest-small/ratings.csv.gz", "FilmTrust": "filmtrust/ratings.txt.gz"}
SIZES = {"2M generated": (20_000, 10_000, 2_500_000), "1M wide": (100_000, 50_000, 1_250_000)}


def generated(n_users, n_items, n_ratings):
    """Skewed users and items in 40 circles of interest, with stars from 10 factors and noise."""
    random = np.random.default_rng(0)
    n = int(1.4 * n_ratings)
    activity = random.lognormal(0, 0.9, n_users)
    users = np.repeat(np.arange(n_users), random.multinomial(n, activity / activity.sum()))
    items = (n_items * random.random(n) ** 3).astype(int)
    circles = random.integers(0, 40, (n_users, 3))[users, random.integers(0, 3, n)]
    items = np.where(random.random(n) < 0.5, items, items // 40 * 40 + circles)
    keys = np.sort(users * n_items + random.permutation(n_items)[items])
    keys = random.permutation(keys[np.diff(keys, prepend=-1) > 0])[:n_ratings]
    users, items = np.divmod(keys, n_items)
    stars = random.normal(3.5, 0.7, len(keys))
    stars += random.normal(0, 0.4, n_users)[users] + random.normal(0, 0.4, n_items)[items]
    for factor in range(10):
        tastes, traits = random.normal(size=n_users), random.normal(size=n_items)
        stars += 0.35 / (1 + factor) ** 0.5 * tastes[users] * traits[items]
    return pd.DataFrame({"user": users, "item": items, "rating": stars.round().clip(1, 5)})


@cache
def ratings(name):
    if name in SIZES:
        return generated(*SIZES[name])
    if name == "retail":
        rows = [
            (user, item, 1.0) for user, basket in enumerate(basket_lists(name)) for item in basket
        ]
        return pd.DataFrame(rows, columns=["user", "item", "rating"])
    events = pyminer.Ratings(data_path(f"ratings/{FILES[name]}")).events
    frame = pd.DataFrame(
        {"user": events.user_codes, "item": events.item_codes, "rating": events.ratings}
    )
    return frame.drop_duplicates(["user", "item"], keep="last")


@cache
def train_and_test(name):
    return split(ratings(name))


def as_matrix(frame):
    """Who has what, as the peers take it."""
    places = frame["user"].to_numpy(np.int32), frame["item"].to_numpy(np.int32)
    return sparse.csr_matrix((np.ones(len(frame), np.float32), places))
