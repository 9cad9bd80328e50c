"""What an index holds: rows of numbers, whose meaning depends on the metric."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyminer import _arrow, _config
from pyminer._mapped import Spool
from pyminer._types import AnyArray, Codes, Integers

IN_ORDER = np.empty(0, np.int32)


class Items(NamedTuple):
    offsets: Integers
    values: AnyArray
    places: Codes = IN_ORDER  # if given, item i is stored in row places[i]

    @classmethod
    def of_matrix(cls, matrix: AnyArray) -> "Items":
        return cls(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.reshape(-1))

    @property
    def size(self) -> int:
        return len(self.places) or len(self.offsets) - 1

    @property
    def mean_length(self) -> float:
        return len(self.values) / max(len(self.offsets) - 1, 1)

    def take(self, items: AnyArray) -> "Items":
        rows = self.places[items] if len(self.places) else items
        offsets, values = _arrow.list_parts(_arrow.lists(self.offsets, self.values).take(rows))
        return Items(offsets, values.to_numpy())


def joined(parts: Sequence[Items], budget: int | None = None) -> Items:
    """Put items end to end. Values of more than `budget` bytes go to a temporary file."""
    parts = [part for part in parts if part.size] or list(parts[:1])
    if len(parts) == 1:
        return parts[0]
    if budget is None:
        budget = sum(8 * len(part.values) for part in parts)
        n_bytes = sum(2 * part.values.nbytes for part in parts)
        _config.require_memory(n_bytes, "Merging the index", "Raise memory_limit.")
    values = Spool(np.result_type(*(part.values for part in parts)), budget)
    for part in parts:
        values.add(part.values)
    offsets = _arrow.offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    if not any(len(part.places) for part in parts):
        return Items(offsets, values.finish())
    starts = np.cumsum([0, *(len(part.offsets) - 1 for part in parts)])
    places = [
        start + (part.places if len(part.places) else np.arange(part.size))
        for start, part in zip(starts, parts, strict=False)
    ]
    return Items(offsets, values.finish(), np.concatenate(places).astype(np.int32))
