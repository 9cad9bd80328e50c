"""Recognises Spark and Dask frames, without importing either."""

from typing import Any

import pyarrow as pa

from pyminer.engines.remote import RemotePartitions


def on_cluster(data: Any) -> bool:
    """Whether data is a Spark DataFrame, or a Dask DataFrame or Series."""
    return _is_spark(data) or (
        hasattr(type(data), "__dask_graph__")
        and hasattr(type(data), "map_partitions")
        and hasattr(type(data), "divisions")
    )


def partitions_of(frame: Any, columns: list[str] | None = None) -> RemotePartitions:
    """Return the batches of a Spark or Dask frame, with these columns or with all."""
    if _is_spark(frame):
        from pyminer.engines.spark import SparkPartitions

        return SparkPartitions.of(frame, columns)
    from pyminer.engines.dask import DaskPartitions

    return DaskPartitions.of(frame, columns)


def column_names(frame: Any) -> list[str]:
    columns = [frame.name] if not _is_spark(frame) and frame.ndim == 1 else frame.columns
    return [str(name) for name in columns]


def column_type(frame: Any, position: int) -> pa.DataType:
    if _is_spark(frame):
        from pyspark.sql.pandas.types import to_arrow_type

        return to_arrow_type(frame.schema.fields[position].dataType)
    empty = frame._meta if frame.ndim == 1 else frame._meta.iloc[:, position]
    # Dask holds strings in a type of their own, which leaves objects for lists.
    return pa.list_(pa.null()) if empty.dtype == object else pa.array(empty).type


def _is_spark(data: Any) -> bool:
    return hasattr(type(data), "mapInArrow")
