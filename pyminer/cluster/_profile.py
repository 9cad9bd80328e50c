"""For the command: which columns of a file to cluster on, and what each cluster looks like."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._config import require_memory
from pyminer._labels import Column
from pyminer._native import cluster as native
from pyminer._types import AnyArray, Floats
from pyminer.cluster._ids import counts_rows, is_id
from pyminer.cluster._lloyd import pooled
from pyminer.cluster._points import Points
from pyminer.cluster._source import Reader, Source
from pyminer.data.cells import Field
from pyminer.data.files.options import FileOptions
from pyminer.data.numbers import cast_or_none
from pyminer.data.rows import Rows
from pyminer.data.tables import ColumnKey, SourceTable, open_table

_NUMBER = r"^[+-]?(\d|\.\d)[\d.,]*(e[+-]?\d+)?$"


class Chosen(NamedTuple):
    rows: Rows
    remarks: list[str]
    table: SourceTable | None = None
    id_position: int | None = None

    def read_ids(self) -> dict[str, Column]:
        if self.table is None or self.id_position is None:
            return {}
        name = self.table.names[self.id_position]
        name = name if name and isinstance(name, str) else "id"
        return self.table.read({name: Field(self.id_position, "label")})

    def standardized(self) -> Points:
        """The rows in memory, with each column in units of its standard deviation."""
        points = Source(self.rows, None, Reader("cluster")).points
        if points is None:
            raise MemoryError("--standardize needs the rows in memory: raise --memory-limit")
        points = points.dense()
        labels = np.zeros(len(points), np.int32)
        _, means, variances = native.group_moments(points.matrix.view, points.weights, labels, 1)
        scales = np.sqrt(np.where(variances > 0, variances, 1))
        return Points((points.X - means) / scales, points.weights)


def choose_columns(
    files: list[Path],
    options: dict[str, Any],
    id: ColumnKey | None = None,
    columns: Sequence[ColumnKey] | None = None,
    **others: Any,
) -> Chosen:
    """Unless `columns` are named, leave out ids and text, and say so."""
    rows = Rows(files, columns=columns, **others, **options)
    if not rows.has_columns:
        if id is not None:
            raise ValueError("--id needs a table with columns, such as a CSV or Parquet file")
        return Chosen(rows, [])
    weight = others.get("weight")
    table = open_table(files, FileOptions(**options), [id, weight, *(columns or ())])
    assert table is not None
    named = [*(columns or ()), *([] if weight is None else [weight])]
    used = {_position(table, key, "--columns") for key in named}
    id_at = None if id is None else _position(table, id, "--id")
    free = {str(at): Field(at, "any") for at in range(len(table.names)) if at not in {*used, id_at}}
    sample = next(table.partitions(free).batches(), None) if free else None
    if free and sample is None:
        raise ValueError(f"{table.description} has no rows")
    kinds = {f.position: _kind(table, f.position, sample[name]) for name, f in free.items()}  # type: ignore[index]
    if id_at is None:
        id_at = next((at for at, kind in kinds.items() if kind == "id"), None)
    if columns is not None:
        return Chosen(rows, [], table, id_at)

    def listed(positions: Sequence[int]) -> str:
        names = [repr(table.names[at]) for at in positions]
        return ", ".join(names[:12]) + f" and {len(names) - 12:,} more" * (len(names) > 12)

    if not (features := [at for at, kind in kinds.items() if kind == "number"]):
        raise ValueError(
            f"{table.description} has no columns of numbers that are not ids. "
            "Name the features with --columns."
        )
    remarks = [f"Clustering on {listed(features)}."]
    if left := [at for at in kinds if at not in features]:
        remarks.append(f"Left out as ids or text: {listed(left)}. Choose others with --columns.")
    rows = Rows(files, columns=[table.names[at] for at in features], **others, **options)
    return Chosen(rows, remarks, table, id_at)


def profile(rows: Rows, labels: AnyArray) -> dict[str, AnyArray]:
    """Each cluster's size and mean, in the file's own units."""
    k, start = int(labels.max()) + 1, 0
    sizes, means = np.zeros(k), np.zeros((k, 1))
    for points in Source(rows, None, Reader("cluster")).batches():
        require_memory(32 * k * points.width, "--centers", "Leave it out, or raise --memory-limit.")
        step = (1 << 20) // points.width + 1
        for block in (points[at : at + step].dense() for at in range(0, len(points), step)):
            own = labels[start : start + len(block)].astype(np.int32)
            added, block_means, _ = native.group_moments(block.matrix.view, block.weights, own, k)
            means = pooled(sizes, means, added, block_means.reshape(k, -1))
            sizes, start = sizes + added, start + len(block)
    return center_columns(means, sizes, rows.feature_names)


def center_columns(centers: Floats, sizes: Floats, names: Any) -> dict[str, AnyArray]:
    if names is None or len(names) != centers.shape[1]:
        names = map(str, range(centers.shape[1]))
    features = dict(zip(names, centers.T, strict=True))
    own = {"cluster": np.arange(len(centers)), "size": sizes}
    while own.keys() & features.keys():
        own = {name + "_" * (name in features): column for name, column in own.items()}
    return own | features


def _position(table: SourceTable, key: ColumnKey, option: str) -> int:
    return table.position(
        key + len(table.names) if isinstance(key, int) and key < 0 else key, option
    )


def _kind(table: SourceTable, at: int, cells: pa.Array) -> str:
    """Return "id", "text" or "number". The reader names the stray cells in a column of numbers."""
    name, cells = table.names[at], _arrow.decoded(cells)
    if is_id(name, None) or name == "__index_level_0__" or (name == "" and at == 0):
        return "id"
    if _arrow.is_text(cells.type):
        cells = pc.utf8_trim_whitespace(cells)
        top = pc.utf8_lower(cells[:1000]).drop_null().unique()
        is_code = pc.match_substring_regex(top, r"^0\d+$").true_count > 0
        n_numbers = pc.match_substring_regex(top, f"{_NUMBER}|^(true|false)$").true_count
        if is_code or 2 * n_numbers < max(len(top), 1):
            is_distinct = pc.count_distinct(cells).as_py() == len(cells)
            return "id" if is_distinct else "text"
    elif not (
        _arrow.is_number(cells.type) or _arrow.is_list(cells.type) or cells.type == pa.bool_()
    ):
        return "text"
    numbers = None if _arrow.is_list(cells.type) else cast_or_none(cells, pa.float64())
    if numbers is None:
        return "number"
    values = _arrow.to_numpy(numbers)
    return "id" if is_id(name, values) or counts_rows(values) else "number"
