"""Baskets with a row each and many columns: one-hot, quantities, or padded rows of items."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, engines
from pyminer._labels import Column, Labels, Sets, as_column, as_rows, encode, encode_together
from pyminer._native import data as native
from pyminer._sparse import checked_csr, is_sparse
from pyminer._tables import is_pandas_frame
from pyminer._types import AnyArray
from pyminer.data.cells import Field
from pyminer.data.files.layout import names_columns
from pyminer.data.numbers import cast_or_none
from pyminer.data.tables import FileTable, SourceTable, are_dicts

YES_WORDS, NO_WORDS = ("true", "t", "yes", "y"), ("false", "f", "no", "n", "?")


def read_matrix(data: Any) -> Sets | None:
    """Read a matrix of flags, quantities or padded strings. Return None for anything else."""
    names = None
    if is_pandas_frame(data) and data.shape[1]:
        kinds, names = set(data.dtypes), Labels(as_column(data.columns.tolist()))
        if kinds == {np.dtype(bool)}:
            data = data.to_numpy()
        elif all(getattr(kind, "fill_value", None) == 0 for kind in kinds):
            data = data.sparse.to_coo()
        elif data.columns.name is not None and all(kind.kind in "iuf" for kind in kinds):
            data = data.to_numpy(float, na_value=0) > 0  # a pivot, whose items may be 0, 1, 2
    elif isinstance(data, list) and data and all(map(_is_row_of_flags, data)):
        data = np.array(data)
    elif isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind == "U":
        return Sets.encode(*as_rows(np.where(data == "", np.array(None), data)))
    if is_sparse(data):
        matrix = checked_csr(data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        is_absent = ~(matrix.data > 0)
        columns = pa.array(matrix.indices, mask=is_absent if is_absent.any() else None)
        return _named(matrix.indptr.astype(np.int64), columns, names)
    if not (isinstance(data, np.ndarray) and data.ndim == 2 and _is_one_hot(data)):
        return None
    flags = np.asarray(data, bool)
    if flags.flags.f_contiguous:  # searching along the memory is many times faster
        columns, rows = np.divmod(np.flatnonzero(flags.T), max(len(flags), 1))
    else:
        rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
    return _from_cells(rows, columns, len(flags), names)


def read_amounts(data: Any) -> Sets | None:
    """Read dicts of each item's quantity, such as Counters. Those with equal keys are a table."""
    if not are_dicts(data) or not all(isinstance(row, Mapping) for row in data):
        return None
    is_numeric = all(isinstance(n, Real | None) for row in data for n in row.values())
    if not is_numeric or all(row.keys() == data[0].keys() for row in data):
        return None
    return Sets.encode(*as_rows([item for item, n in row.items() if n and n > 0] for row in data))


def read_wide(table: SourceTable) -> tuple[Sets, None] | engines.Partitions:
    """Columns named after items hold flags or quantities. Unnamed columns hold the items."""
    is_file, description = isinstance(table, FileTable), table.description
    positions = table.other_positions() if is_file else range(len(table.names))
    names = [table.names[at] for at in positions]
    domain = "item" if _are_slots(names) else None
    fields = {str(at): Field(at, "label" if is_file else "any", domain=domain) for at in positions}
    if table.in_memory:
        return _from_columns(list(table.read(fields).values()), names, description), None

    def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
        sets = _from_columns(batch.columns, names, description)
        return pa.record_batch({"items": sets.to_arrow()})

    return table.partitions(fields).map_batches(convert)


def _is_row_of_flags(row: Any) -> bool:
    return isinstance(row, list) and len(row) > 0 and all(type(cell) is bool for cell in row)


def _is_one_hot(array: AnyArray) -> bool:
    """Rows of three or more zeros and ones would be odd lists of items: they must repeat one."""
    if array.dtype == bool:
        return True
    return array.dtype.kind in "iuf" and array.shape[1] > 2 and _are_flags(array)


def _are_flags(values: AnyArray) -> bool:
    return values.dtype == bool or bool(((values == 0) | (values == 1)).all())


