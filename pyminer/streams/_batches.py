"""Any column or iterable of items, as batches that the kernels read without copying."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _monitor
from pyminer._native.streams import Batch, objects_of
from pyminer._paths import names_files
from pyminer._types import AnyArray, Hashes, Integers
from pyminer.streams import _values

# Kernels do not poll for Ctrl-C, so a batch is what they finish in a fraction of a second.
BATCH_ROWS = 1 << 21
SMALL_ROWS = 1 << 15  # too few for a second thread
_ITERATOR_ROWS = 1 << 13
_NATIVE_TYPES = frozenset(map(np.dtype, (np.int32, np.int64, np.uint64, np.float64)))


@dataclass
class Tuples:
    """Equally long Arrow or NumPy columns, whose rows are the items."""

    columns: list[Any]

    def take(self, rows: Integers) -> "Tuples":
        return Tuples([column.take(rows) for column in self.columns])

    def tolist(self) -> list[Any]:
        return list(zip(*map(objects_of, self.columns), strict=True))


def batches_of(items: Any, seed: int) -> Iterator[Batch]:
    if type(items) in (list, tuple):
        for start in _starts(len(items)):
            yield Batch.of_objects(items, start, min(BATCH_ROWS, len(items) - start), seed)
    elif isinstance(items, Tuples):
        for start in _starts(len(items.columns[0])):
            part = Tuples([column[start : start + BATCH_ROWS] for column in items.columns])
            yield Batch.of_tuples(part, np.stack([_hashes(c, seed) for c in part.columns]), seed)
    elif isinstance(items, range) and max(map(abs, (items.start, items.stop, items.step))) < 2**62:
        for start in _starts(len(items)):
            numbers = items[start : start + BATCH_ROWS]
            yield from _numpy_batches(np.arange(len(numbers)) * items.step + numbers[0], seed)
    elif (column := _as_column(items)) is None:
        iterator = _iterate(items)
        while objects := list(islice(iterator, _ITERATOR_ROWS)):
            yield Batch.of_objects(objects, 0, len(objects), seed)
            _monitor.report(0, 0)
    elif isinstance(column, np.ndarray):
        for start in _starts(len(column)):
            yield from _numpy_batches(column[start : start + BATCH_ROWS], seed)
    else:
        for chunk in column.chunks:
            for start in _starts(len(chunk)):
                yield from _arrow_batches(chunk[start : start + BATCH_ROWS], seed)


def small_batch(items: Any, seed: int) -> Batch | None:
    """Return a short list or array of numbers as a batch: a shortcut for frequent small calls."""
    kind = type(items)
    if kind is list and len(items) <= SMALL_ROWS and not names_files(items):
        return Batch.of_objects(items, 0, len(items), seed)
    if kind is np.ndarray and items.ndim == 1 and len(items) <= SMALL_ROWS:
        is_numeric = items.dtype in _NATIVE_TYPES
        return Batch.of_numbers(items, _native_numbers(items), seed) if is_numeric else None
    return None


def with_counts(batches: Iterable[Batch], counts: Any) -> Iterator[Batch]:
    """Give each row its count."""
    counts = _checked_counts(counts)
    start = 0
    for batch in batches:
        own = counts[start : start + len(batch)]
        start += len(batch)
        if start > len(counts):
            raise ValueError(f"counts has {len(counts):,} values, but there are more items")
        total = int(own.sum()) if own.sum(dtype=float) < 2**62 else sum(own.tolist())
        if total >= 2**63:
            raise ValueError("the counts would add up to more than 64 bits can hold")
        batch.repeat(own, total)
        yield batch
    if start < len(counts):
        raise ValueError(f"counts has {len(counts):,} values, but there are {start:,} items")


def _checked_counts(counts: Any) -> Integers:
    given = np.asarray(list(counts) if not hasattr(counts, "__array__") else counts)
    if given.ndim == 1 and given.dtype.kind in "iufb":
        with np.errstate(invalid="ignore"):
            whole = given.astype(np.int64)
        wrong = (whole < 0) | (whole != given)
        if not wrong.any():
            return whole
        raise ValueError(f"counts must be whole numbers from 0, got {given[wrong.argmax()]}")
    raise TypeError(f"counts must be one column of 64-bit integers, got {given.dtype} values")


def _hashes(column: Any, seed: int) -> Hashes:
    n_threads = _monitor.count_threads()
    return np.concatenate([batch.hashes(n_threads) for batch in batches_of(column, seed)])


def _starts(n_rows: int) -> Iterator[int]:
    for start in range(0, n_rows, BATCH_ROWS):
        if start:
            _monitor.report(start, n_rows)
        yield start


def _as_column(items: Any) -> AnyArray | pa.ChunkedArray | None:
    if isinstance(items, pa.ChunkedArray):
        return items
    if isinstance(items, pa.Array):
        return pa.chunked_array([items])
    dtype = getattr(items, "dtype", None)
    if isinstance(dtype, np.dtype) and not isinstance(items, np.generic):
        array = items if isinstance(items, np.ma.MaskedArray) else np.asarray(items)
        if array.ndim == 2 and array.shape[1] == 1:
            return array[:, 0]
        if array.ndim != 1:
            raise ValueError(f"expected one column of items, got the shape {array.shape}")
        return array
    if hasattr(type(items), "__arrow_c_stream__") and str(dtype) != "Object":
        # Otherwise it holds what Arrow lacks, such as categories of mixed types.
        with suppress(pa.ArrowException, TypeError):
            return pa.chunked_array(items)
    return None


def _iterate(items: Any) -> Iterator[Any]:
    if isinstance(items, Mapping):
        raise TypeError("got a mapping: pass its keys, and perhaps its values as counts=")
    if not isinstance(items, str | bytes | bytearray):
        with suppress(TypeError):
            return iter(items)
    raise TypeError(f"expected many items, got the single value {items!r:.60}")


def _object_batches(values: Any, seed: int) -> Iterator[Batch]:
    step = 16 * _ITERATOR_ROWS
    for start in range(0, len(values), step):
        objects = values[start : start + step].tolist()
        yield Batch.of_objects(objects, 0, len(objects), seed)


def _numpy_batches(values: AnyArray, seed: int) -> Iterator[Batch]:
    kind = values.dtype.kind
    if kind not in "iufbmMU" or (kind == "f" and values.itemsize > 8) or not values.itemsize:
        yield from _object_batches(values, seed)
        return
    missing = None
    if isinstance(values, np.ma.MaskedArray):
        values, missing = values.data, np.ascontiguousarray(np.ma.getmaskarray(values))
    if kind in "mM":
        batch = Batch.of_times(values, *_values.ticks_of(values), seed)
        missing = np.isnat(values) if missing is None else missing | np.isnat(values)
    elif kind == "U":
        text = np.require(values, values.dtype.newbyteorder("="), ["C", "A"])
        batch = Batch.of_padded(values, text.view(np.uint32).reshape(len(text), -1), seed)
    else:
        batch = Batch.of_numbers(values, _native_numbers(values), seed)
    if missing is not None:
        batch.skip(missing)
    yield batch


def _native_numbers(values: AnyArray) -> AnyArray:
    dtype = values.dtype
    if dtype not in _NATIVE_TYPES:
        is_narrow = dtype.kind != "f" and dtype.itemsize < 4
        wide = "i4" if is_narrow else "f8" if dtype.kind == "f" else f"{dtype.kind}8"
        return values.astype(wide)
    return values if values.flags.c_contiguous and values.flags.aligned else values.copy()


def _arrow_batches(values: pa.Array, seed: int) -> Iterator[Batch]:
    kind = values.type
    if pa.types.is_dictionary(kind):
        if not 0 < len(values.dictionary) <= len(values):
            yield from _arrow_batches(_arrow.decoded(values), seed)
            return
        hashes = _hashes(values.dictionary, seed)
        batch = Batch.of_hashes(values, hashes.take(_present(values.indices)))
    elif _arrow.is_text(kind) or _arrow.is_binary(kind):
        values = _arrow.one_chunk(values)
        tag = _values.TEXT if _arrow.is_text(kind) else _values.BYTES
        without_nulls = [None, *values.buffers()[1:]]  # what a missing row holds does not matter
        whole = pa.Array.from_buffers(values.type, len(values), without_nulls, 0, values.offset)
        batch = Batch.of_strings(values, *_arrow.string_parts(whole), tag, seed)
    elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_date(kind):
        batch = Batch.of_times(values, *_values.ticks_of(_arrow.to_numpy(values)), seed)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_():
        batch = Batch.of_numbers(values, _native_numbers(_present(values)), seed)
    elif pa.types.is_nested(kind) or getattr(kind, "extension_name", "arrow.uuid") != "arrow.uuid":
        raise TypeError(f"an item must be a single value, but the column holds {kind}")
    else:
        yield from _object_batches(values, seed)
        return
    if values.null_count:
        batch.skip(_arrow.to_numpy(values.is_null()))
    yield batch


def _present(numbers: pa.Array) -> AnyArray:
    """Integers with nulls would become floats, which cannot hold them all."""
    if numbers.null_count and not pa.types.is_floating(numbers.type):
        numbers = numbers.fill_null(False if numbers.type == pa.bool_() else 0)
    return _arrow.to_numpy(numbers)
