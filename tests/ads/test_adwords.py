import math
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer.ads import AdWords, max_matching
from tests.support import data_path

ALGORITHMS = ["greedy", "balance", "generalized"]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def winners_of(table):
    return [None if pd.isna(who) else who for who in table["advertiser"].to_list()]


def plain_serve(algorithm, bids, budgets, queries):
    budgets = {who: Fraction(str(amount)) for who, amount in budgets.items()}
    left, winners, offers = dict(budgets), [], {}
    order = {who: at for at, who in enumerate(dict.fromkeys(who for who, *_ in bids))}
    for who, keyword, bid, ctr in sorted(bids, key=lambda bid: order[bid[0]]):
        offers.setdefault(keyword, []).append((who, Fraction(str(bid)) * Fraction(str(ctr))))
    score = {
        "greedy": lambda who, price: price,
        "balance": lambda who, price: left[who],
        "generalized": lambda who, price: price * -math.expm1(-left[who] / budgets[who]),
    }[algorithm]
    for query in queries:
        able = [(who, price) for who, price in offers.get(query, []) if 0 < price <= left[who]]
        winner, price = max(able, key=lambda offer: score(*offer), default=(None, 0))
        winners.append(winner)
        if able:
            left[winner] -= price
    return winners, {who: float(budgets[who] - left[who]) for who in budgets}


@given(
    st.sampled_from(ALGORITHMS),
    st.dictionaries(
        st.tuples(st.sampled_from("abcdefghijkl"), st.integers(0, 2)),
        st.tuples(st.sampled_from([0, 0.1, 0.2, 0.3, 1.25]), st.sampled_from([1, 0.5, 0.07])),
        min_size=1,
    ),
    st.lists(st.sampled_from([0, 0.3, 1, 2.5]), min_size=12, max_size=12),
    st.lists(st.integers(0, 3), max_size=80),
)
def test_equals_a_plain_loop_in_fractions(algorithm, offers, amounts, queries):
    bids = [(*pair, *terms) for pair, terms in offers.items()]
    budgets = dict(zip("abcdefghijkl", amounts, strict=True))
    winners, spent = plain_serve(algorithm, bids, budgets, queries)
    batch, single = (AdWords(algorithm).fit(bids, budgets) for _ in range(2))
    sold = batch.serve(queries)
    assert winners_of(sold) == [single.select(query) for query in queries] == winners
    assert batch.spent_ == single.spent_ == spent
    assert sold["keyword"].to_list() == queries
    assert sold["price"].sum() == pytest.approx(batch.revenue_)
    assert batch.revenue_ <= batch.optimum(queries)


@each_algorithm
def test_a_keyword_with_many_bidders_resumes_anywhere(algorithm):
    random = np.random.default_rng(0)
    bids = [(who, "hub", int(random.integers(1, 6)) / 10, 1) for who in range(300)]
    bids += [(who, "own", 0.2, 1) for who in range(20)]
    budgets = {who: int(random.integers(1, 3)) / 5 for who in range(300)}
    queries = random.choice(["hub", "own"], 260, p=[0.9, 0.1]).tolist()
    market = AdWords(algorithm).fit(bids, budgets)
    first = winners_of(market.serve(queries[:200]))
    rest = winners_of(pickle.loads(pickle.dumps(market)).serve(queries[200:]))
    assert first + rest == plain_serve(algorithm, bids, budgets, queries)[0]


@pytest.mark.parametrize(
    ("algorithm", "revenue"),
    [("greedy", 16_734.6), ("balance", 12_314.9), ("generalized", 17_671.4)],
)
def test_the_course_data(algorithm, revenue):
    bids, queries = data_path("ads/bidder_dataset.csv"), data_path("ads/queries.txt.gz")
    for table in (bids, pd.read_csv(bids)):
        market = AdWords(algorithm).fit(table)
        assert len(market.serve(queries)) == 23_945
        assert market.revenue_ == revenue
    assert revenue < market.optimum(queries) <= 17_850


