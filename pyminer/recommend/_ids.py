"""Users and items by their labels. An unknown one is normal, but one of the wrong type is not."""

import re
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._labels import Column, Labels, as_column, encode_together, spellings
from pyminer._types import Codes
from pyminer.recommend._rows import every


def as_ids(ids: Any) -> Column:
    """Turn one label, or any collection of them, into a column."""
    if isinstance(ids, set | frozenset):
        return encode_together([as_column(ids)])[1].values  # in an order that repeats
    if len(getattr(ids, "shape", ())) == 2:
        raise TypeError(f"expected one column of users or items, got the shape {ids.shape}")
    is_one = isinstance(ids, str | bytes) or not isinstance(ids, Iterable)
    column = as_column([ids] if is_one else ids)
    if any(isinstance(first, bool) for first in column[:1].tolist()):
        raise TypeError("expected users or items, got booleans: pass the labels that they select")
    return column


def find(known: Labels, ids: Column | list[Any], noun: str) -> Codes:
    """Return the number of each id, or -1."""
    codes = known.find(ids)
    if len(codes) and codes.min() < 0:
        refuse_other_type(known, ids, noun)
    return codes


def refuse_other_type(known: Labels, ids: Column | list[Any], noun: str) -> None:
    """Raise for a numeral among numbers, for other text among objects, and for no text among texts."""
    if not len(known) or (known.label_type and Labels(ids).label_type is known.label_type):
        return
    # Labels are sorted by type, so the ends tell whether all have the same.
    wanted, last = (type(end.tolist()[0]) for end in (known.values[:1], known.values[-1:]))
    if wanted is not last:
        return
    spelling = re.compile(r"\s*[-+]?\d+(\.\d*)?\s*" if issubclass(wanted, Number) else "(?s).*")
    for value in ids if isinstance(ids, list) else ids.tolist():
        if wanted is str:
            is_wrong = not isinstance(value, str | None)
        else:
            is_wrong = isinstance(value, str) and bool(spelling.fullmatch(value))
        if is_wrong:
            raise ValueError(
                f"the {noun} {value!r} is of type {type(value).__name__}, "
                f"but the model's {noun}s are {wanted.__name__}"
            )


def as_known(known: Labels | None, ids: Column, is_from_files: bool, noun: str) -> Column:
    """A later file may happen to hold only numerals where the model has texts, or the reverse."""
    kinds = (known.label_type, Labels(ids).label_type) if is_from_files and known else None
    if kinds == (int, str):
        for text in ids.tolist():
            if len(spellings(text)) == 1:
                raise ValueError(
                    f"the {noun} {text!r} is no plain integer, as the model's {noun}s are. "
                    "Fit on Ratings(data, label_type=str)."
                )
    return ids.cast(_arrow.TEXT) if kinds == (str, int) else ids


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
