"""Baskets from tables: long ones, a column of lists, one-hot frames, and padded rows of items."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, engines
from pyminer._labels import (
    Column,
    Labels,
    Sets,
    as_arrow,
    as_column,
    as_columns,
    as_rows,
    concatenate,
    concatenate_rows,
    encode,
    encode_together,
    object_array,
)
from pyminer._native import data as native
from pyminer._types import AnyArray, Codes
from pyminer.data.cells import Field, cast_or_none
from pyminer.data.files.layout import names_columns
from pyminer.data.files.typed import kind_of_type
from pyminer.data.tables import ColumnKey, Fields, FileTable, FrameTable, SourceTable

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
        if table.kind_of(position) != "set":
            raise ValueError(
                f"item: the column {columns.item!r} holds no lists, so name basket= too"
            )
        return _list_column(table, position)
    if columns.keys:
        raise ValueError("basket= needs item= beside it")
    kinds = [table.kind_of(position) for position in range(len(table.names))]
    if kinds.count("set") > 1:
        raise ValueError(f"{table.description} has several columns of lists: name one with item=")
    return _list_column(table, kinds.index("set")) if "set" in kinds else _wide_table(table)


def read_records(records: Any, columns: Columns) -> Found:
    """Read a long table that is a dict of columns, a 2-D array, or an iterable of tuples."""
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


def from_matrix(matrix: Any, names: Labels) -> Sets:
    """Each positive entry of a dense or CSR matrix puts its column's item into its row's basket."""
    from scipy import sparse

    matrix = sparse.csr_array(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    codes, used = encode(pa.array(matrix.indices, mask=~(matrix.data > 0)))
    numbers, labels = encode(names.take(used.to_numpy()))
    codes = np.append(numbers, np.int32(-1))[codes]
    return Sets.from_codes(matrix.indptr.astype(np.int64), codes, labels)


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


def _wide_table(table: SourceTable) -> Found:
    """Columns named after items hold flags or quantities. Unnamed columns hold the items."""
    is_file = isinstance(table, FileTable)
    positions = [at for at, name in enumerate(table.names) if name != "" or not is_file]
    names = [table.names[at] for at in positions]
    fields: Fields = {str(at): Field(at, "label" if is_file else "any") for at in positions}
    kinds = {table.kind_of(at) for at in positions}
    description = table.description

    def to_sets(columns: list[Column]) -> Sets:
        if not columns:
            return Sets.encode(*as_rows([]))
        are_numbered = [str(name) for name in names] == [str(at) for at in range(len(names))]
        amounts = _amounts(columns)
        if amounts is not None and (not are_numbered or np.isin(amounts, (0, 1)).all()):
            _refuse_long_table(names, amounts, description)
            return from_matrix(amounts, Labels(as_column(names)))
        if not are_numbered and not (kinds <= {"text", "number"} and _are_slots(names)):
            raise ValueError(_NAME_COLUMNS.format(description, ", ".join(map(str, names))))
        codes, labels = encode_together([_without_padding(column) for column in columns])
        rows = np.stack(codes, axis=1)
        return Sets.from_codes(np.arange(len(rows) + 1) * len(columns), rows.ravel(), labels)

    if table.in_memory:
        return to_sets(list(table.read(fields).values())), None
    return table.partitions(fields).map_batches(
        lambda batch: pa.record_batch({"items": to_sets(batch.columns).to_arrow()})
    )


_NAME_COLUMNS = (
    "{} is not one-hot. If it has a row for each item sold, name its columns with basket= and "
    "item=. It has {:.200}."
)


def _amounts(columns: list[Column]) -> AnyArray | None:
    """Return the flags or quantities as a matrix, or None if some column holds anything else."""
    arrays = []
    for column in columns:
        if not isinstance(column, pa.Array):
            if not all(isinstance(cell, int | float | None) for cell in column):
                return None
            column = pa.array([float(cell or 0) for cell in column])
        elif _arrow.is_text(column.type):
            column = cast_or_none(column, pa.bool_()) or cast_or_none(column, pa.float64())
        if column is None or (kind_of_type(column.type) != "number" and column.type != pa.null()):
            return None
        column = column if column.type == pa.bool_() else column.cast(pa.float32(), safe=False)
        arrays.append(
            np.nan_to_num(_arrow.to_numpy(column.fill_null(pa.scalar(0).cast(column.type))))
        )
    return np.stack(arrays, axis=1)


def _refuse_long_table(names: list[Any], amounts: AnyArray, description: str) -> None:
    """Columns of ids are above zero in nearly every row, and have names such as order_id."""
    for name, column in zip(names, amounts.T, strict=True):
        is_dense = 2 * np.count_nonzero(column) > len(column)
        if is_dense and names_columns([str(name)]) and not np.isin(column, (0, 1)).all():
            raise ValueError(_NAME_COLUMNS.format(description, ", ".join(map(str, names))))


def _are_slots(names: list[Any]) -> bool:
    """Whether the names differ only by a number, as "Item 1" and "Item 2" do."""
    return len(names) > 1 and len({str(name).rstrip("0123456789") for name in names}) == 1


def _without_padding(column: Column) -> Column:
    """pandas pads short rows with NaN, which also turns their integers into floats."""
    if not isinstance(column, pa.Array):
        return column
    if _arrow.is_text(column.type):
        return pc.if_else(pc.equal(column, ""), None, column)
    if pa.types.is_floating(column.type):
        return cast_or_none(column, pa.int64()) or column
    return column