def _named(offsets: AnyArray, columns: pa.Array, names: Labels | None) -> Sets:
    """Label the column numbers of each row. Columns that no row holds are no items."""
    codes, labels = encode(columns)
    if names is not None:
        numbers, labels = encode(names.take(labels.to_numpy()))
        codes = np.append(numbers, np.int32(-1)).take(codes)
    return Sets.from_codes(offsets, codes, labels)


def _from_cells(rows: AnyArray, columns: AnyArray, n_rows: int, names: Labels | None) -> Sets:
    offsets, grouped = native.group(rows.astype(np.int32), columns.astype(np.int32), n_rows)
    return _named(offsets, pa.array(grouped), names)


def _from_columns(columns: list[Column], names: list[Any], description: str) -> Sets:
    if not columns:
        return Sets.encode(*as_rows([]))
    are_numbered = [str(name) for name in names] == [str(at) for at in range(len(names))]
    holders = []
    for name, column in zip(names, columns, strict=True):
        amounts = _amounts(column if are_numbered else _words_as_flags(column))
        if amounts is None:
            break
        rows = np.flatnonzero(amounts > 0)
        # A column of ids is above zero in most rows, and has a name such as order_id.
        may_hold_ids = are_numbered or (2 * len(rows) > len(amounts) and names_columns([str(name)]))
        if may_hold_ids and not _are_flags(amounts[rows]):
            break
        holders.append(rows)
    else:
        numbers = np.repeat(np.arange(len(holders)), list(map(len, holders)))
        return _from_cells(
            np.concatenate(holders), numbers, len(columns[0]), Labels(as_column(names))
        )
    if not are_numbered and not _are_slots(names):
        raise ValueError(
            f"{description} is not one-hot. If it has a row for each item sold, name its columns "
            f"with basket= and item=. It has {', '.join(map(str, names)):.200}."
        )
    padding = ["", "NA"] if names[0] == "V1" else [""]  # R names its columns so, and pads with NA
    codes, labels = encode_together([_without_padding(column, padding) for column in columns])
    cells = np.stack(codes, axis=1)
    return Sets.from_codes(np.arange(len(cells) + 1) * len(columns), cells.ravel(), labels)


def _are_slots(names: list[Any]) -> bool:
    """Such as "Item 1" and "Item 2"."""
    return len(names) > 1 and len({str(name).rstrip("0123456789") for name in names}) == 1


def _words_as_flags(column: Column) -> Column:
    if not (isinstance(column, pa.Array) and _arrow.is_text(column.type)):
        return column
    words = pc.ascii_lower(column.fill_null(""))
    if pc.is_in(words, pa.array(["", *YES_WORDS, *NO_WORDS])).false_count:
        return column
    return pc.is_in(words, pa.array(YES_WORDS))


def _amounts(column: Column) -> AnyArray | None:
    """Return flags or quantities, with 0 or NaN for missing ones. None for any other column."""
    if not isinstance(column, pa.Array):
        is_numeric = all(isinstance(cell, int | float | None) for cell in column)
        return np.array([cell or 0 for cell in column], float) if is_numeric else None
    if _arrow.is_text(column.type):
        column = cast_or_none(column, pa.bool_()) or cast_or_none(column, pa.float64())
    if column is None or not (
        _arrow.is_number(column.type) or column.type in (pa.bool_(), pa.null())
    ):
        return None
    if column.null_count or pa.types.is_decimal(column.type):
        column = column.cast(pa.float64(), safe=False)
    return _arrow.to_numpy(column)


def _without_padding(column: Column, padding: list[str]) -> Column:
    """pandas pads short rows with NaN, which also turns their integers into floats."""
    if not isinstance(column, pa.Array):
        return column
    if _arrow.is_text(column.type):
        return pc.if_else(pc.is_in(column, pa.array(padding)), None, column)
    if pa.types.is_floating(column.type):
        return cast_or_none(column, pa.int64()) or column
    return column
