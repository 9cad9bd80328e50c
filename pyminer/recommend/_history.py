"""All that users have done so far, and how new events join it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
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
        self._fresh, typed = Labels(new), _ids.as_known(known, new, is_from_files)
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
    old: History | None, ratings: Ratings, listed_items: Labels | None, add_up: bool
) -> tuple[History, Change, Change]:
    """Add the ratings. `listed_items` are known even without any."""
    with _reading(ratings) as read:
        seen_users, seen_items = _ids.Seen(), _ids.Seen()
        for events in read():
            seen_users.add(events.users)
            seen_items.add(events.items)
        from_files = ratings.is_from_files
        users = _Numbering("user", old.users if old else None, None, seen_users.all(), from_files)
        items = _Numbering(
            "item", old.items if old else None, listed_items, seen_items.all(), from_files
        )
        old_times = old.times if old else NO_TIMES
        is_timed = not add_up and (ratings.has_times or len(old_times) > 0)

        def times_or(times: Floats | None, usual: Callable[[], float], n: int) -> Floats:
            return (
                NO_TIMES
                if not is_timed
                else np.full(n, usual())
                if times is None or not len(times)
                else times
            )

        def old_batches(matrix: SparseRows) -> Iterator[Batch]:
            for rows, entries, load in matrix.loads(load_size()):
                yield Batch(
                    load.repeat(users.change.places[rows]),
                    items.change.places[load.columns],
                    load.values,
                    times_or(old_times[entries], lambda: -np.inf, len(load.values)),
                )

        new_batches = (
            Batch(
                users.renumber(events.user_codes, events.users),
                items.renumber(events.item_codes, events.items),
                _values_of(events),
                times_or(events.times, old_times.max, len(events.user_codes)),
            )
            for events in read()
        )
        nothing = Batch(every(0), every(0), np.empty(0, np.float32))
        batches = chain(
            old_batches(old.matrix) if old else [], new_batches if len(users.labels) else [nothing]
        )
        matrix, times = gather(batches, (len(users.labels), len(items.labels)), add_up)
    return History(users.labels, items.labels, matrix, times), users.change, items.change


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
