import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import pyminer
from pyminer.itemsets import FrequentItemsets
from tests.itemsets import oracle
from tests.itemsets.oracle import listed, small_baskets
from tests.support import data_path

EXACT = ["auto", "eclat", "apriori", "pcy", "son", "toivonen"]
KINDS = ["all", "closed", "maximal"]
each_algorithm = pytest.mark.parametrize("algorithm", EXACT)
lengths = st.none() | st.integers(1, 4)


@each_algorithm
@given(small_baskets, st.integers(1, 6), st.sampled_from(KINDS), lengths)
def test_matches_brute_force(algorithm, baskets, min_count, kind, max_len):
    model = FrequentItemsets(min_count, kind=kind, max_len=max_len, algorithm=algorithm)
    assert listed(model.fit(baskets)) == oracle.itemsets(baskets, min_count, kind, max_len)


@pytest.mark.parametrize(
    ("name", "min_support", "sizes"),
    [
        ("chess", 0.9, (622, 498, 34)),
        ("chess", 2557, (8227, 5083, 226)),
        ("chess", 0.7, (48731, 23892, 891)),
        ("chess", 1918, (254944, 98392, 3323)),
        ("retail", 0.01, (159, 159, 78)),
        ("retail", 441, (580, 580, 284)),
        ("retail", 89, (7589, 7572, 3452)),
        ("retail", 88, (7712, 7695, 3507)),
        ("T10I4D100K", 0.01, (385, 385, 370)),
        ("T10I4D100K", 500, (1073, 1073, 585)),
        ("T10I4D100K", 0.001, (27532, 26806, 4054)),
    ],
)
def test_known_counts(name, min_support, sizes):
    baskets = pyminer.Baskets(data_path(f"baskets/{name}.dat.gz"))
    for kind, size in zip(KINDS, sizes, strict=True):
        expected = FrequentItemsets(min_support, kind=kind).fit(baskets).to_arrow()
        assert len(expected) == size
        for algorithm in EXACT[2:] if kind == "all" and size < 50_000 else ["apriori"]:
            model = FrequentItemsets(min_support, kind=kind, algorithm=algorithm)
            assert model.fit(baskets).to_arrow() == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n_rows", "shares", "min_count"),
    [
        (30_000, [0.9] * 6 + [0.4] * 4, 300),  # few distinct rows, so weighted bit sets
        (30_000, [0.6] * 5 + [0.12] * 16, 40),  # weighted rows
        (20_000, [0.7] * 4 + [0.02] * 100, 8),  # rows that merge only once they are projected
        (3_000, [1.0] + [0.004] * 900, 2),  # rows at every depth
    ],
)
def test_each_layout_of_the_depth_first_search(kind, n_rows, shares, min_count):
    flags = np.random.default_rng(1).random((n_rows, len(shares))) < shares
    found = FrequentItemsets(min_count, kind=kind).fit(flags).to_arrow()
    assert (
        found == FrequentItemsets(min_count, kind=kind, algorithm="apriori").fit(flags).to_arrow()
    )
    for row in found.take(np.arange(0, len(found), len(found) // 20 + 1)).to_pylist():
        assert flags[:, row["items"]].all(axis=1).sum() == row["count"]


@pytest.mark.parametrize("algorithm", [*EXACT, "sample"])
class TestReportedFaults:
    def test_threshold_survives_rounding(self, algorithm):
        model = FrequentItemsets(0.07, algorithm=algorithm).fit(
            [["tea", "jam"]] * 7 + [["rye"]] * 93
        )
        assert listed(model) == [(("rye",), 93), (("jam",), 7), (("tea",), 7), (("jam", "tea"), 7)]

    def test_items_in_every_basket(self, algorithm):
        model = FrequentItemsets(1, algorithm=algorithm).fit([{1, 2}, {1, 2}, {1}])
        assert listed(model) == [((1,), 3), ((2,), 2), ((1, 2), 2)]

    def test_exponential_output_is_refused(self, algorithm):
        baskets = [range(40)] * 2
        with pytest.raises(MemoryError, match=r"min_support.*max_len.*top_k.*kind"):
            FrequentItemsets(0.5, algorithm=algorithm).fit(baskets)
        assert (
            len(FrequentItemsets(0.5, max_len=2, algorithm=algorithm).fit(baskets).itemsets_) == 820
        )

    def test_nothing_frequent(self, algorithm):
        model = FrequentItemsets(0.5, algorithm=algorithm).fit([["a"], ["b"], ["c"]])
        assert list(model.itemsets_.columns) == ["items", "count", "support"]
        assert (len(model.itemsets_), model.transform([["a"]]).shape) == (0, (1, 0))


def test_counts_of_maximal_sets():
    model = FrequentItemsets(1, kind="maximal").fit(map(set, ["pq", "pr", "pr", "r", "r"]))
    assert listed(model) == [(("p", "r"), 2), (("p", "q"), 1)]


@pytest.mark.parametrize("kind", KINDS[1:])
def test_one_long_set_is_no_explosion(kind):
    assert listed(FrequentItemsets(0.5, kind=kind).fit([range(40)] * 2)) == [(tuple(range(40)), 2)]


@pytest.mark.parametrize("algorithm", ["auto", "apriori"])
@given(small_baskets, st.integers(1, 60), st.sampled_from(KINDS[:2]), lengths)
def test_top_k_is_the_head_of_the_table(algorithm, baskets, k, kind, max_len):
    model = FrequentItemsets(top_k=k, kind=kind, max_len=max_len, algorithm=algorithm)
    assert listed(model.fit(baskets)) == oracle.itemsets(baskets, 1, kind, max_len)[:k]


def test_top_k_keeps_to_a_support_only_if_one_is_given(tmp_path):
    baskets = [["rare"]] + [["common"]] * 999
    pyminer.save(FrequentItemsets(top_k=2), tmp_path / "model")
    assert len(pyminer.load(tmp_path / "model").fit(baskets).itemsets_) == 2
    assert len(FrequentItemsets(0.01, top_k=2).fit(baskets).itemsets_) == 1


def test_top_k_among_exponentially_many_ties():
    model = FrequentItemsets(top_k=50).fit([range(40)] * 2 + [[38, 39]])
    head = [((38,), 3), ((39,), 3), ((38, 39), 3)]
    assert listed(model) == head + [((n,), 2) for n in range(38)] + [
        ((0, n), 2) for n in range(1, 10)
    ]


@pytest.mark.parametrize(("name", "k", "min_count"), [("chess", 8227, 2557), ("retail", 7589, 89)])
def test_top_k_on_real_data(name, k, min_count):
    baskets = pyminer.Baskets(data_path(f"baskets/{name}.dat.gz"))
    model = FrequentItemsets(top_k=k).fit(baskets)
    assert model.min_count_ == min_count
    assert model.to_arrow() == FrequentItemsets(min_count).fit(baskets).to_arrow()


@given(small_baskets, st.sets(st.integers(0, 9), max_size=4), st.sampled_from(KINDS[:2]))
def test_query(baskets, items, kind):
    count = sum(items <= set(basket) for basket in baskets)
    expected = count if count >= 2 or not items else 0
    assert FrequentItemsets(2, kind=kind).fit(baskets).query(items) == expected


def test_query_never_guesses():
    baskets = [[1, 2, 3]] * 2 + [[1]]
    with pytest.raises(ValueError, match="max_len=2"):
        FrequentItemsets(2, max_len=2).fit(baskets).query([1, 2, 3])
    with pytest.raises(ValueError, match="maximal"):
        FrequentItemsets(2, kind="maximal").fit(baskets).query([1])
    with pytest.raises(ValueError, match=r"'1' \(a str; the labels are int"):
        FrequentItemsets(2).fit(baskets).query(["1"])


@given(small_baskets, small_baskets)
def test_transform(baskets, others):
    model = FrequentItemsets(2).fit(baskets)
    expected = [[set(items) <= set(basket) for items, _ in listed(model)] for basket in others]
    assert model.transform(others).toarray().tolist() == expected


def test_transform_sums_to_the_counts_on_real_data():
    path = data_path("baskets/retail.dat.gz")
    model = FrequentItemsets(200).fit(path)
    assert model.transform(path).sum(axis=0).tolist() == model.itemsets_["count"].tolist()


def test_features_in_a_grid_search():
    baskets = [["a", "b"], ["a"], ["b"], []] * 10
    pipeline = make_pipeline(FrequentItemsets(), LogisticRegression(C=100))
    search = GridSearchCV(pipeline, {"frequentitemsets__max_len": [1, 2]}, cv=2)
    search.fit(baskets, [0, 1, 1, 0] * 10)
    assert (search.best_params_, search.best_score_) == ({"frequentitemsets__max_len": 2}, 1)
    assert "a & b" in search.best_estimator_[0].get_feature_names_out()


def test_labels_keep_their_types():
    model = FrequentItemsets(1, max_len=1).fit([["007", "7", 7, (7, 0)]])
    assert model.itemsets_["items"].tolist() == [(7,), ("007",), ("7",), ((7, 0),)]


def test_the_table_is_of_the_kind_that_came_in():
    rows = {"items": [["tea", "jam"], ["tea"]]}
    expected = {"items": [["tea"]], "count": [2], "support": [1.0]}
    assert (
        FrequentItemsets(2).fit(pl.DataFrame(rows)).itemsets_.to_dict(as_series=False) == expected
    )
    assert isinstance(FrequentItemsets(2).fit(pd.DataFrame(rows)).itemsets_, pd.DataFrame)
