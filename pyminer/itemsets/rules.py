from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pyminer._checks import check_bool, check_float, check_int
from pyminer._labels import as_column
from pyminer._model import fitting, querying
from pyminer._native import itemsets as native
from pyminer._state import Array
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._tables import Picked, ResultColumns, Table, make_arrow_table
from pyminer._types import AnyArray, Integers
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._mined import MinedItemsets
from pyminer.itemsets._miner import Miner, check_limit, check_support
from pyminer.itemsets._ranked import Goal

_MEASURES = ("count", "support", "confidence", "lift", "leverage", "conviction", "interest")


class AssociationRules(MinedItemsets):
    """Find rules such as "baskets with tea also hold jam".

    Parameters
    ----------
    min_support
        Of both sides together. A float is a share of the baskets, and an int a count.
    min_confidence, min_lift
        Inclusive and exact, as min_support is.
    max_len
        The most items on both sides together.
    max_consequent
        The most items on the right.
    consequents
        The only items allowed on the right. Only the baskets that hold one are mined.
    prune
        Drop a rule if one with the same consequent and a part of its antecedent is as confident.
    algorithm, n_jobs, random_state
        As in `FrequentItemsets`.

    Attributes
    ----------
    rules_ : table
        The columns are antecedent, consequent, count, support, confidence, lift, leverage,
        conviction and interest. By descending confidence, then by descending count.
    passes_, n_baskets_, min_count_, highest_support_, is_exact_
        As in `FrequentItemsets`.

    Examples
    --------
    >>> baskets = [["tea", "jam"], ["tea", "jam", "rye"], ["tea"], ["rye"]]
    >>> model = AssociationRules(0.5, min_confidence=0.6).fit(baskets)
    >>> model.rules_[["antecedent", "consequent", "count", "confidence", "lift"]].round(2)
      antecedent consequent  count  confidence  lift
    0     (jam,)     (tea,)      2        1.00  1.33
    1     (tea,)     (jam,)      2        0.67  1.33
    >>> model.query(["jam"])["item"].tolist()
    ['tea']
    """

    _state = {
        **MinedItemsets._state,
        **dict.fromkeys(
            ["_antecedents", "_consequents", "_unions"], Array(np.int64, "rules", below="sets")
        ),
    }

    def __init__(
        self,
        min_support: float = 0.01,
        *,
        min_confidence: float = 0.5,
        min_lift: float | None = None,
        max_len: int | None = None,
        max_consequent: int | None = None,
        consequents: Iterable[Any] | None = None,
        prune: bool = False,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.min_lift = min_lift
        self.max_len = max_len
        self.max_consequent = max_consequent
        self.consequents = consequents
        self.prune = prune
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Mine baskets: a `Baskets`, or anything that makes one."""
        support, max_len = check_support(self.min_support), check_limit("max_len", self.max_len)
        min_confidence = check_float("min_confidence", self.min_confidence, 0, 1)
        min_lift = 0 if self.min_lift is None else check_float("min_lift", self.min_lift)
        max_consequent = check_limit("max_consequent", self.max_consequent)
        prune, consequents = check_bool("prune", self.prune), self._checked_consequents()
        miner = Miner(self.algorithm, "auto", self.random_state)
        goal = Goal(miner.start(X, support), max_len)
        if consequents is None:
            found, labels = miner.mine(goal)
            may_follow = np.ones(len(labels), np.uint8)
        else:
            miner.items.labels.locate(consequents, "item in consequents:")
            found, labels = miner.mine_around(consequents, goal)
            may_follow = np.isin(np.arange(len(labels)), labels.find(consequents)).view(np.uint8)
        self._keep(miner, goal.min_count, found, labels)
        self._antecedents, self._consequents, self._unions = native.find_rules(
            *found, self.n_baskets_, min_confidence, min_lift, max_consequent, may_follow, prune
        )
        return self

    @cached_property
    def rules_(self) -> Table:
        return self._result(self._columns())

    @querying
    def to_arrow(self) -> pa.Table:
        """Return `rules_` with list columns, and no Python object for each row."""
        return make_arrow_table(self._columns())

    @querying
    def query(self, basket: Any, k: int = 10) -> Table:
        """Return what to offer next: a table (item, confidence, lift) of items not in the basket.

        Each item has the measures of its most confident rule whose antecedent the basket holds.
        """
        k = check_int("k", k)
        is_held = np.isin(np.arange(len(self._labels)), self._find_items(basket))
        sets = Counted(self._sets.ragged, self._counts)
        applies = sets.count_marked(is_held) == sets.lengths
        is_offer = (sets.lengths == 1) & ~applies
        rules = np.flatnonzero(applies[self._antecedents] & is_offer[self._consequents])
        best = rules[np.sort(np.unique(self._consequents[rules], return_index=True)[1])[:k]]
        items = self._labels.take(self._codes[self._offsets[self._consequents[best]]])
        measures = self._measures(best)
        return self._result(
            {"item": items, **{name: measures[name] for name in ("confidence", "lift")}}
        )

    def _facts(self) -> str:
        return f"{count(len(self._unions), 'rule')} in {count(self.n_baskets_, 'basket')}"

    def _preview(self) -> Table:
        return self._result(self._columns(slice(PREVIEW_ROWS)))

    def _checked_consequents(self) -> list[Any] | None:
        items = self.consequents
        if items is None or isinstance(items, str | int):
            return None if items is None else [items]
        if not isinstance(items, Iterable):
            raise TypeError(f"consequents must be a list of items, got {items!r}")
        return as_column(items).tolist()

    def _columns(self, rules: slice = slice(None)) -> ResultColumns:
        sides = {"antecedent": self._antecedents[rules], "consequent": self._consequents[rules]}
        sets = {name: Picked(self._sets, rows) for name, rows in sides.items()}
        return sets | self._measures(rules)

    def _measures(self, rules: slice | Integers) -> dict[str, AnyArray]:
        rows = self._antecedents[rules], self._consequents[rules], self._unions[rules]
        columns = native.measure_rules(self._counts, *rows, self.n_baskets_)
        return dict(zip(_MEASURES, columns, strict=True))
