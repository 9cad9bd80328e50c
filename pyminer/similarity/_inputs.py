"""Turns what the user passes to an index into items of its own, or says what is wrong with it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer import _arrow, _config, engines
from pyminer._checks import is_integer
from pyminer._labels import Column, as_column, concatenate
from pyminer._native import similarity as native
from pyminer._paths import names_files
from pyminer._sparse import checked_csr, is_sparse
from pyminer._types import AnyArray
from pyminer.data.documents import Strings
from pyminer.data.rows import Rows
from pyminer.similarity._items import Items
from pyminer.similarity._sets import read_sets

_LARGEST = 1e150  # squares of larger numbers would overflow


class Batch(NamedTuple):
    items: Items
    ids: Column | None = None
    width: int = 0  # none if the items have no fixed width, or if there are no items to tell it
    token_kind: str = ""
    n_flags: int = 0  # the columns of a one-hot matrix that is too narrow to be known by its values


class Reader:
    def read(self, data: Any) -> Batch:
        raise NotImplementedError

    def read_one(self, item: Any) -> tuple[AnyArray, int]:
        """Return the values and the width of a single item."""
        if is_sparse(item) and item.ndim == 1:
            item = item.reshape(1, item.shape[0])
        is_row = is_sparse(item) or (isinstance(item, np.ndarray) and item.ndim == 2)
        batch = self.read(item if is_row else [item])
        if batch.items.size != 1:
            raise ValueError(f"query_one takes one item, got {batch.items.size}. Use query.")
        return batch.items.values, batch.width


class Sets(Reader):
    def read(self, data: Any) -> Batch:
        if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype == np.uint32:
            raise TypeError(
                "this uint32 array looks like MinHash signatures, but the index needs the sets "
                "themselves to check its matches. If the rows are sets, pass them as int64."
            )
        items, ids, kind = read_sets(data)
        shape: Any = getattr(data, "shape", ())
        is_narrow = len(shape) == 2 and shape[1] <= 2 and not engines.on_cluster(data)
        return Batch(items, ids, 0, kind, shape[1] if is_narrow and _is_one_hot(data) else 0)

    def as_batch(self, item: Any, n_flags: int) -> Any:
        """Return one set, which may be a one-hot row, as a collection of sets."""
        if is_sparse(item):
            return item.reshape(1, item.shape[0]) if item.ndim == 1 else item
        if isinstance(item, pa.Scalar):  # a row of Shingler's output
            return [item.as_py()]
        if getattr(item, "ndim", 1) == 2:
            return item
        if not (isinstance(item, np.ndarray) or hasattr(item, "iloc")) or item.ndim != 1:
            return [item]
        # Two numbers, such as [0, 1], are a set unless their names or the index say otherwise.
        is_named = hasattr(item, "iloc") and all(isinstance(name, str) for name in item.index)
        may_be_flags = len(item) > 2 or len(item) == n_flags or is_named or item.dtype == bool
        if not (len(item) and may_be_flags and are_flags(item)):
            return [item]
        return item.astype(bool).to_frame().T if hasattr(item, "iloc") else item.astype(bool)[None]


class Vectors(Reader):
    def read(self, data: Any) -> Batch:
        if isinstance(data, Mapping):
            return self.read(list(data.values()))._replace(ids=as_column(list(data)))
        if isinstance(data, Rows) or names_files(data) or engines.on_cluster(data):
            data = Rows.wrap(data).X
        matrix = _as_matrix(data, "vectors")
        if matrix.dtype.kind not in "biuf":
            try:
                matrix = matrix.astype(
                    float, casting="unsafe" if matrix.dtype == object else "safe"
                )
            except (TypeError, ValueError) as error:
                raise TypeError(f"vectors must hold real numbers: {error}") from None
        dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
        _config.require_memory(
            matrix.size * np.dtype(dtype).itemsize, "The vectors", "Use float32, or fewer columns."
        )
        plain = np.require(matrix, dtype, ["C", "A", "E"])
        own = np.empty_like(plain) if np.may_share_memory(plain, matrix) else plain
        if not native.largest_magnitude(plain, own[: 0 if own is plain else None]) <= _LARGEST:
            row, column = np.argwhere(~(np.abs(own, dtype=float) <= _LARGEST))[0]
            raise ValueError(
                f"row {row}, column {column} is {own[row, column]}, but a vector cannot hold NaN, "
                f"infinity or numbers beyond {_LARGEST:g}"
            )
        return Batch(Items.of_matrix(own), None, own.shape[1])

    def read_one(self, item: Any) -> tuple[AnyArray, int]:
        if isinstance(item, np.ndarray) and item.ndim == 1 and item.dtype.kind == "f":
            values = item.astype(float)
            if len(values) and np.abs(values).max() <= _LARGEST:
                return values, len(values)
        return super().read_one(item)


class Bits(Reader):
    def read(self, data: Any) -> Batch:
        if isinstance(data, Mapping):
            return self.read(list(data.values()))._replace(ids=as_column(list(data)))
        if isinstance(data, Iterator | range) or (
            str(getattr(data, "dtype", "")) == "object" and data.ndim == 1
        ):
            data = list(data)
        if isinstance(data, list | tuple) and data:
            if all(map(is_integer, data)):
                data = np.array([_as_word(code) for code in data], np.uint64)[:, None]
            elif all(isinstance(code, bytes) for code in data):
                data = [np.frombuffer(code, np.uint8) for code in data]
        elif np.ndim(data) == 1 and (column := np.asarray(data)).dtype.kind in "iu":
            if column.itemsize == 1:
                raise ValueError(
                    "bytes must come in rows, one for each code: use query_one for one"
                )
            data = column.astype(f"u{column.itemsize}").astype(np.uint64)[:, None]
        codes = _as_matrix(data, "codes")
        if codes.dtype == bool:
            codes = np.packbits(codes, axis=1)
        if codes.size and codes.dtype not in (np.uint8, np.uint64):
            raise TypeError(
                "codes must be 64-bit integers, or rows of bool, of packed uint8 or of uint64, "
                f"got rows of {codes.dtype}"
            )
        packed = np.ascontiguousarray(codes).view(np.uint8)
        words = np.zeros((len(packed), -(-packed.shape[1] // 8) * 8), np.uint8)
        words[:, : packed.shape[1]] = packed
        return Batch(Items.of_matrix(words.view(np.int64)), None, 8 * packed.shape[1])

    def read_one(self, item: Any) -> tuple[AnyArray, int]:
        if is_integer(item):
            return np.array([_as_word(item)], np.uint64), 64
        return super().read_one(item)


class Texts(Reader):
    def read(self, data: Any) -> Batch:
        documents = Strings.of(data)
        batches = list(documents.partitions.batches())
        texts = concatenate([batch["text"] for batch in batches] or [pa.array([], _arrow.TEXT)])
        if texts.null_count:
            raise ValueError(f"string {pc.index(texts.is_null(), True)} is missing")
        offsets, text = _arrow.string_parts(texts)
        _config.require_memory(9 * len(text), "The strings", "Raise memory_limit.")
        points = _code_points(str(text[offsets[0] : offsets[-1]].data, "utf-8"))
        items = Items(_arrow.offsets_of(pc.utf8_length(texts).to_numpy()), points)
        return Batch(items, documents.ids_of(batches))

    def read_one(self, item: Any) -> tuple[AnyArray, int]:
        if not isinstance(item, str):
            raise TypeError(f"the query must be a string, got {item!r:.60}")
        return _code_points(item), 0


def _is_one_hot(matrix: Any) -> bool:
    if isinstance(matrix, np.ndarray):
        return matrix.dtype == bool
    return is_sparse(matrix) or are_flags(np.asarray(matrix))


def are_flags(values: Any) -> bool:
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _code_points(text: str) -> AnyArray:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def _as_word(code: Any) -> int:
    if not -(2**63) <= int(code) < 2**64:
        raise ValueError(f"the code {code} has more than 64 bits: pass rows of packed uint8")
    # A narrow NumPy integer has the bits that it has in its array.
    return int(code) % (1 << (8 * code.itemsize if isinstance(code, np.integer) else 64))


def _as_matrix(data: Any, noun: str) -> AnyArray:
    if is_sparse(data):
        _config.require_memory(
            16 * data.shape[0] * data.shape[-1],
            "The sparse rows, made dense,",
            "Reduce their columns first, as with TruncatedSVD, or use metric='jaccard'.",
        )
        return checked_csr(data).toarray()
    try:
        matrix = np.asarray(list(data) if isinstance(data, Iterator) else data)
        if matrix.dtype == object and matrix.shape[1:] == (1,) and np.ndim(matrix[:1].tolist()) > 2:
            matrix = matrix[:, 0]  # a frame whose one column holds lists
        if matrix.dtype == object and matrix.ndim == 1 and len(matrix):  # a column of lists
            matrix = np.array(matrix.tolist())
    except ValueError:
        raise ValueError(f"the {noun} differ in width") from None
    if matrix.shape == (0,):
        return np.empty((0, 0), np.float32)
    if matrix.ndim != 2 or (len(matrix) and not matrix.shape[1]):
        raise ValueError(f"expected {noun} in the rows of a matrix, got the shape {matrix.shape}")
    return matrix
