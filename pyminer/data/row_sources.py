"""What `Rows` asks of a source, and the sources that hold only numbers: arrays and LIBSVM."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer import _config, engines
from pyminer._checks import is_integer
from pyminer._labels import as_column
from pyminer._matrices import Matrix
from pyminer._native import matrix as native
from pyminer._types import AnyArray, Floats, RaggedCodes
from pyminer.data.files.source import Dialect, InputFile, fit_in_memory
from pyminer.data.row_batches import RowBatch, csr_from_parts
from pyminer.data.tables import ColumnKey, FrameTable, SourceTable


class Selection(NamedTuple):
    """The columns that the user named."""

    target: ColumnKey | None
    columns: Sequence[ColumnKey] | None
    weight: ColumnKey | None

    def locate(self, table: SourceTable) -> tuple[list[int], dict[str, int]]:
        """Return the positions of the features, and of the target and the weight by role."""

        def position(column: Any, parameter: str) -> int:
            if is_integer(column) and -len(table.names) <= column < 0 and column not in table.names:
                return len(table.names) + column
            return exact.get(column) or table.position(column, parameter)

        exact = {name: at for at, name in enumerate(table.names)}  # quick for very many columns
        if len(exact) < len(table.names):
            exact = {}
        named = {"target": self.target, "weight": self.weight}
        roles = {role: position(c, role) for role, c in named.items() if c is not None}
        if self.columns is None:
            return table.other_positions(roles.values()), roles
        features = [position(column, "columns") for column in self.columns]
        if roles.get("target") in features:
            raise ValueError(f"columns holds the target, {self.target!r}")
        return features, roles


class RowSource(ABC):
    in_memory = True
    names: list[Any] | None = None  # of the features, where they have any
    keys: Sequence[Any] = ()  # of the features: names, or else numbers
    all_keys: Sequence[Any] = ()  # of all columns
    width: int | None = None  # the number of columns of features, where no reading is needed for it

    @abstractmethod
    def load(self) -> RowBatch: ...

    @abstractmethod
    def batches(self) -> engines.Partitions:
        """The rows as `RowBatch.to_arrow` makes them."""


class ArraySource(RowSource):
    """Matrices in memory, or mapped from .npy files."""

    def __init__(self, parts: Sequence[Any], selection: Selection, in_memory: bool = True) -> None:
        self.in_memory = in_memory
        self._parts = [
            p if getattr(p, "ndim", 0) == 2 and not in_memory else Matrix(p).data for p in parts
        ]
        self._features: Any = None
        self._roles: dict[str, int] = {}
        widths = {part.shape[1] for part in self._parts}
        if len(widths) > 1:
            raise ValueError(f"the files have different numbers of columns: {sorted(widths)}")
        self.width = widths.pop()
        self.keys = self.all_keys = range(self.width)
        if any(named is not None for named in selection):
            table = FrameTable(range(self._parts[0].shape[1]), [])
            table.description = "the matrix"
            features, self._roles = selection.locate(table)
            self.keys, self.width = features, len(features)
            is_run = features and features == list(range(features[0], features[-1] + 1))
            self._features = slice(features[0], features[-1] + 1) if is_run else features

    def load(self) -> RowBatch:
        return RowBatch.join([self._split(part) for part in self._parts])

    def batches(self) -> engines.Partitions:
        def read() -> Iterator[pa.RecordBatch]:
            for part in self._parts:
                n_rows = part.shape[0] * _config.batch_bytes() // (8 * part.size + 1) + 1
                for start in range(0, part.shape[0], n_rows):
                    yield self._split(part[start : start + n_rows]).to_arrow()

        return engines.FilePartitions(read)

    def _split(self, part: Any) -> RowBatch:
        def column(role: str) -> Any:
            cells = part[:, [self._roles[role]]]
            return (cells.toarray() if sparse.issparse(cells) else cells)[:, 0].astype(float)

        X = part if self._features is None else part[:, self._features]
        return RowBatch(
            X if self.in_memory else Matrix(X).data,
            as_column(column("target")) if "target" in self._roles else None,
            column("weight") if "weight" in self._roles else None,
        )


def read_npy(file: InputFile) -> AnyArray:
    """Map a plain file, or unpack a compressed one. A single column may be stored flat."""
    try:
        with file.path.open("rb") as raw:
            is_plain = raw.read(6) == np.lib.format.MAGIC_PREFIX
        if is_plain:
            array = np.load(file.path, mmap_mode="r")
        else:
            _config.require_memory(file.estimated_bytes, file.name, "Decompress it first.")
            with file.open_bytes() as stream:
                array = np.lib.format.read_array(io.BytesIO(stream.read()))
    except (ValueError, EOFError) as error:
        raise ValueError(f"cannot read {file.name}: {error}") from None
    return array[:, None] if array.ndim == 1 and not array.dtype.names else array


class _Extent(NamedTuple):
    lowest: int
    highest: int
    whole_targets: bool
    has_targets: bool


_Parsed = tuple[Floats, RaggedCodes, Floats]


class LibsvmSource(RowSource):
    """Indices count from `first_index`: by default from 1, unless the files hold a 0.

    A `width` pads the rows, or drops the features beyond it.
    """

    def __init__(
        self,
        files: list[InputFile],
        selection: Selection,
        first_index: int | None,
        width: int | None = None,
    ) -> None:
        if selection.target not in (None, 0) or selection.weight is not None:
            raise ValueError(
                f"{files[0].name} is a LIBSVM file, whose target is the first number of each line. "
                "Leave out target and weight."
            )
        self.files, self.selection = files, selection
        self._first_index, self._width = first_index, width
        self.in_memory = fit_in_memory(files)

    @property
    def first_index(self) -> int:
        return min(self._extent.lowest, 1) if self._first_index is None else self._first_index

    def load(self) -> RowBatch:
        parts = [self._batch(parsed) for parsed in self._kept]
        del self._kept
        return RowBatch.join(parts)

    def batches(self) -> engines.Partitions:
        return engines.FilePartitions(lambda: (self._batch(p).to_arrow() for p in self._parse()))

    @cached_property
    def _kept(self) -> list[_Parsed]:
        return list(self._parse())

    @cached_property
    def _extent(self) -> _Extent:
        lowest, highest, whole, n_rows, n_targets = 1, -1, True, 0, 0
        for targets, (_, indices), _ in self._kept if self.in_memory else self._parse():
            lowest, highest = int(indices.min(initial=lowest)), int(indices.max(initial=highest))
            present = targets[~np.isnan(targets)]
            whole = whole and bool(((present % 1 == 0) & (abs(present) < 2**53)).all())
            n_rows, n_targets = n_rows + len(targets), n_targets + len(present)
        if 0 < n_targets < n_rows:
            raise ValueError(
                f"{self.files[0].name}: {n_rows - n_targets:,} lines lack their target"
            )
        return _Extent(lowest, highest, whole, n_targets == n_rows)

    def _parse(self) -> Iterator[_Parsed]:
        for file in self.files:
            for block in file.blocks(Dialect()):
                targets, indices, values, bad_byte = native.parse_libsvm(block.text)
                if bad_byte >= 0:
                    word = block.text[bad_byte : bad_byte + 60].tobytes().decode(errors="replace")
                    word = (word.split() or [word])[0]
                    is_list = "," in word and ":" not in word
                    raise ValueError(
                        f"{file.place(block.start + bad_byte)}: expected a finite number or "
                        f"index:value, found {word!r}{'. A row can have only one target' * is_list}"
                    )
                yield targets, indices, values

    def _batch(self, parsed: _Parsed) -> RowBatch:
        targets, (offsets, indices), values = parsed
        extent, first = self._extent, self.first_index
        if extent.lowest < first:
            raise ValueError(f"{self.files[0].name} holds the index 0, but features count from 1")
        X = csr_from_parts(values, indices - first, offsets, max(extent.highest + 1 - first, 0))
        if (columns := self.selection.columns) is not None:
            if not all(is_integer(column) and int(column) >= 0 for column in columns):
                raise ValueError(
                    f"columns of a LIBSVM file are numbers from 0, got {columns!r:.80}"
                )
            X.resize(X.shape[0], max(X.shape[1], *(int(column) + 1 for column in columns)))
            X = X[:, columns]
        elif self._width is not None:
            X.resize(X.shape[0], self._width)
        if not extent.has_targets:
            return RowBatch(X)
        target = pa.array(targets.astype(np.int64) if extent.whole_targets else targets)
        return RowBatch(
            X, target.cast(pa.large_string()) if self.files[0].options.label_type is str else target
        )
