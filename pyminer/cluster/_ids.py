"""Recognises columns that name the rows of a table. Distances between ids mean nothing."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyminer._types import AnyArray

_THING = r"(user|cust|customer|client|account|member|order|product|item|row|ticket|invoice)"
_ID_NAME = re.compile(rf"(?i:(^|[\W_])(id|uuid|guid)$|^{_THING}id$|^unnamed: 0$)|[a-z](Id|ID)$")
# A song's key and a price index are features, so under these names the values decide.
_UNSURE_NAME = re.compile(rf"(?i)id[\W_].*|index|key|no\.?|{_THING}([\W_]?(key|no\.?|number))?")
_FEWEST_ROWS = 20  # in fewer, measurements often look like ids


def is_id(name: Any, values: AnyArray | None) -> bool:
    """Values alone never tell: years, ages and sorted measurements look the same."""
    name = name.strip() if isinstance(name, str) else ""
    if _ID_NAME.search(name):
        return True
    return values is not None and bool(_UNSURE_NAME.fullmatch(name)) and _could_be_ids(values)


def counts_rows(values: AnyArray) -> bool:
    """Whether distinct whole numbers fill half of their range, as serial numbers do."""
    return _could_be_ids(values) and float(values.max()) - float(values.min()) < 2 * len(values)


def refuse_ids(names: Sequence[Any], X: Any) -> None:
    """Raise a ValueError if one of several named columns is an id."""
    if len(names) < 2:
        return
    has_values = isinstance(X, np.ndarray) and X.shape[1] == len(names)
    for at, name in enumerate(names):
        if is_id(name, X[:, at] if has_values else None):
            raise ValueError(
                f"the column {name!r} looks like an id, which would distort the clusters. Leave it "
                "out, or if it is a feature, name all features: pyminer.Rows(data, columns=[...])."
            )


def _could_be_ids(values: AnyArray) -> bool:
    is_whole = len(values) >= _FEWEST_ROWS and (values == np.floor(values)).all()
    return bool(is_whole and np.diff(np.sort(values)).all())
