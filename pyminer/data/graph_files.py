"""Graphs from files: edge lists, adjacency lists, Matrix Market and arrays."""

import io
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, engines
from pyminer._labels import concatenate
from pyminer._native import data as native
from pyminer.data.adjacency import Edges
from pyminer.data.edge_sources import (
    Columns,
    EdgeSource,
    EdgeTable,
    ReadyEdges,
    edges_of,
    edges_of_matrix,
)
from pyminer.data.files.delimited import DelimitedFile
from pyminer.data.files.dialect import SAMPLE_ROWS
from pyminer.data.files.layout import is_numeric
from pyminer.data.files.matrix_market import read_matrix_market
from pyminer.data.files.options import FileOptions
from pyminer.data.files.ragged import Chunk, RaggedFile, read_chunks, stream_chunks
from pyminer.data.files.source import InputFile, fit_in_memory
from pyminer.data.graph_objects import open_array
from pyminer.data.tables import FileTable

# NetworkX opens an adjacency list with the program's name, with no blank after the #.
_NETWORKX_HEAD = re.compile(rb"#[^\r\n]*\r?\n# GMT ")


def open_files(data: Any, options: FileOptions, columns: Columns) -> EdgeSource:
    files = InputFile.all_in(data, options)
    first = files[0]
    if first.format in ("mtx", "npy"):
        if len(files) > 1:
            raise ValueError(f"{first.name} holds a whole graph, and cannot be joined with others")
        return (
            _read_matrix_market(first, columns)
            if first.format == "mtx"
            else _read_npy(first, columns)
        )
    if first.format in ("text", "adjlist"):
        lines = [RaggedFile(file) for file in files]
        if first.format == "adjlist" or (options.format is None and _has_neighbor_lists(lines[0])):
            columns.refuse("an adjacency list")
            if columns.weight is True:
                raise ValueError(f"weight: {first.name} is an adjacency list, which has no weights")
            return AdjacencyLists([_below_networkx_head(file) for file in lines])
        files = [_below_counts(file) for file in lines]
    table = FileTable(files, columns.named.values())
    if not columns.named:
        _refuse_matrix(table)
    return EdgeTable(table, columns)


class AdjacencyLists(EdgeSource):
    """Files with a node and then its neighbours on each line."""

    def __init__(self, files: list[RaggedFile]) -> None:
        self.files, self.in_memory = files, fit_in_memory([lines.file for lines in files])

    def read(self) -> Edges:
        batches = list(map(self._edges, read_chunks(self.files)))
        ends = ("source", "target")
        return edges_of({end: concatenate([batch[end] for batch in batches]) for end in ends})

    def partitions(self) -> engines.Partitions:
        chunks = stream_chunks(self.files)
        return engines.FilePartitions(lambda: map(self._edges, chunks()))

    def _edges(self, chunk: Chunk) -> pa.RecordBatch:
        offsets, cells = chunk
        sources = cells.take(np.repeat(offsets[:-1], np.diff(offsets)))
        if sources.null_count:
            names = ", ".join(lines.file.name for lines in self.files)
            raise ValueError(f"{names:.200}: a line starts with an empty cell")
        is_first = np.zeros(len(cells), bool)
        is_first[offsets[:-1]] = True
        return pa.record_batch({"source": sources, "target": _arrow.with_nulls(cells, is_first)})


def _refuse_matrix(table: FileTable) -> None:
    """The first two columns of an adjacency matrix would pass for edges between 0 and 1."""
    file = table.files[0]
    if not isinstance(file, DelimitedFile) or file.width < 3:
        return
    rows, first = file.layout.rows, file.first_cells(0)
    is_labelled = len(rows) > 1 and table.names[1:][: len(rows)] == first
    is_square = file.width > 3 and len(rows) == min(file.width, SAMPLE_ROWS) and not file.names
    if is_labelled or (is_square and all(map(is_numeric, rows))):
        raise ValueError(
            f"{table.description} looks like an adjacency matrix. Load it and pass a sparse "
            "matrix, or pass source= and target= if its rows are edges."
        )


def _has_neighbor_lists(lines: RaggedFile) -> bool:
    """Lines of many lengths, each for another node. An edge list with a bad line is not that."""
    rows = lines.sample.rows
    lengths = Counter(map(len, rows))
    return _is_from_networkx(lines.file) or (
        len(rows) >= 8
        and len(lengths) >= 4
        and 2 * max(lengths.values()) <= len(rows)
        and len({row[0] for row in rows}) == len(rows)
        and all(cell.isdecimal() for row in rows for cell in row)
    )


def _is_from_networkx(file: InputFile) -> bool:
    return not file.options.skip and bool(_NETWORKX_HEAD.match(file.head(4096)))


def _below_networkx_head(lines: RaggedFile) -> RaggedFile:
    return RaggedFile(_skipping(lines.file, 1)) if _is_from_networkx(lines.file) else lines


def _below_counts(lines: RaggedFile) -> InputFile:
    """Skip a first line that holds the numbers of nodes and of edges, if the file bears them out."""
    file, (dialect, rows, starts, _) = lines.file, lines.sample
    ids = [cell for row in rows for cell in row[:2]]
    if len(rows) < 2 or len(rows[0]) != 2 or not all(map(str.isdecimal, ids)):
        return file
    n_nodes, n_edges, *others = map(int, ids)
    # Among rows of two cells, the line could be an edge, unless its numbers are beyond all ids.
    stands_out = len(rows[1]) > 2 or (len(rows) > 8 and n_edges > n_nodes)
    if file.options.header is not None or not stands_out or n_nodes < max(others):
        return file
    blocks = file.blocks(dialect, starts[1])
    if sum(len(native.split(block.text, *dialect)[1]) for block in blocks) != n_edges:
        return file
    return _skipping(file, len(file.head(starts[1]).splitlines()))


def _skipping(file: InputFile, n_lines: int) -> InputFile:
    file.options = replace(file.options, skip=n_lines)
    del file.text_start
    return file


def _read_matrix_market(file: InputFile, columns: Columns) -> EdgeSource:
    columns.refuse("a matrix")
    matrix = read_matrix_market(file, mirror=False)
    edges = edges_of_matrix(matrix.entries, 1, matrix.has_values and columns.weight is not False)
    return ReadyEdges(edges, directed=not matrix.is_symmetric)


def _read_npy(file: InputFile, columns: Columns) -> EdgeSource:
    with file.open_seekable() as stream:
        _config.require_memory(2 * stream.size(), file.name, "Raise memory_limit, or use Parquet.")
        return open_array(np.load(io.BytesIO(stream.read()), allow_pickle=False), columns)
