"""Recognises columns that name the rows of a table. Distances between ids mean nothing."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyminer._types import AnyArray

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|key|unnamed: \d+)$"
    r"|^(user|customer|client|account|member|order|product|item|row)[\W_]?(id|key|no\.?|number)$)"
    r"|[a-z](Id|ID)$"
)
_FEWEST_ROWS = 20  # in fewer, measurements often look like ids


def is_id_name(name: Any) -> bool:
    return isinstance(name, str) and _ID_NAME.search(name.strip()) is not None


def holds_ids(values: AnyArray, is_first: bool) -> bool:
    """Whether distinct whole numbers leave no gap, or ascend in a table's first column."""
    if len(values) < _FEWEST_ROWS or not _are_distinct_and_whole(values[:_FEWEST_ROWS]):
        return False
    is_ordered = is_first and (values[1:] > values[:-1]).all()
    is_run = float(values.max()) - float(values.min()) == len(values) - 1
    return bool(is_ordered or is_run) and _are_distinct_and_whole(values)


def refuse_ids(names: Sequence[Any], X: Any) -> None:
    """Raise a ValueError if one of several named columns looks like an id."""
    if len(names) < 2:
        return
    found = [name for name in names if is_id_name(name)]
    if not found and isinstance(X, np.ndarray) and X.shape[1] == len(names):
        top = X[:_FEWEST_ROWS]
        whole = np.flatnonzero((top == np.floor(top)).all(axis=0))
        found = [names[at] for at in whole.tolist() if holds_ids(X[:, at], at == 0)]
    if found:
        raise ValueError(
            f"the column {found[0]!r} looks like an id, which would distort the clusters. Leave it "
            "out, or if it is a feature, name all features: pyminer.Rows(data, columns=[...])."
        )


def _are_distinct_and_whole(values: AnyArray) -> bool:
    return bool((values == np.floor(values)).all() and np.diff(np.sort(values)).all())
