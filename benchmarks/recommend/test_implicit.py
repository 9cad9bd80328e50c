"""Factors, neighbours and the top ten, from a sparse matrix of who has what."""

import os
from functools import cache

import numpy as np
import pytest
import similaripy
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

from benchmarks.recommend.inputs import as_matrix, ratings, train_and_test
from pyminer.recommend import ImplicitALS, ItemKNN

NAMES = ["MovieLens", "retail", "2M generated", "1M wide"]
# The most precise of the settings that were tried: implicit's ridge, and pyminer's parameters.
TUNED = {
    "MovieLens": (46, {}),
    "retail": (170, {}),
    "2M generated": (104, {"regularization": 95}),
    "1M wide": (70, {"regularization": 35}),
}


def new_peer(model, regularization=0.01):
    with threadpool_limits(1, "blas"):
        return AlternatingLeastSquares(
            model.n_factors,
            regularization,
            1 + model.alpha,
            iterations=model.n_epochs,
            random_state=0,
        )


@cache
def fitted(name):
    """A model, its matrix, and implicit's model with the same factors."""
    seen = as_matrix(train_and_test(name)[0])
    model = ImplicitALS().fit(seen)
    peer = new_peer(model)
    peer.user_factors, peer.item_factors = model.user_factors_, model.item_factors_
    return model, seen, peer


@pytest.mark.parametrize("name", NAMES)
def test_als(race, name):
    (model, seen, _), test = fitted(name), train_and_test(name)[1]
    users = np.intersect1d(test["user"], np.flatnonzero(np.diff(seen.indptr)))[:3000]
    peer_ridge, settings = TUNED[name]
    tuned = ImplicitALS(**settings)
    wanted = test["user"].to_numpy(np.int64) << 32 | test["item"].to_numpy()

    def theirs():
        peer = new_peer(tuned, peer_ridge)
        with threadpool_limits(1, "blas"):
            peer.fit(seen, show_progress=False)
        return peer

    def as_precise(tuned, peers):
        lists = [found.query(users)["item"].to_numpy().reshape(-1, 10) for found in (tuned, model)]
        lists.append(peers["implicit"].recommend(users, seen[users])[0])
        keys = users[:, None].astype(np.int64) << 32
        own, usual, other = (np.isin(keys | items, wanted).mean() for items in lists)
        assert own >= 0.99 * other
        return f"precision at 10: {own:.4f} against {other:.4f}, both tuned; by default {usual:.4f}"

    job = f"ImplicitALS, {name}, 64 factors, 15 epochs"
    race(job, lambda: tuned.fit(seen), {"implicit": theirs}, as_precise, 3)


@pytest.mark.parametrize("name", NAMES)
def test_neighbors(race, name):
    seen = as_matrix(train_and_test(name)[0] if name == "2M generated" else ratings(name))

    def by_implicit():
        peer = CosineRecommender(K=51)
        peer.fit(seen, show_progress=False)
        return peer.similarity

    def by_sparse_dot_topn():
        units = normalize(seen.T.tocsr())
        return sp_matmul_topn(units, units.T.tocsr(), 51, n_threads=os.cpu_count())

    def same_sums(own, peers):
        for other in peers.values():  # the peers list each item as its own neighbour
            sums = np.asarray(other.sum(axis=1)).ravel() - (seen.getnnz(axis=0) > 0)
            np.testing.assert_allclose(own.sum(axis=1), sums, atol=2e-3)
        return "the same similarities"

    peers = {
        "similaripy": lambda: similaripy.cosine(seen.T, k=51, verbose=False),
        "implicit": by_implicit,
        "sparse-dot-topn": by_sparse_dot_topn,
    }
    model = ItemKNN(50, similarity="cosine", shrinkage=0)
    race(f"50 item neighbours, {name}", lambda: model.fit(seen).neighbors_, peers, same_sums, 3)


def numpy_blocks(model, seen, users):
    best = []
    for block in np.array_split(users, 1 + len(users) * seen.shape[1] // 4_000_000):
        scores = model.user_factors_[block] @ model.item_factors_.T
        scores[seen[block].nonzero()] = -np.inf
        top = np.argpartition(scores, -10, axis=1)[:, -10:]
        values = np.take_along_axis(scores, top, 1)
        order = np.argsort(-values, axis=1)
        best.append([np.take_along_axis(found, order, 1) for found in (top, values)])
    return [np.concatenate(parts) for parts in zip(*best, strict=True)]


@pytest.mark.parametrize("name", NAMES[:3])
def test_top_ten(race, name):
    model, seen, peer = fitted(name)
    users = np.flatnonzero(np.diff(seen.indptr))
    rows = seen[users]

    def ours():
        vars(model).pop("_catalog", None)  # packing the items is part of the job
        return model.query(users)

    def same_scores(table, peers):
        for _, scores in peers.values():
            np.testing.assert_allclose(table["score"], scores.ravel(), atol=1e-5)
        return "the same scores"

    peers = {
        "NumPy blocks": lambda: numpy_blocks(model, seen, users),
        "implicit": lambda: peer.recommend(users, rows),
    }
    race(f"top 10 for all users, {name}", ours, peers, same_scores, 4)


@pytest.mark.parametrize("method", ["query_one", "query"])
def test_one_user(race, method):
    model, seen, peer = fitted("MovieLens")

    def same_items(own, peers):
        for found, (items, _) in zip(own, peers["implicit"], strict=True):
            assert set(items) == set(found["item"] if method == "query" else dict(found))
        return "the same items"

    ask = getattr(model, method)
    peers = {"implicit": lambda: [peer.recommend(user, seen[user]) for user in range(200)]}
    race(
        f"200 calls of `{method}`, MovieLens",
        lambda: [ask(user) for user in range(200)],
        peers,
        same_items,
        1,
    )
