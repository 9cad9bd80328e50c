"""Arrow arrays as the offsets and values that kernels read, and back, without copying."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyminer._types import AnyArray, Integers, RaggedBytes

TEXT, BINARY = pa.large_string(), pa.large_binary()


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or kind == TEXT or pa.types.is_string_view(kind)


def is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), BINARY, pa.binary_view())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(
        kind,
        pa.ListType
        | pa.LargeListType
        | pa.FixedSizeListType
        | pa.ListViewType
        | pa.LargeListViewType,
    )


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def one_chunk(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a single array, with 64-bit offsets if it holds strings."""
    if is_text(array.type):
        array = array.cast(TEXT)
    elif is_binary(array.type):
        array = array.cast(BINARY)
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def decoded(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Like `one_chunk`, with categories replaced by their values."""
    array = one_chunk(array)
    if pa.types.is_dictionary(array.type):
        return one_chunk(array.dictionary).take(array.indices)
    return array


def string_parts(array: pa.Array | pa.ChunkedArray) -> RaggedBytes:
    """Return the offsets and bytes of strings. A missing one is empty."""
    array = one_chunk(array)
    if len(array) == 0:
        return np.zeros(1, np.int64), np.empty(0, np.uint8)
    if array.null_count:
        array = array.fill_null(pa.scalar("", array.type))
    _, offsets, text = array.buffers()
    return (
        np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset),
        np.frombuffer(text or b"", np.uint8),
    )


def string_bytes(array: pa.Array | pa.ChunkedArray) -> AnyArray:
    """Return the bytes of the strings, end to end."""
    offsets, text = string_parts(array)
    return text[offsets[0] : offsets[-1]]


def strings(parts: RaggedBytes, kind: pa.DataType = TEXT) -> pa.Array:
    offsets, text = parts
    return pa.Array.from_buffers(
        kind, len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, text))]
    )


def list_parts(array: pa.Array | pa.ChunkedArray) -> tuple[Integers, pa.Array]:
    """Return the offsets, from 0, and the values of lists. A missing one is empty."""
    array = one_chunk(array)
    if len(array) and not array.null_count and isinstance(array, pa.ListArray | pa.LargeListArray):
        offsets = array.offsets.to_numpy().astype(np.int64, copy=False)
        return offsets - offsets[0] if offsets[0] else offsets, array.flatten()
    return offsets_of(pc.list_value_length(array).fill_null(0).to_numpy()), array.flatten()


def lists(offsets: Integers, values: AnyArray | pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(pa.array(offsets), pa.array(values))


def offsets_of(lengths: AnyArray) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def to_numpy(array: pa.Array | pa.ChunkedArray) -> AnyArray:
    array = one_chunk(array)
    if array.type == pa.bool_() and len(array) and not array.null_count:
        # NumPy unpacks bits far faster than Arrow does.
        bits, start = np.frombuffer(array.buffers()[1], np.uint8), array.offset
        flags = np.unpackbits(bits[start // 8 :], count=start % 8 + len(array), bitorder="little")
        return flags[start % 8 :].view(bool)
    return array.to_numpy(zero_copy_only=False)


def with_nulls(array: pa.Array, missing: AnyArray) -> pa.Array:
    """Mark the values where `missing` is true as null."""
    return pc.if_else(pa.array(missing), pa.scalar(None, array.type), array)
