"""Holding ratings out, and judging a model on them."""

from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from pyminer._checks import check_choice, check_float, check_int, check_seed, is_integer
from pyminer._types import AnyArray, Codes
from pyminer.data.ratings import Events, Ratings
from pyminer.recommend._recommender import Recommender
from pyminer.recommend._rows import SparseRows, which
from pyminer.recommend._sorting import Batch, gather


def split(
    ratings: Any, test_size: float = 0.2, by: str = "random", *, random_state: Any = 0
) -> tuple[Any, Any]:
    """Return (train, test). A frame, an array or a list gives two of those, and all else `Ratings`.

    Parameters
    ----------
    ratings
        `Ratings`, or anything that makes them. They are loaded into memory.
    test_size
        A share, or a count.
    by
        "random" holds out pairs of a user and an item, each with all its repeats. "time" holds out
        the latest rows, and keeps those of one moment together.

    Examples
    --------
    >>> log = [("ann", "Up", 4, 300), ("bo", "Up", 2, 100), ("bo", "Jaws", 5, 200)]
    >>> split(log, 1, by="time")
    ([('bo', 'Up', 2, 100), ('bo', 'Jaws', 5, 200)], [('ann', 'Up', 4, 300)])
    """
    check_choice("by", by, ["random", "time"])
    data = Ratings.wrap(ratings)
    if by == "time":
        is_test = _latest(data.events, test_size)
    else:
        distinct, pairs = np.unique(_pair_keys(data.events), return_inverse=True)
        places = np.random.default_rng(check_seed(random_state)).permutation(len(distinct))
        is_test = places[pairs] < _count(test_size, len(distinct))
    train, test = (_take(ratings, data, np.flatnonzero(rows)) for rows in (~is_test, is_test))
    return train, test


def evaluate(
    model: Recommender,
    test: Any,
    k: int = 10,
    *,
    min_rating: float | None = None,
    exclude_seen: bool = True,
) -> dict[str, float]:
    """Measure a fitted model on held-out ratings, beside recommending the most popular items.

    The result has `precision`, `recall` and `ndcg` of the top k, as means over the users with a
    relevant item, and the same three with `popularity_` before them. If both the model and the test
    have ratings, it starts with `rmse` and `mae`. Unknown users and items count like all others.

    Parameters
    ----------
    min_rating
        The lowest rating that makes an item relevant. By default any does, or any positive count.
    exclude_seen
        Whether the items that a user had in training are neither offered nor relevant.

    Examples
    --------
    >>> from pyminer.recommend import Baseline
    >>> model = Baseline().fit([("ann", "Up", 4), ("bo", "Up", 2)])
    >>> scores = evaluate(model, [("cy", "Up", 5)], k=1)
    >>> scores["rmse"], scores["precision"], scores["popularity_precision"]
    (2.0, 1.0, 1.0)
    """
    if not isinstance(model, Recommender):
        raise TypeError(f"model must be one of pyminer's recommenders, got {type(model).__name__}")
    model._require_fitted()
    k = check_int("k", k)
    with model._monitor():
        test = model._read(test, None)
        events, scores = test.events, {}
        if test.n_ratings == 0:
            raise ValueError("there are no ratings to test on")
        if model._is_rated and events.ratings is not None:
            errors = model._predict(test) - events.ratings
            scores = {
                "rmse": float(np.sqrt(np.mean(errors**2))),
                "mae": float(np.mean(abs(errors))),
            }
        users, relevant = _relevant(model, test, min_rating, exclude_seen)
        for prefix, best in (
            ("", None),
            ("popularity_", partial(model._best_by_prior, model._shares)),
        ):
            offered, _ = model._recommend(users, k, None, exclude_seen, best)
            scores |= {
                prefix + name: value
                for name, value in _ranking_scores(offered, relevant, k).items()
            }
    return scores


def _relevant(
    model: Recommender, test: Ratings, min_rating: float | None, exclude_seen: bool
) -> tuple[Codes, SparseRows]:
    """Return the model's numbers of the users with relevant items, and a row of those for each."""
    events, (users, items), n_known = test.events, model._find(test), len(model._items)
    if min_rating is not None and events.ratings is None:
        raise ValueError("min_rating needs a column of ratings")
    unknown = which(items < 0)
    items = items.copy()
    items[unknown] = n_known + np.arange(len(unknown))
    values = np.ones(test.n_ratings) if events.ratings is None else events.ratings.clip(-1e30, 1e30)
    batch = Batch(events.user_codes, items[events.item_codes], values.astype(np.float32))
    if model._is_rated and events.times is not None:
        batch = batch._replace(times=events.times)
    rows, _ = gather([batch], (len(users), n_known + len(unknown)), not model._is_rated)
    if min_rating is not None:
        rows = rows.where(
            rows.values >= np.float32(check_float("min_rating", min_rating, -1e30, 1e30))
        )
    elif not model._is_rated:
        rows = rows.where(rows.values > 0)
    if exclude_seen:
        owners, is_new = rows.repeat(users), np.ones(len(rows.values), bool)
        known = (owners >= 0) & (rows.columns < n_known)
        is_new[known] = ~model._history.matrix.holds(owners[known], rows.columns[known])
        rows = rows.where(is_new)
    judged = which(rows.lengths > 0)
    return users[judged], rows.take(judged)


def _ranking_scores(offered: SparseRows, relevant: SparseRows, k: int) -> dict[str, float]:
    users, n = offered.entry_rows(), max(relevant.n_rows, 1)
    is_hit = relevant.holds(users, offered.columns)
    users, ranks, sizes = users[is_hit], offered.ranks()[is_hit], relevant.lengths
    ideal = np.cumsum(1 / np.log2(np.arange(2, min(k, sizes.max(initial=0)) + 2)))
    return {
        "precision": len(users) / (k * n),
        "recall": float((1 / sizes[users]).sum() / n),
        "ndcg": float((1 / np.log2(ranks + 1) / ideal[sizes[users].clip(max=k) - 1]).sum() / n),
    }


def _pair_keys(events: Events) -> AnyArray:
    return events.user_codes.astype(np.int64) << 32 | events.item_codes


def _count(test_size: float, n: int) -> int:
    if n < 2:
        raise ValueError("there are too few ratings to split")
    if is_integer(test_size):
        return check_int("test_size", test_size, 1, n - 1)
    return min(max(round(check_float("test_size", test_size, 0, 1, "()") * n), 1), n - 1)


def _latest(events: Events, test_size: float) -> AnyArray:
    times = events.times
    if times is None:
        raise ValueError(
            'by="time" needs a column of times: name it, as in Ratings(data, time=...)'
        )
    n_train = len(times) - _count(test_size, len(times))
    cut = np.partition(times, n_train)[n_train]
    if times.min() == times.max():
        raise ValueError("all rows have the same time, so none is later than the others")
    return times >= cut if cut > times.min() else times > cut


def _take(given: Any, data: Ratings, rows: AnyArray) -> Any:
    if isinstance(given, list) and not data.is_from_files:
        return [given[row] for row in rows.tolist()]
    if isinstance(given, np.ndarray):
        return given[rows]
    if nw.dependencies.is_into_dataframe(given) and data.in_memory:
        return nw.from_native(given, eager_only=True)[rows].to_native()
    return data.take(rows)
