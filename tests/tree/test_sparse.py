"""Sparse rows stay sparse, and integers stay apart."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn import tree as reference
from sklearn.feature_extraction.text import CountVectorizer

import pyminer
from pyminer import tree
from tests.linear.problems import documents
from tests.support import reuters_bodies


def rows(seed, gaps=False):
    random = np.random.default_rng(seed)
    X = (random.random((700, 300)) < 0.03) * random.integers(-8, 9, (700, 300)).astype(float)
    y = X @ random.normal(size=300) + random.normal(size=700)
    X[:, :20][gaps & (random.random((700, 20)) < 0.1)] = np.nan
    return X, y, random.integers(1, 1000, 700)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(max_depth=30, min_samples_leaf=3),
        tree.DecisionTreeClassifier(max_depth=12),
        tree.DecisionTreeClassifier("entropy", max_depth=12, min_samples_leaf=2),
        tree.RandomForestRegressor(3, max_depth=8, min_samples_leaf=4, oob_score=True),
    ],
)
def test_the_splits_are_as_good_as_those_of_dense_rows(model, gaps):
    X, y, weights = rows(0, gaps)
    y = np.digitize(y, [-5, 5]) if hasattr(model, "predict_proba") else y
    expected = model.fit(X, y, weights).score(X, y, weights)
    model.fit(sparse.csr_array(X), y, weights)
    assert model.score(X, y, weights) == pytest.approx(expected, abs=1e-9)
    later = rows(1, gaps)[0]
    assert np.array_equal(model.predict(sparse.csr_array(later)), model.predict(later))


def test_a_full_tree_fits_and_any_thread_count_agrees():
    X, y = documents(3000, 20_000, 30)
    for model in (tree.DecisionTreeClassifier(), tree.RandomForestClassifier(2, bootstrap=False)):
        with pyminer.config_context(memory_limit="32MB"):  # dense, it would take 480 MB
            one, three = (model.set_params(n_jobs=n).fit(X, y).apply(X) for n in (1, 3))
            assert model.score(X, y) == 1
        assert np.array_equal(one, three)


def test_as_accurate_as_scikit_learn():
    texts = reuters_bodies()[:2000]
    X = CountVectorizer(stop_words=["mln"]).fit_transform(texts)
    y = np.array([" mln" in text for text in texts])
    for ours, theirs in [
        (tree.DecisionTreeClassifier(), reference.DecisionTreeClassifier(random_state=0)),
        (tree.RandomForestClassifier(20), ensemble.RandomForestClassifier(20, random_state=0)),
    ]:
        scores = [m.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for m in (ours, theirs)]
        assert scores[0] > scores[1] - 0.03


def test_infinity_is_refused():
    X, y = documents(300, 20_000, 5)
    model = tree.DecisionTreeClassifier().fit(X, y)
    X.data[-1] = np.inf
    with pytest.raises(ValueError, match="infinity in row 299"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        model.predict(X)


def test_integers_that_round_to_one_float_are_refused(tmp_path):
    ids = pd.DataFrame({"id": [2**60, 2**60 + 1, 7], "y": [0, 1, 0]})
    ids.to_parquet(tmp_path / "ids.parquet")
    model = tree.DecisionTreeClassifier()
    for data in [
        (ids, "y"),
        (ids[["id"]].to_numpy(), ids.y),
        (ids[["id"]].to_numpy().tolist(), ids.y),
        (tmp_path / "ids.parquet", "y"),
    ]:
        with pytest.raises(ValueError, match=f"{2**60} and {2**60 + 1}"):
            model.fit(*data)
    far_apart = [[2**60], [2**60 + 1024], [7]]
    assert model.fit(far_apart, ids.y).predict(far_apart).tolist() == [0, 1, 0]
