"""Users and items by their labels. An unknown one is normal, but one of the wrong type is not."""

import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._labels import Column, Labels, as_column, encode_together
from pyminer._types import Codes
from pyminer.recommend._rows import every


def as_ids(ids: Any) -> Column:
    """Turn one label, or any collection of them, into a column."""
    if isinstance(ids, set | frozenset):
        return encode_together([as_column(ids)])[1].values  # in an order that repeats
    if len(getattr(ids, "shape", ())) == 2:
        raise TypeError(f"expected one column of users or items, got the shape {ids.shape}")
    is_one = isinstance(ids, str | bytes) or not isinstance(ids, Iterable)
    return as_column([ids] if is_one else ids)


def find(known: Labels, ids: Column | list[Any], noun: str) -> Codes:
    """Return the number of each id, or -1."""
    codes = known.find(ids)
    if len(codes) and codes.min() < 0:
        refuse_other_type(known, ids, noun)
    return codes


def refuse_other_type(known: Labels, ids: Column | list[Any], noun: str) -> None:
    """Raise for a number among texts, and for a number in a text among integers."""
    wanted = known.label_type
    if wanted is None or Labels(ids).label_type is wanted:
        return
    for value in ids if isinstance(ids, list) else ids.tolist():
        is_spelled = isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d+(\.0*)?\s*", value)
        if is_spelled if wanted is int else isinstance(value, Real):
            raise ValueError(
                f"the {noun} {value!r} is of type {type(value).__name__}, "
                f"but the model's {noun}s are {wanted.__name__}"
            )


def as_known(known: Labels | None, ids: Column, is_from_files: bool) -> Column:
    """A later file may happen to hold only numerals where the model has texts."""
    if is_from_files and known and known.label_type is str and Labels(ids).label_type is int:
        return ids.cast(_arrow.TEXT)
    return ids


def unite(parts: Sequence[Column]) -> tuple[list[Codes], Labels]:
    """Join sorted labels, and say where those of each part went."""
    if len(parts) == 1:
        return [every(len(parts[0]))], Labels(parts[0])
    return encode_together(parts)


class Seen:
    """Collects the distinct labels of many batches, in linear time."""

    def __init__(self) -> None:
        self._parts: list[Column] = []
        self._room = 0

    def add(self, labels: Labels) -> None:
        self._parts.append(labels.values)
        self._room -= len(labels)
        if self._room < 0:
            self._parts = [self.all()]
            self._room = len(self._parts[0])

    def all(self) -> Column:
        return unite(self._parts)[1].values if self._parts else pa.array(np.empty(0, np.int64))
