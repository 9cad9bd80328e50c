"""Comparisons of whatever a case observes: bit for bit, or within rounding."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse


def plain(value):
    """Turn results into values that == compares bit for bit."""
    return [
        leaf if isinstance(leaf, str) else (leaf.dtype.str, leaf.shape, leaf.tobytes())
        for leaf in _leaves(value)
    ]


def floats_of(leaf):
    """Return the numbers in an item of `plain`, or None if it holds no floats."""
    is_float = not isinstance(leaf, str) and np.dtype(leaf[0]).kind == "f"
    return np.frombuffer(leaf[2], leaf[0]).reshape(leaf[1]) if is_float else None


def assert_close(found, expected, tolerance):
    """Floats may differ by this share of the largest in their array. All else must be equal."""
    for ours, theirs in zip(found, expected, strict=True):
        numbers = floats_of(theirs)
        if numbers is None:
            assert ours == theirs
        else:
            slack = tolerance * np.abs(numbers[np.isfinite(numbers)]).max(initial=1e-6)
            np.testing.assert_allclose(floats_of(ours), numbers, rtol=0, atol=slack, strict=True)


def _leaves(value):
    if isinstance(value, pd.DataFrame):
        for name, column in value.items():
            is_text = pd.api.types.infer_dtype(column) == "string"  # pandas 2 keeps it as objects
            yield from _leaves([name, "str" if is_text else str(column.dtype), column.to_numpy()])
    elif isinstance(value, pd.Series):
        yield from _leaves(value.reset_index(allow_duplicates=True))
    elif sparse.issparse(value):
        matrix = sparse.coo_array(value)
        yield from _leaves([matrix.shape, *(at.astype(np.int64) for at in matrix.coords)])
        yield matrix.data
    elif isinstance(value, np.ndarray | float | np.floating):
        array = np.asarray(value)
        yield (
            repr(array.tolist())
            if array.dtype == object
            else array.astype(array.dtype.newbyteorder("="))
        )
    elif isinstance(value, pa.Array | pa.Table):
        yield repr(value.to_pylist())
    elif isinstance(value, list) and len(value) > 500 and _is_built_in(value[0]):
        yield repr(value)  # which is far quicker
    elif isinstance(value, dict | list | tuple):
        yield f"{len(value)} parts"
        for part in value.items() if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield repr(value)


def _is_built_in(value):
    return isinstance(value[0] if isinstance(value, list) and value else value, int | str)
