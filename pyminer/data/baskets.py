"""Baskets: sets of items."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar, Unpack

import numpy as np
import pyarrow as pa

from pyminer import _arrow, engines
from pyminer._labels import Labels, Sets, as_column, as_rows, spellings
from pyminer._paths import names_files
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._types import AnyArray
from pyminer.data import basket_files, basket_matrices, basket_tables
from pyminer.data.base import Data, preview_of
from pyminer.data.files.options import FileKeywords
from pyminer.data.files.source import InputFile, fit_in_memory
from pyminer.data.tables import ColumnKey, FileTable, are_dicts, open_table

T = TypeVar("T")


class Baskets(Data):
    """Sets of items. A repeated item counts once, and a missing value is not an item.

    Parameters
    ----------
    data
        An iterable of iterables, a dict of them, a column of lists, a one-hot or quantity frame, a
        sparse matrix, a long table, a list of dicts, or files with a basket on each line or with
        such a table.
    item, basket
        For a long table, the column of items and the column or columns that tell baskets apart.
        `item` alone names a column of lists.
    quantity
        A column of a long table. An item counts only if its quantities in a basket sum above zero.
    exclude
        Items to leave out. Their baskets still count.
    **options
        For files: format, sep, header, skip, encoding, decimal, quotes, sheet and label_type.

    Examples
    --------
    >>> import pandas
    >>> sales = pandas.DataFrame({"order": [1, 1, 2], "product": ["tea", "jam", "tea"]})
    >>> baskets = Baskets(sales, basket="order", item="product")
    >>> baskets.n_baskets, baskets.items.tolist(), list(baskets)
    (2, ['jam', 'tea'], [('tea', 'jam'), ('tea',)])
    """

    def __init__(
        self,
        data: Any,
        *,
        item: ColumnKey | None = None,
        basket: ColumnKey | Sequence[ColumnKey] | None = None,
        quantity: ColumnKey | None = None,
        exclude: Iterable[Any] | None = None,
        **options: Unpack[FileKeywords],
    ) -> None:
        self._exclude = (
            [exclude]
            if isinstance(exclude, str | int)
            else list(() if exclude is None else exclude)
        )
        super().__init__(
            data, options, item=item, basket=basket, quantity=quantity, exclude=self._exclude
        )
        if names_files(data):  # a text file's labels may turn out to be integers or strings
            self._exclude = [label for item in self._exclude for label in spellings(item)]
        self._partitions: engines.Partitions | None = None
        found = self._open(data, basket_tables.Columns(item, basket, quantity))
        if isinstance(found, engines.Partitions):
            self._partitions = found
        else:
            self._loaded = _without(found[0], self._exclude), found[1]

    @property
    def in_memory(self) -> bool:
        """False for large files and for Spark and Dask frames, which are read pass by pass."""
        return self._partitions is None

    @property
    def sets(self) -> Sets:
        """All baskets as numbers. This loads them, wherever they are."""
        return self._loaded[0]

    @property
    def ids(self) -> Labels | None:
        """The name of each basket in `sets`, where the input gives one."""
        return self._loaded[1]

    @cached_property
    def _loaded(self) -> tuple[Sets, Labels | None]:
        sets, ids = basket_tables.load(self._batches()[0])
        return _without(sets, self._exclude), ids

    @property
    def n_baskets(self) -> int:
        return self._batches()[0].reduce(lambda partition: sum(map(len, partition)), int.__add__)

    @property
    def items(self) -> AnyArray:
        """The distinct items, sorted."""
        return self.sets.labels.to_numpy()

    def reduce(self, summarize: Callable[[Iterator[Sets]], T], merge: Callable[[T, T], T]) -> T:
        """Summarise the batches of each partition, and merge. A batch has labels of its own."""
        partitions, read = self._batches()
        return partitions.reduce(lambda partition: summarize(map(read, partition)), merge)

    def map(self, transform: Callable[[Sets], pa.RecordBatch]) -> engines.Partitions:
        partitions, read = self._batches()
        return partitions.map_batches(lambda batch: transform(read(batch)))

    def _batches(self) -> tuple[engines.Partitions, Callable[[pa.RecordBatch], Sets]]:
        if self._partitions is None:  # one batch, whose labels have their numbers already
            batch = pa.record_batch({"items": _arrow.lists(*self.sets.ragged)})
            return engines.MemoryPartitions([batch]), lambda batch: self.sets
        return self._partitions, partial(_read_batch, self._exclude)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.sets.to_tuples())

    def _summary(self) -> str:
        if not self.in_memory:
            return "read pass by pass"
        return f"{count(self.sets.n_rows, 'basket')} of {count(len(self.sets.labels), 'item')}"

    def _preview(self) -> Any:
        if not self.in_memory:
            return None
        first = self.sets.take(np.arange(min(self.sets.n_rows, PREVIEW_ROWS)))
        ids = {} if self.ids is None else {"basket": self.ids.values}
        return preview_of(ids | {"items": first.to_tuples()})

    def _open(self, data: Any, columns: basket_tables.Columns) -> basket_tables.Found:
        if names_files(data):
            files = InputFile.all_in(data, self._options)
            if columns.named or not (lines := basket_files.open_lines(files)):
                return basket_tables.read(FileTable(files, columns.named), columns)
            if files[0].format == "spmf":  # these end an itemset and a sequence
                self._exclude = [*self._exclude, -1, -2]
            return basket_files.read(lines) if fit_in_memory(files) else basket_files.stream(lines)
        if not columns.named and (sets := basket_matrices.read_matrix(data)):
            return sets, None
        if table := open_table(data, self._options):
            return basket_tables.read(table, columns)
        if isinstance(data, Iterator):
            data = list(data)
        if not columns.named and (sets := basket_matrices.read_amounts(data)):
            return sets, None
        if columns.named or are_dicts(data):
            return basket_tables.read_records(data, columns)
        if isinstance(data, Mapping):
            return Sets.encode(*as_rows(data.values())), Labels(as_column(data.keys()))
        return Sets.encode(*as_rows(data)), None


def _read_batch(exclude: list[Any], batch: pa.RecordBatch) -> Sets:
    return _without(Sets.encode(*_arrow.list_parts(batch["items"])), exclude)


def _without(sets: Sets, exclude: list[Any]) -> Sets:
    if not exclude:
        return sets
    is_kept = np.ones(len(sets.labels) + 1, bool)
    is_kept[sets.labels.find(exclude)] = False
    kept = np.flatnonzero(is_kept[:-1])
    numbers = np.full(len(sets.labels), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    return Sets.from_codes(sets.offsets, numbers[sets.codes], Labels(sets.labels.take(kept)))
