"""Rows: examples with features, and perhaps a target."""

import copy
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Self, Unpack

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, engines
from pyminer._checks import check_int
from pyminer._labels import Column
from pyminer._matrices import Matrix
from pyminer._paths import names_files
from pyminer._sparse import is_sparse
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._types import AnyArray
from pyminer.data.base import Data, preview_of
from pyminer.data.files.matrix_market import read_matrix_market
from pyminer.data.files.options import FileKeywords
from pyminer.data.files.source import InputFile
from pyminer.data.row_batches import RowBatch
from pyminer.data.row_sources import ArraySource, LibsvmSource, RowSource, Selection, read_npy
from pyminer.data.row_tables import TableSource
from pyminer.data.tables import ColumnKey, FileTable, FrameTable, open_table

_PREVIEW_COLUMNS = 12


class Rows(Data):
    """Examples, one to a row. Nothing is read until it is asked for.

    Parameters
    ----------
    data
        An array, a sparse matrix, a frame, a list of rows or of dicts, a dict of columns, or CSV,
        LIBSVM, Matrix Market, Parquet, JSON or .npy files. A column of lists or of Spark vectors is
        many features.
    target
        The column to predict, by name or number; -1 is the last. A LIBSVM file has its own.
    columns
        The features. By default, all other columns.
    weight
        A column that says how much each row counts.
    first_index
        Whether the indices of a LIBSVM file count from 0 or 1. By default from 1, unless a 0 occurs.
    **options
        For files: format, sep, header, skip, encoding, decimal, quotes, sheet and label_type.

    Examples
    --------
    >>> fruit = {"grams": [150, 8], "colour": ["green", "red"], "kind": ["apple", "cherry"]}
    >>> rows = Rows(fruit, target="kind")
    >>> rows.features["colour"].tolist(), rows.y.tolist()
    (['green', 'red'], ['apple', 'cherry'])
    >>> Rows(fruit, columns=["grams"]).X
    array([[150.],
           [  8.]])
    """

    def __init__(
        self,
        data: Any,
        *,
        target: ColumnKey | None = None,
        columns: Iterable[ColumnKey] | ColumnKey | None = None,
        weight: ColumnKey | None = None,
        first_index: int | None = None,
        **options: Unpack[FileKeywords],
    ) -> None:
        if columns is not None:
            columns = [columns] if isinstance(columns, str | int) else list(columns)
        if first_index is not None:
            check_int("first_index", first_index, 0, 1)
        self._selection = Selection(target, columns, weight)
        super().__init__(data, options, **self._selection._asdict(), first_index=first_index)
        self._data, self._first_index = data, first_index
        self._source = self._open(data)
        if first_index is not None and not isinstance(self._source, LibsvmSource):
            raise ValueError("first_index applies only to LIBSVM files")

    @property
    def in_memory(self) -> bool:
        """False for large files and for Spark and Dask frames, which are read pass by pass."""
        return self._source.in_memory

    @property
    def feature_names(self) -> list[str] | None:
        return self._source.names

    @property
    def numbering(self) -> list[Any] | None:
        """For features that go by number: their keys, and how many columns there are in all."""
        source = self._source
        if source.names or (not self.has_columns and source.keys == source.all_keys):
            return None
        if not all(isinstance(key, int | str) for key in source.keys):
            return None
        return [list(source.keys), len(source.all_keys)]

    @property
    def target(self) -> ColumnKey | None:
        return self._selection.target

    @property
    def first_index(self) -> int | None:
        """The index of the first feature of a LIBSVM file. None for other data."""
        return self._source.first_index if isinstance(self._source, LibsvmSource) else None

    @property
    def X(self) -> Any:
        """The features as an array or a CSR matrix, with NaN for gaps. Text is an error here."""
        return self._numbers.X

    @cached_property
    def y(self) -> AnyArray | None:
        source = self._source
        is_table = isinstance(source, TableSource)
        target = source.read_roles().get("target") if is_table else self._numbers.target  # type: ignore[attr-defined]
        return _arrow.to_numpy(_arrow.decoded(target)) if isinstance(target, pa.Array) else target

    @cached_property
    def features(self) -> dict[Any, Column]:
        """Each feature as a column of its own type: text and categories stay as they are."""
        if isinstance(self._source, TableSource):
            return self._source.read_features()
        if is_sparse(self.X):
            raise TypeError("sparse rows have no separate columns: use X")
        return {at: pa.array(column) for at, column in enumerate(self.X.T)}

    @property
    def n_rows(self) -> int:
        if not self.in_memory:
            return self.partitions().reduce(lambda batches: sum(map(len, batches)), int.__add__)
        if isinstance(self._source, TableSource):
            return len(next(iter(self.features.values())))
        return self.X.shape[0]

    def partitions(self) -> engines.Partitions:
        """A table's `features` as the columns "0", "1" and so on, then its target and weight.

        Arrays and LIBSVM files give their `number_batches`.
        """
        source = self._source
        return source.partitions() if isinstance(source, TableSource) else source.batches()

    def number_batches(self) -> engines.Partitions:
        """Batches for `RowBatch.from_arrow`."""
        return self._source.batches()

    @property
    def has_columns(self) -> bool:
        """Whether the rows come from a table, whose `features` have types of their own."""
        return isinstance(self._source, TableSource)

    def read_roles(self) -> dict[str, Column]:
        """The target and the weight of a table, by those names, where it has them."""
        return self._source.read_roles() if isinstance(self._source, TableSource) else {}

    def load_batch(self) -> RowBatch:
        """All rows as numbers, with NaN for gaps."""
        return self._numbers

    def load_numbers(self) -> tuple[Matrix, RowBatch]:
        """Load all rows for a model that needs a finite number in each cell."""
        source = self._source
        batch = source.load(complete=True) if isinstance(source, TableSource) else self._numbers
        matrix = Matrix(batch.X)
        is_named = self.feature_names and len(self.feature_names) == matrix.n_columns
        matrix.require_finite("X", self.feature_names if is_named else None)
        return matrix, batch

    def as_fitted(
        self,
        names: Sequence[str] | None,
        width: int,
        target: ColumnKey | None,
        first_index: int | None,
        numbering: list[Any] | None = None,
    ) -> Self:
        """Read the features that a model learned from: by name or number, or all but its target."""
        source, selection = self._source, self._selection
        aligned = copy.copy(self)
        for read in ("_numbers", "features"):
            aligned.__dict__.pop(read, None)
        if isinstance(source, LibsvmSource):
            first = first_index if self._first_index is None else self._first_index
            aligned._source = LibsvmSource(source.files, selection, first, width)
        elif names is not None and isinstance(source, TableSource) and source.names:
            if selection.columns is not None and sorted(source.names) != sorted(names):
                raise ValueError(
                    f"columns must be those that the model learned from: {list(names)}"
                )
            aligned._source = TableSource(source.table, selection._replace(columns=names))
        elif (keys := self._find_features(names, numbering)) is not None:
            aligned._selection = selection._replace(columns=keys)
            aligned._source = aligned._open(self._data)
        elif target is not None and selection[:2] == (None, None) and source.width == width + 1:
            aligned._selection = selection._replace(target=target)
            aligned._source = aligned._open(self._data)
        else:
            return self
        return aligned

    def with_text(self, features: Container[int]) -> Self:
        """Read these features of a text file as labels, even where they look like numbers."""
        if not isinstance(self._source, TableSource):
            return self
        rows = copy.copy(self)
        rows.__dict__.pop("features", None)
        rows._source = source = copy.copy(self._source)
        source.text_features = features
        return rows

    def _find_features(self, names: Sequence[str] | None, numbering: list[Any] | None) -> Any:
        """A model's columns among ours, where we have no names. None if only their order can tell."""
        source = self._source
        if self._selection.columns is not None or source.names:
            return None
        if names is not None:
            is_header = isinstance(source, TableSource) and source.starts_with(list(names))
            return names if is_header and self._options.header is None else None
        keys, n_columns = numbering or (None, None)
        if keys is None or keys == list(source.keys) or not set(keys) <= set(source.keys):
            return None
        has_same_keys = self.has_columns and len(keys) == source.width
        return keys if has_same_keys or len(source.all_keys) == n_columns else None

    def _summary(self) -> str:
        if not self.in_memory:
            return "read pass by pass"
        width = len(self._source.keys) if self.has_columns else self.X.shape[1]
        return f"{count(self.n_rows, 'row')} of {count(width, 'feature')}"

    def _preview(self) -> Any:
        if not self.in_memory:
            return None
        if self.has_columns:
            columns = dict(islice(self.features.items(), _PREVIEW_COLUMNS))
        else:
            corner = self.X[:PREVIEW_ROWS, :_PREVIEW_COLUMNS]
            columns = dict(enumerate((corner.toarray() if is_sparse(corner) else corner).T))
        target = self.target if isinstance(self.target, str) else "target"
        return preview_of(columns if self.y is None else columns | {target: self.y})

    @cached_property
    def _numbers(self) -> RowBatch:
        return self._source.load()

    def _open(self, data: Any) -> RowSource:
        selection = self._selection
        if names_files(data):
            files = InputFile.all_in(data, self._options)
            if files[0].format == "libsvm":
                return LibsvmSource(files, selection, self._first_index)
            if files[0].format == "mtx":
                parts = [read_matrix_market(file, mirror=True).entries.tocsr() for file in files]
                return ArraySource(parts, selection)
            if files[0].format != "npy":
                named = [selection.target, selection.weight, *(selection.columns or ())]
                return TableSource(FileTable(files, named), selection)
            arrays = [read_npy(file) for file in files]
            if all(array.dtype.kind in "fiub" for array in arrays):
                fits = 24 * sum(array.size for array in arrays) <= _config.memory_limit()
                return ArraySource(arrays, selection, fits)
            data = np.concatenate(arrays)
        table = open_table(data, self._options)
        if table is None:
            if is_sparse(data) or (isinstance(data, np.ndarray) and data.dtype.kind not in "OUSM"):
                return ArraySource([data], selection)
            is_dict = isinstance(data, Mapping)
            table = (
                FrameTable(data, list(data.values())) if is_dict else FrameTable.of_records(data)
            )
        return TableSource(table, selection)
