import numpy as np
import pandas as pd

from benchmarks.growth import Job
from pyminer.ads import AdWords, max_matching, online_matching


def random_edges(n):
    return np.random.default_rng(0).integers(n // 3, size=(n, 2))


def path(n):
    return np.c_[np.arange(n) // 2, (np.arange(n) + 1) // 2][::-1]


def hub(n):
    return np.c_[np.arange(n), np.zeros(n, int)]


def market(n, n_keywords):
    random = np.random.default_rng(0)
    bids = {"advertiser": np.arange(n), "keyword": np.arange(n) % n_keywords}
    return pd.DataFrame(bids | {"bid": random.integers(1, 99, n) / 100}), random.integers(
        n_keywords, size=n
    )


def serve(data):
    return AdWords().fit(data[0], 2).serve(data[1])


JOBS = [
    Job("max_matching, random", 300_000, random_edges, max_matching),
    Job("max_matching, one path", 500_000, path, max_matching),
    Job("max_matching, one hub", 500_000, hub, max_matching),
    Job(
        "online_matching, ranking",
        500_000,
        random_edges,
        lambda edges: online_matching(edges, "ranking"),
    ),
    Job("AdWords, bids and queries", 50_000, lambda n: market(n, n // 10), serve),
    Job("AdWords, all on one keyword", 50_000, lambda n: market(n, 1), serve),
    Job(
        "AdWords, optimum",
        5000,
        lambda n: market(n, n // 10),
        lambda data: AdWords().fit(data[0], 2).optimum(data[1]),
    ),
]
