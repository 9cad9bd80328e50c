"""The work of `pyminer distinct`. It needs no estimator, so it starts without scikit-learn."""

from typing import Any

import pyarrow as pa

from pyminer._checks import check_int, check_seed
from pyminer._native.streams import Cells, mix_seed
from pyminer.streams._feeding import summarize
from pyminer.streams._intervals import distinct_interval
from pyminer.streams._sources import Source


def hyperloglog_shape(precision: Any) -> tuple[int, ...]:
    return 1, 1 << check_int("precision", precision, 4, 26), 1


def count_distinct(
    files: Any, column: Any, precision: int, confidence: float, random_state: int, options: Any
) -> pa.Table:
    cells = Cells("hyperloglog", mix_seed(check_seed(random_state)), hyperloglog_shape(precision))
    distinct_interval(cells, confidence)  # a wrong confidence is refused before the work
    summarize(cells, Source(files, column, None, options))
    found = (cells.count_distinct()[0], *distinct_interval(cells, confidence))
    estimate, low, high = (min(round(number), cells.n_items) for number in found)
    row = {"distinct": estimate, "low": low, "high": high}
    return pa.Table.from_pylist([row | {"items": cells.n_items, "missing": cells.n_missing}])
