"""Sets of any tokens, as rows of 64-bit numbers."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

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


def read_sets(sets: Any) -> tuple[Items, Column | None]:
    """Return the sets, which share no memory that the user can write to, and any ids they have."""
    if isinstance(sets, Mapping):
        return read_sets(list(sets.values()))[0], as_column(list(sets))
    is_table = engines.on_cluster(sets) or len(getattr(sets, "shape", ())) == 2
    if is_table or isinstance(sets, Baskets) or names_files(sets):
        baskets = Baskets.wrap(sets)
        offsets, codes, labels = baskets.sets
        hashes = _of_column(np.arange(len(labels) + 1), labels.values).values
        return Items(offsets, hashes[codes]), None if baskets.ids is None else baskets.ids.values
    if not hasattr(sets, "__iter__"):
        raise TypeError(f"expected sets of tokens, got {sets!r:.60}")
    if hasattr(sets, "dtype") or isinstance(sets, pa.Array | pa.ChunkedArray):
        sets = as_column(sets)
        if isinstance(sets, pa.Array) and _arrow.is_list(sets.type):
            return _of_column(*_arrow.list_parts(sets)), None
        sets = sets.tolist()
    return Items(*tokens.hash_rows(sets, count_threads())), None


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
