from typing import Any

import numpy as np

from pyminer._checks import check_int
from pyminer._labels import Column, Labels, as_column, object_array
from pyminer._native.streams import HeavyHittersCore, Hitters
from pyminer._state import Array, LabelsOf, Value
from pyminer._tables import Table, backend_of, make_table
from pyminer.streams._sketch import Shape, Sketch


class HeavyHitters(HeavyHittersCore, Sketch):
    """Find the most frequent items of a stream, with certain bounds on their counts.

    Parameters
    ----------
    k
        How many items `top` reports.
    n_counters
        How many it follows at a time. By default 64 * k, and at least 8,192. Counts are exact
        until there are more distinct items than that. No error exceeds 2 / n_counters of the stream.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the hash. Sketches merge only if they share it.

    Attributes
    ----------
    error_bound_ : int
        No error in `top` is larger, and an item that has no counter occurred at most this often.
    n_items_, n_missing_ : int

    Examples
    --------
    >>> HeavyHitters(2).fit(["tea", "jam", "tea", "rye", "tea", "rye"]).top()
      item  count  error
    0  tea      3      0
    1  rye      2      0
    """

    _state = {
        **Sketch._state,
        "items": LabelsOf("n_counted"),
        "counters": Array(np.int64, "n_counted", 3),
        "floor": Value(int),
        "backend": Value(str),
    }
    _sized_by = "k or n_counters"

    def __init__(
        self,
        k: int = 100,
        *,
        n_counters: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.k = k
        self.n_counters = n_counters
        self.n_jobs = n_jobs
        self.random_state = random_state

    def top(self, k: int | None = None) -> Table:
        """Return a table (item, count, error), by descending count, then by error, then by arrival.

        An item occurred between `count - error` and `count` times.
        """
        k = check_int("k", self.k if k is None else k)
        contents = self._held.contents()
        _, counts, errors = contents["counters"].T
        # Only those that reach the k-th count need sorting.
        rows = np.flatnonzero(counts >= (np.partition(counts, -k)[-k] if len(counts) > k else 0))
        rows = rows[np.lexsort((errors[rows], -counts[rows]))[:k]]
        picked = [contents["items"][row] for row in rows.tolist()]
        columns = {"count": counts[rows], "error": errors[rows]}
        if contents["backend"] == "polars" and any(isinstance(item, tuple) for item in picked):
            import polars  # Arrow has no tuples, so they stay objects

            column = polars.Series("item", picked, polars.Object)
            return make_table(columns, "polars").insert_column(0, column)
        return make_table({"item": _as_column(picked)} | columns, contents["backend"])

    @property
    def error_bound_(self) -> int:
        return self._held.floor

    def _note_source(self, data: Any) -> None:
        if backend_of(data) == "polars":
            self._held.backend = "polars"

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        return state and state | {"items": Labels(_as_column(state["items"]))}

    def _choose_shape(self) -> Shape:
        k = check_int("k", self.k, 1, 1 << 23)
        if self.n_counters is None:
            return (max(64 * k, 8192),)
        return (check_int("n_counters", self.n_counters, max(k, 2), 1 << 29),)

    def _new_summary(self, seed: int, shape: Shape) -> Hitters:
        return Hitters(seed, shape)


def _as_column(items: list[Any]) -> Column:
    try:
        return as_column(items)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        return object_array(items)
