"""Baskets from tables: long ones, and those with a column of lists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import (
    Column,
    Labels,
    Sets,
    as_arrow,
    as_columns,
    as_rows,
    concatenate,
    concatenate_rows,
    encode,
    object_array,
)
from pyminer._native import data as native
from pyminer._types import Codes
from pyminer.data import basket_matrices
from pyminer.data.cells import Field
from pyminer.data.files.delimited import DelimitedFile
from pyminer.data.tables import ColumnKey, FileTable, FrameTable, SourceTable

# Baskets in memory with their ids, if any, or else batches with a list column "items", and then
# the columns of the ids.
Found: TypeAlias = tuple[Sets, Labels | None] | engines.Partitions


class Columns(NamedTuple):
    item: ColumnKey | None
    basket: ColumnKey | Sequence[ColumnKey] | None
    quantity: ColumnKey | None

    @property
    def keys(self) -> list[Any]:
        if isinstance(self.basket, list | tuple):
            return list(self.basket)
        return [] if self.basket is None else [self.basket]

    @property
    def named(self) -> list[ColumnKey]:
        return [name for name in (self.item, *self.keys, self.quantity) if name is not None]


def read(table: SourceTable, columns: Columns) -> Found:
    if columns.item is not None and columns.keys:
        return _long_table(table, columns.item, columns)
    if columns.quantity is not None:
        raise ValueError("quantity= needs basket= and item= beside it")
    if columns.item is not None:
        position = table.position(columns.item, "item")
        if table.kind_of(position) != "set" and not _is_empty_text_file(table):
            raise ValueError(
                f"item: the column {columns.item!r} holds no lists, so name basket= too"
            )
        return _list_column(table, position)
    if columns.keys:
        raise ValueError("basket= needs item= beside it")
    table.find_all_columns()
    kinds = [table.kind_of(position) for position in range(len(table.names))]
    if kinds.count("set") > 1:
        raise ValueError(f"{table.description} has several columns of lists: name one with item=")
    if "set" in kinds:
        return _list_column(table, kinds.index("set"))
    return basket_matrices.read_wide(table)


def read_records(records: Any, columns: Columns) -> Found:
    """Read a long table that is a dict of columns, a 2-D array, or an iterable of tuples or dicts."""
    if isinstance(records, Mapping):
        return read(FrameTable(records.keys(), list(records.values())), columns)
    return read(FrameTable.of_records(records, len(columns.named)), columns)


def load(partitions: engines.Partitions) -> tuple[Sets, Labels | None]:
    """Bring batches into memory, in the order that the baskets would have had there."""
    batches = list(partitions.batches())
    sets = Sets.encode(*concatenate_rows([_arrow.list_parts(batch["items"]) for batch in batches]))
    if not batches or batches[0].num_columns == 1:
        return sets, None
    keys = [concatenate(column) for column in zip(*(b.columns[1:] for b in batches), strict=True)]
    numbers, ids = _number_keys(keys)
    return sets.take(np.argsort(numbers)), ids


def _is_empty_text_file(table: SourceTable) -> bool:
    file = table.files[0] if isinstance(table, FileTable) else None
    return isinstance(file, DelimitedFile) and not file.layout.rows


def _list_column(table: SourceTable, position: int) -> Found:
    fields = {"items": Field(position, "set")}
    if not table.in_memory:
        return table.partitions(fields)
    return Sets.encode(*as_rows(table.read(fields)["items"])), None


def _long_table(table: SourceTable, item: ColumnKey, columns: Columns) -> Found:
    keys = {
        f"key{at}": Field(table.position(key, "basket"), "label", required=True)
        for at, key in enumerate(columns.keys)
    }
    fields = keys | {"item": Field(table.position(item, "item"), "label")}
    if columns.quantity is not None:
        position = table.position(columns.quantity, "quantity")
        fields["quantity"] = Field(position, "number", required=True)
    if table.in_memory:
        return _group(table.read(fields))

    def group(partition: engines.Partition) -> Iterator[pa.RecordBatch]:
        if batches := list(partition):
            rows = pa.Table.from_batches(batches)
            cells = {role: _arrow.one_chunk(rows[role]) for role in rows.column_names}
            sets, ids = _group(cells)
            parts = [ids.values] if len(keys) == 1 else as_columns(ids.objects, len(keys))
            named = {role: as_arrow(part, role) for role, part in zip(keys, parts, strict=True)}
            yield pa.record_batch({"items": sets.to_arrow()} | named)

    return table.partitions(fields).shuffle(list(keys)).map_partitions(group)


def _group(columns: Mapping[str, Column]) -> tuple[Sets, Labels]:
    baskets, ids = _number_keys([c for role, c in columns.items() if role.startswith("key")])
    items, labels = encode(columns["item"])
    if "quantity" in columns:
        pairs, _ = encode(pa.array(baskets * np.int64(len(labels) + 1) + items))
        quantities = _arrow.to_numpy(columns["quantity"])
        # 0.1 + 0.2 - 0.3 leaves a rounding error, not a purchase.
        is_bought = np.bincount(pairs, quantities) > 1e-12 * np.bincount(pairs, abs(quantities))
        items, used = encode(pa.array(items, mask=~is_bought[pairs] | (items < 0)))
        labels = Labels(labels.take(used.to_numpy()))
    return Sets.from_codes(*native.group(baskets, items, len(ids)), labels), ids


def _number_keys(keys: list[Column]) -> tuple[Codes, Labels]:
    """Number the rows by their keys. Several keys give tuples as labels."""
    codes, labels = encode(keys[0])
    for depth, key in enumerate(keys[1:]):
        inner_codes, inner = encode(key)
        codes, pairs = encode(pa.array(codes * np.int64(len(inner)) + inner_codes))
        first, second = np.divmod(pairs.to_numpy(), max(len(inner), 1))
        joined = zip(labels.take(first).tolist(), inner.take(second).tolist(), strict=True)
        labels = Labels(object_array([(*a, b) if depth else (a, b) for a, b in joined]))
    return codes, labels
