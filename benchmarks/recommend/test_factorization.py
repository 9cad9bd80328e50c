"""MatrixFactorization from a frame of ratings, and the errors of the default settings.

libmf's package is built without SIMD. Set LIBMF_OBJ to race a build with -O3 -DUSEAVX -DUSEOMP.
"""

import os

import numpy as np
import pytest
import surprise
from libmf import mf
from sklearn.model_selection import KFold

from benchmarks.recommend.inputs import FILES, ratings, train_and_test
from pyminer.recommend import ItemKNN, MatrixFactorization

JOBS = [
    ("MovieLens", 100, 20),
    ("MovieLens", 32, 10),
    ("FilmTrust", 100, 20),
    ("2M generated", 32, 10),
    ("1M wide", 64, 20),
]


def rmse(predicted, test):
    return np.sqrt(np.mean((predicted - test["rating"].to_numpy()) ** 2))


def fit_surprise(model, train):
    scale = surprise.Reader(rating_scale=(train["rating"].min(), train["rating"].max()))
    return model.fit(surprise.Dataset.load_from_df(train, scale).build_full_trainset())


def surprise_rmse(model, test):
    pairs = zip(test["user"].tolist(), test["item"].tolist(), strict=True)
    return rmse(np.array([model.predict(*pair).est for pair in pairs]), test)


def as_low(test, peer_rmse):
    def check(model, peers):
        own, other = rmse(model.predict(test), test), peer_rmse(*peers.values())
        assert own <= other < test["rating"].std()
        return f"RMSE {own:.4f} against {other:.4f}"

    return check


@pytest.mark.parametrize(("name", "n_factors", "n_epochs"), JOBS)
def test_against_libmf(race, name, n_factors, n_epochs):
    train, test = train_and_test(name)
    # libmf's default is a lasso. Both sides get a ridge, and a weaker one for more ratings.
    ridge, own_ridge = (0.1, 0.09) if name in FILES else (0.05, 0.05)
    penalties = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": ridge, "lambda_q2": ridge}

    def theirs():
        peer = mf.MF(
            k=n_factors, nr_iters=n_epochs, nr_threads=os.cpu_count(), quiet=True, **penalties
        )
        peer.fit(np.ascontiguousarray(train, np.float32))
        return peer

    def peer_rmse(peer):
        # It reads by rows to fit, and by columns to predict.
        predicted = peer.predict(np.asfortranarray(test[["user", "item"]]))
        return rmse(predicted.clip(train["rating"].min(), train["rating"].max()), test)

    model = MatrixFactorization(n_factors, n_epochs=n_epochs, regularization=own_ridge)
    job = f"factorisation, {name}, {n_factors} factors, {n_epochs} epochs"
    race(job, lambda: model.fit(train), {"libmf": theirs}, as_low(test, peer_rmse), 2)


@pytest.mark.parametrize(("name", "n_factors", "n_epochs"), [JOBS[0], JOBS[3]])
def test_against_surprise(race, name, n_factors, n_epochs):
    train, test = train_and_test(name)
    model = MatrixFactorization(n_factors, n_epochs=n_epochs)
    peers = {
        "Surprise": lambda: fit_surprise(surprise.SVD(n_factors, n_epochs, random_state=0), train)
    }
    job = f"factorisation, {name}, {n_factors} factors, {n_epochs} epochs"
    race(
        job,
        lambda: model.fit(train),
        peers,
        as_low(test, lambda peer: surprise_rmse(peer, test)),
        20,
    )


PAIRS = {
    "SVD": (MatrixFactorization(), lambda: surprise.SVD(random_state=0)),
    "KNNBaseline": (ItemKNN(), lambda: surprise.KNNBaseline(verbose=False)),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("peer", PAIRS)
def test_five_folds(race, name, peer):
    frame, (model, make_peer) = ratings(name), PAIRS[peer]
    folds = [
        (frame.iloc[a], frame.iloc[b])
        for a, b in KFold(5, shuffle=True, random_state=0).split(frame)
    ]

    def ours():
        return np.mean([rmse(model.fit(train).predict(test), test) for train, test in folds])

    def theirs():
        return np.mean(
            [surprise_rmse(fit_surprise(make_peer(), train), test) for train, test in folds]
        )

    def lower(own, peers):
        [other] = peers.values()
        assert own < other
        return f"RMSE {own:.4f} against {other:.4f}"

    race(
        f"{type(model).__name__}(), five folds of {name}", ours, {f"Surprise {peer}": theirs}, lower
    )
