from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._checks import check_choice, check_float
from pyminer._labels import Column, Labels, encode
from pyminer._model import fitting, querying
from pyminer._native import submodular as native
from pyminer._native.data import group
from pyminer._sparse import is_sparse
from pyminer._state import Value
from pyminer._tables import Table, backend_of, make_table
from pyminer._types import Codes, Floats
from pyminer.data.cells import Field
from pyminer.data.files.options import FileOptions
from pyminer.data.numbers import cast_or_none
from pyminer.data.tables import FileTable, FrameTable, open_table
from pyminer.submodular._amounts import match_weights
from pyminer.submodular._selector import Selector, ignoring_y
from pyminer.submodular.objective import Objective

_COLUMNS = ("cascade", "node", "time")


class Events(NamedTuple):
    cascade_codes: Codes
    node_codes: Codes
    times: Floats
    cascades: Labels
    nodes: Labels
    given_times: Column | None  # as the user had them, if they were asked for


class OutbreakObjective(Objective):
    """The weighted sum, over cascades, of the reward of the first chosen node that each reaches.

    The arguments are those of `OutbreakDetection` and its `fit`.

    >>> OutbreakObjective([("flu", "ann", 1), ("flu", "bo", 2), ("flu", "cy", 3)])(["bo", "cy"])
    1.0
    """

    def __init__(
        self,
        events: Any,
        weights: Any = None,
        *,
        reward: str = "population",
        horizon: float | None = None,
    ) -> None:
        check_choice("reward", reward, ("population", "detection", "time"))
        if horizon is not None:
            horizon = check_float("horizon", horizon)
        if not isinstance(events, Events):
            events = read_events(events)
        self._candidates = events.nodes
        self._weights = match_weights(weights, events.cascades, "cascade")
        cascades, nodes, times = _first_visits(events)
        sizes = np.bincount(cascades, minlength=len(events.cascades))
        bounds = _arrow.offsets_of(sizes)
        delays = times - times[bounds[cascades]]
        self.horizon = float(delays.max(initial=0)) if horizon is None else horizon
        if reward == "population":
            rewards = bounds[cascades + 1] - _ends_of_ties(cascades, times)
        else:
            rewards = self.horizon - delays if reward == "time" else np.ones(len(times))
        if horizon is not None:
            rewards = np.where(delays <= horizon, rewards, 0)
        offsets, order = group(nodes, np.arange(len(nodes), dtype=np.int32), len(events.nodes))
        self._rows, self._rewards = (offsets, cascades[order]), rewards[order].astype(np.float64)

    def _native(self) -> native.Objective:
        return native.best_reward(self._rows, self._rewards, self._weights)


