"""Inputs and plain oracles for the tests and the races."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from tests.support import data_path


def blobs(n_rows, width, n_groups, spread=3.0, seed=0):
    """Rows of unit variance around normally placed centers, and the group of each."""
    random = np.random.default_rng(seed)
    groups = random.integers(0, n_groups, n_rows)
    centers = spread * random.standard_normal((n_groups, width))
    return centers[groups] + random.standard_normal((n_rows, width)), groups


@cache
def published(name):
    """A clustering benchmark's rows, and their true clusters from 0."""
    rows, labels = (
        np.loadtxt(data_path(f"tables/{name}.{part}.gz")) for part in ("data", "labels0")
    )
    return rows, labels.astype(int) - 1


def means_of(X, labels, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    sums = np.column_stack([np.bincount(labels, weights * column) for column in X.T])
    return sums / np.bincount(labels, weights)[:, None]


def cost(X, centers, weights=1):
    return (cdist(X, centers, "sqeuclidean").min(axis=1) * weights).sum()


def by_appearance(labels):
    return list(dict.fromkeys(labels.tolist())) == list(range(labels.max() + 1))
