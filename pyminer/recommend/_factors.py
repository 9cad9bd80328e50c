"""What the models of latent factors share."""

from functools import cached_property
from typing import Any

import numpy as np

from pyminer._checks import check_int, check_seed
from pyminer._config import require_memory
from pyminer._native import recommend as native
from pyminer._state import Array
from pyminer._types import Codes, Floats
from pyminer.recommend._history import Change
from pyminer.recommend._recommender import Recommender
from pyminer.recommend._rows import Singles, SparseRows
from pyminer.recommend._searches import DenseSimilarities, unit_rows


class FactorModel(Recommender):
    _state = {
        **Recommender._state,
        "user_factors_": Array(np.float32, "users", "factors"),
        "item_factors_": Array(np.float32, "items", "factors"),
    }
    user_factors_: Singles
    item_factors_: Singles

    def _check_parameters(self) -> None:
        n_factors = check_int("n_factors", self.n_factors, 1, 4096)
        check_int("n_epochs", self.n_epochs)
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState):
            check_seed(self.random_state)
        if "item_factors_" in vars(self) and self.item_factors_.shape[1] != n_factors:
            raise ValueError("n_factors has changed since the last fit: call fit, not partial_fit")

    def _starting_factors(self, users: Change, items: Change) -> tuple[Singles, Singles]:
        n_rows = len(users.is_touched) + len(items.is_touched)
        n_bytes = 2 * 4 * n_rows * (int(self.n_factors) + 16)  # training works on a padded copy
        require_memory(n_bytes, "The factors", "Lower n_factors, or raise memory_limit.")
        none = np.empty((0, self.n_factors), np.float32)
        learned = vars(self)
        return users.carry(learned.get("user_factors_", none)), items.carry(
            learned.get("item_factors_", none)
        )

    def _keep_factors(self, of_users: Singles, of_items: Singles, way_out: str) -> None:
        if not all(-1e17 < found.min() <= found.max() < 1e17 for found in (of_users, of_items)):
            raise ValueError(f"the training diverged: {way_out}")
        self.user_factors_ = of_users.reshape(-1, self.n_factors)
        self.item_factors_ = of_items.reshape(-1, self.n_factors)

    def _estimate(self, users: Codes, items: Codes, times: Floats | None) -> Any:
        return native.dot_pairs(self.user_factors_, self.item_factors_, users, items)

    def _best(
        self, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        catalog = self._catalog if eligible is None else self._catalog_of(eligible)
        found = catalog.best(self._free(self.user_factors_), users, seen.view if seen else None, k)
        return SparseRows.of(found, len(self._items))

    def _similar(self, items: Codes, k: int) -> SparseRows:
        return self._directions.nearest(items, k)

    def _item_terms(self) -> Singles:
        """What each item adds to its score, for any user."""
        return self._item_biases

    def _free(self, factors: Singles) -> Singles:
        """The factors that are no part of `_item_terms`."""
        return factors

    def _catalog_of(self, items: Codes) -> native.Catalog:
        return native.Catalog(self._free(self.item_factors_), self._item_terms(), items)

    @cached_property
    def _catalog(self) -> native.Catalog:
        return self._catalog_of(self._popular)

    @cached_property
    def _directions(self) -> DenseSimilarities:
        return DenseSimilarities(unit_rows(self._free(self.item_factors_)), self._popular)
