import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer.itemsets import AssociationRules
from tests.itemsets import oracle
from tests.support import data_path

baskets_of_six = st.lists(st.lists(st.integers(0, 5), max_size=6), max_size=30)
tenths = st.integers(0, 10).map(lambda n: Fraction(n, 10))


def sides(model):
    found = list(zip(model.rules_["antecedent"], model.rules_["consequent"], strict=True))
    assert len(set(found)) == len(found)
    return set(found)


@given(baskets_of_six, st.integers(1, 4), tenths, tenths, st.integers(1, 5), st.integers(2, 6))
def test_matches_brute_force(baskets, min_count, confidence, half_lift, max_consequent, max_len):
    model = AssociationRules(
        min_count,
        min_confidence=float(confidence),
        min_lift=float(2 * half_lift),
        max_consequent=max_consequent,
        max_len=max_len,
    ).fit(baskets)
    assert sides(model) == {
        (left, right)
        for (left, right), (_, sure, share) in oracle.rules(baskets, min_count).items()
        if sure >= confidence and sure / share >= 2 * half_lift
        if len(right) <= max_consequent and len(left + right) <= max_len
    }


@given(baskets_of_six)
def test_measures_and_order(baskets):
    rules = AssociationRules(2, min_confidence=0).fit(baskets).rules_
    expected = oracle.rules(baskets, 2)
    for left, right, *measures in rules.itertuples(index=False):
        count, confidence, share = expected[left, right]
        support = Fraction(count, len(baskets))
        conviction = (1 - share) / (1 - confidence) if confidence < 1 else math.inf
        leverage = support - support / confidence * share
        exact = (
            count,
            support,
            confidence,
            confidence / share,
            leverage,
            conviction,
            confidence - share,
        )
        assert measures == [float(measure) for measure in exact]
    keys = list(zip(rules["confidence"], rules["count"], strict=True))
    assert keys == sorted(keys, reverse=True)


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "pcy", "son", "toivonen"])
@given(baskets_of_six, st.sets(st.integers(0, 5), min_size=1, max_size=3))
def test_consequents_only_filter(algorithm, baskets, allowed):
    baskets = [*baskets, list(allowed)]
    every = AssociationRules(2, min_confidence=0.3).fit(baskets).to_arrow().to_pylist()
    model = AssociationRules(2, min_confidence=0.3, consequents=allowed, algorithm=algorithm)
    expected = [rule for rule in every if set(rule["consequent"]) <= allowed]
    assert model.fit(baskets).to_arrow().to_pylist() == expected


def test_consequents_are_pushed_into_the_mining():
    baskets = [range(40)] * 3 + [[0, 1, "goal"]] * 2
    model = AssociationRules(2, consequents=["goal"], min_confidence=0.4).fit(baskets)
    assert sides(model) == {((0,), ("goal",)), ((1,), ("goal",)), ((0, 1), ("goal",))}


@given(baskets_of_six)
def test_prune(baskets):
    rules = oracle.rules(baskets, 2)
    assert sides(AssociationRules(2, min_confidence=0.25, prune=True).fit(baskets)) == {
        (left, right)
        for (left, right), (_, confidence, _) in rules.items()
        if confidence >= 0.25
        if all(rules[part, right][1] < confidence for part in oracle.subsets(left, len(left) - 1))
    }


@given(baskets_of_six, st.sets(st.integers(0, 6)))
def test_query_offers_each_item_by_its_best_rule(baskets, basket):
    best = {}
    for (left, (item, *more)), (_, confidence, _) in oracle.rules(baskets, 2).items():
        if not more and item not in basket and set(left) <= basket and confidence >= 0.5:
            best[item] = max(best.get(item, 0), float(confidence))
    model = AssociationRules(2).fit(baskets)
    offers = model.query(basket)
    assert dict(zip(offers["item"], offers["confidence"], strict=True)) == best
    assert model.query(basket, k=2)["confidence"].tolist() == sorted(best.values())[::-1][:2]


def test_support_is_that_of_both_sides():
    baskets = [["tea", "jam"]] * 2 + [["tea"]] * 2 + [["rye"]] * 6
    assert AssociationRules(0.3).fit(baskets).rules_.shape == (0, 9)


def test_too_many_rules_are_refused():
    with (
        pyminer.config_context(memory_limit="50MB"),
        pytest.raises(MemoryError, match="max_consequent"),
    ):
        AssociationRules(1).fit([range(16)])


def test_groceries():
    model = AssociationRules(0.01, min_confidence=0.5).fit(data_path("baskets/groceries.csv.gz"))
    best = model.rules_.iloc[0]
    assert len(model.rules_) == 15
    assert (best["antecedent"], best["consequent"], best["count"]) == (
        ("citrus fruit", "root vegetables"),
        ("other vegetables",),
        102,
    )
