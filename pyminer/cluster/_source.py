"""What a model is given: rows in memory, or batches on disk or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from pyminer import engines
from pyminer._matrices import Matrix
from pyminer._targets import check_sample_weight
from pyminer.cluster._ids import refuse_ids
from pyminer.cluster._points import Points
from pyminer.data import model_inputs
from pyminer.data.row_batches import RowBatch

T = TypeVar("T")


class Reader(NamedTuple):
    """Checks rows, and brings them into the form that a model works on."""

    model: str
    form: Callable[[Points], Points] | None = None
    width: int | None = None
    suspects: Sequence[Any] = ()  # the names of the columns, if the user did not choose them

    def __call__(self, matrix: Matrix, weights: Any) -> Points:
        if self.width not in (None, matrix.n_columns):
            raise ValueError(
                f"X has {matrix.n_columns} features, "
                f"but {self.model} is expecting {self.width} features as input"
            )
        refuse_ids(self.suspects, matrix.data)
        points = Points(matrix, check_sample_weight(weights, matrix.n_rows))
        return self.form(points) if self.form else points

    def from_arrow(self, batch: pa.RecordBatch) -> Points:
        X, _, weights = RowBatch.from_arrow(batch)
        matrix = model_inputs.require_cells(Matrix(X))
        matrix.require_finite("a batch of X")
        return self(matrix, weights)


class Spread(NamedTuple):
    """Rows that are read pass by pass."""

    partitions: engines.Partitions
    read: Reader

    def reduce(
        self, summarize: Callable[[Iterable[Points], int], T], merge: Callable[[T, T], T]
    ) -> T:
        """`summarize` is given a partition's batches and its number."""
        return self.partitions.reduce(partial(_summarize, self.read, summarize), merge)


class Source:
    """Exactly one of `points` and `spread` is set. `fitted` is the state of a model that has one."""

    points: Points | None = None
    spread: Spread

    def __init__(
        self, X: Any, weights: Any, read: Reader, fitted: Mapping[str, Any] | None = None
    ) -> None:
        rows = model_inputs.as_rows(X)[0]
        if fitted:
            read = read._replace(width=fitted["n_features_in_"])
            rows = rows and model_inputs.as_fitted(rows, fitted)
        elif rows and rows._selection.columns is None:
            read = read._replace(suspects=rows.feature_names or ())
        self.rows, self.backend = rows, rows.backend if rows else "pandas"
        if rows is None or rows.in_memory:
            matrix, _, weights = model_inputs.load(X, rows, None, weights)
            if rows is None:
                matrix.require_finite()
            self.points = read(matrix, weights)
        elif weights is None:
            self.spread = Spread(rows.number_batches(), read)
        else:
            raise ValueError(
                "rows that are not in memory must hold their own weights: "
                "pass Rows(data, weight=...) in place of sample_weight"
            )

    def batches(self) -> Iterator[Points]:
        """Bring the rows to this process, in order."""
        if self.points is not None:
            return iter([self.points])
        return map(self.spread.read.from_arrow, self.spread.partitions.batches())

    def reduce(
        self, summarize: Callable[[Iterable[Points], int], T], merge: Callable[[T, T], T]
    ) -> T:
        if self.points is not None:
            return summarize([self.points], 0)
        return self.spread.reduce(summarize, merge)


def _summarize(read: Reader, summarize: Any, partition: engines.Partition) -> Any:
    return summarize(map(read.from_arrow, partition), partition.index)
