"""Ratings: what users thought of items, or simply that they met them."""

import copy
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._config import require_memory
from pyminer._labels import Column, Labels, encode
from pyminer._sparse import checked_csr, is_sparse
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._tables import Table, make_table
from pyminer._types import AnyArray, Codes, Floats
from pyminer.data.base import Data, preview_of
from pyminer.data.cells import Field, Kind
from pyminer.data.files.layout import folded
from pyminer.data.files.options import FileKeywords
from pyminer.data.roles import RATING_ROLES, refuse_misplaced
from pyminer.data.tables import ColumnKey, Fields, FrameTable, SourceTable, open_table

_KINDS: dict[str, Kind] = {"user": "label", "item": "label", "rating": "number", "time": "time"}
# The header that each role had in earlier data, or None if the role was left out on purpose.
Headers = Mapping[str, str | None]


class Events(NamedTuple):
    """One entry for each row of the input, in its order."""

    user_codes: Codes
    item_codes: Codes
    ratings: Floats | None
    times: Floats | None
    users: Labels
    items: Labels

    @classmethod
    def encode(cls, columns: Mapping[str, Column]) -> Self:
        (user_codes, users), (item_codes, items) = encode(columns["user"]), encode(columns["item"])
        ratings, times = (
            _arrow.to_numpy(columns[role].cast(pa.float64())) if role in columns else None
            for role in ("rating", "time")
        )
        return cls(user_codes, item_codes, ratings, times, users, items)

    def decode(self, rows: Any = slice(None)) -> dict[str, Column]:
        labels = self.users.take(self.user_codes[rows]), self.items.take(self.item_codes[rows])
        numbers = [None if c is None else pa.array(c[rows]) for c in (self.ratings, self.times)]
        return {
            role: c for role, c in zip(_KINDS, [*labels, *numbers], strict=True) if c is not None
        }


class Ratings(Data):
    """Rows of a user and an item, with a rating and a time where there are any.

    Parameters
    ----------
    data
        A frame, an array, tuples, a sparse matrix of users by items, or CSV, TSV, MovieLens or
        Parquet files.
    user, item, rating, time
        Columns, by name or number. With none named, the first columns are these, in this order,
        unless a header such as userId or timestamp says otherwise. Once one is named, an unnamed
        rating or time is left out.
    **options
        For files: format, sep, header, skip, encoding, decimal, dayfirst, quotes, sheet and
        label_type.

    Examples
    --------
    >>> Ratings([("ann", "Up", 4.0), ("bo", "Up", 2.5), ("bo", "Jaws", 5.0)])
    <Ratings: 3 by 2 users of 2 items>
    """

    def __init__(
        self,
        data: Any,
        *,
        user: ColumnKey | None = None,
        item: ColumnKey | None = None,
        rating: ColumnKey | None = None,
        time: ColumnKey | None = None,
        **options: Unpack[FileKeywords],
    ) -> None:
        columns = {"user": user, "item": item, "rating": rating, "time": time}
        super().__init__(data, options, **columns)
        self._open(data, {role: c for role, c in columns.items() if c is not None}, _KINDS, {})

    @classmethod
    def as_before(
        cls,
        data: Any,
        headers: Headers,
        roles: Collection[str] = _KINDS,
        **options: Unpack[FileKeywords],
    ) -> Self:
        """Read these roles of what a model was given, from the columns that it knows, if there."""
        if isinstance(data, cls):
            return data
        ratings = cls.__new__(cls)
        Data.__init__(ratings, data, options)
        ratings._open(data, {}, roles, headers)
        return ratings

    def _open(
        self, data: Any, named: Mapping[str, ColumnKey], roles: Collection[str], before: Headers
    ) -> None:
        if isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] > 4 and not named:
            raise ValueError(
                f"an array's columns are user, item, rating and time, but it has the shape "
                f"{data.shape}. Name the columns, or pass a table of users by items as a sparse matrix."
            )
        table = open_table(data, self._options, named.values()) or _as_table(data)
        table.options = self._options
        positions = _positions(table, named, "rating" in roles, before)
        self._table: SourceTable | None = table
        self._fields = {
            role: Field(positions[role], _KINDS[role], required=True)
            for role in roles
            if role in positions
        }
        names = {role: table.names[field.position] for role, field in self._fields.items()}
        self.headers: Headers = dict.fromkeys(_KINDS if named else []) | {
            role: name for role, name in names.items() if isinstance(name, str)
        }
        self.has_ratings, self.has_times = "rating" in names, "time" in names
        self.in_memory, self.is_from_files = table.in_memory, self._reopen is not None
        if is_sparse(data) and (positions["user"], positions["item"]) == (0, 1):
            self.events = _events_of_matrix(table, self._fields, data.shape)
        elif self.in_memory:
            self.events = Events.encode(table.read(self._fields))

    @cached_property
    def events(self) -> Events:
        """All rows as numbers. This loads them, wherever they are."""
        assert self._table is not None
        return Events.encode(self._table.read(self._fields))

    @property
    def users(self) -> AnyArray:
        return self.events.users.to_numpy()

    @property
    def items(self) -> AnyArray:
        return self.events.items.to_numpy()

    @property
    def n_ratings(self) -> int:
        return len(self.events.user_codes)

    def to_frame(self) -> Table:
        """Return the table (user, item), with rating and time where there are any."""
        return make_table(self.events.decode(), self.backend)

    def take(self, rows: AnyArray) -> Self:
        """Return these rows, with only the users and items that they mention."""
        return self._of(Events.encode(self.events.decode(rows)))

    def with_ratings(self, y: Any) -> Self:
        """Return the same rows with these ratings."""
        column = FrameTable(["y"], [y]).read({"y": Field(0, "number", required=True)})["y"]
        if len(column) != self.n_ratings:
            raise ValueError(f"X has {self.n_ratings:,} rows, but y has {len(column):,}")
        return self._of(self.events._replace(ratings=_arrow.to_numpy(column)))

    def partitions(self) -> engines.Partitions:
        """Batches with the columns user and item, and rating and time where there are any."""
        if self._table is None:
            return engines.MemoryPartitions([pa.record_batch(self.events.decode())])
        return self._table.partitions(self._fields)

    def _of(self, events: Events) -> Self:
        other = copy.copy(self)
        other.events, other._table, other._reopen, other.in_memory = events, None, None, True
        other.has_ratings = events.ratings is not None
        return other

    def _summary(self) -> str:
        if not self.in_memory:
            return "read pass by pass"
        users, items = count(len(self.events.users), "user"), count(len(self.events.items), "item")
        return f"{self.n_ratings:,} by {users} of {items}"

    def _preview(self) -> Table:
        return preview_of(self.events.decode(slice(PREVIEW_ROWS))) if self.in_memory else None


