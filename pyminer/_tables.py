"""Result tables, in the kind of frame that the user brought."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from pyminer._labels import Column, Sets, as_arrow, encode
from pyminer._types import AnyArray, Integers

Table: TypeAlias = Any  # a pandas DataFrame, or a polars one


class Picked(NamedTuple):
    """Some rows of a table of sets. In pandas, a set that is picked twice is one tuple."""

    sets: Sets
    rows: Integers

    def to_tuples(self) -> AnyArray:
        codes, distinct = encode(pa.array(self.rows))
        return self.sets.take(distinct.to_numpy()).to_tuples()[codes]

    def to_arrow(self) -> pa.Array:
        return self.sets.take(self.rows).to_arrow()


ResultColumn: TypeAlias = Column | Sets | Picked
ResultColumns: TypeAlias = Mapping[str, ResultColumn]


def is_pandas_frame(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def backend_of(data: Any) -> str:
    """Return "polars" for a polars frame or column, and "pandas" for anything else."""
    polars = sys.modules.get("polars")
    is_polars = polars and isinstance(data, polars.DataFrame | polars.LazyFrame | polars.Series)
    return "polars" if is_polars else "pandas"


def make_table(columns: ResultColumns, backend: str) -> Table:
    """Build a table that shares no writable memory with the columns. Sets become tuples in pandas."""
    if backend == "polars":
        import polars

        return polars.from_arrow(make_arrow_table(columns))
    import pandas

    def convert(column: ResultColumn) -> Any:
        if isinstance(column, Sets | Picked):
            return pandas.Series(column.to_tuples(), dtype=object, copy=False)
        if isinstance(column, pa.Array):
            column = column.to_pandas(integer_object_nulls=True).array
        elif column.dtype == object:
            return pandas.Series(column, dtype=object, copy=True)
        return column.copy()

    return pandas.DataFrame({name: convert(c) for name, c in columns.items()}, copy=False)


def make_arrow_table(columns: ResultColumns) -> pa.Table:
    def convert(column: ResultColumn) -> pa.Array:
        if isinstance(column, Sets | Picked):
            return column.to_arrow()
        if isinstance(column, np.ndarray) and column.dtype != object:
            return pa.array(column)
        return as_arrow(column, "Arrow")

    return pa.table({name: convert(column) for name, column in columns.items()})
