import io

import pandas as pd
import pytest

import pyminer
from pyminer.recommend import Baseline, ContentBased, ImplicitALS, ItemKNN, MatrixFactorization
from tests.recommend.samples import ratings
from tests.support import ROOT, run_command

PURCHASES = ROOT / "examples" / "data" / "purchases.csv"
COLUMNS = "--user-column customer --item-column article --rating-column quantity"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings().to_csv("ratings.csv", index=False)
    pd.DataFrame({"item": range(45), "kind": list("abc") * 15}).to_csv("items.csv", index=False)


def recommend(options, file="ratings.csv"):
    run = run_command("recommend", file, *options.split())
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out), dtype=None if file == "ratings.csv" else {"user": str})


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("", MatrixFactorization()),
        ("--model als --n-factors 4", ImplicitALS(4)),
        ("--model item-knn --n-neighbors 5 --similarity cosine", ItemKNN(5, similarity="cosine")),
        ("--model baseline", Baseline()),
        ("--item-features items.csv", ContentBased("items.csv")),
    ],
)
def test_it_answers_as_the_models_do(options, model):
    model.fit("ratings.csv")
    found = recommend(f"{options} --user 7 --user 99 -k 3")
    pd.testing.assert_frame_equal(found, model.query([7, 99], 3), check_dtype=False)
    found = recommend(f"{options} --similar-to 7")
    pd.testing.assert_frame_equal(found, model.similar_items(7), check_dtype=False)


def test_quantities_are_counts_and_beat_popularity():
    table = recommend(f"{COLUMNS} --time-column date --evaluate time", PURCHASES)
    assert table["measure"].tolist() == ["precision", "recall", "ndcg"]
    assert (table["model"] > 1.5 * table["popularity"]).all()


def test_a_saved_model_takes_the_next_day(tmp_path):
    assert len(recommend(f"{COLUMNS} --save model", PURCHASES)) == 1000
    (tmp_path / "today.csv").write_text("Order,Customer,Article,Quantity\n1,10001,Yeast,2\n")
    table = recommend(
        "--resume model --save model --user 10001 --item Flour --item Yeast", "today.csv"
    )
    assert table[["user", "item", "fallback"]].values.tolist() == [["10001", "Flour", False]]
    assert len(pyminer.load("model").users_) == 101


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--alpha 2", "--alpha does not apply to --model factorization"),
        ("--model content", "needs --item-features"),
        ("--evaluate random --user 1", "not both"),
        ("--evaluate random --save model", "no --save"),
        ("--resume model --n-factors 3", "cannot change"),
        ("--similar-to 999", "unknown item 999"),
        ("--save ratings.csv", "is an input"),
        ("--item-features items.csv -o items.csv", "is an input"),
    ],
)
def test_mistakes_are_named(options, message):
    run = run_command("recommend", "ratings.csv", *options.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.mark.parametrize(
    ("column", "model"), [({"value": 1}, "ImplicitALS"), ({"discount": 2}, "MatrixFactorization")]
)
def test_the_default_model_suits_the_values(column, model):
    ratings()[["user", "item"]].assign(**column).to_csv("log.csv", index=False)
    assert model in run_command("recommend", "log.csv").err


def test_a_shops_export_needs_no_options():
    assert recommend("", PURCHASES).equals(recommend(COLUMNS, PURCHASES))
