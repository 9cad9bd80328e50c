"""Classes and their weights, from what the user passed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer._checks import check_float
from pyminer._labels import Labels, as_column, encode
from pyminer._types import AnyArray, Codes, Floats


def one_column(y: Any) -> Any:
    """Refuse a missing target, and flatten a matrix of one column, as scikit-learn does."""
    if y is None:
        raise ValueError("the model requires y to be passed, but the target y is None")
    if not hasattr(y, "__iter__") and hasattr(y, "__array__"):
        y = np.asarray(y)
    if getattr(y, "ndim", 1) != 1 or (isinstance(y, list) and y and isinstance(y[0], list)):
        from sklearn.utils import column_or_1d  # here, since workers import this module

        return column_or_1d(y, warn=True)
    return y


def encode_classes(y: Any, n_rows: int | None = None) -> tuple[Codes, AnyArray]:
    """Return each row's class as a number, and the sorted classes, of y's own dtype."""
    y = one_column(y)
    dtype = getattr(y, "dtype", None)
    dtype = dtype if isinstance(dtype, np.dtype) and dtype.kind in "fiubU" else None
    if dtype and dtype.kind in "fb":  # whole numbers are quicker to encode
        with np.errstate(invalid="ignore"):
            whole = np.asarray(y).astype(np.int32)
        y = whole if np.array_equal(whole, y) else y
    codes, labels = encode(as_column(y))
    if n_rows is not None and len(codes) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of rows: {n_rows} and {len(codes)}")
    if len(codes) and codes.min() < 0:
        raise ValueError(f"y is missing or NaN in row {codes.argmin()}")
    check_classes(labels)
    return codes, as_classes(labels).astype(dtype) if dtype else as_classes(labels)


def as_classes(labels: Labels) -> AnyArray:
    is_boolean = isinstance(labels.values, pa.Array) and labels.values.type == pa.bool_()
    return labels.to_numpy().astype(bool) if is_boolean else labels.to_numpy().copy()


def check_sample_weight(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight must have the shape ({n_rows},), got {weights.shape}")
    weights = np.broadcast_to(weights, n_rows)
    if (wrong := ~((weights >= 0) & (weights < np.inf))).any():
        row = wrong.argmax()
        raise ValueError(
            f"sample_weight must be finite and at least 0, got {weights[row]} in row {row}"
        )
    return weights


def class_weights(class_weight: Any, classes: AnyArray, totals: Floats | None) -> Floats:
    """`totals` are the summed sample weights of each class, where all rows are known."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        if totals is None:
            raise ValueError("class_weight='balanced' needs all rows. Give partial_fit a dict.")
        shares = totals * np.count_nonzero(totals)
        return np.divide(totals.sum(), shares, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}")
    labels = classes.tolist()
    # A fold of a cross-validation may lack a class, so a spare key is wrong only beside a gap.
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {labels!r:.200}")
    return np.array([check_float(f"class_weight[{c!r}]", class_weight.get(c, 1)) for c in labels])


def require_two_classes(classes: AnyArray, totals: Floats | None = None) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no rows"
        raise ValueError(f"a classifier needs at least two classes, but the data has {found}")
    if totals is not None and np.count_nonzero(totals) < 2:
        raise ValueError("the weights are zero for all classes, or for all but one class")


def check_classes(labels: Labels) -> None:
    values = labels.values
    if isinstance(values, pa.Array) and pa.types.is_floating(values.type):
        numbers = labels.to_numpy()
        if np.isinf(numbers).any():
            raise ValueError("y holds infinity")
        if (fractions := numbers[numbers != numbers.round()]).size:
            raise ValueError(
                f"Unknown label type: continuous. y must hold classes, not {fractions[0]}"
            )
