"""Data and an independent objective, for the tests and the benchmarks."""

from functools import cache

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

import pyminer
from pyminer.linear import ActiveLearner, LogisticRegression
from tests.support import data_path


def objective(model, X, y, logistic, C=1.0, weights=1.0):
    """The objective of any two-class model that has coef_ and intercept_."""
    w = model.coef_.ravel()
    margins = np.where(y == np.max(y), 1, -1) * (X @ w + np.ravel(model.intercept_)[0])
    losses = np.logaddexp(0, -margins) if logistic else np.maximum(0, 1 - margins)
    return w @ w / 2 + C * np.sum(weights * losses)


@cache
def a9a(name="a9a"):
    rows = pyminer.Rows(data_path(f"tables/{name}.gz"))
    return rows.X, rows.y


def _noisy_classes(scores, random):
    """The best possible model gets about one row in ten wrong."""
    scores = (scores - np.quantile(scores, 0.55)) / scores.std()
    return np.where(scores + 0.3 * random.normal(size=len(scores)) > 0, 1, -1)


def documents(n_rows, n_words, length=90, seed=0):
    """Like TF-IDF rows: words of Zipf's law, in documents of unequal length, scaled to norm 1."""
    random = np.random.default_rng(seed)
    lengths = random.gamma(3, length / 3, n_rows).astype(int) + 1
    ranks = (10 * (n_words / 10 + 1) ** random.random(lengths.sum()) - 10).astype(np.int32)
    words = random.permutation(n_words).astype(np.int32)[ranks]
    offsets = np.append(0, lengths.cumsum()).astype(np.int32)
    X = sparse.csr_array((np.log(ranks + 5.0), words, offsets), (n_rows, n_words))
    X.sum_duplicates()
    X = normalize(X)
    return X, _noisy_classes(X @ random.normal(size=n_words), random)


def points(n_rows, n_features, seed=0):
    """Normal features, which share a few factors."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features))
    X += random.normal(size=(n_rows, 5)) @ random.normal(size=(5, n_features)) * 0.2
    return X, _noisy_classes(X @ random.normal(size=n_features), random)


def learning_curve(X, y, strategy, batch, n_batches, seed=0):
    """Accuracy on a third of the rows after each batch of labels. No strategy is random sampling."""
    order = np.random.default_rng(seed).permutation(len(y))
    test, pool = np.split(order, [len(y) // 3])
    learner = ActiveLearner(LogisticRegression(10), strategy=strategy or "uncertainty")
    accuracies = []
    for start in range(0, batch * n_batches, batch):
        rows = pool[
            learner.query(X[pool], batch) if strategy and start else slice(start, start + batch)
        ]
        accuracies.append(learner.partial_fit(X[rows], y[rows]).score(X[test], y[test]))
    return accuracies
