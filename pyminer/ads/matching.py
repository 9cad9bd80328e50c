"""Matchings between two sides, each with its own labels."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from pyminer._checks import check_choice, check_seed
from pyminer._labels import Labels, as_column, as_rows, encode
from pyminer._monitor import Monitor
from pyminer._native import matching as native
from pyminer._native.data import group
from pyminer._sparse import checked_csr, is_sparse
from pyminer._tables import Table, backend_of, make_table
from pyminer._types import Codes, RaggedCodes
from pyminer.ads._columns import find_columns, open_with_roles
from pyminer.data.cells import Field
from pyminer.data.files.options import FileKeywords, FileOptions
from pyminer.data.tables import ColumnKey, FrameTable, SourceTable

Side = tuple[Codes, Labels]  # one end of each edge


def max_matching(
    edges: Any,
    *,
    left: ColumnKey | None = None,
    right: ColumnKey | None = None,
    **options: Unpack[FileKeywords],
) -> Table:
    """Pair as many left nodes with right nodes as the edges allow, each node at most once.

    Parameters
    ----------
    edges
        Pairs (left, right): tuples, an (m, 2) array, a frame or files. Or a dict of each left
        node's right nodes, or a sparse matrix whose rows are the left nodes.
    left, right
        Columns, by name or number. By default those of these names, or else the first two.
    **options
        For files: format, sep, header, skip, encoding and label_type.

    Returns
    -------
    table (left, right), in the order of the left labels.

    Examples
    --------
    >>> max_matching([("ann", "tea"), ("ann", "jam"), ("bo", "tea")])
      left right
    0  ann   jam
    1   bo   tea
    """
    with Monitor("max_matching"):
        if is_sparse(edges):
            rows, lefts, rights = _lists_of(_as_csr(edges))
        else:
            (starts, lefts), (ends, rights) = _read_sides(edges, left, right, options)
            rows = group(starts, ends, len(lefts))
        mates = native.max_matching(rows, len(rights))
    matched = np.flatnonzero(mates >= 0)
    pairs = {"left": lefts.take(matched), "right": rights.take(mates[matched])}
    return make_table(pairs, backend_of(edges))


def online_matching(
    edges: Any,
    algorithm: str = "greedy",
    *,
    left: ColumnKey | None = None,
    right: ColumnKey | None = None,
    random_state: Any = 0,
    **options: Unpack[FileKeywords],
) -> Table:
    """Match each right node as it arrives, for good, with a left node that is still free.

    Right nodes arrive in the order of their first edges, or of a matrix's columns.

    Parameters
    ----------
    edges, left, right, **options
        As for `max_matching`.
    algorithm
        "greedy" takes the free node that is listed first, and finds at least half of the maximum.
        "ranking" goes by one random order of the left nodes, and expects at least 1 - 1/e of it.
    random_state
        Seeds that order.

    Returns
    -------
    table (left, right), in the order of arrival.

    Examples
    --------
    >>> online_matching([("ann", "tea"), ("bo", "tea"), ("ann", "jam")])
      left right
    0  ann   tea
    """
    by_rank = check_choice("algorithm", algorithm, ("greedy", "ranking")) == "ranking"
    seed = check_seed(random_state)
    with Monitor("online_matching"):
        if is_sparse(edges):
            rows, rights, lefts = _lists_of(_as_csr(edges).T.tocsr())
            arrivals = np.arange(len(rights), dtype=np.int32)
        else:
            (starts, lefts), (ends, rights) = _read_sides(edges, left, right, options)
            rows, arrivals = group(ends, starts, len(rights)), native.first_seen(ends, len(rights))
        mates = native.online_matching(rows, arrivals, len(lefts), by_rank, seed)
    matched = arrivals[mates[arrivals] >= 0]
    pairs = {"left": lefts.take(mates[matched]), "right": rights.take(matched)}
    return make_table(pairs, backend_of(edges))


def _as_csr(matrix: Any) -> Any:
    if max(matrix.shape) >= 2**31 - 1:
        raise ValueError(f"a side may have at most 2**31 - 2 nodes, got the shape {matrix.shape}")
    matrix = checked_csr(matrix)
    return matrix if matrix.data.all() else matrix.copy() != 0  # a stored zero is no edge


def _lists_of(matrix: Any) -> tuple[RaggedCodes, Labels, Labels]:
    rows = matrix.indptr.astype(np.int64), np.ascontiguousarray(matrix.indices, np.int32)
    return rows, Labels.range(matrix.shape[0]), Labels.range(matrix.shape[1])


def _read_sides(
    edges: Any, left: ColumnKey | None, right: ColumnKey | None, options: FileKeywords
) -> tuple[Side, Side]:
    keys = {"left": left, "right": right}
    table = open_with_roles(edges, FileOptions(**options), keys)
    if table is None:
        table = _as_table(edges, is_named=left is not None or right is not None)
    if not table.names:
        return encode(as_column([])), encode(as_column([]))
    positions = find_columns(table, keys, list(keys))
    columns = table.read(
        {side: Field(at, "label", required=True) for side, at in positions.items()}
    )
    return encode(columns["left"]), encode(columns["right"])


def _as_table(edges: Any, is_named: bool) -> SourceTable:
    if isinstance(edges, Mapping):
        if is_named or edges.keys() == {"left", "right"}:
            return FrameTable(edges.keys(), list(edges.values()))
        offsets, ends = as_rows(edges.values())
        starts = as_column(list(edges)).take(np.repeat(np.arange(len(edges)), np.diff(offsets)))
        return FrameTable(range(2), [starts, ends])
    table = FrameTable.of_records(edges, 2)
    if len(table.names) != 2 and not is_named:
        raise ValueError(
            f"expected pairs (left, right), got rows of {len(table.names)}. Wrap a matrix in "
            "scipy.sparse.csr_array, or pass left= and right=."
        )
    return table
