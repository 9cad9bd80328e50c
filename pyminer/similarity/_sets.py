"""Sets of any tokens, as rows of 64-bit numbers."""

from collections.abc import Mapping
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Column, as_column
from pyminer._monitor import count_threads
from pyminer._native import similarity as native
from pyminer._native import tokens
from pyminer._paths import names_files
from pyminer.data.baskets import Baskets
from pyminer.similarity._items import Items


class TokenSets(NamedTuple):
    items: Items
    ids: Column | None
    kind: str  # "text" or "integers" if the tokens seem to be nothing else, or ""


def read_sets(sets: Any) -> TokenSets:
    """The sets share no memory that the user can write to."""
    if isinstance(sets, Mapping):
        return read_sets(list(sets.values()))._replace(ids=as_column(list(sets)))
    is_table = engines.on_cluster(sets) or len(getattr(sets, "shape", ())) == 2
    if is_table or isinstance(sets, Baskets) or names_files(sets):
        baskets = Baskets.wrap(sets)
        offsets, codes, labels = baskets.sets
        hashes = _of_column(np.arange(len(labels) + 1), labels.values).values
        ids = None if baskets.ids is None else baskets.ids.values
        return TokenSets(Items(offsets, hashes[codes]), ids, _kind_of_column(labels.values))
    if not hasattr(sets, "__iter__"):
        raise TypeError(f"expected sets of tokens, got {sets!r:.60}")
    if hasattr(sets, "dtype") or isinstance(sets, pa.Array | pa.ChunkedArray):
        sets = as_column(sets)
        if isinstance(sets, pa.Array) and _arrow.is_list(sets.type):
            offsets, column = _arrow.list_parts(sets)
            return TokenSets(_of_column(offsets, column), None, _kind_of_column(column))
        sets = sets.tolist()
    rows = sets if isinstance(sets, list | tuple) else list(sets)
    items = Items(*tokens.hash_rows(rows, count_threads()))
    return TokenSets(items, None, kind_of_rows(rows[:: len(rows) // 64 + 1]))


def kind_of_rows(rows: Any) -> str:
    """Judge by the first and the last few tokens of each row."""
    types: set[type] = set()
    for row in rows:
        if isinstance(row, list | tuple | np.ndarray):
            types.update(map(type, row[:4]), map(type, row[-4:]))
        elif isinstance(row, set | frozenset | range):
            types.update(map(type, islice(row, 8)))
    for kind, parent in (("text", str), ("integers", int | np.integer)):
        if types and all(issubclass(found, parent) for found in types):
            return kind
    return ""


def _kind_of_column(column: Column) -> str:
    if not isinstance(column, pa.Array) or not len(column):
        return ""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return "text" if _arrow.is_text(kind) else "integers" if pa.types.is_integer(kind) else ""


def _of_column(offsets: Any, column: Column) -> Items:
    if isinstance(column, pa.Array):
        column = _arrow.decoded(column)
        if column.null_count:
            offsets = _arrow.offsets_of(_arrow.to_numpy(column.is_valid()))[offsets]
            column = column.drop_null()
        if pa.types.is_integer(column.type):
            return Items(offsets.copy(), column.to_numpy().astype(np.int64))
        if _arrow.is_text(column.type):
            return Items(offsets.copy(), native.hash_strings(_arrow.string_parts(column)))
    values = column.tolist()
    rows = [values[start:end] for start, end in pairwise(offsets)]
    return Items(*tokens.hash_rows(rows, count_threads()))
