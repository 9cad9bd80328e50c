"""Ratings: what users thought of items, or simply that they met them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Labels, encode
from pyminer._sparse import checked_csr, is_sparse
from pyminer._types import AnyArray, Codes, Floats
from pyminer.data.base import Data
from pyminer.data.cells import Field, Kind
from pyminer.data.files.options import FileKeywords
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


class Ratings(Data):
    """Rows of a user and an item, with a rating and a time where there are any.

    Parameters
    ----------
    data
        A frame, an array, tuples, a sparse matrix of users by items, or CSV, TSV, MovieLens or
        Parquet files.
    user, item, rating, time
        Columns, by name or number. With none named, the first columns are these, in this order.
        Once one is named, an unnamed rating or time is left out.
    **options
        For files: format, sep, header, skip, encoding and label_type.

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
        self._table = open_table(data, self._options, columns.values()) or _as_table(data)
        self._fields = _fields(self._table, columns)
        self.in_memory = self._table.in_memory
        if self.in_memory:
            self.events = self._load()
        if is_sparse(data):  # rows and columns without an entry are users and items too
            user_codes, item_codes = (
                codes.astype(np.int32) for codes in checked_csr(data).tocoo().coords
            )
            users, items = map(Labels.range, data.shape)
            self.events = Events(user_codes, item_codes, self.events.ratings, None, users, items)

    @cached_property
    def events(self) -> Events:
        """All rows as numbers. This loads them, wherever they are."""
        return self._load()

    @property
    def users(self) -> AnyArray:
        return self.events.users.to_numpy()

    @property
    def items(self) -> AnyArray:
        return self.events.items.to_numpy()

    @property
    def n_ratings(self) -> int:
        return len(self.events.user_codes)

    def partitions(self) -> engines.Partitions:
        """Batches with the columns user and item, and rating and time where there are any."""
        return self._table.partitions(self._fields)

    def __repr__(self) -> str:
        if not self.in_memory:
            return "<Ratings, read pass by pass>"
        n_users, n_items = len(self.events.users), len(self.events.items)
        return f"<Ratings: {self.n_ratings:,} by {n_users:,} users of {n_items:,} items>"

    def _load(self) -> Events:
        columns = self._table.read(self._fields)
        (user_codes, users), (item_codes, items) = encode(columns["user"]), encode(columns["item"])
        ratings, times = (
            _arrow.to_numpy(columns[role].cast(pa.float64())) if role in columns else None
            for role in ("rating", "time")
        )
        return Events(user_codes, item_codes, ratings, times, users, items)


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


def _fields(table: SourceTable, columns: dict[str, ColumnKey | None]) -> dict[str, Field]:
    named = {role: table.position(c, role) for role, c in columns.items() if c is not None}
    # pandas writes its index under a blank name.
    free = [at for at, name in enumerate(table.names) if at not in named.values() and name != ""]
    unnamed = [role for role in (["user", "item"] if named else _KINDS) if role not in named]
    positions = named | dict(zip(unnamed, free, strict=False))
    if not positions.keys() >= {"user", "item"}:
        raise ValueError(f"{table.description} needs a column of users and one of items")
    if not named and "time" in positions and table.kind_of(positions["time"]) != "time":
        name = table.names[positions["time"]]  # a fourth column with another name is no time
        if isinstance(name, str) and not any(word in name.lower() for word in ("time", "date")):
            del positions["time"]
    return {role: Field(at, _KINDS[role], required=True) for role, at in positions.items()}
