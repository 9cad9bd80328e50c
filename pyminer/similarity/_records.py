"""Writes the kept records whole. In their own format they are copied as they were written."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from pyminer import _arrow, _monitor
from pyminer._atomic import replacing
from pyminer._paths import split_suffixes
from pyminer._types import AnyArray
from pyminer._writer import batches_of, check_output, write_batches
from pyminer.data import document_files
from pyminer.data.documents import Documents
from pyminer.similarity import _filtering
from pyminer.similarity._filtering import Decided

# Documents, and what became of them.
Source: TypeAlias = tuple[Documents, Decided]


def write_kept(sources: Sequence[Source], output: str | os.PathLike[str]) -> None:
    path = Path(output).expanduser()
    for documents, _ in sources:
        if path.exists() and any(path.samefile(file.path) for file in documents.files):
            raise ValueError(f"{output} is an input, and will not be overwritten")
    extension, compression = split_suffixes(path)
    sources = _with_records(sources)
    files = [file for documents, _ in sources for file in documents.record_files]
    spellings = [document_files.spelling_of(file) for file in files]
    is_copy = (
        all(documents.record_files for documents, _ in sources) and spellings[0][0] == extension
    )
    if not is_copy or spellings.count(spellings[0]) < len(files):
        check_output(output)
        write_batches(kept_batches(sources), output, untyped=True)
        return
    with (
        replacing(path) as draft,
        pa.output_stream(draft, compression) if compression else nullcontext(draft) as stream,
    ):
        stream.write(document_files.header_as_written(files[0]))
        for documents, decided in sources:
            documents.require_unchanged()
            records = chain.from_iterable(
                map(document_files.records_as_written, documents.record_files)
            )
            for lines in _kept(records, decided.keep):
                stream.write(_arrow.string_bytes(lines).data)


def kept_batches(sources: Sequence[Source]) -> Iterator[pa.RecordBatch]:
    """Yield one or more batches, which have all the columns that any record has."""
    sources = _with_records(sources)
    schemas = list(dict.fromkeys(s.remove_metadata() for d, _ in sources for s in _schemas(d)))
    schema = schemas[0] if schemas else pa.schema({"text": _arrow.TEXT})
    if len(schemas) > 1:
        try:
            schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"the records do not fit in one table: {error}") from None
    yield pa.RecordBatch.from_pylist([], schema)
    for documents, decided in sources:
        if documents.partitions.is_remote:  # its rows may come back in another order
            batches = _filtering.kept_partitions(documents.frame, decided).batches()
        elif hasattr(documents.frame, "iloc"):  # which may have been sorted in place since
            batches = batches_of(_filtering.kept_records(documents.frame, decided))
        else:
            batches = _kept(documents.records(), decided.keep)
        yield from (_conformed(batch, schema) for batch in batches)


def _with_records(sources: Sequence[Source]) -> Sequence[Source]:
    return [source for source in sources if len(source[1].keep)] or sources[:1]


def _schemas(documents: Documents) -> Iterable[pa.Schema]:
    documents.require_unchanged()
    if documents.partitions.is_remote:
        return [_filtering.schema_of(documents.frame)]
    return (batch.schema for batch in documents.records(for_schemas=True))


def _conformed(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.names != schema.names:
        held = batch.schema.names
        columns = [batch[name] if name in held else pa.nulls(len(batch)) for name in schema.names]
        batch = pa.record_batch(columns, schema.names)
    return batch if batch.schema == schema else batch.cast(schema)


def _kept(parts: Iterable[Any], keep: AnyArray) -> Iterator[Any]:
    start = 0
    for rows in parts:
        marks, start = keep[start : start + len(rows)], start + len(rows)
        if start > len(keep):
            break
        yield rows if marks.all() else rows.filter(pa.array(marks))
        _monitor.report(start, len(keep))
    if start != len(keep):
        raise ValueError(f"the input no longer has the {len(keep):,} records that were fitted")
