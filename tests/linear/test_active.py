import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from pyminer.linear import ActiveLearner, LinearSVM, LogisticRegression
from tests.linear.problems import learning_curve, points

both_strategies = pytest.mark.parametrize("strategy", ["uncertainty", "informative"])


@both_strategies
def test_it_needs_fewer_labels_than_random_sampling(strategy):
    X, y = load_digits(return_X_y=True)
    assert (
        learning_curve(X / 16, y, strategy, 20, 8)[-1] > learning_curve(X / 16, y, None, 60, 4)[-1]
    )


def test_uncertainty_is_the_distance_from_the_boundary():
    X, y = points(300, 3)
    learner = ActiveLearner(LinearSVM()).fit(X[:50], y[:50])
    distances = abs(LinearSVM().fit(X[:50], y[:50]).decision_function(X[50:]))
    assert learner.query(X[50:], 5).tolist() == distances.argsort()[:5].tolist()


def test_an_informative_batch_is_not_redundant():
    pool = [[0.001 * i, height] for i, height in enumerate([0] * 6 + [9] * 3 + [-9] * 3)]
    heights = {}
    for strategy in ("uncertainty", "informative"):
        learner = ActiveLearner(LinearSVM(), strategy=strategy).fit([[-1, 0], [1, 0]], [0, 1])
        heights[strategy] = {pool[row][1] for row in learner.query(pool, 3)}
    assert heights == {"uncertainty": {0}, "informative": {-9, 0, 9}}


@both_strategies
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_from_no_labels_until_each_row_was_asked_once(strategy, form):
    X, y = points(30, 2)
    learner, asked = ActiveLearner(DecisionTreeClassifier(), strategy=strategy), []
    for k in (1, 9, 10, 10):
        rows = learner.query(form(X), k)
        learner.partial_fit(form(X[rows]), y[rows])
        asked += rows.tolist()
    assert sorted(asked) == list(range(30))
    assert learner.score(form(X), y) == 1
    assert len(learner.query(form(X), 99)) == learner.n_labels_ == 30


@both_strategies
def test_a_pipeline_over_texts(strategy):
    pool = ["good film", "bad film", "good good", "a film", "bad bad"]
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    learner = ActiveLearner(model, strategy=strategy).fit(pool[:2], ["up", "down"])
    assert learner.query(pool, 1).tolist() == [3]
    assert learner.partial_fit(pool[2:3], ["up"]).predict(["good"]).tolist() == ["up"]
