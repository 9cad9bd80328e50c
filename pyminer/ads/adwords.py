from collections.abc import Mapping
from typing import Any, Self, Unpack

import numpy as np

from pyminer._checks import check_bool, check_choice, check_seed
from pyminer._events import EventModel
from pyminer._labels import as_arrow, as_column
from pyminer._native.ads import AdWordsCore, Ledger
from pyminer._state import Array, LabelsOf, Offsets, Value, check_state
from pyminer._summary import count
from pyminer._tables import Table, backend_of, make_table
from pyminer._types import Floats
from pyminer.ads._book import Book, read_book
from pyminer.ads._queries import number_queries, read_queries, sales_table
from pyminer.data.files.options import FileKeywords, FileOptions
from pyminer.data.tables import ColumnKey
from pyminer.engines import on_cluster

_RULES = ("greedy", "balance", "generalized")  # in the order of csrc/ads/market.hpp


class AdWords(AdWordsCore, EventModel):
    """Sell each query as it comes to one advertiser, who pays bid * ctr out of a budget.

    A winner must be able to pay in full, and a tie goes to the advertiser listed first among the
    bids. Money is exact to 18 decimals: an amount is the decimal that it prints as.

    Parameters
    ----------
    algorithm
        Who wins. "greedy": the highest bid * ctr. "balance": the most budget left. "generalized":
        the highest bid * ctr * (1 - exp(-f)), where f is the share of the budget left.
    learn_ctr
        Learn each bid's click rate while serving, by Thompson sampling. An advertiser then pays the
        whole bid for each `click`, and nothing for being shown.
    n_jobs
        Threads for reading. By default, all cores.
    random_state
        Seeds the sampling.

    Attributes
    ----------
    revenue_ : float
    spent_ : dict
        What each advertiser has paid.
    sales_ : table (advertiser, keyword, bid, ctr, shown)
        By keyword. With learn_ctr, ctr is the estimate so far, and there is a column clicks.

    Examples
    --------
    >>> bids = [("ann", "x", 1), ("ann", "y", 1), ("bo", "x", 1)]
    >>> market = AdWords("balance").fit(bids, {"ann": 2, "bo": 2})
    >>> [market.select(keyword) for keyword in "xxyy"]
    ['ann', 'bo', 'ann', None]
    >>> market.revenue_, market.optimum(list("xxyy"))
    (3.0, 4.0)
    """

    _state = {
        "advertisers": LabelsOf("n_advertisers"),
        "keywords": LabelsOf("n_keywords"),
        "offsets": Offsets("n_keywords", "n_bids"),
        "bidders": Array(np.int32, "n_bids", below="n_advertisers"),
        "amounts": Array(np.float64, "n_bids"),
        "rates": Array(np.float64, "n_bids"),
        "budgets": Array(np.float64, "n_advertisers"),
        "has_rates": Value(bool),
        "backend": Value(str),
        "rules": Value(tuple),
        "wins": Array(np.int64, "n_bids"),
        "clicks": Array(np.int64, "n_bids"),
        "n_draws": Value(int),
    }

    def __init__(
        self,
        algorithm: str = "generalized",
        *,
        learn_ctr: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.algorithm = algorithm
        self.learn_ctr = learn_ctr
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        bids: Any,
        budgets: Any = None,
        *,
        advertiser: ColumnKey | None = None,
        keyword: ColumnKey | None = None,
        bid: ColumnKey | None = None,
        ctr: ColumnKey | None = None,
        budget: ColumnKey | None = None,
        **options: Unpack[FileKeywords],
    ) -> Self:
        """Take the bids, and start with full budgets.

        Parameters
        ----------
        bids
            Tuples (advertiser, keyword, bid) or (advertiser, keyword, bid, ctr), a frame or files.
        budgets
            A dict, a Series, a table (advertiser, budget), or one amount for all. By default, the
            column budget of the bids, where it is enough to give each advertiser's once.
        advertiser, keyword, bid, ctr, budget
            Columns, by name or number. By default those of these names. Failing that, the first
            three go by their order. Without a ctr, it is 1.
        **options
            For files: format, sep, header, skip, encoding and label_type.
        """
        rule = _RULES.index(check_choice("algorithm", self.algorithm, _RULES))
        learns, seed = check_bool("learn_ctr", self.learn_ctr), check_seed(self.random_state)
        keys = {
            "advertiser": advertiser,
            "keyword": keyword,
            "bid": bid,
            "ctr": ctr,
            "budget": budget,
        }
        with self._monitor():
            ledger = Ledger(
                read_book(bids, budgets, keys, FileOptions(**options)), rule, learns, seed
            )
        with self._gate:
            self._held = ledger
        return self

    def serve(
        self,
        keywords: Any,
        *,
        column: ColumnKey | None = None,
        simulate_clicks: bool = False,
        **options: Unpack[FileKeywords],
    ) -> Table:
        """Sell queries in their order: all of them, or after Ctrl-C none.

        Parameters
        ----------
        keywords
            An iterable, a column, a frame or files. Each line of a plain text file is a query.
        column
            The table's column of keywords. By default its only one, or "keyword" or "query".
        simulate_clicks
            With learn_ctr, draw each click at once from the ctr among the bids, which the
            algorithm does not see.
        **options
            For files, as for `fit`.

        Returns
        -------
        table (keyword, advertiser, price), with a row for each query, under its pandas index. The
        advertiser is a category, and missing where the query went unsold at the price 0.
        """
        ledger = self._ledger
        book = ledger.book
        if check_bool("simulate_clicks", simulate_clicks) and not (
            ledger.learns and book.has_rates
        ):
            raise ValueError("simulate_clicks needs learn_ctr=True, and a ctr among the bids")
        with self._monitor():
            queries = read_queries(keywords, column, book.keywords, options)
            numbers = number_queries(queries, ledger)
            backend = "polars" if "polars" in (book.backend, backend_of(keywords)) else "pandas"
            if backend == "polars":  # fails here, before any money is spent
                as_arrow(book.advertisers.values, "polars")
                queries = as_arrow(as_column(queries), "polars")
            with self._gate:
                prices = ledger.serve(numbers, simulate_clicks)
        sales = sales_table(queries, numbers, prices, ledger, backend)
        if backend == "pandas" and hasattr(keywords, "iloc") and not on_cluster(keywords):
            sales.index = keywords.index  # or pandas would join the sales to other rows
        return sales

    def optimum(
        self, keywords: Any, *, column: ColumnKey | None = None, **options: Unpack[FileKeywords]
    ) -> float:
        """Bound the revenue that any allocation of these queries could earn from the full budgets.

        It is the value of the linear program in which a query can be split among advertisers.
        """
        from pyminer.ads._optimum import solve

        ledger = self._ledger
        book = ledger.book
        if ledger.learns and not book.has_rates:
            book = book._replace(rates=self._estimates(ledger)[2])
        with self._monitor():
            numbers = number_queries(read_queries(keywords, column, book.keywords, options), ledger)
        demand = np.bincount(numbers + 1, minlength=len(book.keywords) + 1)
        return solve(book, demand[1:], ledger.learns)

    @property
    def revenue_(self) -> float:
        with self._gate:
            spent, scale = self._ledger.spent()
        return sum(spent) / scale

    @property
    def spent_(self) -> dict[Any, float]:
        with self._gate:
            (spent, scale), names = self._ledger.spent(), self._ledger.book.advertisers.objects
        return {name: units / scale for name, units in zip(names, spent, strict=True)}

    @property
    def sales_(self) -> Table:
        ledger = self._ledger
        book, (shown, clicks, estimates) = ledger.book, self._estimates(ledger)
        columns = {
            "advertiser": book.advertisers.take(book.bidders),
            "keyword": book.keywords.take(book.bid_keywords),
            "bid": book.amounts,
            "ctr": estimates if ledger.learns else book.rates,
            "shown": shown,
        }
        return make_table(columns | ({"clicks": clicks} if ledger.learns else {}), book.backend)

    def __sklearn_is_fitted__(self) -> bool:
        return self._held is not None

    def _has_learned(self) -> bool:
        return self._held is not None

    def _facts(self) -> str:
        book = self._ledger.book
        bids, advertisers = count(len(book.bidders), "bid"), count(len(book.budgets), "advertiser")
        return f"{bids} by {advertisers}, revenue {self.revenue_:,.2f}"

    def _estimates(self, ledger: Ledger) -> tuple[Any, Any, Floats]:
        with self._gate:
            shown, clicks, _ = ledger.sales()
        return shown, clicks, (clicks + 1) / (shown + 2)

    def _get_state(self) -> dict[str, Any]:
        with self._gate:
            if (ledger := self._held) is None:
                return {}
            sales = dict(zip(("wins", "clicks", "n_draws"), ledger.sales(), strict=True))
        return ledger.book._asdict() | sales | {"rules": (ledger.rule, ledger.learns, ledger.seed)}

    def _set_state(self, state: Mapping[str, Any]) -> None:
        if state:
            check_state(self._state, state)
            ledger = Ledger(Book(*(state[name] for name in Book._fields)), *state["rules"])
            ledger.resume(state["wins"], state["clicks"], state["n_draws"])
            self._held = ledger
