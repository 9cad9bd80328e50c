from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import TransformerMixin

from pyminer import _arrow
from pyminer._checks import Default, check_choice
from pyminer._labels import Sets, object_array
from pyminer._model import fitting, querying
from pyminer._native import itemsets as native
from pyminer._state import Value
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._tables import ResultColumns, Table, make_arrow_table
from pyminer._types import AnyArray, Codes, RaggedCodes
from pyminer.data.baskets import Baskets
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._mined import MinedItemsets
from pyminer.itemsets._miner import Miner, check_limit, check_support
from pyminer.itemsets._ranked import Goal

_ONE_PERCENT = Default(0.01)


class FrequentItemsets(TransformerMixin, MinedItemsets):
    """Find the sets of items that many baskets hold.

    Parameters
    ----------
    min_support
        A float is a share of the baskets, and an int a count. Both are inclusive and exact. With
        `top_k`, it applies only if you pass it, or for maximal sets.
    max_len
        Leave out sets of more items.
    kind
        "all"; "closed", the sets that have no superset with the same count; or "maximal", those
        that have no frequent superset.
    top_k
        Keep only this many sets, the most frequent ones.
    algorithm
        "auto" is the fastest exact method for the data. "eclat", "apriori", "pcy", "son" and
        "toivonen" give the same table. "sample" gives true counts, but may miss sets.
    pair_counts
        How passes count pairs: "triangular", "triples", or "auto" for whichever is smaller.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the samples of "toivonen" and "sample".

    Attributes
    ----------
    itemsets_ : table (items, count, support)
        By descending count, then by length, then by items. The items of a set are sorted.
    passes_ : table (step, candidates, spared, frequent, bytes, seconds)
        One row for each pass over the data.
    n_baskets_, min_count_ : int
    highest_support_ : float
        The support of the most common item. No higher min_support finds anything.
    is_exact_ : bool
        False after "sample".

    Examples
    --------
    >>> model = FrequentItemsets(0.5).fit([["tea", "jam"], ["tea", "jam", "rye"], ["tea"], []])
    >>> model.itemsets_
            items  count  support
    0      (tea,)      3     0.75
    1      (jam,)      2     0.50
    2  (jam, tea)      2     0.50
    >>> model.query(["tea", "jam"])
    2
    """

    _state = {**MinedItemsets._state, "_kind": Value(str), "_max_len": Value(int)}

    def __init__(
        self,
        min_support: float = _ONE_PERCENT,
        *,
        max_len: int | None = None,
        kind: str = "all",
        top_k: int | None = None,
        algorithm: str = "auto",
        pair_counts: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.min_support = min_support
        self.max_len = max_len
        self.kind = kind
        self.top_k = top_k
        self.algorithm = algorithm
        self.pair_counts = pair_counts
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Mine baskets: a `Baskets`, or anything that makes one."""
        support, top_k = check_support(self.min_support), check_limit("top_k", self.top_k)
        self._kind = check_choice("kind", self.kind, ("all", "closed", "maximal"))
        self._max_len = check_limit("max_len", self.max_len)
        miner = Miner(self.algorithm, self.pair_counts, self.random_state)
        if self.algorithm == "sample" and self.kind != "all":
            raise ValueError(f"kind={self.kind!r} needs an exact algorithm, not 'sample'")
        if self.top_k and isinstance(self.min_support, Default) and self.kind != "maximal":
            support = 1
        goal = Goal(miner.start(X, support), self._max_len, self._kind)
        found, labels = miner.mine_top(top_k, goal) if self.top_k else miner.mine(goal)
        if found.size > top_k:
            found = found.where(np.arange(found.size) < top_k)
        min_count = int(found.counts[-1]) if found.size == top_k else goal.min_count
        self._keep(miner, min_count, found, labels)
        return self

    @cached_property
    def itemsets_(self) -> Table:
        return self._result(self._columns())

    @querying
    def to_arrow(self) -> pa.Table:
        """Return `itemsets_` with a list column, and no Python object for each row."""
        return make_arrow_table(self._columns())

    @querying
    def query(self, items: Any) -> int:
        """Return the count of an itemset, or 0 if it is not frequent.

        Raises ValueError if the table cannot tell, because of `max_len` or `kind="maximal"`.
        """
        codes = self._find_items(items)
        if len(codes) == 0 or codes[0] < 0:
            return 0 if len(codes) else self.n_baskets_
        row = self._index.find((np.array([0, len(codes)]), codes))[0]
        return int(self._counts[row]) if row >= 0 else self._count_of_unlisted(codes)

    @querying
    def transform(self, X: Any) -> Any:
        """Return a sparse 0/1 matrix of baskets by itemsets.

        A Spark or Dask frame gives a frame on that engine, whose column "itemsets" lists the rows of
        `itemsets_` that each basket holds.
        """
        baskets = Baskets.wrap(X, self._labels.label_type)
        labels, sets = self._labels, self._sets.ragged

        def match(batch: Sets) -> pa.RecordBatch:
            numbers = labels.find(batch.labels.values)
            if numbers.max(initial=-1) < 0:
                labels.refuse_retyped(batch.labels.objects, "item")
            rows = native.renumber(batch.ragged, numbers)
            held = native.match_candidates(rows, len(labels), sets)
            return pa.record_batch({"itemsets": _arrow.lists(*held)})

        matches = baskets.map(match)
        schema = pa.schema({"itemsets": pa.large_list(pa.int32())})
        if matches.is_remote:
            return matches.to_frame(schema)
        offsets, columns = _arrow.list_parts(matches.collect(schema)["itemsets"])
        return _indicator_matrix((offsets, columns.to_numpy().copy()), len(self._counts))

    def get_feature_names_out(self, input_features: Any = None) -> AnyArray:
        return object_array([" & ".join(map(str, items)) for items in self._sets.to_tuples()])

    def _facts(self) -> str:
        return f"{count(len(self._counts), 'itemset')} in {count(self.n_baskets_, 'basket')}"

    def _preview(self) -> Table:
        rows = np.arange(min(PREVIEW_ROWS, len(self._counts)))
        return self._result({"items": self._sets.take(rows), "count": self._counts[rows]})

    @cached_property
    def _index(self) -> native.SetIndex:
        return native.SetIndex(self._sets.ragged)

    def _columns(self) -> ResultColumns:
        support = self._counts / max(self.n_baskets_, 1)
        return {"items": self._sets, "count": self._counts, "support": support}

    def _count_of_unlisted(self, codes: Codes) -> int:
        if self._kind == "all" and len(codes) <= self._max_len:
            return 0
        is_asked = np.isin(np.arange(len(self._labels)), codes)
        n_held = Counted(self._sets.ragged, self._counts).count_marked(is_asked)
        supersets = self._counts[n_held == len(codes)]
        if len(supersets) and self._kind == "closed":
            return int(supersets[0])
        if not len(supersets) and self._max_len >= len(self._labels):
            return 0
        limit = "kind='maximal'" if len(supersets) else f"max_len={self._max_len}"
        raise ValueError(f"the count of this itemset was not kept, because of {limit}")


def _indicator_matrix(rows: RaggedCodes, n_columns: int) -> Any:
    offsets, columns = rows
    offsets = offsets.astype(np.int32 if len(columns) < 2**31 else np.int64)
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, offsets), (len(offsets) - 1, n_columns))
