"""Picks the kept records out of a user's frame, after checking that they are the fitted ones."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Labels, as_column, hash_rows
from pyminer._paths import names_files
from pyminer._types import AnyArray, Integers
from pyminer.data.cells import Field
from pyminer.data.documents import Documents
from pyminer.data.files.options import FileOptions
from pyminer.data.tables import FrameTable, SourceTable, open_table
from pyminer.engines.cluster import column_names, column_type
from pyminer.similarity._shingling import fingerprints
from pyminer.similarity._signing import find_sorted

_OUT_OF_ORDER = (
    "these are not the fitted texts in their order. To filter in any order, fit with id=."
)


class Decided(NamedTuple):
    """The fitted documents, in the order in which they came."""

    keep: AnyArray
    fingerprints: Integers
    ids: Labels | None
    last_size: int
    text_name: Any
    id_name: Any

    def last(self, n: int) -> tuple[Integers, AnyArray]:
        """The fingerprints and marks for n records: all documents, or the last batch of them."""
        total = len(self.keep)
        if n not in (total, self.last_size):
            raise ValueError(f"filter got {n:,} records, but {total:,} documents were fitted")
        return self.fingerprints[total - n :], self.keep[total - n :]

    def part(self, start: int, n: int, documents: Documents) -> "Decided":
        rows = slice(start, start + n)
        ids = None if self.ids is None else Labels(self.ids.values[rows])
        names = documents.text_name, documents.id_name
        return Decided(self.keep[rows], self.fingerprints[rows], ids, n, *names)


def kept_records(frame: Any, decided: Decided) -> Any:
    if names_files(frame) or isinstance(frame, Documents):
        raise TypeError("filter takes a frame, a column or a list. For files, use write.")
    if engines.on_cluster(frame):
        return kept_partitions(frame, decided).to_frame(schema_of(frame))
    if isinstance(frame, Mapping) and decided.ids is not None:
        return dict(compress(frame.items(), decided.keep[decided.ids.locate(list(frame), "id")]))
    if isinstance(frame, Mapping):
        return dict(
            compress(frame.items(), _marks(_as_table(list(frame.values())), len(frame), decided))
        )
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy polars frame
        frame = frame.collect()
    if not hasattr(frame, "__len__"):
        frame = list(frame)
    keep = _marks(_as_table(frame), len(frame), decided)
    if hasattr(frame, "iloc") or isinstance(frame, np.ndarray):
        return frame[keep]
    return frame.filter(keep) if hasattr(frame, "filter") else list(compress(frame, keep))


def _as_table(frame: Any) -> SourceTable:
    if table := open_table(frame, FileOptions()):
        return table
    if isinstance(frame, list | tuple) and frame and isinstance(frame[0], Mapping):
        return FrameTable(frame[0], [[record.get(key) for record in frame] for key in frame[0]])
    is_column = getattr(frame, "ndim", 1) == 1
    return FrameTable([""], [as_column(frame)]) if is_column else FrameTable([], [])


def _marks(table: SourceTable, n: int, decided: Decided) -> AnyArray:
    if decided.ids is not None and decided.id_name in table.names:
        ids = table.read({"id": Field(table.names.index(decided.id_name), "any")})["id"]
        return decided.keep[decided.ids.locate(ids, "id")]
    expected, keep = decided.last(n)
    # Texts may have been cleaned before fit, so only their own column must be the same.
    is_named = decided.text_name in table.names
    for position, name in enumerate(table.names):
        if name == decided.text_name if is_named else table.kind_of(position) == "text":
            found = fingerprints(table.read({"text": Field(position, "text")})["text"])
            if np.array_equal(found, expected):
                break
            if is_named or np.array_equal(np.sort(found), np.sort(expected)):
                raise ValueError(_OUT_OF_ORDER)
            if _were_fitted(found, decided.fingerprints[: len(decided.keep) - n]):
                raise ValueError(
                    "these texts are not those of the last partial_fit. To filter an earlier "
                    "batch, pass all fitted documents, or fit with id=."
                )
    return keep


def _were_fitted(found: Integers, fitted: Integers) -> bool:
    """A column of blanks is no evidence."""
    texts = np.setdiff1d(found, fingerprints(pa.array(["", None], _arrow.TEXT)))
    return len(texts) > 0 and bool(np.isin(texts, fitted).all())


def kept_partitions(frame: Any, decided: Decided) -> engines.Partitions:
    names, partitions = column_names(frame), engines.partitions_of(frame)
    if decided.ids is not None and decided.id_name in names:
        hashes = hash_rows([decided.ids.values])
        order = np.argsort(hashes)
        by_hash = partitions.broadcast((hashes[order], decided.keep[order]))
        return partitions.map_batches(partial(_by_id, decided.id_name, by_hash))
    if decided.text_name not in names:
        raise ValueError(
            "the frame has neither the column of ids nor that of texts that was fitted"
        )
    sizes = partitions.summaries(lambda partition: sum(map(len, partition)))
    known = partitions.broadcast(decided.last(sum(sizes)))
    starts = np.cumsum([0, *sizes]).tolist()
    return partitions.map_partitions(partial(_by_position, decided.text_name, known, starts))


def schema_of(frame: Any) -> pa.Schema:
    schema = pa.schema(
        {name: column_type(frame, at) for at, name in enumerate(column_names(frame))}
    )
    if pa.list_(pa.null()) not in schema.types:
        return schema
    # Dask cannot tell what a column of objects holds.
    found = engines.partitions_of(frame).summaries(lambda p: [batch.schema for batch in p][:1])
    return pa.unify_schemas([*chain(*found)] or [schema], promote_options="permissive")


def _by_id(column: str, known: Any, batch: pa.RecordBatch) -> pa.RecordBatch:
    hashes, keep = known.value
    rows = find_sorted(hashes, hash_rows([batch[column]]))
    if rows.min() < 0:
        raise ValueError(f"unknown id {batch[column][int(rows.argmin())].as_py()!r}")
    return batch.filter(keep[rows])


def _by_position(
    column: str, known: Any, starts: list[int], partition: engines.Partition
) -> Iterator[pa.RecordBatch]:
    prints, keep = known.value
    start = starts[min(partition.index, len(starts) - 1)]
    for batch in partition:
        rows = slice(start, start := start + len(batch))
        found = fingerprints(_arrow.decoded(batch[column]).cast(_arrow.TEXT))
        if not np.array_equal(found, prints[rows]):
            raise ValueError(_OUT_OF_ORDER)
        yield batch.filter(keep[rows])
