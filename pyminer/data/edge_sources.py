"""Where a graph's edges come from: a table, or something that is read at once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Column, Labels, concatenate, encode
from pyminer.data.adjacency import Edges
from pyminer.data.cells import Field
from pyminer.data.roles import EDGE_ROLES, refuse_misplaced
from pyminer.data.tables import ColumnKey, FileTable, SourceTable


class Columns(NamedTuple):
    source: ColumnKey | None
    target: ColumnKey | None
    weight: ColumnKey | bool | None

    @property
    def named(self) -> dict[str, Any]:
        given = self._asdict().items()
        return {role: c for role, c in given if c is not None and not isinstance(c, bool)}

    def refuse(self, what: str, *, but: str = "") -> None:
        if roles := [role for role in self.named if role != but]:
            raise ValueError(f"{roles[0]}= names a column of an edge list, but this is {what}")


class EdgeSource(ABC):
    directed = True  # False where the input itself says that its edges go both ways
    in_memory = True

    @abstractmethod
    def read(self) -> Edges: ...

    def partitions(self) -> engines.Partitions:
        raise NotImplementedError("only a source that is not in memory has partitions")


class ReadyEdges(EdgeSource):
    def __init__(self, edges: Edges, directed: bool = True) -> None:
        self.edges, self.directed = edges, directed

    def read(self) -> Edges:
        return self.edges


class EdgeTable(EdgeSource):
    def __init__(self, table: SourceTable, columns: Columns) -> None:
        self.table, self.fields, self.in_memory = table, _fields(table, columns), table.in_memory

    def read(self) -> Edges:
        return edges_of(self.table.read(self.fields))

    def partitions(self) -> engines.Partitions:
        return self.table.partitions(self.fields)


def edges_of(columns: Mapping[str, Column]) -> Edges:
    """Number the columns source, target and weight. A row without a target only names a node."""
    ends, labels = encode(concatenate([columns["source"], columns["target"]]))
    weights = _arrow.to_numpy(columns["weight"].cast(pa.float64())) if "weight" in columns else None
    if ends.min(initial=0) < 0:
        is_edge = ends[len(ends) // 2 :] >= 0
        ends, weights = ends[np.tile(is_edge, 2)], None if weights is None else weights[is_edge]
    return Edges(ends, weights, labels)


def edges_of_matrix(matrix: Any, first_label: int, weighted: bool) -> Edges:
    """`matrix` is in SciPy's COO format, with its indices checked."""
    n_nodes = matrix.shape[0]
    if matrix.shape != (n_nodes, n_nodes) or n_nodes >= 2**31:
        raise ValueError(
            f"an adjacency matrix must be square, with under 2**31 rows, but is {matrix.shape}"
        )
    if matrix.dtype.kind not in ("biuf" if weighted else "biufc"):
        raise TypeError(
            f"weights must be real numbers, but the matrix holds {matrix.dtype}: pass weight=False"
        )
    ends = np.concatenate(matrix.coords, dtype=np.int32, casting="unsafe")
    labels = Labels.range(n_nodes, first_label)
    if not weighted or matrix.dtype == bool:
        is_edge = matrix.data != 0
        return Edges(ends if is_edge.all() else ends[np.tile(is_edge, 2)], None, labels)
    return Edges(ends, matrix.data.astype(np.float64, copy=False), labels)


def _fields(table: SourceTable, columns: Columns) -> dict[str, Field]:
    named = {role: table.position(column, role) for role, column in columns.named.items()}
    free = table.other_positions(named.values())
    roles = ["source", "target", "weight"][: 3 if columns.weight is True else 2]
    by_order = dict(zip([role for role in roles if role not in named], free, strict=False))
    positions = named | by_order
    if missing := [role for role in roles if role not in positions]:
        raise ValueError(f"{table.description} has no column for the {missing[0]} of each edge")
    refuse_misplaced(table, EDGE_ROLES, named, by_order)
    fields = {
        end: Field(positions[end], "label", required=True, domain="node") for end in roles[:2]
    }
    if "weight" in positions:
        fields["weight"] = Field(
            positions["weight"], "number", required=isinstance(table, FileTable)
        )
    return fields
