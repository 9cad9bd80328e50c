"""Results with one row for each row of the input. Workers run this too."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer._labels import Column
from pyminer._native import cluster as native
from pyminer._types import AnyArray, Codes, Floats
from pyminer.cluster._lloyd import nearest
from pyminer.cluster._points import Points
from pyminer.cluster._source import Source, Spread


class Output(NamedTuple):
    name: str
    compute: Callable[[Points], AnyArray]
    dtype: Any = np.float64
    width: int | None = None  # of a matrix, whose columns are named name_0, name_1 and so on

    def columns(self, values: AnyArray) -> dict[str, Column]:
        if self.width is None:
            return {self.name: values}
        return {f"{self.name}_{at}": column for at, column in enumerate(values.T)}

    def of(self, source: Source, kept: pa.Field | None = None) -> Any:
        """Return an array, or a frame on Spark or Dask, which starts with the target if `kept`."""
        if source.points is not None:
            return self.compute(source.points)
        empty = np.empty(0 if self.width is None else (0, self.width), self.dtype)
        partitions, read = source.spread
        if not partitions.is_remote:
            return np.concatenate([empty, *map(self.compute, source.batches())])
        fields = [kept] * (kept is not None) + list(pa.record_batch(self.columns(empty)).schema)
        schema = pa.schema(fields)

        def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
            found = self.columns(self.compute(read.from_arrow(batch))).values()
            arrays = [*([] if kept is None else [batch["target"]]), *map(pa.array, found)]
            return pa.record_batch(arrays, schema.names).cast(schema)

        return partitions.map_batches(convert).to_frame(schema)


def label_rows(centers: Floats, ranks: Codes | None, points: Points) -> Codes:
    """`ranks` are the numbers of the centers in the order in which ties go to them."""
    if ranks is None:
        return nearest(points, centers)[0]
    return ranks.take(nearest(points, centers.take(ranks, axis=0))[0])


def measure_rows(centers: Floats, is_cosine: bool, points: Points) -> Floats:
    """For the cosine, the rows have unit length already, or are all zeros."""
    is_single = points.X.dtype == np.float32
    measure = native.distances_float32 if is_single else native.distances_float64
    found = measure(points.matrix.view, np.ascontiguousarray(centers)).reshape(-1, len(centers))
    if is_cosine:
        found *= found / 2
        found[native.unit_rows(points.matrix.view)[1] == 0] = 1
    return found


def total(rows: Source | Spread, measure: Callable[[Points], Floats]) -> Floats:
    """Add up what `measure` finds for each batch."""
    return rows.reduce(lambda batches, _: sum(map(measure, batches), np.zeros(1)), operator.add)
