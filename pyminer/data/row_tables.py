"""Rows from a table: a frame, files, or a frame on Spark or Dask."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, engines
from pyminer._labels import Column, as_arrow
from pyminer._matrices import from_columns, stack
from pyminer.data.cells import Field, Kind
from pyminer.data.files.delimited import DelimitedFile
from pyminer.data.files.layout import all_are, is_flag
from pyminer.data.label_types import plain_integers
from pyminer.data.numbers import MISSING_NUMBERS, cast_or_none, is_number
from pyminer.data.row_batches import RowBatch, csr_from_parts
from pyminer.data.row_sources import RowSource, Selection
from pyminer.data.tables import FileTable, FrameTable, SourceTable

_SPARK_VECTOR = ["type", "size", "indices", "values"]


class TableSource(RowSource):
    def __init__(self, table: SourceTable, selection: Selection) -> None:
        self.table, self.in_memory = table, table.in_memory
        if selection.columns is None:
            table.find_all_columns()
        self.positions, roles = selection.locate(table)
        if not self.positions:
            raise ValueError(f"{table.description} has no columns of features")
        self.keys: list[Any] = [table.names[at] for at in self.positions]
        self.all_keys, self.width = table.names, len(self.keys)
        self.text_features: Container[int] = ()  # to read as text, whatever their cells look like
        self.names = self.keys if all(isinstance(key, str) for key in self.keys) else None
        self._roles: dict[str, Field] = {}
        if "target" in roles:
            at = roles["target"]
            self._roles["target"] = Field(at, self._target_kind(at), required=True)
        if "weight" in roles:
            self._roles["weight"] = Field(roles["weight"], "number", required=True, minimum=0)

    def load(self, complete: bool = False) -> RowBatch:
        """With `complete`, a missing number is an error that names its place, rather than NaN."""
        X = self.table.plain_numbers(self.positions) if isinstance(self.table, FrameTable) else None
        if X is not None:
            return as_row_batch(self.keys, self.read_roles(), X)
        columns = self.table.read(self._number_fields(complete) | self._roles)
        return as_row_batch(self.keys, _with_numeric_target(columns, self._roles, self.table))

    def batches(self) -> engines.Partitions:
        fields = self._number_fields(complete=True) | self._roles
        return self.table.partitions(fields).map_batches(partial(_pack, self.keys))

    def read_roles(self) -> dict[str, Column]:
        columns = self.table.read(self._roles) if self._roles else {}
        return _with_numeric_target(columns, self._roles, self.table)

    def read_features(self) -> dict[Any, Column]:
        if len(set(self.keys)) < len(self.keys):
            [(key, _)] = Counter(self.keys).most_common(1)
            raise ValueError(f"{self.table.description} has several columns {key!r}")
        fields = self._own_fields()
        columns = self.table.read(fields)
        # Long integers may also start below the first cells.
        long = {
            role: replace(field, kind="label")
            for role, field in fields.items()
            if field.kind == "number" and (pc.max(pc.abs(columns[role])).as_py() or 0) >= 2**53
        }
        exact = self.table.read(long) if long else {}
        columns |= {role: column for role, column in exact.items() if column.type == pa.int64()}
        return dict(zip(self.keys, columns.values(), strict=True))

    def partitions(self) -> engines.Partitions:
        return self.table.partitions(self._own_fields() | self._roles)

    def starts_with(self, names: list[str]) -> bool:
        """Whether a text file's first row, which was taken for data, holds these names."""
        columns = map(self._first_cells, range(len(self.all_keys)))
        return set(names) <= {cells[0].strip() for cells in columns if cells}

    def _number_fields(self, complete: bool) -> dict[str, Field]:
        fields = {}
        for number, at in enumerate(self.positions):
            cells = self._first_cells(at)
            if cells and all_are(is_flag, cells):
                fields[str(number)] = Field(at, "label", complete)
                continue
            # A text file's cells are tried as numbers, which names the first that is none.
            kind = "number" if cells is not None else self.table.kind_of(at)
            if kind in ("text", "label", "time"):
                raise TypeError(
                    f"the column {self.table.names[at]!r} of {self.table.description} does not "
                    "hold numbers. Encode it, or leave it out with columns=."
                )
            fields[str(number)] = Field(at, "number" if kind == "number" else "any", complete)
        return fields

    def _own_fields(self) -> dict[str, Field]:
        def kind(number: int, at: int) -> Kind:
            cells = self._first_cells(at)
            if cells is None:
                return "any"
            if number in self.text_features or _are_long_integers(cells):
                return "label"
            is_empty = all(cell.lower() in MISSING_NUMBERS for cell in cells)
            return "number" if is_empty or self._holds_numbers(at, cells) else "label"

        return {
            str(number): Field(at, kind(number, at)) for number, at in enumerate(self.positions)
        }

    def _target_kind(self, at: int) -> Kind:
        cells = self._first_cells(at)
        if cells is None or not self._holds_numbers(at, cells) or _label_type(self.table):
            return "label"
        return "label" if all(re.fullmatch(r"-?\d*", cell) for cell in cells) else "number"

    def _holds_numbers(self, at: int, cells: list[str]) -> bool:
        """A code such as 007 is text."""
        return self.table.kind_of(at) == "number" and not any(re.match(r"0\d", c) for c in cells)

    def _first_cells(self, at: int) -> list[str] | None:
        """The start of a column, if it comes from a text file."""
        if isinstance(self.table, FileTable) and isinstance(self.table.files[0], DelimitedFile):
            return self.table.files[0].first_cells(at)
        return None


