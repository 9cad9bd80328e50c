"""Runs the first pass, and hands the rest to the algorithm that was asked for."""

import math
from typing import Any

import numpy as np

from pyminer import _config
from pyminer._checks import check_choice, check_float, check_int, check_seed, is_integer
from pyminer._labels import Labels
from pyminer._native import itemsets as native
from pyminer._thresholds import lowest_count
from pyminer.data.baskets import Baskets
from pyminer.itemsets import _apriori, _eclat, _sampling, _son
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._items import count_items, count_pairs
from pyminer.itemsets._ranked import UNLIMITED, Goal, PassLog, Ranked

ALGORITHMS = ("auto", "eclat", "apriori", "pcy", "son", "toivonen", "sample")
Found = tuple[Counted, Labels]


def check_support(min_support: Any) -> int | float:
    if is_integer(min_support):
        return check_int("min_support", min_support, high=UNLIMITED)
    if isinstance(min_support, np.floating):  # float32(0.07) means 0.07
        min_support = float(str(min_support))
    return check_float("min_support, as a share of the baskets,", min_support, 0, 1, "(]")


def check_limit(name: str, limit: Any) -> int:
    return UNLIMITED if limit is None else min(check_int(name, limit), UNLIMITED)


class Miner:
    def __init__(self, algorithm: str, pair_counts: str, random_state: Any) -> None:
        self.algorithm = check_choice("algorithm", algorithm, ALGORITHMS)
        self.pair_counts = check_choice(
            "pair_counts", pair_counts, ("auto", "triangular", "triples")
        )
        self.seed = check_seed(random_state)

    def start(self, data: Any, min_support: int | float) -> int:
        """Count the items, and return the lowest count that meets the support."""
        self.log = PassLog()
        self.baskets = Baskets.wrap(data)
        n_buckets = self._choose_buckets(min_support) if self.algorithm == "pcy" else 0
        self.items = count_items(self.baskets, n_buckets)
        min_count = _min_count(min_support, self.items.n_baskets)
        n_frequent = np.count_nonzero(self.items.counts >= min_count)
        step = "items and buckets" if n_buckets else "items"
        self.log.add(step, len(self.items.counts), n_frequent, self.items.nbytes)
        return min_count

    def mine(self, goal: Goal) -> Found:
        """Return the itemsets in the order of results, and the labels of their items."""
        ranked = Ranked.of(self.baskets, self.items, goal.min_count, self.log)
        if self._is_depth_first(ranked):
            return _eclat.mine(ranked, goal, ranked.codes), ranked.labels
        with ranked.persisted() as kept:
            if goal.kind == "all":
                return ranked.by_label(self._in_passes(kept, goal)), ranked.labels
            # Only the sets with one more item can tell whether a set is closed or maximal.
            try:
                found = self._in_passes(kept, Goal(goal.min_count, goal.max_len + 1))
            except MemoryError as error:
                raise MemoryError(
                    f"In passes, {goal.kind} sets are picked from all frequent ones, which do not fit "
                    "in memory_limit. Raise min_support, set max_len or top_k, or pass algorithm='eclat'."
                ) from error
        is_kept = native.mark_kind(*found, goal.kind).view(bool) & (found.lengths <= goal.max_len)
        return ranked.by_label(found.where(is_kept)), ranked.labels

    def mine_around(self, items: list[Any], goal: Goal) -> Found:
        """Return the frequent sets that hold one of the items, and all of their subsets."""
        ranked = Ranked.of(self.baskets, self.items, goal.min_count, self.log)
        is_marked = np.isin(ranked.codes, ranked.labels.find(items))
        with ranked.persisted() as kept:
            holders = kept.holding_any(is_marked)
            if self._is_depth_first(ranked):
                found = _eclat.mine(holders, goal, np.arange(ranked.n_items, dtype=np.int32))
            else:
                found = self._in_passes(holders, goal)
            is_exact = found.count_marked(is_marked) > 0
            others = kept.count(found.where(~is_exact).distinct(), "antecedents", goal.min_count)
        return ranked.by_label(Counted.join([found.where(is_exact), others])), ranked.labels

    def mine_top(self, k: int, goal: Goal) -> Found:
        """Return at least the first k sets, by searching for a threshold that gives not many more."""
        counts = np.sort(self.items.counts)[::-1]
        if goal.kind == "maximal" or not len(
            counts
        ):  # which sets are maximal depends on the support
            return self.mine(goal)
        limited = goal._replace(most_sets=min(16 * k + 50_000, UNLIMITED))
        # Thresholds below `low` give too many sets, and those from `high` on too few.
        low, high = goal.min_count, int(counts[0]) + 1
        guess = max(int(counts[min(k, len(counts)) - 1]), low)
        while low < high:
            try:
                found = self.mine(limited._replace(min_count=guess))
                if found[0].size >= k or guess == goal.min_count:
                    return found
                high = guess
            except MemoryError:
                low = guess + 1
            guess = math.isqrt(low * (high - 1))
        return self._mine_top_among_ties(k, goal._replace(min_count=max(high - 1, goal.min_count)))

    def _mine_top_among_ties(self, k: int, goal: Goal) -> Found:
        """Very many sets have the count of the k-th. Shorter ones come first, so stop at those."""
        above, labels = self.mine(goal._replace(min_count=goal.min_count + 1))
        for max_len in range(1, goal.max_len + 1):
            short, all_labels = self.mine(goal._replace(max_len=max_len))
            tied = short.where(short.counts == goal.min_count)
            if above.size + tied.size >= k or max_len >= len(all_labels):
                break
        sets = native.renumber(above.sets, all_labels.find(labels.values))
        return Counted.join([Counted(sets, above.counts), tied]), all_labels

    def _is_depth_first(self, ranked: Ranked) -> bool:
        return self.algorithm == "eclat" or (self.algorithm == "auto" and _eclat.suits(ranked))

    def _in_passes(self, ranked: Ranked, goal: Goal) -> Counted:
        match self.algorithm:
            case "apriori" | "pcy":
                return _apriori.mine(ranked, goal, self.pair_counts)
            case "toivonen":
                return _sampling.toivonen(ranked, goal, self.pair_counts, self.seed)
            case "sample":
                return _sampling.sample(ranked, goal, self.seed)
        return _son.mine(ranked, goal, self.pair_counts)

    def _choose_buckets(self, min_support: int | float) -> int:
        """Enough that an average bucket stays well below the threshold, if memory allows."""
        wanted = 1 << 22
        if self.baskets.in_memory:
            sets = self.baskets.sets
            wanted = 3 * count_pairs(sets) // _min_count(min_support, sets.n_rows)
        most = min(_config.memory_limit() // 64, 1 << 26)
        return 1 << max(min(2 * wanted, most).bit_length() - 1, 5)


def _min_count(min_support: int | float, n_baskets: int) -> int:
    return (
        min_support
        if isinstance(min_support, int)
        else max(lowest_count(min_support, n_baskets), 1)
    )
