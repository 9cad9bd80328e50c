import copy

import numpy as np

from pyminer.ads import AdWords
from tests.contract import Case

QUERIES = [f"word {number}" for number in np.random.default_rng(0).integers(0, 12, 300)]
BUDGETS = dict.fromkeys(["007", "7", *"abcdef"], 2.5)


def bids():
    random = np.random.default_rng(1)
    pairs = [(who, f"word {k}") for who in BUDGETS for k in random.choice(10, 4, replace=False)]
    return [(*pair, int(random.integers(1, 10)) / 10, 0.25) for pair in pairs], dict(BUDGETS)


def observe(market, **options):
    serving = copy.deepcopy(market)
    sold = serving.serve(QUERIES, **options)
    return sold, serving.revenue_, serving.spent_, serving.sales_, serving.select("word 1")


def case(model, observe, **options):
    return Case(
        model=model,
        data=bids,
        observe=observe,
        empty=([], {}),
        bad_data=[
            (([("a", "tea", -1)], {"a": 1}), "at least 0"),
            (([("a", "tea", 1, 1.5)], {"a": 1}), "at most 1"),
            (([("a", "tea", np.nan)], {"a": 1}), "missing"),
            (([("a", "tea", 1)], {"b": 1}), "'a' has no budget"),
            (([("a", "tea", 1), ("a", "tea", 2)], {"a": 1}), "bids twice"),
            (("missing.csv",), "missing.csv"),
        ],
        **options,
    )


CASES = [
    case(AdWords(), observe, bad_parameters={"algorithm": "auction", "learn_ctr": 1}),
    case(
        AdWords(learn_ctr=True),
        lambda market: observe(market, simulate_clicks=True),
        variant="learning",
    ),
]
