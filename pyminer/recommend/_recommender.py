"""What all recommenders share: the history, the baseline, and the questions that they answer."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import RegressorTags, Tags

from pyminer._checks import check_bool, check_int
from pyminer._config import require_memory
from pyminer._labels import Labels
from pyminer._mapped import SMALLEST_MAPPED, Mappable
from pyminer._model import Model, fitting, querying, updating
from pyminer._native import recommend as native
from pyminer._state import Array, LabelsOf, Offsets, Optional, Value
from pyminer._summary import count
from pyminer._tables import Table, make_table
from pyminer._types import AnyArray, Codes, Floats, Integers
from pyminer.data.ratings import Ratings
from pyminer.recommend import _ids
from pyminer.recommend._history import Change, History, extend
from pyminer.recommend._rows import SparseRows, every, which
from pyminer.recommend._searches import Similarities, best_products, prior_order

USER_RIDGE, ITEM_RIDGE = 5.0, 3.0
_N_SWEEPS = 8
_BYTES_PER_RESULT = 80


class Recommender(Model):
    """A subclass gives `_learn`, `_estimate` and `_best`. These see users and items as numbers."""

    _state = {
        "_users": LabelsOf("users"),
        "_items": LabelsOf("items"),
        "_offsets": Offsets("users", "entries"),
        "_columns": Array(np.int32, "entries", below="items"),
        "_values": Array(np.float32, "entries"),
        "_times": Optional(Array(np.float64, "entries")),
        "_is_rated": Value(bool),
        # Without ratings, these three are zero. The scale: mean, deviation, lowest, highest.
        "_scale": Array(np.float64, 4),
        "_user_biases": Array(np.float32, "users"),
        "_item_biases": Array(np.float32, "items"),
        "_headers": Value(dict),
        "_backend": Value(str),
    }
    # Whether the model takes its values as ratings. None leaves it to the data.
    _rates: ClassVar[bool | None] = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._rates is not False:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `Ratings`, or from anything that makes them.

        With y, those are the ratings, and X has the columns user, item and optionally time.
        """
        return self._absorb(X, y)

    @updating
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more ratings, also of new users and items. The model has the earlier ones."""
        return self._absorb(X, y)

    @querying
    def predict(self, X: Any) -> Floats:
        """Return a rating for each row of user, item and optionally time.

        An unknown user or item gets the baseline. A model without ratings returns its scores, and
        its baseline is the share of the users who have the item.
        """
        return self._predict(self._read(X, None, ["user", "item", *["time"] * self._reads_times]))

    @querying
    def query(
        self, users: Any = None, k: int = 10, items: Any = None, exclude_seen: bool = True
    ) -> Table:
        """Return the table (user, item, score, rank, fallback) of each user's best k items.

        `users` are listed in the order given, and by default all are. `items` are the only ones to
        offer. An unknown user is marked as a fallback, and gets the most popular items, scored by
        the share of the users who have them.
        """
        asked = self._users.values if users is None else _ids.as_ids(users)
        codes = every(len(asked)) if users is None else _ids.find(self._users, asked, "user")
        best, is_fallback = self._recommend(codes, k, items, exclude_seen)
        columns = {
            "user": asked.take(best.entry_rows()),
            "item": self._items.take(best.columns),
            "score": best.values.astype(np.float64),
            "rank": best.ranks(),
            "fallback": best.repeat(is_fallback),
        }
        return make_table(columns, self._backend)

    @querying
    def query_one(
        self, user: Any, k: int = 10, items: Any = None, exclude_seen: bool = True
    ) -> list[tuple[Any, float]]:
        """Like `query` for one user, as a list of (item, score), which is far quicker to build."""
        best, _ = self._recommend(_ids.find(self._users, [user], "user"), k, items, exclude_seen)
        labels = map(self._items.objects.__getitem__, best.columns.tolist())
        return list(zip(labels, best.values.tolist(), strict=True))

    @querying
    def similar_items(self, items: Any = None, k: int = 10) -> Table:
        """Return the table (item, match, similarity): up to k positive matches of each, or of all."""
        codes = (
            every(len(self._items))
            if items is None
            else self._items.locate(_ids.as_ids(items), "item")
        )
        best = self._similar(codes, _checked_k(k, len(codes), len(self._items)))
        columns = {
            "item": self._items.take(best.repeat(codes)),
            "match": self._items.take(best.columns),
            "similarity": best.values.astype(np.float64).clip(max=1),
        }
        return make_table(columns, self._backend)

    @querying
    def score(self, X: Any, y: Any = None) -> float:
        """Return R² on these ratings or, for a model without ratings, the NDCG of its top ten."""
        from sklearn.metrics import r2_score

        from pyminer.recommend.evaluation import evaluate

        test = self._read(X, y)
        if not self._is_rated:
            return evaluate(self, test)["ndcg"]
        self._require_ratings(test)
        return float(r2_score(test.events.ratings, self._predict(test)))

    @property
    def users_(self) -> AnyArray:
        return self._users.to_numpy()

    @property
    def items_(self) -> AnyArray:
        return self._items.to_numpy()

    def _learn(self, users: Change, items: Change) -> None:
        """Bring the model's own state up to date with the history and the baseline."""

    def _estimate(self, users: Codes, items: Codes, times: Floats | None) -> Any:
        """For known pairs: what to add to the baseline or, without ratings, the score."""
        return 0

    def _best(
        self, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        """Rank the items for known users. `eligible` is in order of popularity."""
        raise NotImplementedError

    def _similar(self, items: Codes, k: int) -> SparseRows:
        return self._item_similarities.nearest(items, k)

    def _check_parameters(self) -> None:
        """Raise for a wrong one, before the data is read."""

    def _ridges(self) -> tuple[float, float]:
        return USER_RIDGE, ITEM_RIDGE

    def _list_items(self, ratings: Ratings) -> Labels | None:
        """Items that are known even if nobody has rated them."""
        return None

    @property
    def _reads_times(self) -> bool:
        return False

    def _absorb(self, X: Any, y: Any) -> Self:
        self._check_parameters()
        old = self._history if self.__sklearn_is_fitted__() else None
        ratings = self._read(X, y)
        if old is None:
            self._headers, self._backend = dict(ratings.headers), ratings.backend
        is_rated = old.is_rated if old else self._rates
        if is_rated:
            self._require_ratings(ratings)
        elif ratings.has_counts or not ratings.has_ratings:
            is_rated = False
        history, users, items = extend(old, ratings, self._list_items(ratings), is_rated)
        matrix = history.matrix
        if not len(matrix.values):
            raise ValueError("there are no ratings to learn from")
        self._users, self._items, self._history = history.users, history.items, history
        self._offsets, self._columns, self._values = matrix.offsets, matrix.columns, matrix.values
        self._is_rated = history.is_rated
        self._times = history.times if len(history.times) else None
        if self._is_rated:
            *scale, self._user_biases, self._item_biases = native.fit_biases(
                matrix.view, *self._ridges(), _N_SWEEPS
            )
            self._scale = np.array(scale)
        else:
            self._scale = np.zeros(4)
            self._user_biases = np.zeros(matrix.n_rows, np.float32)
            self._item_biases = np.zeros(matrix.n_columns, np.float32)
        self._learn(users, items)
        return self

    def _read(self, X: Any, y: Any, roles: Any = ("user", "item", "rating", "time")) -> Ratings:
        headers = vars(self).get("_headers", {})
        if y is None:
            return Ratings.as_before(X, headers, roles)
        return Ratings.as_before(X, headers, ["user", "item", "time"]).with_ratings(y)

    def _require_ratings(self, ratings: Ratings) -> None:
        if not ratings.has_ratings:
            raise ValueError(
                f"this {type(self).__name__} needs a column of ratings: name it, as in Ratings(data, "
                "rating=...). "
                "For clicks or purchases, fit ImplicitALS or ItemKNN."
            )

    def _find(self, ratings: Ratings) -> tuple[Codes, Codes]:
        """Return the model's number, or -1, for each distinct user and item of these ratings."""
        users, items = (
            _ids.find(known, _ids.as_known(known, given.values, ratings.is_from_files, noun), noun)
            for known, given, noun in (
                (self._users, ratings.events.users, "user"),
                (self._items, ratings.events.items, "item"),
            )
        )
        return users, items

    def _predict(self, pairs: Ratings) -> Floats:
        events, (users, items) = pairs.events, self._find(pairs)
        users, items = users[events.user_codes], items[events.item_codes]
        known = which((users >= 0) & (items >= 0))
        times = None if events.times is None else events.times[known]
        estimates = self._estimate(users[known], items[known], times)
        if not self._is_rated:
            scores = np.where(items < 0, 0.0, self._shares[items].astype(np.float64))
            scores[known] = estimates
            return scores
        scores = self._scale[0] + self._user_biases[users] * (users >= 0)
        scores += self._item_biases[items] * (items >= 0)
        scores[known] += estimates
        return scores.clip(*self._scale[2:])

    def _recommend(
        self, users: Codes, k: int, items: Any, exclude_seen: bool, best: Any = None
    ) -> tuple[SparseRows, AnyArray]:
        """Rank by `_best` or `best`, and say who got the fallback. An unknown user is -1."""
        matrix, eligible, best = self._history.matrix, None, best or self._best
        if items is not None:
            is_eligible = np.zeros(matrix.n_columns + 1, bool)  # unknown ones land on the last
            is_eligible[_ids.find(self._items, _ids.as_ids(items), "item")] = True
            eligible = self._popular[is_eligible[self._popular]]
        k = _checked_k(k, len(users), matrix.n_columns if eligible is None else len(eligible))
        seen = matrix if check_bool("exclude_seen", exclude_seen) else None
        is_fallback = self._is_stranger[users]
        if not is_fallback.any():
            return best(users, k, eligible, seen), is_fallback
        known = best(users[~is_fallback], k, eligible, seen)
        popular = (self._popular if eligible is None else eligible)[:k]
        both = SparseRows(
            np.append(known.offsets, known.offsets[-1] + k),
            np.append(known.columns, popular),
            np.append(known.values, self._shares[popular]),
            matrix.n_columns,
        )
        return both.take(
            np.where(is_fallback, known.n_rows, np.cumsum(~is_fallback) - 1)
        ), is_fallback

    def _best_by_prior(
        self, prior: AnyArray, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        """Rank the items by a score that is the same for all users."""
        order = prior_order(prior, self._popular if eligible is None else eligible)
        left, right = SparseRows.empty(len(self._users), 0), SparseRows.empty(0, len(prior))
        return best_products(left, right, users, order, seen, k, native.Rule.LEFT_MEAN, 0, prior)

    def _as_ratings(self, best: SparseRows, of_users: AnyArray) -> SparseRows:
        """Add the terms that do not change a user's ranking, and keep within the scale."""
        mean, _, lowest, highest = self._scale.tolist()
        return best.with_values((best.values + best.repeat(mean + of_users)).clip(lowest, highest))

    def _deviations(self, load: SparseRows, users: Any = slice(None)) -> SparseRows:
        of_users = self._user_biases[users] + np.float32(self._scale[0])
        return load.with_values(native.subtract(load.view, of_users, self._item_biases))

    @cached_property
    def _history(self) -> History:
        matrix = SparseRows(self._offsets, self._columns, self._values, len(self._items))
        times = vars(self).get("_times")
        return History(
            self._users,
            self._items,
            matrix,
            np.empty(0) if times is None else times,
            self._is_rated,
        )

    @cached_property
    def _counts(self) -> Integers:
        return native.count_columns(self._history.matrix.view, not self._is_rated)

    @cached_property
    def _shares(self) -> AnyArray:
        return (self._counts / max(int((~self._is_stranger).sum()), 1)).astype(np.float32)

    @cached_property
    def _popular(self) -> Codes:
        return np.argsort(-self._counts, kind="stable").astype(np.int32)

    @cached_property
    def _is_stranger(self) -> AnyArray:
        """Whether each user has no history. The last one stands for the unknown."""
        return np.append(self._history.matrix.lengths == 0, True)

    @cached_property
    def _item_similarities(self) -> Similarities:
        matrix = self._history.matrix
        return Similarities.by_cosine(matrix.with_values(np.ones(len(matrix.values), np.float32)))

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        for name in ("_columns", "_values", "_times"):  # these may be larger than memory
            if state.get(name) is not None and state[name].nbytes >= SMALLEST_MAPPED:
                state[name] = state[name].view(Mappable)
        return state

    def _set_state(self, state: Any) -> None:
        super()._set_state(
            {
                name: np.asarray(value) if isinstance(value, Mappable) else value
                for name, value in state.items()
            }
        )

    def _facts(self) -> str:
        entries = count(len(self._values), "rating" if self._is_rated else "pair")
        return (
            f"{entries} of {count(len(self._users), 'user')} and {count(len(self._items), 'item')}"
        )


def _checked_k(k: int, n_rows: int, n_items: int) -> int:
    k = min(check_int("k", k, 0), n_items)
    require_memory(
        _BYTES_PER_RESULT * n_rows * k, "The table", "Ask for fewer at a time, or lower k."
    )
    return k
