"""Ratings: what users thought of items, or simply that they met them."""

import copy
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self, Unpack, cast

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._config import require_memory
from pyminer._labels import Column, Labels, as_arrow, encode
from pyminer._sparse import checked_csr, is_sparse
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._tables import Table, is_pandas_frame, make_table
from pyminer._types import AnyArray, Codes, Floats
from pyminer.data.base import Data, preview_of
from pyminer.data.cells import Field, Kind
from pyminer.data.files.options import FileKeywords
from pyminer.data.rating_columns import Headers, find_columns, find_usual, names_counts
from pyminer.data.tables import ColumnKey, FrameTable, SourceTable, open_table

_KINDS: dict[str, Kind] = {"user": "label", "item": "label", "rating": "number", "time": "time"}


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
        (user_codes, users), (item_codes, items) = (
            encode(_whole(columns[role])) for role in ("user", "item")
        )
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
        unless a header such as userId, quantity or timestamp says otherwise. An id or a price is
        no rating. Once one is named, an unnamed rating or time is left out.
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
        if is_sparse(data) and not named:
            self._table: SourceTable | None = None
            self.events, self.headers = _events_of_matrix(data), cast(Headers, {})
            self.has_ratings, self.has_times, self.in_memory, self.is_from_files = (
                True,
                False,
                True,
                False,
            )
            return
        if not named:
            _refuse_other_layouts(data)
        table = open_table(data, self._options, named.values()) or _as_table(data)
        table.options = self._options
        positions = find_columns(table, named, "rating" in roles, before)
        self._table = table
        self._fields = {
            role: Field(positions[role], _KINDS[role], required=True)
            for role in roles
            if role in positions
        }
        names = {role: table.names[field.position] for role, field in self._fields.items()}
        self.headers = dict.fromkeys(_KINDS if named else []) | {
            role: name for role, name in names.items() if isinstance(name, str)
        }
        self.has_ratings, self.has_times = "rating" in names, "time" in names
        self.in_memory, self.is_from_files = table.in_memory, self._reopen is not None
        if self.in_memory:
            self.events = Events.encode(table.read(self._fields))
            if not named and "rating" not in self.headers and _are_unix_times(self.events.ratings):
                raise ValueError(
                    f"the third column of {table.description} may hold ratings or Unix times: "
                    "pass rating=2 or time=2"
                )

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

    @property
    def has_counts(self) -> bool:
        """Whether the header of the ratings, such as quantity or plays, says that they add up."""
        return names_counts(self.headers.get("rating"))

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


def _refuse_other_layouts(data: Any) -> None:
    """Raise for data whose first columns are plainly not users and items."""
    is_wide = isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] > 4
    if is_pandas_frame(data):
        columns, levels = data.columns.tolist(), list(data.index.names)
        is_wide = data.columns.name is not None and levels != [None]
        lacking = [role for role in ("user", "item") if find_usual(columns, role) is None]
        is_grouped = len(levels) > 1 and None not in levels
        is_indexed = any(is_grouped or find_usual(levels, role) is not None for role in lacking)
        if is_indexed and not is_wide and not set(levels) <= set(columns):
            raise ValueError(f"the frame has {levels} in its index: pass frame.reset_index()")
        is_wide = is_wide and bool(lacking)
    if is_wide or (
        isinstance(data, Mapping) and any(isinstance(v, Mapping) for v in data.values())
    ):
        raise ValueError(
            "expected rows of user, item, rating and time, but this looks like a table of users by "
            "items. Pass it as a sparse matrix or with a row for each rating, or name the columns."
        )


def _are_unix_times(numbers: Floats | None) -> bool:
    """Seconds or milliseconds since 1973. The first number settles it for any real ratings."""
    if numbers is None or len(numbers) == 0 or not 1e8 <= numbers[0] < 1e13:
        return False
    return bool(numbers.min() >= 1e8)


def _as_table(data: Any) -> SourceTable:
    if is_sparse(data):
        return FrameTable(range(3), list(_events_of_matrix(data).decode().values()))
    if isinstance(data, Mapping):
        return FrameTable(data.keys(), list(data.values()))
    return FrameTable.of_records(data, 3)


def _whole(ids: Column) -> Column:
    """Integers become floats beside ratings such as 3.5 in an array, or beside a gap in pandas."""
    is_arrow = isinstance(ids, pa.Array)
    if pa.types.is_floating(ids.type) if is_arrow else all(type(one) is float for one in ids):
        with suppress(pa.ArrowInvalid):
            return as_arrow(ids, "ids").cast(pa.int64())
    return ids


def _events_of_matrix(data: Any) -> Events:
    """Rows and columns without an entry are users and items too."""
    if max(data.shape) >= 2**31:
        raise ValueError(f"a matrix may have up to 2**31 - 1 rows and columns, got {data.shape}")
    require_memory(
        64 * sum(data.shape), "The matrix's users and items", "Pass its entries as a table."
    )
    matrix = checked_csr(data)
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"ratings must be real numbers, but the matrix holds {matrix.dtype}")
    if not (data if data.format == "csr" else matrix).has_canonical_format:  # which it may know
        matrix = matrix.copy()
        matrix.sum_duplicates()
    entries = matrix.tocoo(copy=False)
    users, items = entries.row.astype(np.int32, copy=False), entries.col.astype(np.int32)
    if not (is_finite := np.isfinite(entries.data)).all():
        at = is_finite.argmin()
        raise ValueError(f"row {users[at]}, column {items[at]}: the rating is {entries.data[at]}")
    return Events(
        users, items, entries.data.astype(np.float64), None, *map(Labels.range, matrix.shape)
    )
