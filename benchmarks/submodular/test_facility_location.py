"""Facility location, from an array of points to the chosen positions."""

import numpy as np
import pandas as pd
import pytest
from apricot import FacilityLocationSelection
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances
from submodlib import FacilityLocationFunction

from pyminer.submodular import FacilityLocation
from tests.support import data_path


def points(name):
    if name == "letter":
        return (
            pd.read_csv(data_path("tables/letter.csv.gz"), nrows=5000).iloc[:, 1:].to_numpy(float)
        )
    random = np.random.default_rng(0)
    if name == "Gaussian":
        return random.normal(size=(5000, 64))
    if name == "few Gaussian":
        return random.normal(size=(500, 16))
    centers = random.normal(size=(40, 384))  # like embeddings of texts on 40 subjects
    return np.float32(centers[random.integers(0, 40, 5000)] + random.normal(size=(5000, 384)))


def similarities(X, metric):
    if metric == "cosine":
        return np.maximum(cosine_similarity(X), 0)
    distances = euclidean_distances(X)
    return distances.max() - distances


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("letter", "cosine"),
        ("letter", "euclidean"),
        ("letter", "precomputed"),
        ("Gaussian", "cosine"),
        ("Gaussian", "euclidean"),
        ("clustered float32", "cosine"),
        ("few Gaussian", "cosine"),
    ],
)
def test_facility_location(race, name, metric):
    X, k = points(name), 100
    job = f"facility location, {name}, {len(X):,} × {X.shape[1]}, {metric}, k={k}"
    if metric == "precomputed":
        X = similarities(X, "cosine")

    # The peers' own metrics square or exponentiate, which would make it another problem.
    def matrix():
        return X if metric == "precomputed" else similarities(X, metric)

    def submodlib():
        function = FacilityLocationFunction(len(X), "dense", separate_rep=False, sijs=matrix())
        return [at for at, _ in function.maximize(k, "LazyGreedy", show_progress=False)]

    def apricot():
        selector = FacilityLocationSelection(k, metric="precomputed", optimizer="lazy")
        return selector.fit(matrix().astype(float, copy=False)).ranking

    def check(ours, peers):
        full = matrix()
        share = full[ours].max(axis=0).sum() / max(
            full[s].max(axis=0).sum() for s in peers.values()
        )
        assert share > 0.9999
        return f"{share:.4f} of their value"

    model, peers = FacilityLocation(k, metric=metric), {"submodlib": submodlib, "apricot": apricot}
    race(job, lambda: model.fit(X).selected_, peers, check, 10 if len(X) == 5000 else None)