@pytest.mark.parametrize(("algorithm", "ratio"), [("greedy", 1 / 2), ("balance", 3 / 4)])
def test_the_worst_case_of_two_advertisers(algorithm, ratio):
    market = AdWords(algorithm).fit([("b", "x", 1), ("b", "y", 1), ("a", "x", 1)], 100)
    queries = ["x"] * 100 + ["y"] * 100
    market.serve(queries)
    assert market.revenue_ / market.optimum(queries) == ratio


@pytest.mark.parametrize("algorithm", ["balance", "generalized"])
def test_1_minus_1_over_e_in_the_limit(algorithm):
    n, budget = 100, 500
    bids = [(who, keyword, 1) for keyword in range(n) for who in range(keyword, n)]
    market, queries = AdWords(algorithm).fit(bids, budget), np.repeat(np.arange(n), budget)
    market.serve(queries)
    assert market.optimum(queries) == pytest.approx(n * budget)
    assert 1 - 1 / np.e < market.revenue_ / (n * budget) < 1 - 1 / np.e + 0.005


def test_only_plain_balance_ignores_the_size_of_a_bid():
    bids, budgets = [("a", "x", 1), ("b", "x", 10)], {"a": 110, "b": 100}
    sold = {
        name: AdWords(name).fit(bids, budgets).serve(["x"] * 10)["price"].sum()
        for name in ALGORITHMS
    }
    assert sold == {"greedy": 100, "balance": 10, "generalized": 100}


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1))
def test_the_optimum_of_unit_bids_is_a_maximum_matching(edges):
    market = AdWords().fit([(*edge, 1) for edge in sorted(edges)], 1)
    assert market.optimum(range(7)) == pytest.approx(len(max_matching(sorted(edges))))


@pytest.mark.parametrize(
    ("bid", "budget", "n_sold"),
    [
        (0.1, 0.3, 3),
        (np.array([0.1], np.float32), 1, 10),
        (Decimal("0.07"), Decimal("0.21"), 3),
        (0.1 + 0.2, 0.9, 2),
        (1e-9, 3e-9, 3),
        (1e17, 1e18, 10),
        (2, 1.99, 0),
    ],
)
def test_money_is_exact(bid, budget, n_sold):
    bids = {"advertiser": ["a"], "keyword": ["x"], "bid": bid if np.ndim(bid) else [bid]}
    market = AdWords().fit(bids, {"a": budget})
    assert winners_of(market.serve(["x"] * 12)) == ["a"] * n_sold + [None] * (12 - n_sold)
    assert market.spent_["a"] <= float(budget)


def test_a_huge_budget_costs_the_others_no_decimals():
    market = AdWords().fit([("a", "x", 1e-7, 0.3), ("b", "y", 1, 1)], {"a": 9e-8, "b": 1e18})
    market.serve(["x"] * 5 + ["y"])
    assert market.spent_ == {"a": 9e-8, "b": 1}


def test_a_keyword_without_bids_goes_unsold():
    market = AdWords().fit([("a", "7", 1)], 5)
    assert [market.select(keyword) for keyword in ("rye", None, "007")] == [None] * 3
    sold = market.serve(["rye", None, "7"])
    assert (winners_of(sold), sold["price"].to_list()) == ([None, None, "a"], [0, 0, 1])
    for call in (lambda: market.select(7), lambda: market.serve([7])):
        with pytest.raises(ValueError, match="the labels are str"):
            call()


def test_keywords_that_differ_in_one_byte_at_any_length():
    words = [
        "",
        "\0",
        "thé",
        *("x" * n + "y" + "x" * m for n in range(40) for m in range(0, 40, 3)),
    ]
    market = AdWords().fit([(at, word, 1) for at, word in enumerate(words) if at % 2 == 0], 5)
    expected = [None if at % 2 else at for at in range(len(words))]
    chunks = pd.concat([pd.Series(words), pd.Series(words[::-1])])
    assert winners_of(market.serve(chunks)) == expected + expected[::-1]


