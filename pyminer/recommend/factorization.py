from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from pyminer._arrow import offsets_of
from pyminer._checks import check_bool, check_float, check_seed
from pyminer._native import recommend as native
from pyminer._state import Array, Value
from pyminer._types import AnyArray, Codes, Floats, RaggedCodes
from pyminer.recommend._factors import FactorModel
from pyminer.recommend._history import Change
from pyminer.recommend._rows import Singles, SparseRows, inverse, runs, which
from pyminer.recommend._sorting import new_spool
from pyminer.recommend._temporal import TEMPORAL_STATE, TemporalBiases

# Ratings are shuffled within loads of this many, so it is part of the result.
_LOAD_SIZE = 1 << 21
_SMALLEST_BLOCK, _LARGEST_SIDE = 2048, 32


class MatrixFactorization(FactorModel):
    """Predict a rating as the baseline plus the product of a user's and an item's latent factors.

    Parameters
    ----------
    n_factors
        The length of each user's and item's vector.
    n_epochs
        Passes of stochastic gradient descent.
    regularization
        The ridge on the factors, for each rating.
    learning_rate
        The size of the first steps. Those of each user and item shrink as its errors add up. This
        and `regularization` refer to standardised ratings, so they suit any scale.
    biases
        Whether users and items have biases. The mean of all ratings is always added.
    temporal
        Whether biases vary with the time column: an item's by period, and a user's by a slow drift
        and from day to day.
    n_jobs
        Threads to use. By default, all cores. The result does not depend on it.
    random_state
        Seeds the first factors and the order of the ratings.

    Attributes
    ----------
    users_, items_ : array
        The sorted labels.
    mean_ : float
    user_biases_, item_biases_ : float32 array
    user_factors_, item_factors_ : float32 array (n, n_factors)

    Examples
    --------
    >>> tastes = [(u, i, 5 if u % 2 == i % 2 else 1) for u in range(20) for i in range(20) if u != i]
    >>> model = MatrixFactorization(4).fit(tastes)
    >>> model.predict([(0, 0), (0, 1)]).round()
    array([5., 1.])

    References
    ----------
    Koren, "Collaborative filtering with temporal dynamics", 2009.
    """

    _state = {
        **FactorModel._state,
        **TEMPORAL_STATE,
        "mean_": Value(float),
        "user_biases_": Array(np.float32, "users"),
        "item_biases_": Array(np.float32, "items"),
    }
    _rates = True
    mean_: float

    def __init__(
        self,
        n_factors: int = 100,
        *,
        n_epochs: int = 20,
        regularization: float = 0.09,
        learning_rate: float = 0.08,
        biases: bool = True,
        temporal: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_factors = n_factors
        self.n_epochs = n_epochs
        self.regularization = regularization
        self.learning_rate = learning_rate
        self.biases = biases
        self.temporal = temporal
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_float("regularization", self.regularization, 0, 1e6)
        check_float("learning_rate", self.learning_rate, 1e-9, 10)
        if check_bool("temporal", self.temporal) > check_bool("biases", self.biases):
            raise ValueError("temporal=True needs biases=True")

    def _learn(self, users: Change, items: Change) -> None:
        matrix, seed = self._history.matrix, check_seed(self.random_state)
        of_users, of_items = self._starting_factors(users, items)
        user_biases, item_biases = (
            self._starting_biases(users, "user"),
            self._starting_biases(items, "item"),
        )
        if self.biases and len(users.places):  # so that a new mean moves nobody's predictions
            user_biases[users.places] += self.mean_ - self._scale[0]
        self.mean_ = float(self._scale[0])
        temporal = TemporalBiases.fit(self._history, self._deviations) if self.temporal else None
        for name, part in zip_longest(TEMPORAL_STATE, temporal or ()):
            setattr(self, name, part)
        user_paces = users.is_touched & (matrix.lengths > 0)
        blocks, side, counts = self._arrange(which(user_paces), temporal, seed)
        # An item moves only as far as the ratings at hand speak for all that it has.
        item_paces = counts * inverse(self._counts)
        of_users, self.user_biases_, of_items, self.item_biases_ = native.descend(
            blocks,
            side,
            (of_users, user_biases, user_paces.astype(np.float32)),
            (of_items, item_biases, item_paces.astype(np.float32)),
            self.n_epochs,
            self.learning_rate,
            self.regularization,
            max(self._scale[1], 1e-6 * abs(self.mean_), 1e-30),
            bool(self.biases),
            seed,
        )
        self._keep_factors(of_users, of_items, "lower learning_rate or regularization")

    def _starting_biases(self, change: Change, side: str) -> Singles:
        """New users and items start from the baseline."""
        biases = vars(self)[f"_{side}_biases"] * np.float32(self.biases)
        if self.biases and len(change.places):
            biases[change.places] = vars(self)[f"{side}_biases_"]
        return biases

    def _arrange(
        self, users: Codes, temporal: TemporalBiases | None, seed: int
    ) -> tuple[RaggedCodes, int, AnyArray]:
        """Return these users' ratings in blocks, the side of their grids, and the count by item."""
        matrix = self._history.matrix
        n_ratings = int(matrix.lengths[users].sum())
        side = 1
        while side < _LARGEST_SIDE and n_ratings >= _SMALLEST_BLOCK * (2 * side) ** 2:
            side *= 2
        words, sizes, counts = new_spool(np.int32), [], np.zeros(matrix.n_columns, np.int64)
        for some, load in self._targets(users, temporal):
            offsets, arranged = native.arrange(load.view, some, side, seed)
            words.add(arranged)
            sizes.append(np.diff(offsets))
            counts += native.count_columns(load.view, False)
        lengths = np.concatenate([np.empty(0, np.int64), *sizes])
        return (offsets_of(lengths), words.finish()), side, counts

    def _targets(
        self, users: Codes, temporal: TemporalBiases | None
    ) -> Iterator[tuple[Codes, SparseRows]]:
        matrix, times = self._history.matrix, self._history.times
        for run in runs(offsets_of(matrix.lengths[users]), _LOAD_SIZE):
            some = users[run]
            load = matrix if len(some) == matrix.n_rows else matrix.take(some)
            targets = load.values - np.float32(self.mean_)
            if temporal:
                entries = load.ranks() - 1 + load.repeat(matrix.offsets[some])
                targets -= temporal.at(load.repeat(some), load.columns, times[entries])
            yield some, load.with_values(targets)

    def _estimate(self, users: Codes, items: Codes, times: Floats | None) -> Any:
        estimates = super()._estimate(users, items, times)
        estimates += self.user_biases_[users] - self._user_biases[users]
        estimates += self.item_biases_[items] - self._item_biases[items]
        return estimates + (self._temporal.at(users, items, times) if self._temporal else 0)

    def _best(
        self, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        of_users = self.user_biases_[users] + (
            self._temporal.of_users(users) if self._temporal else 0
        )
        return self._as_ratings(super()._best(users, k, eligible, seen), of_users)

    def _item_terms(self) -> Singles:
        return (
            self.item_biases_ + self._temporal.periods[:, -1]
            if self._temporal
            else self.item_biases_
        )

    @property
    def _reads_times(self) -> bool:
        return self._temporal is not None

    @cached_property
    def _temporal(self) -> TemporalBiases | None:
        return TemporalBiases.from_state(vars(self))
