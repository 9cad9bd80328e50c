import numpy as np

from benchmarks.growth import Job
from pyminer.recommend import (
    Baseline,
    ContentBased,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    UserKNN,
    evaluate,
    split,
)


def usual(n):
    """More users come, each with 40 of the same 2,000 items."""
    random = np.random.default_rng(0)
    columns = random.integers(0, n // 40, n), 2000 * random.random(n) ** 2, random.integers(1, 6, n)
    return np.column_stack([*columns, random.integers(0, 10**8, n)]).astype(np.int64)


def hub_item(n):
    return np.column_stack(
        [np.arange(n) // 2, np.arange(n) % 2 * np.arange(n) % 1000, np.arange(n) % 5]
    )


def hub_user(n):
    return np.column_stack([np.zeros(n, int), np.arange(n), np.arange(n) % 5])


def all_equal(n):
    return np.ones((n, 3), int)


def own_items(n):
    return np.column_stack([np.arange(n), np.arange(n), np.arange(n) % 5])


def serve(model):
    return lambda ratings: model.fit(ratings).query()


def judge(ratings):
    train, test = split(ratings)
    return evaluate(Baseline().fit(train), test)


FACTORS, ALS = MatrixFactorization(16, n_epochs=5), ImplicitALS(16, n_epochs=3)
JOBS = [
    Job("Baseline", 500_000, usual, serve(Baseline())),
    Job("MatrixFactorization", 400_000, usual, serve(FACTORS)),
    Job(
        "MatrixFactorization, temporal",
        400_000,
        usual,
        serve(MatrixFactorization(8, temporal=True)),
    ),
    Job("MatrixFactorization, one hub item", 100_000, hub_item, serve(FACTORS)),
    Job("MatrixFactorization, one hub user", 200_000, hub_user, serve(FACTORS)),
    Job("MatrixFactorization, all rows equal", 1_000_000, all_equal, serve(FACTORS)),
    Job("ImplicitALS", 400_000, usual, serve(ALS)),
    Job("ImplicitALS, one hub item", 100_000, hub_item, serve(ALS)),
    Job("ImplicitALS, one hub user", 100_000, hub_user, serve(ALS)),
    Job("ItemKNN", 200_000, usual, serve(ItemKNN())),
    Job("ItemKNN, one hub item", 100_000, hub_item, serve(ItemKNN())),
    Job("ItemKNN, one hub user", 3000, hub_user, serve(ItemKNN()), exponent=2),
    Job("ItemKNN, an item for each user", 50_000, own_items, serve(ItemKNN())),
    Job("UserKNN", 50_000, usual, serve(UserKNN()), exponent=2),
    Job(
        "ContentBased",
        400_000,
        usual,
        serve(ContentBased(np.random.default_rng(0).random((2000, 20)))),
    ),
    Job("split and evaluate", 300_000, usual, judge),
]
