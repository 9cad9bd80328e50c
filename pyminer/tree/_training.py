"""Reads what `fit` was given: surveys it, and encodes it, in memory or pass by pass."""

from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._arrow import offsets_of
from pyminer._labels import Labels, as_column, encode
from pyminer._types import Floats
from pyminer.engines import Partition, Partitions
from pyminer.tree._features import (
    Categories,
    Raw,
    as_matrix,
    dense,
    require_exact,
    require_no_infinity,
    split_categories,
)
from pyminer.tree._growth import NO_WEIGHTS, Examples
from pyminer.tree._survey import Survey


def numeric_target(target: Any) -> Floats:
    column = as_column(target)
    try:
        cells = (
            _arrow.decoded(column).cast(pa.float64(), safe=False)
            if isinstance(column, pa.Array)
            else column
        )
        values = np.ascontiguousarray(
            _arrow.to_numpy(cells) if isinstance(cells, pa.Array) else cells, float
        )
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ValueError(f"y must hold numbers: {error}") from None
    if not (is_finite := np.isfinite(values)).all():
        raise ValueError(f"y is missing, NaN or infinite in row {is_finite.argmin()}")
    return values


def survey_partitions(
    partitions: Partitions, names: Any, has_classes: bool
) -> tuple[Survey, list[int]]:
    """Return the survey, and the number of the first row of each partition."""

    def survey_batch(batch: pa.RecordBatch) -> Survey:
        features, target, weight = Raw.of_batch(batch)
        if target is None:
            raise ValueError("the rows have no target: pass Rows(data, target=...)")
        require_exact(features, names)
        X, found = split_categories(dense(features))
        require_no_infinity(X, names or range(X.shape[1]))
        return Survey.of(
            X, found, encode(target) if has_classes else numeric_target(target), weight
        )

    def summarize(partition: Partition) -> tuple[list[Survey], list[int]]:
        surveys = map(survey_batch, partition)
        whole = [reduce(Survey.merge, surveys, first) for first in surveys]
        return whole, [sum(survey.n_rows for survey in whole)]

    def merge(left: tuple[list[Survey], list[int]], right: tuple[list[Survey], list[int]]) -> Any:
        both = left[0] + right[0]
        return [reduce(Survey.merge, both)] if both else [], left[1] + right[1]

    surveys, sizes = partitions.reduce(summarize, merge)
    if not surveys:
        raise ValueError("the data has no rows")
    return surveys[0], offsets_of(np.array(sizes)).tolist()


def encode_partitions(
    partitions: Partitions,
    starts: list[int],
    categories: Categories,
    classes: Labels | None,
    class_weights: Floats,
) -> Partitions:
    encoded = partitions.map_batches(partial(_encode, categories, classes, class_weights))
    return encoded.with_row_numbers("numbers", starts)


def weigh(weights: Floats | None, targets: Floats, class_weights: Floats) -> Floats:
    if (class_weights != 1).any():
        return class_weights[targets.astype(np.intp)] * (1 if weights is None else weights)
    return NO_WEIGHTS if weights is None else np.ascontiguousarray(weights, float)


def _encode(
    categories: Categories, classes: Labels | None, class_weights: Floats, batch: pa.RecordBatch
) -> pa.RecordBatch:
    features, target, weight = Raw.of_batch(batch)
    X = as_matrix(dense(features), categories, range(len(categories)))
    targets = numeric_target(target) if classes is None else classes.find(target).astype(float)
    return Examples(X, targets, weigh(weight, targets, class_weights)).to_arrow()
