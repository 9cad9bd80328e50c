"""Queries as a column, as the numbers of their keywords, and as the table of their sales."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow
from pyminer._labels import Column, Labels, as_column, concatenate, encode
from pyminer._native.ads import Ledger
from pyminer._paths import names_files
from pyminer._tables import Table, make_table
from pyminer._types import Codes, Floats
from pyminer.ads._columns import INDEX_NAMES, is_usual, open_with_roles
from pyminer.data.cells import Converter, Field, Origin
from pyminer.data.documents import Documents
from pyminer.data.files.options import FileKeywords, FileOptions
from pyminer.data.files.source import InputFile
from pyminer.data.tables import ColumnKey


def read_queries(
    data: Any, column: ColumnKey | None, known: Labels, options: FileKeywords
) -> Column:
    """A column of strings may come back in chunks, since joining them costs as much as serving."""
    if column is None and not options and hasattr(getattr(data, "array", None), "__arrow_array__"):
        data = data.array.__arrow_array__()  # from pandas
    if isinstance(data, pa.ChunkedArray) and data.type == _arrow.TEXT and column is None:
        return data
    given = FileOptions(**options)
    if names_files(data):
        given = replace(given, label_type=given.label_type or known.label_type)
        is_plain = all(file.format in ("text", "lines") for file in InputFile.all_in(data, given))
        if is_plain and column is None and given.sep is None:
            return _read_lines(data, given.label_type, options)
    table = open_with_roles(data, given, {"keyword": column})
    if table is None:
        if column is not None or options:
            raise TypeError(f"{min(options, default='column')}= is an option only for a table")
        if isinstance(data, Mapping):
            raise TypeError("queries must be a list or a table, with a row for each, not a dict")
        return as_column(data)
    if column is None:
        free = [at for at, name in enumerate(table.names) if name not in INDEX_NAMES]
        usual = [at for at in free if is_usual(table.names[at], "keyword")]
        if len(usual or free) != 1:
            names = ", ".join(map(str, table.names[:20])) or "none"
            raise ValueError(f"pass column= to pick the keywords: {table.description} has {names}")
        [position] = usual or free
    else:
        position = table.position(column, "column")
    return table.read({"keyword": Field(position, "label")})["keyword"]


def number_queries(queries: Column, ledger: Ledger) -> Codes:
    """Return a fresh array of each query's keyword, or -1 where there are no bids."""
    known, kind = ledger.book.keywords, getattr(queries, "type", pa.null())
    if kind == _arrow.TEXT and known.label_type is str:
        chunks = getattr(queries, "chunks", [queries])
        numbers = ledger.number_texts([_arrow.string_parts(chunk) for chunk in chunks])
        if queries.null_count:
            numbers[_arrow.to_numpy(queries.is_null())] = -1
        return numbers
    if pa.types.is_dictionary(kind) and len(queries.dictionary) <= len(queries):
        numbers = np.append(number_queries(as_column(queries.dictionary), ledger), np.int32(-1))
        codes = (
            queries.indices.cast(pa.int64()).fill_null(-1)
            if queries.null_count
            else queries.indices
        )
        return numbers.take(codes.to_numpy())
    codes, distinct = encode(as_column(queries))
    if distinct.label_type is not known.label_type:
        known.refuse_retyped(distinct.objects, "keyword")
    return np.append(ledger.number_keywords(distinct.objects), np.int32(-1)).take(codes)


def sales_table(
    queries: Column, winners: Codes, prices: Floats, ledger: Ledger, backend: str
) -> Table:
    names = ledger.book.advertisers
    if backend == "polars":
        sold = pa.DictionaryArray.from_arrays(winners, names.values, winners < 0)
        return make_table({"keyword": queries, "advertiser": sold, "price": prices}, backend)
    import pandas

    if ledger.categories is None:
        ledger.categories = pandas.CategoricalDtype(
            pandas.Index(names.objects, tupleize_cols=False)
        )
    if isinstance(queries, np.ndarray):
        keywords = pandas.Series(queries, dtype=object, copy=True)
    else:
        keywords = queries.to_pandas(integer_object_nulls=True).array.copy()
    sold = pandas.Categorical.from_codes(winners, dtype=ledger.categories, validate=False)
    return pandas.DataFrame({"keyword": keywords, "advertiser": sold, "price": prices}, copy=False)


def _read_lines(data: Any, label_type: type | None, options: FileKeywords) -> Column:
    documents = Documents(data, **(options | {"format": "lines"}))
    lines = concatenate(
        [batch["text"] for batch in documents.partitions.batches()] or [pa.nulls(0)]
    )
    if not len(lines):
        return lines
    origin = Origin(lambda row: f"query {row}", separator="")
    return pc.drop_null(Converter(Field(0, "label"), "0", origin).convert(lines, label_type or str))
