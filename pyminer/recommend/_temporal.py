"""Biases that vary in time, as in Koren's timeSVD: each term is a ridge fit to what is left."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pyminer._config import require_memory
from pyminer._state import Array, Optional
from pyminer._types import AnyArray, Codes, Floats, Integers
from pyminer.recommend._history import History
from pyminer.recommend._rows import Singles, SparseRows, inverse

_N_PERIODS = 30
_LOAD_SIZE = 1 << 19
_DRIFT_POWER = 0.4
_SECONDS_PER_DAY = 86_400
_PERIOD_RIDGE, _DRIFT_RIDGE, _DAY_RIDGE = 50.0, 5.0, 8.0

TEMPORAL_STATE = {
    "_temporal_span": Optional(Array(np.float64, 2)),
    "_temporal_periods": Optional(Array(np.float32, "items", _N_PERIODS)),
    "_temporal_centers": Optional(Array(np.float64, "users")),
    "_temporal_drifts": Optional(Array(np.float64, "users")),
    "_temporal_days": Optional(Array(np.int64, "days")),
    "_temporal_moods": Optional(Array(np.float64, "days")),
}


class TemporalBiases(NamedTuple):
    span: Floats  # the first time and the last
    periods: Singles  # each item's bias in equal parts of the span
    centers: Floats  # each user's mean time, as a share of the span
    drifts: Floats  # how fast each user's bias moves away from there
    days: Integers  # each user and day with a rating, in one sorted number
    moods: Floats  # the bias on that day

    @classmethod
    def fit(
        cls, history: History, deviations: Callable[[SparseRows, slice], SparseRows]
    ) -> "TemporalBiases":
        matrix, times = history.matrix, history.times
        if not len(times) or not np.isfinite(times.min()):
            raise ValueError(
                "temporal=True needs a column of times: name it, as in Ratings(data, time=...)"
            )
        n_bytes = 28 * _N_PERIODS * matrix.n_columns
        require_memory(n_bytes, "The items' biases by period", "Pass temporal=False.")
        span = np.array([times.min(), times.max()])
        parts: list[list[AnyArray]] = [[], [], [], []]
        centers, drifts, days, moods = parts
        sums, counts = np.zeros((2, matrix.n_columns * _N_PERIODS))
        for rows, entries, load in matrix.loads(_LOAD_SIZE):
            left, users = deviations(load, rows).values.astype(np.float64), load.entry_rows()
            shares = _shares(span, times[entries])
            centers.append(np.bincount(users, shares, load.n_rows) * inverse(load.lengths))
            distances = _distances(shares, centers[-1][users])
            drifts.append(_ridge_fit(users, distances, left, _DRIFT_RIDGE, load.n_rows))
            left -= drifts[-1][users] * distances
            distinct, groups = np.unique(
                _days(span, users + rows.start, times[entries]), return_inverse=True
            )
            days.append(distinct)
            moods.append(_ridge_fit(groups, np.ones(len(left)), left, _DAY_RIDGE, len(distinct)))
            left -= moods[-1][groups]
            cells = load.columns.astype(np.int64) * _N_PERIODS + _periods(shares)
            np.add.at(sums, cells, left)
            np.add.at(counts, cells, 1.0)
        periods = (sums / (counts + _PERIOD_RIDGE)).astype(np.float32).reshape(-1, _N_PERIODS)
        return cls(span, periods, *map(np.concatenate, parts))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "TemporalBiases | None":
        parts: list[Any] = [state.get(name) for name in TEMPORAL_STATE]
        return None if any(part is None for part in parts) else cls(*parts)

    def of_users(self, users: Codes, shares: Any = 1.0) -> AnyArray:
        return self.drifts[users] * _distances(shares, self.centers[users])

    def at(self, users: Codes, items: Codes, times: Floats | None) -> AnyArray:
        """Without times, the biases are those of some day after the last."""
        if times is None:
            return self.of_users(users) + self.periods[items, -1]
        shares, days = _shares(self.span, times), _days(self.span, users, times)
        found = np.searchsorted(self.days, days).clip(max=len(self.days) - 1)
        moods = self.moods[found] * (self.days[found] == days)
        return self.of_users(users, shares) + self.periods[items, _periods(shares)] + moods


def _shares(span: Floats, times: Floats) -> Floats:
    first, last = span / 2  # halves, whose difference cannot overflow
    return (times.clip(*span) / 2 - first) / (last - first or 1)


def _periods(shares: Floats) -> Integers:
    return (shares * _N_PERIODS).astype(np.int64).clip(0, _N_PERIODS - 1)


def _distances(shares: Floats, centers: Floats) -> Floats:
    return np.copysign(abs(shares - centers) ** _DRIFT_POWER, shares - centers)


def _days(span: Floats, users: Codes, times: Floats) -> Integers:
    days = np.floor(times / _SECONDS_PER_DAY) - np.floor(span[0] / _SECONDS_PER_DAY)
    return (users.astype(np.int64) << 32) + days.clip(-1, 2**31).astype(np.int64)


def _ridge_fit(groups: AnyArray, x: Floats, y: Floats, ridge: float, n_groups: int) -> Floats:
    """The slope of y on x in each group."""
    return np.bincount(groups, x * y, n_groups) / (np.bincount(groups, x * x, n_groups) + ridge)