class OutbreakDetection(Selector):
    """Choose the nodes to watch, so as to catch cascades early.

    Parameters
    ----------
    reward
        What a cascade is worth when it first reaches a watched node. "population": the nodes that
        it reaches strictly later. "detection": 1. "time": the horizon minus the time since its start.
    horizon
        How long after its start a cascade can still be caught, in seconds if times are dates. By
        default, the duration of the longest one.
    k, budget, optimizer, epsilon, n_jobs, random_state
        As for `MaxCoverage`, whose attributes it also has. The candidates are the nodes, sorted.

    Examples
    --------
    >>> events = [(1, "blog", 0), (1, "news", 5), (1, "tv", 9), (2, "news", 3), (2, "tv", 4)]
    >>> model = OutbreakDetection(1).fit(events)
    >>> model.selected_.tolist(), model.score([(3, "blog", 0), (3, "tv", 1)])
    (['blog'], 1.0)
    """

    _state = {**Selector._state, "_reward": Value(str), "_horizon": Value(float | None)}

    def __init__(
        self,
        k: int | None = 10,
        *,
        reward: str = "population",
        horizon: float | None = None,
        budget: float | None = None,
        optimizer: str = "lazy",
        epsilon: float = 0.01,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            k,
            budget=budget,
            optimizer=optimizer,
            epsilon=epsilon,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.reward = reward
        self.horizon = horizon

    @ignoring_y
    @fitting
    def fit(self, events: Any, weights: Any = None, costs: Any = None) -> Self:
        """Learn from a frame, a file or tuples of (cascade, node, time).

        Columns with these names may come in any order. Of a node's repeats in a cascade, the
        earliest counts. `weights` maps each cascade to its worth, and `costs` each node to its cost.
        """
        greedy = self._greedy()
        objective = OutbreakObjective(events, weights, reward=self.reward, horizon=self.horizon)
        self._reward = self.reward
        has_horizon = self.reward == "time" or self.horizon is not None
        self._horizon = objective.horizon if has_horizon else None
        return self._select(greedy, objective, costs)

    @querying
    def score(self, events: Any, weights: Any = None) -> float:
        """Return the value of the chosen nodes on other cascades."""
        read, watched = self._read(events)
        objective = OutbreakObjective(read, weights, reward=self._reward, horizon=self._horizon)
        return objective._native().evaluate(watched)

    @querying
    def transform(self, X: Any) -> Table:
        """Return the events at the chosen nodes, in their order: a table (cascade, node, time)."""
        events, watched = self._read(X, keeps_times=True)
        seen = np.flatnonzero(np.isin(events.node_codes, watched))
        columns = {
            "cascade": events.cascades.take(events.cascade_codes[seen]),
            "node": events.nodes.take(events.node_codes[seen]),
            "time": events.times[seen]
            if events.given_times is None
            else events.given_times.take(seen),
        }
        return make_table(columns, backend_of(X))

    def _read(self, data: Any, keeps_times: bool = False) -> tuple[Events, Codes]:
        """Return the events, and the numbers that the chosen nodes have in them."""
        events = read_events(data, self._selected.label_type, keeps_times)
        events.nodes.refuse_retyped(self._selected.objects, "node")
        watched = events.nodes.find(self._selected.values)
        return events, watched[watched >= 0]


def read_events(data: Any, node_type: type | None = None, keeps_times: bool = False) -> Events:
    if is_sparse(data):
        raise TypeError("events must be rows of (cascade, node, time), not a sparse matrix")
    table = open_table(data, FileOptions())
    if table is None:
        is_dict = isinstance(data, Mapping)
        table = FrameTable(data, list(data.values())) if is_dict else FrameTable.of_records(data, 3)
    names = [str(name).strip().casefold() for name in table.names]
    positions = {role: table.position(role, "events") for role in _COLUMNS if role in names}
    free = [at for at, name in enumerate(names) if name and at not in positions.values()]
    positions |= zip([role for role in _COLUMNS if role not in positions], free, strict=False)
    if len(positions) < 3:
        raise ValueError(f"{table.description} needs the three columns cascade, node and time")
    fields = {
        role: Field(at, "time" if role == "time" else "label", required=True)
        for role, at in positions.items()
    }
    columns = table.read(fields)
    if node_type is str and isinstance(table, FileTable):  # "7" stays so without other names
        columns["node"] = columns["node"].cast(_arrow.TEXT)
    (cascade_codes, cascades), (node_codes, nodes) = (
        encode(columns["cascade"]),
        encode(columns["node"]),
    )
    times = np.ascontiguousarray(_arrow.to_numpy(columns["time"]))
    given = table.read({"time": Field(positions["time"], "any")})["time"] if keeps_times else None
    if isinstance(table, FileTable) and isinstance(given, pa.Array) and _arrow.is_text(given.type):
        given = cast_or_none(given, pa.int64()) or cast_or_none(given, pa.float64()) or given
    return Events(cascade_codes, node_codes, times, cascades, nodes, given)


def _first_visits(events: Events) -> tuple[Codes, Codes, Floats]:
    """Return the cascades, nodes and times, by cascade and then time, without repeated visits."""
    order = native.first_visits(*events[:3], len(events.cascades), len(events.nodes))
    return events.cascade_codes[order], events.node_codes[order], events.times[order]


def _ends_of_ties(cascades: Codes, times: Floats) -> Any:
    """Return, for each event, the position after the last one of its cascade at the same time."""
    is_last = np.append((cascades[1:] != cascades[:-1]) | (times[1:] != times[:-1]), True)
    ends = np.flatnonzero(is_last[: len(times)]) + 1
    return np.repeat(ends, np.diff(ends, prepend=0))
