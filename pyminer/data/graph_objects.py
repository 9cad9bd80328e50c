"""Graphs from Python objects."""

import sys
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._labels import Column, Labels, as_column, as_rows, encode, encode_together
from pyminer._sparse import checked_csr, is_sparse
from pyminer._types import AnyArray, Codes, Floats
from pyminer.data.adjacency import Edges
from pyminer.data.cells import Field
from pyminer.data.edge_sources import Columns, EdgeSource, EdgeTable, ReadyEdges, edges_of_matrix
from pyminer.data.files.options import FileOptions
from pyminer.data.tables import FrameTable, are_dicts, open_table


def open_object(data: Any, options: FileOptions, columns: Columns) -> EdgeSource:
    if table := open_table(data, options):
        if (
            hasattr(data, "iloc")
            and table.in_memory
            and len(table.names) > 2
            and data.columns.equals(data.index)
        ):
            _refuse_matrix(data.shape, columns)
        return EdgeTable(table, columns)
    if is_sparse(data):
        columns.refuse("a matrix")
        matrix = checked_csr(data)
        # Ones that cannot add up are no weights, and a graph without any is built twice as fast.
        are_ones = matrix.has_canonical_format and bool((matrix.data == 1).all())
        is_weighted = columns.weight is not False and not (are_ones and columns.weight is None)
        return ReadyEdges(edges_of_matrix(matrix.tocoo(copy=False), 0, is_weighted))
    for library, read in (("networkx", _from_networkx), ("igraph", _from_igraph)):
        if library in sys.modules and isinstance(data, sys.modules[library].Graph):
            columns.refuse(f"a graph of {library}", but="weight")
            return ReadyEdges(read(data, columns), data.is_directed())
    if isinstance(data, np.ndarray):
        return open_array(np.asarray(data), columns)
    if isinstance(data, Mapping) and not hasattr(data, "data"):  # not NetworkX's view of edges
        if columns.named or data.keys() >= {"source", "target"}:
            return EdgeTable(FrameTable(data.keys(), list(data.values())), columns)
        return ReadyEdges(_from_neighbors(data, columns))
    table = FrameTable.of_records(data, 3)
    # Three cells may be a weighted edge.
    if len(table.names) > 3 and isinstance(data, Sized) and not are_dicts(data):
        _refuse_matrix((len(data), len(table.names)), columns)
    return EdgeTable(table, columns)


def _refuse_matrix(shape: tuple[int, ...], columns: Columns) -> None:
    """Rows as long as they are many are no edges, unless the user has named their columns."""
    if (
        not columns.named
        and shape[1] >= max(shape[0], 3 + (columns.weight is True))
        and shape[0] > 1
    ):
        raise ValueError(
            f"expected an (m, 2) array of edges, got the shape {shape}. Wrap an adjacency "
            "matrix in scipy.sparse.csr_array, transpose a (2, m) array, or pass source= and target=."
        )


def open_array(array: AnyArray, columns: Columns) -> EdgeSource:
    if array.ndim != 2:
        raise ValueError(f"expected an (m, 2) array of edges, got the shape {array.shape}")
    is_plain = not columns.named and columns.weight is not True
    _refuse_matrix(array.shape, columns)
    if is_plain and array.shape[1] == 2 and array.dtype.kind in "iu":
        ends, labels = encode(as_column(array.ravel("A")))  # "A" spares a copy
        return ReadyEdges(Edges(ends if array.flags.fnc else ends.reshape(-1, 2), None, labels))
    cells = list(array.T)
    if array.dtype.kind == "f":  # an array with weights such as 0.5 holds its ids as floats
        is_whole = ((abs(array) < 2**53) & (array == np.round(array))).all(axis=0)
        cells = [
            c.astype(np.int64) if whole else c for c, whole in zip(cells, is_whole, strict=True)
        ]
    return EdgeTable(FrameTable(range(len(cells)), cells), columns)


def _from_neighbors(lists: Mapping[Any, Any], columns: Columns) -> Edges:
    """Read {node: neighbours}, or {node: {neighbour: weight}}."""
    offsets, neighbors = as_rows(list(r) if isinstance(r, Mapping) else r for r in lists.values())
    (nodes, targets), labels = encode_together([as_column(list(lists)), neighbors])
    _refuse_missing(np.concatenate([nodes, targets]))
    weights = None
    if columns.weight is not False and any(isinstance(row, Mapping) for row in lists.values()):
        rows = (
            r if isinstance(r, Mapping) else dict(enumerate([1] * len(r))) for r in lists.values()
        )
        values: list[Any] = [value for row in rows for value in row.values()]
        if any(isinstance(value, Mapping) for value in values):  # attributes, as NetworkX has them
            values = [attributes.get("weight") for attributes in values]
        weights = _weights(values, columns)
    return Edges(np.concatenate([np.repeat(nodes, np.diff(offsets)), targets]), weights, labels)


def _from_networkx(graph: Any, columns: Columns) -> Edges:
    numbers, labels = _number_nodes(as_column(list(graph)))
    number_of = dict(zip(graph, numbers.tolist(), strict=True))
    edges = list(graph.edges(data=columns.named.get("weight", "weight")))
    ends = np.array([number_of[edge[end]] for end in (0, 1) for edge in edges], np.int32)
    return Edges(ends, _weights([edge[2] for edge in edges], columns), labels)


def _from_igraph(graph: Any, columns: Columns) -> Edges:
    if "name" in graph.vs.attributes():
        numbers, labels = _number_nodes(as_column(graph.vs["name"]))
    else:
        numbers, labels = _number_nodes(pa.array(np.arange(graph.vcount())))
    ends = numbers[_arrow.to_numpy(as_rows(graph.get_edgelist())[1].cast(pa.int64()))]
    name = columns.named.get("weight", "weight")
    values = graph.es[name] if name in graph.es.attributes() else [None] * graph.ecount()
    return Edges(ends.reshape(-1, 2), _weights(values, columns), labels)


def _number_nodes(nodes: Column) -> tuple[Codes, Labels]:
    numbers, labels = encode(nodes)
    _refuse_missing(numbers)
    if len(labels) < len(numbers):
        [name] = labels.take(np.array([np.bincount(numbers).argmax()])).tolist()
        raise ValueError(f"several nodes have the name {name!r}")
    return numbers, labels


def _refuse_missing(numbers: Codes) -> None:
    if numbers.min(initial=0) < 0:
        raise ValueError("the label of a node is missing or NaN")


def _weights(values: list[Any], columns: Columns) -> Floats | None:
    """An edge without the attribute weighs 1, unless no edge has it."""
    if columns.weight is False or not values:
        return None
    if all(value is None for value in values):
        if columns.weight is not None:
            raise ValueError(f"no edge has the attribute {columns.named.get('weight', 'weight')!r}")
        return None
    table = FrameTable(["weight"], [[1 if value is None else value for value in values]])
    return _arrow.to_numpy(table.read({"weight": Field(0, "number")})["weight"])
