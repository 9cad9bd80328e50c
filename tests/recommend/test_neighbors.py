"""The baseline and the neighbours, against dense formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.recommend import Baseline, ItemKNN, UserKNN
from tests.recommend.samples import all_predictions, any_ratings, dense, ratings

KINDS = st.sampled_from([ItemKNN, UserKNN])
SIMILARITIES = st.sampled_from(["pearson", "cosine", "jaccard"])


def test_the_baseline_solves_its_ridge_regression():
    frame = ratings().eval("rating = rating + user / 50 - item / 20")
    design = np.hstack([np.eye(60)[frame["user"]], np.eye(40)[frame["item"]]])
    ridge = np.diag([7.0] * 60 + [2.0] * 40)
    targets = frame["rating"] - frame["rating"].mean()
    expected = np.linalg.solve(design.T @ design + ridge, design.T @ targets)
    model = Baseline(7, item_regularization=2).fit(frame)
    np.testing.assert_allclose([*model.user_biases_, *model.item_biases_], expected, atol=5e-4)


def baseline_of(frame):
    model = Baseline().fit(frame)
    return model.mean_ + model.user_biases_[:, None] + model.item_biases_.astype(float)


def all_similarities(model, frame):
    rows = dense(model, frame)
    if model.similarity == "pearson" and model.baseline:
        rows = rows - baseline_of(frame)
    rows = rows.T if isinstance(model, ItemKNN) else rows
    if model.similarity == "pearson" and not model.baseline:
        rows = rows - np.nanmean(rows, axis=1, keepdims=True)
    has, rows = 1.0 * ~np.isnan(rows), np.nan_to_num(rows)
    common = has @ has.T
    if model.similarity == "jaccard":
        found = common / (has.sum(1)[:, None] + has.sum(1) - common)
    else:
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        units = rows / np.where(lengths > 1e-5, lengths, np.inf)
        found = units @ units.T
    np.fill_diagonal(found, 0)
    return (found * common / (common + model.shrinkage).clip(1)).clip(0)


def assert_nearest(model, expected):
    found = model.neighbors_.toarray()
    np.testing.assert_allclose(found[found > 0], expected[found > 0], atol=1e-3)
    best = np.sort(expected)
    best[:, : -model.k] = 0
    np.testing.assert_allclose(np.sort(found), best, atol=1e-3)


@given(
    KINDS,
    any_ratings(),
    st.sampled_from([1, 5, 100]),
    SIMILARITIES,
    st.booleans(),
    st.sampled_from([0, 3]),
)
def test_neighbors_and_predictions(kind, frame, k, similarity, baseline, shrinkage):
    model = kind(k, similarity=similarity, baseline=baseline, shrinkage=shrinkage).fit(frame)
    assert_nearest(model, all_similarities(model, frame))
    stars, weights = dense(model, frame), model.neighbors_.toarray()
    expected = baseline_of(frame) if baseline else np.nanmean(stars)
    deviations, has = np.nan_to_num(stars - expected), ~np.isnan(stars)
    sums, totals = (x @ weights.T if kind is ItemKNN else weights @ x for x in (deviations, has))
    expected = (expected + sums / (totals + model.damping)).clip(np.nanmin(stars), np.nanmax(stars))
    np.testing.assert_allclose(all_predictions(model), expected, atol=1e-4)


@pytest.mark.parametrize("kind", [ItemKNN, UserKNN])
def test_without_ratings_neighbors_add_up_counts(kind):
    counts = ratings().eval("rating = 1 + (user + item) % 3")
    events = counts.loc[counts.index.repeat(counts["rating"]), ["user", "item"]]
    model = kind(5).fit(events)
    assert_nearest(model, all_similarities(kind(5, similarity="cosine").fit(counts), counts))
    counts, weights = np.nan_to_num(dense(model, counts)), model.neighbors_
    expected = counts @ weights if kind is ItemKNN else weights @ counts
    np.testing.assert_allclose(all_predictions(model), expected, atol=1e-5)


@given(KINDS, any_ratings(), st.sampled_from(["cosine", "jaccard"]), st.sampled_from([2, 50]))
def test_adding_new_ones_finds_what_a_fresh_fit_finds(kind, frame, similarity, k):
    is_new = frame["item" if kind is ItemKNN else "user"] % 4 == 1
    model = kind(k, similarity=similarity)
    for part in filter(len, [frame[~is_new], frame[is_new]]):
        model.partial_fit(part)
    assert_nearest(model, all_similarities(model, frame))


def test_ties_go_to_the_smaller_label():
    model = ItemKNN(3).fit([(user, item) for user in range(2) for item in range(500)])
    assert model.similar_items([1, 499], 3)["match"].tolist() == [0, 2, 3, 0, 1, 2]
