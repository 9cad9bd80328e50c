"""All that users have done so far, and how new events join it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from pyminer._config import batch_bytes
from pyminer._labels import Column, Labels
from pyminer._types import AnyArray, Codes, Floats
from pyminer.data.ratings import Events, Ratings
from pyminer.engines.blobs import coalesce
from pyminer.recommend import _ids
from pyminer.recommend._rows import SparseRows, every
from pyminer.recommend._sorting import NO_TIMES, Batch, gather, load_size

# Squares and sums of larger numbers would overflow 32-bit floats.
_LARGEST = 1e15


class History(NamedTuple):
    users: Labels
    items: Labels
    matrix: SparseRows  # users by items
    times: Floats  # of its entries, or empty
    is_rated: bool  # or else the values are counts


class Change(NamedTuple):
    """What new events did to the users, or to the items."""

    places: Codes  # the new number of each one that was known
    is_touched: AnyArray

    def carry(self, old: AnyArray) -> AnyArray:
        """Move rows to their new places. New ones are zero."""
        grown = np.zeros((len(self.is_touched), *old.shape[1:]), old.dtype)
        grown[self.places] = old
        return grown


class _Numbering:
    """The old and the new labels of one side, numbered together."""

    def __init__(
        self, noun: str, old: Labels | None, listed: Labels | None, new: Column, is_from_files: bool
    ) -> None:
        known = old or listed
        self._fresh, typed = Labels(new), _ids.as_known(known, new, is_from_files, noun)
        if known:
            _ids.refuse_other_type(known, typed, noun)
        if old and listed:
            _ids.refuse_other_type(old, listed.values, noun)
        parts = [typed, *(labels.values for labels in (old, listed) if labels)]
        (self._places, *others), self.labels = _ids.unite(parts if known else [new])
        self._is_same = known is None
        self.change = Change(others[0] if old else every(0), np.full(len(self.labels), not old))

    def renumber(self, codes: Codes, labels: Labels) -> Codes:
        """Number a batch of new events, and note whom they touch."""
        if labels.values is not self._fresh.values:
            codes = self._fresh.find(labels.values)[codes]
        if not self._is_same:
            codes = self._places[codes]
            self.change.is_touched[codes] = True
        return codes


def extend(
    old: History | None, ratings: Ratings, listed_items: Labels | None, is_rated: bool | None
) -> tuple[History, Change, Change]:
    """Add the ratings. `listed_items` are known even without any.

    If `is_rated` is None, the values are ratings unless several users have nothing but ones.
    """
    with _reading(ratings) as read:
        seen_users, seen_items, are_ones = _ids.Seen(), _ids.Seen(), True
        for events in read():
            seen_users.add(events.users)
            seen_items.add(events.items)
            are_ones = are_ones and is_rated is None and bool(np.all(events.ratings == 1))
        from_files = ratings.is_from_files
        users = _Numbering("user", old.users if old else None, None, seen_users.all(), from_files)
        items = _Numbering(
            "item", old.items if old else None, listed_items, seen_items.all(), from_files
        )
        if is_rated is None:
            is_rated = not (are_ones and len(users.labels) > 1)
        if not len(users.labels):
            raise ValueError("there are no ratings to learn from")
        new = (
            Batch(
                users.renumber(events.user_codes, events.users),
                items.renumber(events.item_codes, events.items),
                _values_of(events),
                events.times if is_rated and events.times is not None else NO_TIMES,
            )
            for events in read()
        )
        batches = (
            _after(old, new, is_rated and ratings.has_times, users.change, items.change)
            if old
            else new
        )
        matrix, times = gather(batches, (len(users.labels), len(items.labels)), not is_rated)
    return History(users.labels, items.labels, matrix, times, is_rated), users.change, items.change


def _after(
    old: History, new: Iterator[Batch], are_timed: bool, users: Change, items: Change
) -> Iterator[Batch]:
    """Yield the old events and then the new. If only one kind has times, the new count as later."""
    for rows, entries, load in old.matrix.loads(load_size()):
        times = (
            old.times[entries] if len(old.times) else np.full(len(load.values) * are_timed, -np.inf)
        )
        yield Batch(load.repeat(users.places[rows]), items.places[load.columns], load.values, times)
    latest = old.times.max() if len(old.times) and not are_timed else None
    for batch in new:
        yield batch if latest is None else batch._replace(times=np.full(len(batch.rows), latest))


@contextmanager
def _reading(ratings: Ratings) -> Iterator[Callable[[], Iterator[Events]]]:
    """Give a function that reads the events in batches, as often as it is called."""
    if ratings.in_memory:
        yield lambda: iter([ratings.events])
        return
    with ratings.partitions().persist() as kept:
        yield lambda: (
            Events.encode(dict(zip(batch.schema.names, batch.columns, strict=True)))
            for batch in coalesce(kept.batches(), batch_bytes())
        )


def _values_of(events: Events) -> AnyArray:
    if events.ratings is None:
        return np.ones(len(events.user_codes), np.float32)
    with np.errstate(over="ignore"):
        values = events.ratings.astype(np.float32)
    if max(values.max(initial=0), -values.min(initial=0)) > _LARGEST:
        row = {
            role: cells.tolist()[0] for role, cells in events.decode([abs(values).argmax()]).items()
        }
        raise ValueError(
            f"the rating {row['rating']:g} of the user {row['user']!r} for the item {row['item']!r} "
            f"is beyond ±{_LARGEST:g}"
        )
    return values
