"""An Arrow table as a frame of n partitions, in order. A list of tables is the partitions."""

from functools import reduce

import pandas as pd

_DROPS_EMPTY_PARTS = "org.apache.spark.sql.catalyst.optimizer.PropagateEmptyRelation"


def _slices(table, n):
    """Cut a table in order. With more parts than rows, some are empty."""
    if n is None:
        return table
    return [table[len(table) * at // n : len(table) * (at + 1) // n] for at in range(n)]


def spark_frame(session, table, n=None):
    # Otherwise Spark joins the parts into one partition, and drops the empty ones.
    session.conf.set("spark.sql.unionOutputPartitioning", "false")
    session.conf.set("spark.sql.optimizer.excludedRules", _DROPS_EMPTY_PARTS)
    parts = [session.createDataFrame(part).coalesce(1) for part in _slices(table, n)]
    return reduce(lambda left, right: left.union(right), parts)


def dask_frame(table, n=None):
    import dask
    import dask.dataframe as dd

    parts = [part.to_pandas(types_mapper=pd.ArrowDtype) for part in _slices(table, n)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=parts[0][:0])
