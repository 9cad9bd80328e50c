"""AdWords beside a plain Python loop, which also counts money in integers."""

import math
from functools import cache

import numpy as np
import pandas as pd
import pytest

from pyminer.ads import AdWords
from tests.support import data_path


@cache
def market(name):
    """The bids with their budgets, and the queries."""
    if name.startswith("course"):
        bids = pd.read_csv(
            data_path("ads/bidder_dataset.csv"),
            header=0,
            names=["advertiser", "keyword", "bid", "budget"],
        )
        queries = pd.read_csv(data_path("ads/queries.txt.gz"), names=["keyword"])["keyword"]
        n_copies = 40 if "40" in name else 1
        return bids.assign(budget=bids["budget"] * n_copies), pd.concat(
            [queries] * n_copies, ignore_index=True
        )
    random = np.random.default_rng(0)
    pairs = np.unique(random.integers([2000, 1000], size=(30_000, 2)), axis=0)
    words = np.array([f"keyword {number}" for number in range(1000)], object)
    bids = pd.DataFrame({"advertiser": pairs[:, 0], "keyword": words[pairs[:, 1]]})
    bids = bids.assign(bid=random.integers(5, 200, len(bids)) / 100, budget=100 + pairs[:, 0] % 200)
    return bids, pd.Series(random.choice(words, 300_000))


class PlainAdWords:
    def __init__(self, algorithm, bids):
        self.algorithm, self.offers, self.budgets = algorithm, {}, {}
        for who, keyword, bid, budget in bids.itertuples(index=False):
            self.offers.setdefault(keyword, []).append((who, round(100 * bid)))
            self.budgets.setdefault(who, None if math.isnan(budget) else round(100 * budget))

    def serve(self, queries):
        budgets, left, winners, prices = self.budgets, dict(self.budgets), [], []
        is_greedy, is_balance = self.algorithm == "greedy", self.algorithm == "balance"
        for query in queries:
            winner, price, top = None, 0, 0
            for who, bid in self.offers.get(query, ()):
                if bid <= left[who]:
                    if is_greedy:
                        score = bid
                    elif is_balance:
                        score = left[who]
                    else:
                        score = bid * (1 - math.exp(-left[who] / budgets[who]))
                    if score > top:
                        winner, price, top = who, bid, score
            if winner is not None:
                left[winner] -= price
            winners.append(winner), prices.append(price)
        return winners, prices


@pytest.mark.parametrize(
    ("name", "algorithm", "form"),
    [
        ("course data", "generalized", "strings"),
        ("course data × 40", "greedy", "strings"),
        ("course data × 40", "balance", "strings"),
        ("course data × 40", "generalized", "strings"),
        ("course data × 40", "generalized", "categories"),
        ("course data × 40", "generalized", "select calls"),
        ("30 bids a keyword", "greedy", "strings"),
        ("30 bids a keyword", "generalized", "strings"),
    ],
)
def test_serve(race, request, name, algorithm, form):
    bids, queries = market(name)
    listed, plain = queries.tolist(), PlainAdWords(algorithm, bids)
    column = queries.astype("category") if form == "categories" else queries
    # Both sides have read the bids before the clock starts.
    markets = [AdWords(algorithm).fit(bids) for _ in range(request.config.getoption("rounds"))]
    unused = iter(markets)

    def ours():
        model = next(unused)
        return model, list(map(model.select, listed)) if form == "select calls" else model.serve(
            column
        )

    def check(ours, peers):
        assert ours[0].revenue_ == sum(peers["Python"][1]) / 100
        return f"the same revenue, {ours[0].revenue_:,}"

    job = f"AdWords, {algorithm}, {name}: {len(queries):,} {form}"
    race(
        job, ours, {"Python": lambda: plain.serve(listed)}, check, None if "calls" in form else 100
    )