def test_any_form_of_table(tmp_path):
    (tmp_path / "bids.csv").write_text(
        "CTR;Keyword;Advertiser;Bid\n0,5;red tea;007;2\n1;42;7;0,5\n"
    )
    (tmp_path / "budgets.csv").write_text("advertiser,budget\n7,5\n007,5\n")
    (tmp_path / "queries.txt").write_text("red tea\r\n42 \r\n\r\nrye, sliced\r\n")
    (tmp_path / "queries.csv").write_text("time,query\n1,red tea\n2,42\n3,rye\n")
    rows = [("007", "red tea", 2, 0.5), ("7", "42", 0.5, 1)]
    frame = pd.DataFrame(rows, columns=["advertiser", "keyword", "bid", "ctr"])
    for bids, budgets, queries in [
        (tmp_path / "bids.csv", tmp_path / "budgets.csv", tmp_path / "queries.txt"),
        (frame.to_dict("records"), pd.Series({"7": 5, "007": 5}), tmp_path / "queries.csv"),
        (frame.assign(budget=5), None, pd.Series(["red tea", "42", "rye"], dtype="category")),
        (pl.from_pandas(frame), [("7", 5), ("007", 5)], pl.Series(["red tea", "42", "rye"])),
    ]:
        market = AdWords().fit(bids, budgets)
        sold = market.serve(queries)
        assert (winners_of(sold), market.revenue_) == (["007", "7", None], 1.5)
        pyminer.write(sold, tmp_path / "sold.csv")
        assert "red tea,007,1" in (tmp_path / "sold.csv").read_text().replace('"', "")
    assert isinstance(sold, pl.DataFrame)


def test_click_rates_are_learned():
    bids = [("loud", "x", 3, 0.01), ("apt", "x", 1, 0.1), ("dull", "x", 2, 0.02)]
    market, queries = AdWords(learn_ctr=True).fit(bids, 10**6), ["x"] * 30_000
    sold = market.serve(queries, simulate_clicks=True)
    assert market.revenue_ == sold["price"].sum() > 0.9 * market.optimum(queries)
    assert market.sales_.set_index("advertiser")["ctr"]["apt"] == pytest.approx(0.1, abs=0.01)


@each_algorithm
def test_late_clicks_never_overspend(algorithm):
    market = AdWords(algorithm, learn_ctr=True).fit([("a", "x", 2)], 5)
    assert [market.select("x") for _ in range(4)] == ["a"] * 4
    assert market.revenue_ == 0
    assert [market.click("x", "a") for _ in range(4)] == [2, 2, 1, 0]
    market = pickle.loads(pickle.dumps(market))
    assert (market.revenue_, market.select("x")) == (5, None)
    for ad in [("x", "a"), ("y", "a"), ("x", "b")]:
        with pytest.raises(ValueError, match="no ad"):
            market.click(*ad)


def test_a_learning_market_resumes_to_the_same_choices():
    bids = [(who, "x", 1 + who / 10, 0.5) for who in range(6)]
    market = AdWords(learn_ctr=True).fit(bids, {who: 4 + 20 * who for who in range(6)})
    market.serve(["x"] * 200, simulate_clicks=True)
    twins = pickle.loads(pickle.dumps(market)), market
    assert len({tuple(winners_of(m.serve(["x"] * 200, simulate_clicks=True))) for m in twins}) == 1


def test_altered_sales_are_refused():
    state = AdWords().fit([("a", "x", 1)], 5).__getstate__()
    for change in (
        {"wins": np.array([6])},
        {"wins": np.array([-1])},
        {"amounts": np.array([np.nan])},
    ):
        with pytest.raises(ValueError, match=r"do not fit|out of range"):
            AdWords().__setstate__(state | change)


