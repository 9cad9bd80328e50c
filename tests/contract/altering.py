"""Saved files that were altered on purpose, so that their checksums are right."""

import io
import json
from contextlib import suppress

import numpy as np

import pyminer
from tests.contract.guards import confined

NUMBERS = (0, -1, 1, 2, 255, 2**31 - 1, 2**31, 2**63 - 1, -(2**63), 2**70, 1e308, 0.5)
VALUES = (*NUMBERS, {"float": "nan"}, None, True, "", "text", {"list": []}, {"tuple": [1]})


def with_cell(value, at):
    def change(array):
        array = array.copy()
        if array.size and array.dtype.kind in "biuf":
            limits = np.iinfo(array.dtype) if array.dtype.kind in "iu" else None
            number = np.nan_to_num(value) if limits else value
            with np.errstate(all="ignore"):
                array.flat[at] = min(max(number, limits.min), limits.max) if limits else number
        return array

    return change


CHANGES = (
    np.zeros_like,
    lambda array: array[:-1] if array.ndim else array[None],
    with_cell(2**63 - 1, -1),
    with_cell(-2, 0),
    with_cell(np.nan, slice(None)),
    lambda array: array[..., :0] if array.ndim else array,
    lambda array: np.flip(array).copy(),
)


def read(path):
    """Return the header and the arrays of a saved file."""
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def to_bytes(header, arrays):
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def places(value):
    """Yield (container, key) for the plain values within JSON. A long list gives its first few."""
    for key in value if isinstance(value, dict) else range(min(len(value), 6)):
        if isinstance(value[key], dict | list):
            yield from places(value[key])
        elif key != "array":
            yield value, key


def load_and_use(case, path, more_data):
    """Return whether the file loads. If so, using the model may raise, but must not crash."""
    with confined():
        try:
            model = pyminer.load(path)
        except (ValueError, MemoryError):
            return False
        for use in (repr, case.observe, lambda model: case.observe(model.partial_fit(*more_data))):
            with suppress(Exception), np.errstate(all="ignore"):
                use(model)
    return True
