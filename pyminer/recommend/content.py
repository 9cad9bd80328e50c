from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pyminer._arrow import offsets_of
from pyminer._labels import Labels
from pyminer._native import recommend as native
from pyminer._state import Array, Offsets, Value
from pyminer._types import AnyArray, Codes, Floats
from pyminer.data.ratings import Ratings
from pyminer.recommend._features import read_features
from pyminer.recommend._history import Change
from pyminer.recommend._recommender import Recommender
from pyminer.recommend._rows import Singles, SparseRows, every, inverse, runs
from pyminer.recommend._searches import DenseSimilarities, Similarities, best_products, row_lengths
from pyminer.recommend._sorting import load_size

# Features of which at least one in this many is set are quicker to multiply as a dense matrix.
_SPARSEST_DENSE = 24
_RATINGS_FOR_SLOPE = 200_000


class ContentBased(Recommender):
    """Recommend items whose features resemble those of the items that the user liked.

    Each item's features are scaled to length 1. A user's profile is their sum, weighted by how far
    each rating is above the user's baseline or, without ratings, by the counts. `query` scores by
    the cosine of profile and item, so it also offers items that nobody has rated. With ratings,
    `predict` returns the baseline plus a fitted multiple of that cosine.

    Parameters
    ----------
    item_features
        A pandas frame or series indexed by item; a dict from items to features; a file or another
        table with a column of items, by default its first; or a dense or sparse matrix, whose row numbers are
        the items. Numbers, and equally long lists of numbers, count as they are. Other lists hold
        tags, and so does text, such as "Comedy|Drama".
    n_jobs
        Threads to use. By default, all cores. The result does not depend on it.

    Attributes
    ----------
    users_, items_ : array
        The sorted labels. The items are those with ratings or features.

    Examples
    --------
    >>> genres = {"Up": "Family|Comedy", "Jaws": "Horror", "Cars": "Family", "Alien": "Horror"}
    >>> model = ContentBased(genres).fit([("ann", "Up", 5), ("ann", "Jaws", 1)])
    >>> model.query("ann")
      user   item     score  rank  fallback
    0  ann   Cars  0.500000     1     False
    1  ann  Alien -0.707107     2     False
    """

    _state = {
        **Recommender._state,
        "_feature_offsets": Offsets("items", "set features"),
        "_feature_columns": Array(np.int32, "set features", below="features"),
        "_feature_values": Array(np.float32, "set features"),
        "_n_features": Value(int, size="features"),
        "_slope": Value(float),
    }

    def __init__(self, item_features: Any, *, n_jobs: int | None = None) -> None:
        self.item_features = item_features
        self.n_jobs = n_jobs

    def _list_items(self, ratings: Ratings) -> Labels:
        self._listed = read_features(self.item_features, self._headers.get("item"))
        return self._listed[0]

    def _learn(self, users: Change, items: Change) -> None:
        listed, features = self._listed
        del self._listed
        rows = listed.find(self._items.values)
        if not native.count_columns(self._history.matrix.view, False)[rows >= 0].any():
            raise ValueError("item_features has none of the rated items: index it by their labels")
        lengths = np.where(rows < 0, 0, features.lengths[rows])
        features = features.take(rows[rows >= 0])
        self._feature_offsets, self._n_features = offsets_of(lengths), features.n_columns
        self._feature_columns, self._feature_values = features.columns, features.values
        self._slope = self._fit_slope() if self._is_rated else 1.0

    def _fit_slope(self) -> float:
        """Regress deviations on cosines, each with its own rating left out of the profile."""
        users = every(len(self._users))[:: 1 + len(self._values) // _RATINGS_FOR_SLOPE].copy()
        ratings = self._history.matrix.take(users)
        cosines, lengths = self._cosines(ratings.repeat(users), ratings.columns)
        own = self._weights(ratings, users).values * (self._features.lengths > 0)[ratings.columns]
        squares = lengths**2 - 2 * own * cosines * lengths + own**2
        x = (cosines * lengths - own) * np.sqrt(inverse(squares)) * (squares > 1e-4 * lengths**2)
        y = self._deviations(ratings, users).values
        return max(float((x * y).sum() / ((x * x).sum() + 1)), 0.0)

    def _weights(self, ratings: SparseRows, users: Codes) -> SparseRows:
        if not self._is_rated:
            return ratings.with_values(ratings.values.clip(0))
        return ratings.with_values(
            ratings.values - ratings.repeat(self._scale[0] + self._user_biases[users])
        )

    def _profiles(self, users: Codes) -> Iterator[tuple[slice, SparseRows, Any, AnyArray]]:
        """Yield some of the users at a time: their ratings, unit profiles and former lengths."""
        counts = self._history.matrix.lengths[users]
        sizes = np.minimum(counts * self._features.lengths.max(), self._n_features)
        for run in runs(
            offsets_of(counts + (sizes if self._dense is None else self._n_features)), load_size()
        ):
            ratings = self._history.matrix.take(users[run])
            weights = self._weights(ratings, users[run]).to_scipy()
            if self._dense is None:
                sums = SparseRows.from_scipy((weights @ self._features.to_scipy()).sorted_indices())
                squares = np.square(sums.values, dtype=np.float64)
                lengths = np.sqrt(np.bincount(sums.entry_rows(), squares, sums.n_rows))
                yield (
                    run,
                    ratings,
                    sums.with_values(sums.values * sums.repeat(inverse(lengths))),
                    lengths,
                )
            else:
                dense = weights @ self._dense
                lengths = row_lengths(dense)
                yield run, ratings, (dense * inverse(lengths)[:, None]).astype(np.float32), lengths

    def _cosines(self, users: Codes, items: Codes) -> tuple[Floats, Floats]:
        """Return each pair's cosine, and the length of its user's profile."""
        distinct, numbers = np.unique(users, return_inverse=True)
        order, starts = np.argsort(numbers, kind="stable"), offsets_of(np.bincount(numbers))
        cosines, lengths = np.empty((2, len(users)))
        for run, _, profiles, of_run in self._profiles(distinct):
            pairs = order[starts[run.start] : starts[run.stop]]
            rows = (numbers[pairs] - run.start).astype(np.int32)
            if self._dense is None:
                cosines[pairs] = native.match_pairs(
                    self._features.view, profiles.view, items[pairs], rows
                )[0]
            else:
                cosines[pairs] = native.dot_pairs(profiles, self._dense, rows, items[pairs])
            lengths[pairs] = of_run[rows]
        return cosines, lengths

    def _estimate(self, users: Codes, items: Codes, times: Floats | None) -> Any:
        return self._slope * self._cosines(users, items)[0]

    def _best(
        self, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        n_items, order = len(self._items), self._popular if eligible is None else eligible
        if self._dense is not None:
            zeros = np.zeros(n_items, np.float32)
            catalog = (
                self._search.catalog
                if eligible is None
                else native.Catalog(self._dense, zeros, order)
            )
        parts = [SparseRows.empty(0, n_items)]
        for _, ratings, profiles, _ in self._profiles(users):
            rows = every(ratings.n_rows)
            if self._dense is None:
                parts.append(
                    best_products(profiles, self._search.right, rows, order, seen and ratings, k)
                )
            else:
                parts.append(
                    SparseRows.of(
                        catalog.best(profiles, rows, ratings.view if seen else None, k), n_items
                    )
                )
        lengths, columns, values = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("lengths", "columns", "values")
        )
        return SparseRows(offsets_of(lengths), columns, values.clip(-1, 1), n_items)

    def _similar(self, items: Codes, k: int) -> SparseRows:
        return self._search.nearest(items, k)

    @cached_property
    def _features(self) -> SparseRows:
        return SparseRows(
            self._feature_offsets, self._feature_columns, self._feature_values, self._n_features
        )

    @cached_property
    def _dense(self) -> Singles | None:
        is_dense = len(self._items) * self._n_features <= _SPARSEST_DENSE * len(
            self._feature_values
        )
        return self._features.to_scipy().toarray() if is_dense else None

    @cached_property
    def _search(self) -> Any:
        if self._dense is None:
            return Similarities(self._features, self._features.transposed())
        return DenseSimilarities(self._dense, self._popular)
