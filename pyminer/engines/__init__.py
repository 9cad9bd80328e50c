"""Partitions of Arrow batches: in memory, from files, on Spark and on Dask."""

from pyminer.engines.cluster import on_cluster, partitions_of
from pyminer.engines.local import FilePartitions, MemoryPartitions
from pyminer.engines.partitions import Partition, Partitions

__all__ = [
    "FilePartitions",
    "MemoryPartitions",
    "Partition",
    "Partitions",
    "on_cluster",
    "partitions_of",
]
