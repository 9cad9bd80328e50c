"""A stream of queries as one column."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyminer._labels import Column, Labels, as_column, concatenate
from pyminer._paths import names_files
from pyminer.data.cells import Converter, Field, Origin
from pyminer.data.documents import Documents
from pyminer.data.files.options import FileKeywords, FileOptions
from pyminer.data.files.source import InputFile
from pyminer.data.tables import ColumnKey, open_table


def read_queries(
    data: Any, column: ColumnKey | None, known: Labels, options: FileKeywords
) -> Column:
    given = FileOptions(**options)
    if names_files(data):
        given = replace(given, label_type=given.label_type or known.label_type)
        is_plain = all(file.format in ("text", "lines") for file in InputFile.all_in(data, given))
        if is_plain and column is None and given.sep is None:
            return _read_lines(data, given.label_type, options)
    table = open_table(data, given, [column, "keyword", "query"])
    if table is None:
        if column is not None or options:
            raise TypeError(f"{min(options, default='column')}= is an option only for a table")
        return as_column(data)
    if column is None:
        # pandas writes its index under a blank name.
        free = [at for at, name in enumerate(table.names) if name != ""]
        usual = [
            at for at in free if str(table.names[at]).strip().casefold() in ("keyword", "query")
        ]
        if len(usual or free) != 1:
            names = ", ".join(map(str, table.names[:20])) or "none"
            raise ValueError(f"pass column= to pick the keywords: {table.description} has {names}")
        [position] = usual or free
    else:
        position = table.position(column, "column")
    return table.read({"keyword": Field(position, "label")})["keyword"]


def _read_lines(data: Any, label_type: type | None, options: FileKeywords) -> Column:
    documents = Documents(data, **(options | {"format": "lines"}))
    lines = concatenate(
        [batch["text"] for batch in documents.partitions.batches()] or [pa.nulls(0)]
    )
    if not len(lines):
        return lines
    origin = Origin(lambda row: f"query {row}", separator="")
    return pc.drop_null(Converter(Field(0, "label"), "0", origin).convert(lines, label_type or str))
