"""Looks up many items in a grid. This also runs on Spark's and Dask's workers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer._monitor import count_threads
from pyminer._native.streams import Batch, Cells
from pyminer._types import AnyArray
from pyminer.data.tables import ClusterTable
from pyminer.engines.cluster import column_type
from pyminer.streams._sources import Source, read_records


def answer(cells: Cells, batches: Iterable[Batch], dtype: Any) -> AnyArray:
    parts = []
    for batch in batches:
        parts.append(np.empty(len(batch), dtype))
        cells.query(batch, parts[-1], count_threads())
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])


def answer_on_cluster(cells: Cells, source: Source, name: str, dtype: Any) -> Any:
    """Return a frame of the source's engine: the columns of the items, and the answers."""
    assert source.partitions is not None
    assert isinstance(source.table, ClusterTable)
    snapshot = cells.recipe()  # the frame is lazy, and the sketch may change before it is computed
    snapshot.merge(cells)
    shared = source.partitions.broadcast(snapshot)

    names = [source.table.names[position] for position in source.positions]
    types = [column_type(source.table.frame, position) for position in source.positions]
    types = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types]
    names.append(f"{name}_" if name in names else name)

    def look_up(record: pa.RecordBatch) -> pa.RecordBatch:
        answers = answer(shared.value, read_records([record], shared.value.seed), dtype)
        return pa.record_batch([*record.columns, pa.array(answers)], names)

    schema = pa.schema(zip(names, [*types, pa.from_numpy_dtype(dtype)], strict=True))
    return source.partitions.map_batches(look_up).to_frame(schema)