def test_threads_spend_each_budget_once():
    market = AdWords().fit([(who, "x", 0.1) for who in "abc"], 1000)

    def work(_):
        sold = [market.serve(["x"] * 2000)["advertiser"].count() for _ in range(4)]
        return sum(sold) + sum(market.select("x") is not None for _ in range(2000))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(4))) == 30_000
    assert market.revenue_ == 3000


@contextmanager
def ctrl_c_after(seconds):
    """The block must be interrupted. Yields the time of the signal."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            yield time.monotonic() + seconds
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.process
def test_ctrl_c_sells_nothing():
    market = AdWords(learn_ctr=True).fit([(who, 0, 1, 0.5) for who in range(1000)], 10**6)
    before, queries = pickle.dumps(market), np.zeros(10**6, int)
    with ctrl_c_after(0.2):
        market.serve(queries, simulate_clicks=True)
    assert pickle.dumps(market) == before


@pytest.mark.process
def test_ctrl_c_stops_the_solver():
    random = np.random.default_rng(0)
    pairs = np.unique(random.integers(5000, size=(60_000, 2)), axis=0)
    market = AdWords().fit(np.c_[pairs, random.integers(1, 99, len(pairs))], 900)
    market.optimum([])  # imports SciPy's solver
    before = psutil.Process().children()
    with ctrl_c_after(0.2) as sent:
        market.optimum(np.arange(60_000) % 5000)
    assert time.monotonic() - sent < 1.5
    assert all(child in before or child.wait(5) for child in psutil.Process().children())


@pytest.mark.process
def test_the_optimum_is_the_same_in_another_process(monkeypatch):
    monkeypatch.setattr("pyminer.ads._optimum._QUICK_BIDS", 0)
    assert AdWords().fit([("a", "x", 2), ("b", "x", 1)], 3).optimum(["x"] * 3) == 4.5


def test_files_without_a_header_keep_their_first_row(tmp_path):
    files = {
        "bids": "1,x,1.5\n2,x,1\n3,y,2\n",
        "budgets": "1,3\n2,5\n3,2\n",
        "queries": "x\nx\nx\ny\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    for label_type in (None, str):
        market = AdWords("greedy")
        market.fit(tmp_path / "bids.csv", tmp_path / "budgets.csv", label_type=label_type)
        assert winners_of(market.serve(tmp_path / "queries.csv")) == [
            *map(label_type or int, "1123")
        ]


def test_a_column_is_not_guessed_among_several():
    bids = pd.DataFrame({"campaign": [701], "advertiser": "a", "keyword": "x", "max_cpc": 0.5})
    with pytest.raises(ValueError, match="column of the bid in the frame: campaign, max_cpc"):
        AdWords().fit(bids, 1000)
    with pytest.raises(ValueError, match="column of the budget"):
        AdWords().fit(bids, bids[["campaign", "advertiser", "max_cpc"]], bid="max_cpc")
    assert AdWords().fit(bids, 1000, bid="max_cpc").optimum(["x"]) == 0.5


def test_sales_line_up_with_a_sorted_frame():
    log = pd.DataFrame({"query": ["x", "y"], "time": [2, 1]}).sort_values("time")
    for queries in (log, log["query"]):
        sold = AdWords().fit([("a", "x", 1)], 5).serve(queries)
        assert log.assign(price=sold["price"])["price"].to_list() == [0, 1]


def test_counts_are_not_taken_for_queries():
    with pytest.raises(TypeError, match="not a dict"):
        AdWords().fit([("a", "x", 1)], 5).optimum({"x": 3})


def test_greedy_mixes_single_sales_with_batches():
    market = AdWords("greedy").fit([("a", "x", 2), ("b", "x", 1)], {"a": 4, "b": 2})
    sold = [*winners_of(market.serve(["x"])), market.select("x"), market.select("x")]
    assert sold + winners_of(market.serve(["x"] * 2)) == ["a", "a", "b", "b", None]
    assert winners_of(AdWords("greedy").fit([], {}).serve(["x"])) == [None]
