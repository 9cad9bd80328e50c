"""What LSHIndex and NearDuplicates share: items in segments, each with an index that never changes.

A batch becomes a new segment, and segments of similar size are merged. So there are O(log n) of
them, and an item is indexed O(log n) times however small the batches are.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from pyminer._labels import Column, Labels, concatenate, encode
from pyminer._model import Model
from pyminer._state import Array, Field, LabelsOf, Offsets, Sizes, Value, check_state
from pyminer._types import AnyArray, Bytes, Codes, Floats, Integers

ALL_OPEN: Bytes = np.empty(0, np.uint8)
ALL = 2**63 - 1
_SMALL = 32


class Segment(Protocol):
    @property
    def ids(self) -> Labels: ...
    @property
    def size(self) -> int: ...
    def export(self) -> dict[str, Any]: ...


S = TypeVar("S", bound=Segment)


class Matches(NamedTuple):
    queries: AnyArray
    rows: AnyArray  # counted through all segments
    distances: Floats


class SegmentsOf(Field):
    def __init__(self, fields: Mapping[str, Field]) -> None:
        self.fields = {"ids": LabelsOf("n"), "offsets": Offsets("n_rows", "n_values"), **fields}

    def check(self, value: Any, sizes: Sizes) -> None:
        Value(list).check(value, sizes)
        for segment in value:
            Value(dict).check(segment, sizes)
            check_state(self.fields, segment)


def per_item(dtype: Any) -> Field:
    return Array(dtype, "n")


class SegmentedModel(Model):
    """Its methods work out all that changes, and then `_commit` it in one step."""

    _state: ClassVar[Mapping[str, Field]] = {
        "_fitted_with": Value(dict),
        "_seed": Value(int),
        "_backend": Value(str),
        "_has_ids": Value(bool),
        "_n_added": Value(int),
    }
    _segments: list[Any]
    _has_ids: bool

    def _restore_segment(self, exported: dict[str, Any]) -> Segment:
        raise NotImplementedError

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        if state:
            state["_segments"] = [segment.export() for segment in state["_segments"]]
        return state

    def _set_state(self, state: Mapping[str, Any]) -> None:
        super()._set_state(state)
        if state:
            self._segments = [self._restore_segment(segment) for segment in state["_segments"]]

    def _state_for_draft(self) -> dict[str, Any]:
        return Model._get_state(self)

    def _require_same_parameters(self, checked: Mapping[str, Any]) -> None:
        for name, value in self._fitted_with.items():
            if checked[name] != value:
                raise ValueError(f"{name} was {value!r} in fit, so partial_fit cannot change it")

    def _new_ids(
        self, ids: Column | None, n: int, held: Callable[[Any, Column], Any]
    ) -> tuple[Codes | None, Labels]:
        """Return the rank of each new id, and the ids in order. `held` marks those in a segment."""
        self._n_added += n
        if ids is None:
            if self._has_ids and n:
                raise ValueError("the model has ids of your own, so new items need ids too")
            return None, Labels.range(n, self._n_added - n)
        if len(ids) != n:
            raise ValueError(f"there are {len(ids):,} ids for {n:,} items")
        ranks, labels = encode(ids)
        if n and ranks.min() < 0:
            raise ValueError(f"the id of item {ranks.argmin()} is missing")
        if len(labels) < n:
            raise ValueError(f"the id {first_of(labels, np.bincount(ranks) > 1)!r} is repeated")
        for segment in self._segments:
            if (is_held := held(segment, labels.values)).any():
                raise ValueError(f"the id {first_of(labels, is_held)!r} is already in the model")
        self._has_ids = self._has_ids or n > 0
        return ranks, labels


def first_of(labels: Labels, is_marked: AnyArray) -> Any:
    return labels.take(np.flatnonzero(is_marked)[:1]).tolist()[0]


def with_segment(segments: Sequence[S], new: S, merge: Callable[[Sequence[S]], S]) -> list[S]:
    if not new.size:
        return list(segments)
    first, size = len(segments), new.size
    while first and segments[first - 1].size < max(2 * size, _SMALL):
        first -= 1
        size += segments[first].size
    return [*segments[:first], merge([*segments[first:], new]) if first < len(segments) else new]


def starts_of(segments: Sequence[Segment]) -> Integers:
    return np.cumsum([0, *(len(segment.ids) for segment in segments)])


def all_ids(segments: Sequence[Segment]) -> Labels:
    return Labels(concatenate([s.ids.values for s in segments])) if segments else Labels.range(0)


def ids_at(segments: Sequence[Segment], rows: AnyArray) -> Column:
    """Look up rows that are counted through all segments, at a cost that is linear in the rows."""
    if len(segments) <= 1 or not len(rows):
        return all_ids(segments[:1]).take(rows)
    starts = starts_of(segments)
    owners = np.searchsorted(starts, rows, "right") - 1
    picked = [s.ids.take(rows[owners == at] - starts[at]) for at, s in enumerate(segments)]
    return concatenate(picked).take(np.argsort(np.argsort(owners, kind="stable")))


def gather(
    segments: Sequence[Segment], found: Iterable[tuple[Codes, Codes, Floats]], k: int = ALL
) -> Matches:
    """Merge the matches from each segment: by query, distance and row, and k for each query."""
    parts = [
        Matches(queries.astype(np.int64), rows + start, distances)
        for start, (queries, rows, distances) in zip(starts_of(segments), found, strict=False)
    ] or [Matches(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    if len(parts) == 1:
        return parts[0]
    matches = Matches(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort((matches.distances, matches.queries))
    queries = matches.queries[order]
    order = order[np.arange(len(order)) - np.searchsorted(queries, queries) < k]
    return Matches(*(column[order] for column in matches))
