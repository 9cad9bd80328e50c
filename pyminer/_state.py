"""How a model declares what it has learned.

`_state` maps attributes to fields. A field names its sizes, as in `Array(np.int64, "n_sets")`, and
all fields that use a name must agree on it. Saving, loading and pickling follow from that, and so do
the checks that run before native code sees loaded data.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyminer._labels import Labels


class Sizes:
    """The named sizes of one model, and the bounds that wait until all are known."""

    def __init__(self) -> None:
        self.known: dict[str, int] = {}
        self.bounds: list[tuple[int, str]] = []

    def match(self, size: str | int, actual: int) -> None:
        expected = size if isinstance(size, int) else self.known.setdefault(size, actual)
        _require(actual == expected, f"has the size {actual} in place of {expected}")


class Field:
    def check(self, value: Any, sizes: Sizes) -> None:
        """Raise ValueError unless the value is what the field declares."""
        raise NotImplementedError


class Array(Field):
    """An array of one of the dtypes. Its values lie in [lowest, below), if `below` names a size."""

    def __init__(
        self, dtype: Any, *shape: str | int, below: str | None = None, lowest: int = 0
    ) -> None:
        self.dtypes = dtype if isinstance(dtype, tuple) else (dtype,)
        self.shape, self.below, self.lowest = shape, below, lowest

    def check(self, value: Any, sizes: Sizes) -> None:
        _require(isinstance(value, np.ndarray), "is not an array")
        _require(any(np.issubdtype(value.dtype, d) for d in self.dtypes), "has the wrong type")
        _require(value.ndim == len(self.shape), "has the wrong shape")
        for size, actual in zip(self.shape, value.shape, strict=True):
            sizes.match(size, actual)
        if self.below and value.size:
            _require(value.min() >= self.lowest, "holds an index that is out of range")
            sizes.bounds.append((int(value.max()), self.below))


class Offsets(Field):
    """Where each of `rows` starts and ends within `values`."""

    def __init__(self, rows: str, values: str) -> None:
        self.rows, self.values = rows, values

    def check(self, value: Any, sizes: Sizes) -> None:
        Array(np.int64, "offsets").check(value, Sizes())
        _require(len(value) > 0 and value[0] == 0, "does not start at 0")
        _require(bool((value[1:] >= value[:-1]).all()), "is not in order")
        sizes.match(self.rows, len(value) - 1)
        sizes.match(self.values, int(value[-1]))


class LabelsOf(Field):
    def __init__(self, size: str) -> None:
        self.size = size

    def check(self, value: Any, sizes: Sizes) -> None:
        _require(isinstance(value, Labels), "is not a list of labels")
        sizes.match(self.size, len(value))


class Value(Field):
    """A built-in value of this type. An int can also be a named size."""

    def __init__(self, kind: Any, *, size: str | None = None) -> None:
        self.kind, self.size = kind, size

    def check(self, value: Any, sizes: Sizes) -> None:
        _require(isinstance(value, self.kind), "has the wrong type")
        if self.size:
            sizes.match(self.size, value)


class Optional(Field):
    """A field that may be None or absent."""

    def __init__(self, field: Field) -> None:
        self.field = field

    def check(self, value: Any, sizes: Sizes) -> None:
        if value is not None:
            self.field.check(value, sizes)


def check_state(fields: Mapping[str, Field], state: Mapping[str, Any]) -> None:
    _require(
        state.keys() <= fields.keys(), f"unknown fields {sorted(state.keys() - fields.keys())}"
    )
    sizes = Sizes()
    for name, field in fields.items():
        try:
            field.check(state.get(name), sizes)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    for highest, size in sizes.bounds:
        _require(highest < sizes.known.get(size, 0), f"an index is not below {size}")


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