def _are_long_integers(cells: list[str]) -> bool:
    """Floats would merge integers of over 53 bits, such as ids."""
    is_long = any(len(cell) > 15 and cell.isdecimal() and float(cell) >= 2**53 for cell in cells)
    return is_long and plain_integers(pa.array(cells, _arrow.TEXT)) is not None


def _label_type(table: SourceTable) -> type | None:
    return table.options.label_type if isinstance(table, FileTable) else None


def _with_numeric_target(
    columns: dict[str, Column], roles: Mapping[str, Field], table: SourceTable
) -> dict[str, Column]:
    """A target that starts with whole numbers was read as labels, but may go on with fractions."""
    if "target" in roles and isinstance(table, FileTable) and not _label_type(table):
        target = columns["target"]
        is_text = isinstance(target, pa.Array) and _arrow.is_text(target.type)
        if is_text and table.kind_of(roles["target"].position) == "number":
            distinct = pc.unique(target).to_pylist()
            if all(is_number(cell) and not re.match(r"0\d", cell) for cell in distinct):
                return columns | table.read({"target": replace(roles["target"], kind="number")})
    return columns


def _pack(keys: list[Any], batch: pa.RecordBatch) -> pa.RecordBatch:
    return as_row_batch(keys, dict(zip(batch.schema.names, batch.columns, strict=True))).to_arrow()


def as_row_batch(keys: list[Any], columns: Mapping[str, Column], X: Any = None) -> RowBatch:
    if X is None:
        parts = [_numbers(columns[str(number)], key) for number, key in enumerate(keys)]
        if all(part.ndim == 1 for part in parts):
            X = from_columns(parts)
        else:  # side by side
            X = stack([part.reshape(1, -1) if part.ndim == 1 else part.T for part in parts]).T
    weight = _arrow.to_numpy(columns["weight"]) if "weight" in columns else None
    return RowBatch(X if isinstance(X, np.ndarray) else X.tocsr(), columns.get("target"), weight)


def _numbers(column: Column, key: Any) -> Any:
    """Return a column of numbers as a vector, and one of lists or Spark vectors as a matrix."""
    column = as_arrow(column, f"the column {key!r}")
    if pa.types.is_struct(column.type) and column.type.names == _SPARK_VECTOR:
        return _spark_vectors(column, key)
    if _arrow.is_text(column.type) and (flags := cast_or_none(column, pa.bool_())) is not None:
        column = flags
    width = None
    if _arrow.is_list(column.type):
        offsets, column = _arrow.list_parts(column)
        width = _common_length(np.diff(offsets), key)
    if not (_arrow.is_number(column.type) or column.type in (pa.bool_(), pa.null())):
        raise TypeError(f"the column {key!r} must hold numbers, but holds {column.type}")
    if column.type != pa.float32():
        column = column.cast(pa.float64(), safe=False)
    values = _arrow.to_numpy(column)
    return values if width is None else values.reshape(len(offsets) - 1, width)


def _spark_vectors(column: pa.StructArray, key: Any) -> Any:
    kinds, sizes, indices, values = column.flatten()
    is_dense = _arrow.to_numpy(kinds.fill_null(1)) == 1
    if is_dense.all():
        return _numbers(values, key)
    offsets, values = _arrow.list_parts(values)
    lengths = np.diff(offsets)
    width = _common_length(np.where(is_dense, lengths, _arrow.to_numpy(sizes.fill_null(0))), key)
    positions = (np.arange(len(values)) - np.repeat(offsets[:-1], lengths)).astype(np.int32)
    positions[np.repeat(~is_dense, lengths)] = _arrow.to_numpy(indices.flatten())
    X = csr_from_parts(_arrow.to_numpy(values), positions, offsets, width)
    X.check_format(full_check=True)
    return X


def _common_length(lengths: Any, key: Any) -> int:
    if len(lengths) and lengths.min() != lengths.max():
        raise ValueError(
            f"the column {key!r} holds vectors of {lengths.min()} and of {lengths.max()} numbers"
        )
    return int(lengths.max(initial=0))