def _as_table(data: Any) -> SourceTable:
    if is_sparse(data):
        entries = checked_csr(data).tocoo()
        return FrameTable(range(3), [*entries.coords, entries.data])
    if isinstance(data, Mapping):
        return FrameTable(data.keys(), list(data.values()))
    if isinstance(data, np.ndarray) and data.dtype.kind == "f" and data.ndim == 2:
        ids = data[:, :2]  # an array with ratings such as 3.5 holds its ids as floats
        if (abs(ids) < 2**53).all() and (ids == np.round(ids)).all():
            return FrameTable(range(data.shape[1]), [*ids.astype(np.int64).T, *data[:, 2:].T])
    return FrameTable.of_records(data, 3)


def _events_of_matrix(table: SourceTable, fields: Fields, shape: tuple[int, int]) -> Events:
    """Rows and columns without an entry are users and items too."""
    if max(shape) >= 2**31:
        raise ValueError(f"a matrix may have up to 2**31 - 1 rows and columns, got {shape}")
    require_memory(64 * sum(shape), "The matrix's users and items", "Pass its entries as a table.")
    columns = {role: _arrow.to_numpy(cells) for role, cells in table.read(fields).items()}
    users, items = (columns[role].astype(np.int32, copy=False) for role in ("user", "item"))
    return Events(users, items, columns.get("rating"), None, *map(Labels.range, shape))


def find_usual(names: list[Any], role: str) -> int | None:
    """Return the position of the only header that is usual for this role."""
    pattern = f"({RATING_ROLES[role]})s?(id|no|code)?"
    found = [
        at
        for at, name in enumerate(names)
        if isinstance(name, str) and re.fullmatch(pattern, folded(name))
    ]
    return found[0] if len(found) == 1 else None


def _positions(
    table: SourceTable, named: Mapping[str, ColumnKey], wants_rating: bool, before: Headers
) -> dict[str, int]:
    names = table.names
    positions = {role: table.position(column, role) for role, column in named.items()}
    unsettled = [role for role in (["user", "item"] if named else _KINDS) if role not in named]
    if all(before.get(role) is not None and before[role] in names for role in ("user", "item")):
        positions = {role: names.index(name) for role, name in before.items() if name in names}
        unsettled = [role for role in _KINDS if role not in before]
    for role in unsettled:
        if (at := find_usual(names, role)) is not None and at not in positions.values():
            positions[role] = at
    # pandas writes its index under a blank name.
    free = [at for at, name in enumerate(names) if at not in positions.values() and name != ""]
    settled = dict(positions)
    for role in unsettled:
        if role in positions or not free:
            continue
        if role == "rating":
            is_only_left = len(free) == 1 and "time" not in positions
            if table.kind_of(free[0]) == "time" or (is_only_left and not wants_rating):
                continue
        if role == "time" and "rating" in positions and not _may_be_time(table, free[0]):
            continue
        positions[role] = free.pop(0)
    if not positions.keys() >= {"user", "item"}:
        raise ValueError(f"{table.description} needs a column of users and one of items")
    refuse_misplaced(
        table, RATING_ROLES, settled, {r: at for r, at in positions.items() if r not in settled}
    )
    return positions


def _may_be_time(table: SourceTable, position: int) -> bool:
    name = table.names[position]
    is_named_otherwise = isinstance(name, str) and not re.search("time|date", name.lower())
    return not is_named_otherwise or table.kind_of(position) == "time"
