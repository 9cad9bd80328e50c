import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

import pyminer
from pyminer.recommend import Baseline, ContentBased, evaluate, split
from tests.recommend.samples import all_predictions, assert_best, dense, ratings, real
from tests.support import data_path

GENRES = {"Up": "Family|Comedy", "Jaws": "Horror", "Cars": "Family", "Heat": None}
RATED = [("ann", "Up", 5), ("ann", "Jaws", 1), ("bo", "Jaws", 5), ("bo", "Big", 2)]
ONE_HOT = [[1, 1, 0], [0, 0, 1], [0, 1, 0], [0, 0, 0]]
TABLE = pd.DataFrame({"item": list(GENRES), "genres": list(GENRES.values())})
FORMS = [
    pd.Series(GENRES),
    {item: set(tags.split("|")) if tags else set() for item, tags in GENRES.items()},
    TABLE,
    TABLE.set_index("item"),
    TABLE.set_index("item")["genres"].str.split("|"),
    pl.from_pandas(TABLE.rename(columns={"item": "film"})),
    pd.DataFrame(ONE_HOT, list(GENRES)).astype({0: bool}),
    dict(zip(GENRES, np.array(ONE_HOT, float), strict=True)),
]


@pytest.mark.parametrize(("width", "density"), [(5, 1), (300, 0.01)])
@pytest.mark.parametrize("is_rated", [True, False])
def test_scores_are_cosines_of_profiles(width, density, is_rated):
    frame = ratings(300, 40, 5000)
    features = sparse.random_array((50, width), density=density, rng=0)
    model = ContentBased(features if density < 1 else features.toarray())
    with pyminer.config_context(memory_limit="1MB"):  # so that the users come in several runs
        model.fit(frame if is_rated else frame[["user", "item"]])
        table, similar = model.query(k=5), model.similar_items(k=1)
    stars, units, baseline = (
        dense(model, frame),
        normalize(features.toarray()),
        Baseline().fit(frame),
    )
    weights = stars - baseline.mean_ - baseline.user_biases_[:, None] if is_rated else stars * 0 + 1
    cosines = normalize(np.nan_to_num(weights) @ units) @ units.T
    assert_best(model, table, np.where(np.isnan(stars), cosines, np.nan), 5)
    nearest = (units @ units.T - 2 * np.eye(50)).max(axis=1)
    np.testing.assert_allclose(similar["similarity"], nearest[nearest > 0], atol=1e-5)
    if not is_rated:
        np.testing.assert_allclose(all_predictions(model), cosines, atol=1e-5)


@pytest.mark.parametrize("features", FORMS)
def test_each_form_of_features_gives_the_same_and_can_be_saved(features, tmp_path):
    expected = ContentBased(GENRES).fit(RATED).query()
    model = ContentBased(features).fit(RATED)
    pd.testing.assert_frame_equal(model.query(), expected)
    pyminer.save(model, tmp_path / "model")
    pd.testing.assert_frame_equal(pyminer.load(tmp_path / "model").fit(RATED).query(), expected)


def test_new_features_are_taken_up_by_partial_fit():
    model = ContentBased(GENRES).fit(RATED).set_params(item_features=GENRES | {"It": "Horror"})
    assert model.partial_fit([]).query_one("bo", 1) == [("It", 1)]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (pd.Series(["a", "b"], ["Up", "Up"]), "'Up' twice"),
        (pd.DataFrame({"year": [1, None]}, ["Up", "Jaws"]), "row 1, column 'year'"),
        ({"Up": [0.5], "Jaws": [0.5, 1.0]}, "differ in length"),
        ({"Alien": "Horror"}, "none of the rated items"),
        ({}, "at least one item"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(ValueError, match=f"item_features.*{message}"):
        ContentBased(features).fit(RATED)


def test_genres_improve_on_the_baseline():
    movies = pd.read_csv(data_path("ratings/ml-latest-small/movies.csv.gz"))
    train, test = split(real("MovieLens"))
    models = ContentBased(movies[["movieId", "genres"]]), Baseline()
    content, baseline = (evaluate(model.fit(train), test)["rmse"] for model in models)
    assert content < baseline - 0.003


def test_a_first_column_of_ids_is_no_feature():
    table = pd.DataFrame({"book_id": range(39, -1, -1), "kind": list("abcd") * 10})
    plain, indexed = (ContentBased(t).fit(ratings()) for t in (table, table.set_index("book_id")))
    assert plain.query().equals(indexed.query())
