import math
from typing import Any

import numpy as np

from pyminer._checks import check_bool, check_float, check_seed
from pyminer._config import require_memory
from pyminer._native import recommend as native
from pyminer._state import Value
from pyminer.recommend._factors import FactorModel
from pyminer.recommend._history import Change
from pyminer.recommend._rows import Singles, which
from pyminer.recommend._sorting import load_size, new_spool, transpose

_AUTO_SHARE = 0.45
# With this many items for an average user, a factor for popularity costs precision.
_LONG_HISTORY = 40


class ImplicitALS(FactorModel):
    """Rank items by latent factors of clicks, plays or purchases.

    Repeated events add up, and a column of values holds counts. A pair with a positive total is
    liked, with the confidence 1 + alpha * log2(1 + total). All others are not, with the confidence 1.

    Parameters
    ----------
    n_factors
        The length of each user's and item's vector.
    n_epochs
        How often the users and the items take turns.
    alpha
        How much more an event says than its absence.
    regularization
        The ridge on the factors of an average user or item. It grows with the root of their
        activity. "auto" follows the size of the patterns that chance alone would make.
    biases
        Whether the first factor is the same for all users, which makes it the items' popularity.
        "auto" does so if users have fewer than 40 items on average.
    n_jobs
        Threads to use. By default, all cores. The result does not depend on it.
    random_state
        Seeds the first factors.

    Attributes
    ----------
    users_, items_ : array
        The sorted labels.
    user_factors_, item_factors_ : float32 array (n, n_factors)
    regularization_ : float

    Examples
    --------
    >>> baskets = {"ann": "tea jam", "bo": "tea jam rye", "cy": "oil salt", "di": "oil salt"}
    >>> log = [(user, item) for user, items in baskets.items() for item in items.split()]
    >>> ImplicitALS(3).fit(log).query(["ann", "eve"], k=1).drop(columns="score")
      user item  rank  fallback
    0  ann  rye     1     False
    1  eve  jam     1      True

    References
    ----------
    Hu, Koren and Volinsky, "Collaborative filtering for implicit feedback datasets", 2008.
    """

    _state = {**FactorModel._state, "regularization_": Value(float), "_has_biases": Value(bool)}
    _rates = False

    def __init__(
        self,
        n_factors: int = 64,
        *,
        n_epochs: int = 15,
        alpha: float = 4.0,
        regularization: float | str = "auto",
        biases: bool | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_factors = n_factors
        self.n_epochs = n_epochs
        self.alpha = alpha
        self.regularization = regularization
        self.biases = biases
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_float("alpha", self.alpha, 0, 1e6, "(]")
        if self.biases != "auto":
            check_bool("biases", self.biases)
            if vars(self).get("_has_biases", self.biases) != self.biases:
                raise ValueError("biases has changed since the last fit: call fit, not partial_fit")
        if self.regularization != "auto":
            check_float("regularization", self.regularization, 0, 1e12)

    def _learn(self, users: Change, items: Change) -> None:
        of_users, of_items = self._starting_factors(users, items)
        require_memory(64 * int(self.n_factors) ** 2, "The Gram matrix", "Lower n_factors.")
        matrix, weights, squares = self._history.matrix, new_spool(np.float32), 0.0
        for _, _, load in matrix.loads(load_size()):
            some = np.log1p(load.values.clip(0)) * np.float32(self.alpha / math.log(2))
            weights.add(some)
            squares += float(np.square(some + (some > 0)).sum(dtype=np.float64))
        is_auto = self.regularization == "auto"
        self.regularization_ = (
            self._choose_ridge(squares) if is_auto else float(self.regularization)
        )
        if "_has_biases" not in vars(self):
            are_short = self._counts.sum() < _LONG_HISTORY * np.count_nonzero(matrix.lengths)
            self._has_biases = bool(are_short if self.biases == "auto" else self.biases)
        by_user = matrix.with_values(weights.finish())
        of_users, of_items = native.alternate(
            by_user.view,
            of_users,
            which(users.is_touched),
            transpose(by_user).view,
            of_items,
            which(items.is_touched),
            self.n_epochs,
            self.regularization_,
            self._has_biases,
            check_seed(self.random_state),
        )
        self._keep_factors(of_users, of_items, "lower alpha, or raise regularization")

    def _choose_ridge(self, squares: float) -> float:
        """A share of the ridge that would just erase all factors, if the events were random.

        That is the largest singular value of the gradient, once a constant is fitted. `squares` is
        the sum of the squared confidences of the liked pairs.
        """
        n_liked = int(self._counts.sum())
        if n_liked == 0:
            raise ValueError("no user has a positive count for any item")
        sides = [int(np.count_nonzero(n)) for n in (self._history.matrix.lengths, self._counts)]
        density, confidence = min(n_liked / math.prod(sides), 0.9), math.sqrt(squares / n_liked)
        unexplained = math.sqrt(1 - density) / (1 - density + confidence * density)
        noise = unexplained * sum(math.sqrt(squares / n) for n in sides)
        # Rounded, so that the order of sums is no matter.
        return float(f"{_AUTO_SHARE * noise:.3g}")

    def _item_terms(self) -> Singles:
        return self.item_factors_[:, 0] * np.float32(native.BIAS_FACTOR * self._has_biases)

    def _free(self, factors: Singles) -> Singles:
        return factors[:, int(self._has_biases) :]
