"""What the two estimators share: a table of itemsets, and the record of the passes that found it."""

from typing import Any

import numpy as np

from pyminer._labels import Labels, Sets, as_column
from pyminer._model import Model
from pyminer._state import Array, LabelsOf, Offsets, Value
from pyminer._tables import ResultColumns, Table, make_table
from pyminer._types import Codes, Integers
from pyminer.itemsets._counted import Counted
from pyminer.itemsets._miner import Miner
from pyminer.itemsets._ranked import PassLog


class MinedItemsets(Model):
    _state = {
        "_labels": LabelsOf("items"),
        "_offsets": Offsets("sets", "members"),
        "_codes": Array(np.int32, "members", below="items"),
        "_counts": Array(np.int64, "sets"),
        "_passes": Value(list),
        "_backend": Value(str),
        "n_baskets_": Value(int),
        "min_count_": Value(int),
        "highest_support_": Value(float),
        "is_exact_": Value(bool),
    }
    _labels: Labels
    _offsets: Integers
    _codes: Codes
    _counts: Integers

    @property
    def passes_(self) -> Table:
        columns = zip(PassLog.COLUMNS, zip(*self._passes, strict=True), strict=True)
        return make_table({name: as_column(np.array(c)) for name, c in columns}, self._backend)

    @property
    def _sets(self) -> Sets:
        return Sets(self._offsets, self._codes, self._labels)

    def _keep(self, miner: Miner, min_count: int, found: Counted, labels: Labels) -> None:
        (self._offsets, self._codes), self._counts = found
        self._labels, self._passes, self._backend = labels, miner.log.rows, miner.baskets.backend
        self.n_baskets_, self.min_count_ = miner.items.n_baskets, min_count
        self.highest_support_ = int(miner.items.counts.max(initial=0)) / max(self.n_baskets_, 1)
        self.is_exact_ = miner.algorithm != "sample"

    def _result(self, columns: ResultColumns) -> Table:
        table = make_table(columns, self._backend)
        if not self.is_exact_ and self._backend == "pandas":
            table.attrs["warning"] = "mined from a sample, so some frequent sets may be missing"
        return table

    def _find_items(self, items: Any) -> Codes:
        """Return the distinct numbers of some items, with -1 for any that is not frequent."""
        items = [items] if isinstance(items, str | int | np.generic) else list(items)
        codes = self._labels.find(items)
        if (codes < 0).any():
            self._labels.refuse_retyped(items, "item")
        return np.unique(codes)
