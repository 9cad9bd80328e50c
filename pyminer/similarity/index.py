import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pyminer._checks import check_choice, check_float, check_int, check_seed
from pyminer._labels import Column, Labels, as_column
from pyminer._model import querying
from pyminer._native import similarity as native
from pyminer._native import tokens
from pyminer._state import Array, Offsets, Value
from pyminer._summary import count
from pyminer._tables import Table, backend_of, make_table
from pyminer._types import AnyArray, Bytes, Codes, Floats
from pyminer.similarity import _segments
from pyminer.similarity._inputs import Batch, Sets, are_flags
from pyminer.similarity._items import Items, joined
from pyminer.similarity._metrics import METRICS, Jaccard, Metric
from pyminer.similarity._planning import SCAN, Plan
from pyminer.similarity._segments import ALL, ALL_OPEN, SegmentedModel, SegmentsOf
from pyminer.similarity._sets import kind_of_rows
from pyminer.similarity.curves import MOST_HASHES

_SEQUENCES = (list, tuple, set, frozenset)
_FOREIGN_TOKENS = {"text": int, "integers": str, "": None}


@dataclass(frozen=True)
class _Segment:
    items: Items
    ids: Labels
    size: int  # without the items that were removed
    is_open: Bytes = field(default_factory=ALL_OPEN.copy)
    plan: Plan = SCAN
    index: Any = None

    def find(self, ids: Column) -> Codes:
        rows = self.ids.find(ids)
        return np.where(self.is_open[rows], rows, -1) if len(self.is_open) else rows

    def compacted(self) -> "_Segment":
        """Without the removed items, and without an index if there were any."""
        if not len(self.is_open):
            return self
        rows = np.flatnonzero(self.is_open)
        return _Segment(
            self.items.take(rows), Labels(self.ids.take(rows)), len(rows), plan=self.plan
        )

    def export(self) -> dict[str, Any]:
        kept = self.compacted()
        offsets, values, _ = kept.items
        return {"ids": kept.ids, "offsets": offsets, "values": values, "plan": np.array(self.plan)}


def _merged(segments: Sequence[_Segment]) -> _Segment:
    parts = [segment.compacted() for segment in segments]
    ids = _segments.all_ids(parts)
    return (
        parts[0] if len(parts) == 1 else _Segment(joined([p.items for p in parts]), ids, len(ids))
    )


