"""Documents: texts, with or without ids."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, Unpack

import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Column, as_arrow, as_column, concatenate
from pyminer._paths import names_files
from pyminer._summary import count
from pyminer._writer import batches_of
from pyminer.data import document_files
from pyminer.data.base import Data, preview_of
from pyminer.data.cells import Field
from pyminer.data.files.json_lines import JsonLinesFile
from pyminer.data.files.options import FileKeywords
from pyminer.data.files.source import InputFile
from pyminer.data.tables import (
    ColumnKey,
    FileTable,
    FrameTable,
    OpenFile,
    SourceTable,
    are_dicts,
    open_table,
)

_TEXT_NAMES = ("text", "content", "body", "document")


class Documents(Data):
    """Texts, each of which may have an id. A missing text is an empty one.

    Parameters
    ----------
    data
        An iterable of strings, a dict from ids to them, a list of records, a column or a frame.
        Or files: JSON Lines, CSV, Parquet, one text file with a document on each line, or several
        text files or a folder with a document in each.
    text
        The column of texts. By default the only one that holds text, or else the one called text,
        content, body or document.
    id
        The column of ids. Without it, documents go by their position from 0.
    **options
        For files: format, sep, header, skip, encoding, quotes, sheet and label_type.
        format="lines" reads a document from each line of any files.

    Examples
    --------
    >>> import pandas
    >>> news = pandas.DataFrame({"url": ["a.html", "b.html"], "body": ["Tea is up", "Jam is down"]})
    >>> documents = Documents(news, id="url")
    >>> documents.n_documents, list(documents)
    (2, ['Tea is up', 'Jam is down'])
    """

    _refuses_file_names = True

    def __init__(
        self,
        data: Any,
        *,
        text: ColumnKey | None = None,
        id: ColumnKey | None = None,
        **options: Unpack[FileKeywords],
    ) -> None:
        super().__init__(data, options, text=text, id=id)
        self.has_ids = id is not None
        self.ids: Column | None = None  # of data in memory; other ids come with their batches
        self.text_name: Any = None  # where the data is a table
        self.id_name: Any = None
        self.files: list[InputFile] = []
        # The files that hold records, which a result can copy.
        self.record_files: list[OpenFile] | list[InputFile] = []
        self.frame: Any = None
        if names_files(data):
            self.partitions = self._open_files(data, text, id)
        elif table := open_table(data := _read_once(data), self._options):
            self.frame, self.partitions = data, self._open_table(table, text, id)
        else:
            self.partitions = self._open_objects(data, text, id)
        self._stamps = self._stamp_files()

    @property
    def in_memory(self) -> bool:
        """False for files and for Spark and Dask frames, which are read batch by batch."""
        return isinstance(self.partitions, engines.MemoryPartitions)

    @property
    def n_documents(self) -> int:
        return self.partitions.reduce(lambda partition: sum(map(len, partition)), int.__add__)

    def ids_of(self, batches: list[pa.RecordBatch]) -> Column | None:
        """Return all ids, given all batches of `partitions`."""
        if self.ids is not None or not self.has_ids:
            return self.ids
        return concatenate([batch["id"] for batch in batches] or [pa.nulls(0)])

    def records(self, *, for_schemas: bool = False) -> Iterator[pa.RecordBatch]:
        """Yield the documents with all their columns, or only enough to show each schema."""
        if tables := [file for file in self.record_files if not isinstance(file, InputFile)]:
            for file in tables:
                is_fixed = for_schemas and not isinstance(file, JsonLinesFile)
                yield from islice(document_files.all_columns(file), 1 if is_fixed else None)
        elif engines.on_cluster(self.frame):
            yield from engines.partitions_of(self.frame).batches()
        elif self.frame is not None:
            yield from batches_of(self.frame)
        elif self.ids is not None:
            ids = as_arrow(self.ids, "writing the ids")
            yield from (batch.add_column(0, "id", ids) for batch in self.partitions.batches())
        else:
            yield from islice(self.partitions.batches(), 1 if for_schemas else None)

    def require_unchanged(self) -> None:
        for file, before, now in zip(self.files, self._stamps, self._stamp_files(), strict=True):
            if before != now:
                raise ValueError(f"{file.name} has changed since it was read")

    def __iter__(self) -> Iterator[str]:
        for batch in self.partitions.batches():
            yield from batch["text"].fill_null("").to_pylist()

    def _summary(self) -> str:
        return count(self.n_documents, "document") if self.in_memory else "read batch by batch"

    def _preview(self) -> Any:
        batch = next(iter(self.partitions.batches()), None) if self.in_memory else None
        if batch is None:
            return None
        ids = {} if self.ids is None else {"id": self.ids}
        return preview_of(ids | {"text": batch["text"]})

    def _stamp_files(self) -> list[tuple[int, int]]:
        return [(s.st_size, s.st_mtime_ns) for s in (file.path.stat() for file in self.files)]

    def _open_files(self, data: Any, text: Any, id: Any) -> engines.Partitions:
        options = self._options
        self.files = files = document_files.DocumentFile.all_in(data, options)
        says_table = text is not None or id is not None or options.sep or options.header
        if options.format == "lines" and says_table:
            raise ValueError(
                "format='lines' has no columns, so text, id, sep and header do not apply"
            )
        says_table = says_table or _starts_with_header(files[0])
        tables = [file for file in files if file.format not in ("text", "lines")]
        # Among loose texts, the odd one may look like JSON or like numbers.
        if says_table or (tables and all(f in tables or not f.estimated_bytes for f in files)):
            table = FileTable(files, (text, id))
            self.record_files = table.files
            return self._open_table(table, text, id)
        if named := [
            file for file in tables if file.extension in ("csv", "tsv", "jsonl", "parquet")
        ]:
            loose = next(file for file in files if file not in tables)
            raise ValueError(
                f"{named[0].name} is a table, but {loose.name} is not: pass a glob that matches one "
                "kind, or format='text' for a document in each file"
            )
        given = data if isinstance(data, list | tuple) else [data]
        is_one_file = len(files) == 1 and not os.path.isdir(os.path.expanduser(given[0]))
        if options.format == "lines" or is_one_file:
            self.record_files = files
            return engines.FilePartitions(partial(document_files.read_lines, files))
        self.has_ids = True
        return engines.FilePartitions(partial(document_files.read_whole, files, data))

    def _open_table(self, table: SourceTable, text: Any, id: Any) -> engines.Partitions:
        if not table.names:  # an empty file or frame
            return engines.MemoryPartitions([])
        id_at = None if id is None else table.position(id, "id")
        text_at = _find_text(table, id_at) if text is None else table.position(text, "text")
        self.text_name = table.names[text_at]
        fields = {"text": Field(text_at, "text")}
        if id_at is not None:
            self.id_name = table.names[id_at]
            fields["id"] = Field(id_at, "label", required=True)
        if not isinstance(table, FrameTable):
            return table.partitions(fields)
        columns = table.read(fields)
        self.ids = columns.get("id")
        return engines.MemoryPartitions([pa.record_batch({"text": columns["text"]})])

    def _open_objects(self, data: Any, text: Any, id: Any) -> engines.Partitions:
        if isinstance(data, Mapping):
            self.has_ids = True
            partitions = self._open_table(
                FrameTable(["id", "text"], [[*data], [*data.values()]]), 1, 0
            )
            self.text_name = self.id_name = None
            return partitions
        if are_dicts(data):
            import pandas

            self.frame = frame = pandas.DataFrame(data, dtype=object)
            return self._open_table(FrameTable(frame, [c for _, c in frame.items()]), text, id)
        if text is not None or id is not None:
            raise TypeError(f"text and id name columns, but a {type(data).__name__} has none")
        try:
            texts = FrameTable(["text"], [as_column(data)]).read({"text": Field(0, "text")})
        except UnicodeEncodeError as error:
            around = error.object[max(error.start - 20, 0) : error.end + 20]
            raise ValueError(f"a text holds half of a surrogate pair, in {around!r}") from None
        if self._refuses_file_names:
            _refuse_file_names(texts["text"])
        return engines.MemoryPartitions([pa.record_batch(texts)])


class Strings(Documents):
    """Texts that may well be the names of files: queries, and strings to compare as they are."""

    _refuses_file_names = False

    @classmethod
    def of(cls, data: Any) -> Documents:
        return data if isinstance(data, Documents) else cls(data)


def _starts_with_header(file: InputFile) -> bool:
    """Whether a file that its name does not call a table, such as a pipe, has a column of texts."""
    if file.options.format or file.format != "text" or file.options.header is False:
        return False
    head = file.head(file.text_start + 4096)[file.text_start :]
    lines = head.decode(errors="replace").casefold().splitlines()[:5]  # a title may come first
    rows = ([name.strip('"') for name in re.split("[,;|\t]", line)] for line in lines)
    return any(len(names) > 1 and not set(names).isdisjoint(_TEXT_NAMES) for names in rows)


def _read_once(data: Any) -> Any:
    if isinstance(data, pa.RecordBatchReader):
        return data.read_all()
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy polars frame
        return data.collect()
    return list(data) if isinstance(data, Iterator) else data


def _find_text(table: SourceTable, id_at: int | None) -> int:
    if "text" not in table.names:
        table.find_all_columns()
    others = [at for at in range(len(table.names)) if at != id_at]
    named = [at for at in others if str(table.names[at]).strip().casefold() in _TEXT_NAMES]
    called_text = [at for at in named if str(table.names[at]).strip().casefold() == "text"]
    for found in (others, called_text, named):
        if len(found) == 1:
            return found[0]
    texts = [at for at in others if table.kind_of(at) == "text"]
    if len(texts) == 1:
        return texts[0]
    listed = ", ".join(str(table.names[at]) for at in (texts or others)[:20])
    raise ValueError(
        f"pass text= to say which column of {table.description} has the texts: {listed}"
    )


def _refuse_file_names(texts: pa.Array) -> None:
    names = (text.as_py() for text in texts.view(_arrow.BINARY))
    if len(texts) and all(name and len(name) < 4096 and os.path.isfile(name) for name in names):
        raise ValueError(
            f"these documents are all names of files, such as {texts[0].as_py()!r}: "
            "to read the files, pass a list of pathlib.Path"
        )