class LSHIndex(SegmentedModel):
    """Find the items within a distance of a query, or of each other.

    Locality-sensitive hashing proposes candidates, and each is measured exactly. So no match is
    false, and a pair at the radius is found with a chance of at least `recall`. The index chooses
    its bands from the data, and scans where that is cheaper.

    Parameters
    ----------
    metric
        "jaccard" for sets; "cosine" or "euclidean" for vectors; "hamming" for 64-bit codes or rows
        of packed uint8; "edit" for strings.
    radius
        The largest distance of a match, inclusive.
    recall
        Closer pairs are found more surely still. 1.0 misses nothing, nor does "edit".
    bands, rows
        Fix one or both, in place of the index's own choice.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hashes.

    Attributes
    ----------
    ids_ : array
        In the order in which the items were added.
    n_items_ : int
    bands_, rows_ : int
        The choice for most of the items. 0 bands is a scan.

    Examples
    --------
    >>> index = LSHIndex("edit", radius=2).fit(["kitten", "mitten", "sitting"], ids=["a", "b", "c"])
    >>> index.query_one("bitten")
    [('a', 1), ('b', 1)]
    >>> index.remove(["a"]).partial_fit(["fitting"], ids=["d"]).pairs()
      left right  distance
    0    c     d         1
    """

    _state = {
        **SegmentedModel._state,
        "_width": Value(int),
        "_columns": Value(tuple),  # the names that the first vectors came with
        "_token_kind": Value(str),
        "_n_flags": Value(int),
        "_segments": SegmentsOf(
            {
                "offsets": Offsets("n", "n_values"),
                "values": Array((np.int64, np.int32, np.float32, np.float64), "n_values"),
                "plan": Array(np.int64, 3),
            }
        ),
    }
    _segments: list[_Segment]
    _width: int
    _token_kind: str
    _n_flags: int
    _columns: tuple[str, ...]

    def __init__(
        self,
        metric: str = "jaccard",
        *,
        radius: float,
        recall: float = 0.99,
        bands: int | None = None,
        rows: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.metric = metric
        self.radius = radius
        self.recall = recall
        self.bands = bands
        self.rows = rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, ids: Any = None) -> Self:
        """Index items. Without ids, they are numbered from 0."""
        with self._monitor(), self._lock:
            draft = self._draft(afresh=True)
            draft._fitted_with, draft._seed = (
                _checked(self.get_params()),
                check_seed(self.random_state),
            )
            draft._backend, draft._has_ids, draft._columns = backend_of(X), False, ()
            draft._segments, draft._n_added, draft._width = [], 0, 0
            draft._token_kind, draft._n_flags = "", 0
            return self._commit(draft._add(X, ids))

    def partial_fit(self, X: Any, ids: Any = None) -> Self:
        """Add items. Without ids, the numbering goes on."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, ids)
        with self._monitor(), self._lock:
            self._require_same_parameters(_checked(self.get_params()))
            return self._commit(self._draft(afresh=False)._add(X, ids))

    def remove(self, ids: Any) -> Self:
        """Take out the items with these ids, or none of them if one is unknown."""
        self._require_fitted()
        ids = as_column([ids] if isinstance(ids, str | bytes) or np.isscalar(ids) else ids)
        with self._monitor(), self._lock:
            found = [segment.find(ids) for segment in self._segments]
            is_unknown = np.max([np.full(len(ids), -1), *found], axis=0) < 0
            if is_unknown.any():
                unknown = _segments.first_of(Labels(ids), is_unknown)
                for segment in self._segments:
                    segment.ids.refuse_retyped([unknown], "id")
                raise ValueError(f"unknown id {unknown!r}")
            draft = self._draft(afresh=False)
            left = map(self._without, self._segments, found)
            draft._segments = [segment for segment in left if segment.size]
            return self._commit(draft)

    @querying
    def query(self, X: Any, k: int | None = None) -> Table:
        """Return a table (query, match, distance) of all matches, or of the k nearest of each query.

        `query` is a position in X. Rows go by query, then by distance, then by the order of adding.
        """
        k = ALL if k is None else check_int("k", k)
        if isinstance(X, str | bytes):
            raise TypeError(
                f"query takes a list of items. For the single {X!r:.60}, use query_one."
            )
        segments, batch = self._segments, self._read(X)
        self._check_tokens(batch.token_kind)
        self._check_width(batch.width)
        self._check_columns(X)
        found = (segment.index.search(batch.items, segment.is_open, k) for segment in segments)
        queries, rows, distances = _segments.gather(segments, found, k)
        columns = {
            "query": queries if batch.ids is None else batch.ids.take(queries),
            "match": _segments.ids_at(segments, rows),
            "distance": self._spelled(distances),
        }
        return make_table(columns, "polars" if backend_of(X) == "polars" else self._backend)

    def query_one(self, x: Any, k: int | None = None) -> list[tuple[Any, float]]:
        """Return (match, distance) for one item, nearest first. This is the call for serving."""
        try:
            parts, takes_sets = self._serving
        except AttributeError:
            self._require_fitted()
            raise
        if k is not None and type(k) is not int:
            k = check_int("k", k)
        if takes_sets and type(x) in _SEQUENCES:
            found = tokens.find_set(parts, x, k)
            if not found and x and type(next(iter(x))) is _FOREIGN_TOKENS[self._token_kind]:
                self._check_tokens(kind_of_rows([x]))
            return found
        if takes_sets:
            batch = self._read(Sets().as_batch(x, self._n_flags))
            if batch.items.size != 1:
                raise ValueError(f"query_one takes one item, got {batch.items.size}. Use query.")
            self._check_tokens(batch.token_kind)
            return tokens.find_values(parts, batch.items.values, k)
        values, width = self._metric.reader.read_one(x)
        self._check_width(width)
        if self._columns:
            self._check_columns(x.to_frame().T if hasattr(x, "iloc") and x.ndim == 1 else x)
        return tokens.find_values(parts, values, k)

    @querying
    def pairs(self) -> Table:
        """Return a table (left, right, distance) of the matches among the items.

        Left was added before right, and rows go by that order.
        """
        left = right = np.empty(0, np.int32)
        distances, ids = np.empty(0), Labels.range(0)
        if self._segments:
            whole = _merged(self._segments)
            plan, ids = self._metric.plan(whole.items, whole.size), whole.ids
            is_built = whole.index and plan == whole.plan
            left, right, distances = (
                whole.index if is_built else self._metric.build(whole.items, plan)
            ).join()
        columns = {"left": ids.take(left), "right": ids.take(right)}
        return make_table(columns | {"distance": self._spelled(distances)}, self._backend)

    @property
    def ids_(self) -> AnyArray:
        ids = _segments.all_ids(self._segments).to_numpy()
        marks = [s.is_open if len(s.is_open) else np.ones(s.size) for s in self._segments]
        return ids[np.flatnonzero(np.concatenate([ALL_OPEN, *marks]))]

    @property
    def n_items_(self) -> int:
        return sum(segment.size for segment in self._segments)

    @property
    def bands_(self) -> int:
        return self._main_plan().bands

    @property
    def rows_(self) -> int:
        return self._main_plan().rows

    def _facts(self) -> str:
        return count(self.n_items_, "item")

    def _main_plan(self) -> Plan:
        return max(self._segments, key=lambda s: s.size).plan if self._segments else SCAN

    @cached_property
    def _metric(self) -> Metric:
        self._require_fitted()
        settings = _checked(self._fitted_with)
        return METRICS[settings.pop("metric")](**settings, seed=self._seed, width=self._width)

    @cached_property
    def _serving(self) -> tuple[list[tokens.Part], bool]:
        metric = self._metric
        parts = [
            tokens.Part(s.index, s.is_open, s.ids.objects, metric.is_whole) for s in self._segments
        ]
        return parts, isinstance(metric, Jaccard)

    def _add(self, X: Any, ids: Any) -> Self:
        batch = self._read(X)
        if not self._n_added:
            self._token_kind, self._n_flags = batch.token_kind, batch.n_flags
        elif batch.token_kind != self._token_kind and len(batch.items.values):
            self._token_kind = ""
        self._check_width(batch.width)
        self._check_columns(X)
        self._width = self._width or batch.width
        self._columns = self._columns or (_column_names(X) if batch.width else ())
        del self._metric  # it holds the width
        ids = batch.ids if ids is None else as_column(ids)
        ranks, labels = self._new_ids(ids, batch.items.size, lambda s, new: s.find(new) >= 0)
        new = _Segment(
            batch.items, labels if ranks is None else Labels(labels.take(ranks)), len(labels)
        )
        segments = _segments.with_segment(self._segments, new, _merged)
        self._segments = [s if s.index else self._indexed(s) for s in segments]
        return self

    def _indexed(self, segment: _Segment, plan: Plan | None = None) -> _Segment:
        # A standing index is planned for as many queries as 1% of its items, and at least 1,000.
        plan = plan or self._metric.plan(segment.items, max(segment.size / 100, 1000))
        index: native.Index = self._metric.build(segment.items, plan)
        return replace(segment, plan=plan, index=index)

    def _without(self, segment: _Segment, rows: Codes) -> _Segment:
        rows = np.unique(rows[rows >= 0])
        if not len(rows):
            return segment
        is_open = (
            segment.is_open.copy() if len(segment.is_open) else np.ones(segment.size, np.uint8)
        )
        is_open[rows] = 0
        segment = replace(segment, size=segment.size - len(rows), is_open=is_open)
        return (
            self._indexed(segment.compacted()) if 0 < 2 * segment.size < len(is_open) else segment
        )

    def _restore_segment(self, exported: dict[str, Any]) -> _Segment:
        items, plan = (
            Items(exported["offsets"], exported["values"]),
            Plan(*exported["plan"].tolist()),
        )
        if (
            items.values.dtype not in self._metric.dtypes
            or min(plan) < 0
            or max(plan) > MOST_HASHES
        ):
            raise ValueError("the items or the bands do not suit the metric")
        with self._monitor():
            return self._indexed(_Segment(items, exported["ids"], items.size), plan)

    def _read(self, data: Any) -> Batch:
        is_alike = isinstance(data, np.ndarray) and data.shape[1:] == (self._n_flags,)
        is_one_hot = self._n_flags and is_alike and are_flags(data)
        return self._metric.reader.read(data.astype(bool) if is_one_hot else data)

    def _check_tokens(self, kind: str) -> None:
        if kind and self._token_kind and kind != self._token_kind:
            raise TypeError(
                f"the index holds sets of {self._token_kind}, so no set of {kind} can match. For "
                "texts, use Shingler.transform on both sides: it gives hashes, and .shingles text."
            )

    def _check_width(self, width: int) -> None:
        if width != self._width and width and self._width:
            unit = "bits" if self._metric.is_whole else "columns"
            raise ValueError(f"the index holds items of {self._width} {unit}, but got {width}")

    def _check_columns(self, data: Any) -> None:
        names = _column_names(data) if self._columns else ()
        if names != self._columns and sorted(names) == sorted(self._columns):
            raise ValueError(f"the columns must be in the fitted order: {self._columns!r:.200}")

    def _spelled(self, distances: Floats) -> AnyArray:
        return distances.astype(np.int64) if self._metric.is_whole else distances


def _column_names(data: Any) -> tuple[str, ...]:
    if len(getattr(data, "shape", ())) != 2:
        return ()
    names = data.column_names if isinstance(data, pa.Table) else getattr(data, "columns", ())
    return tuple(map(str, names))


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    metric = check_choice("metric", given["metric"], list(METRICS))
    farthest, radius = METRICS[metric].farthest, given["radius"]
    is_unbounded = isinstance(radius, float) and radius == math.inf
    sizes = {name: given[name] for name in ("bands", "rows")}
    return {
        "metric": metric,
        "radius": farthest if is_unbounded else check_float("radius", radius, 0, farthest),
        "recall": check_float("recall", given["recall"], 0, 1, "(]"),
        **{k: None if v is None else check_int(k, v, 1, MOST_HASHES) for k, v in sizes.items()},
    }
