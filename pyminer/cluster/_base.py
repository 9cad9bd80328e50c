"""What the models of rows in space share."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from pyminer import engines
from pyminer._checks import check_int
from pyminer._matrices import Matrix
from pyminer._model import Model, querying
from pyminer._state import Array, Field, Optional, Value
from pyminer._summary import count
from pyminer._tables import Table, make_table
from pyminer._types import Codes, Floats
from pyminer.cluster._lloyd import Clustering, assign
from pyminer.cluster._outputs import Output, label_rows, measure_rows, total
from pyminer.cluster._points import Points, in_blocks
from pyminer.cluster._profile import center_columns
from pyminer.cluster._source import Reader, Source
from pyminer.data import model_inputs
from pyminer.data.cells import Field as Cells
from pyminer.data.files.options import FileOptions
from pyminer.data.rows import Rows
from pyminer.data.tables import ColumnKey, open_table
from pyminer.engines.cluster import column_type

INPUT_STATE: dict[str, Field] = {**model_inputs.STATE, "_backend": Value(str)}
LABEL_STATE: dict[str, Field] = {
    "labels_": Optional(Array(np.int32, "n_rows", below="n_clusters")),
    "_ranks": Optional(Array(np.int32, "n_clusters", below="n_clusters")),
}


class PointModel(Model):
    _takes_arrays = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _form(self) -> Callable[[Points], Points] | None:
        """What is done to all rows before the model sees them."""
        return None

    def _source(self, X: Any, weights: Any = None) -> Source:
        fitted = self.__dict__ if "n_features_in_" in self.__dict__ else None
        return Source(X, weights, Reader(type(self).__name__, self._form()), fitted)

    def _describe(self, source: Source, width: int) -> None:
        if "n_features_in_" not in self.__dict__:
            self.__dict__.update(model_inputs.describe(source.rows, width), _backend=source.backend)

    def _full_blocks(self, source: Source, size: int) -> Iterator[Points]:
        """Yield the waiting rows and the source's in blocks, and let the rest wait in `_waiting`."""
        stored = self.__dict__.pop("_waiting", None)
        waiting = [Points.from_state(stored)] if stored else []
        for block in in_blocks(chain(waiting, source.batches()), size):
            self._describe(source, block.width)
            if len(block) == size:
                yield block
            else:
                self._waiting = block.to_state()
        if "n_features_in_" not in self.__dict__:
            raise ValueError("X has no rows, or all their weights are zero")


class Labeller(PointModel):
    """Gives each row a cluster."""

    def _labels(self) -> Output:
        raise NotImplementedError

    @querying
    def predict(self, X: Any) -> Any:
        """Return each row's cluster. A Spark or Dask frame gives a frame on that engine."""
        return self._labels().of(self._source(X))

    @querying
    def predict_table(self, X: Any, *, id: ColumnKey | None = None) -> Table:
        """Return a table of the column "cluster", after the column `id` of a frame or a file.

        A pandas frame's index is kept.
        """
        output = self._labels()
        if id is not None and id in list(self.__dict__.get("feature_names_in_", ())):
            raise ValueError(f"id is {id!r}, which is one of the model's features")
        source = self._source(X if id is None else Rows(X, target=id))
        ids, kept = {}, None
        if id is not None:
            if (table := open_table(X, FileOptions(), [id])) is None:
                raise TypeError("id names a column, so X must be a frame or a file")
            at = table.position(id, "id")
            if (name := str(table.names[at])) == output.name:
                raise ValueError(f"id must not be named {name!r}, as the result's own column is")
            if engines.on_cluster(X):
                kept = pa.field(name, column_type(X, at))
            else:
                ids = table.read({name: Cells(at, "label")})
        found = output.of(source, kept)
        if not isinstance(found, np.ndarray):
            return found
        result = make_table(ids | output.columns(found), source.backend)
        if hasattr(X, "iloc"):  # pandas aligns by the index when the result is assigned to X
            result.index = X.index
        return result

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's cluster as `predict` does."""
        labels = self.fit(X, y, sample_weight).__dict__.get("labels_")
        return self.predict(X) if labels is None else labels


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Labeller):
    """Gives each row to the nearest of `cluster_centers_`."""

    _is_cosine: bool = False
    _state: ClassVar[dict[str, Field]] = INPUT_STATE | LABEL_STATE
    fit_predict = Labeller.fit_predict

    @querying
    def transform(self, X: Any) -> Any:
        """Return each row's distance to each center."""
        centers = self.cluster_centers_
        measure = partial(measure_rows, centers, self._is_cosine)
        return Output("distance", measure, width=len(centers)).of(self._source(X))

    @querying
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the inertia of these rows with a minus sign, so that higher is better."""
        centers = self.cluster_centers_
        source = self._source(X, sample_weight)
        inertia = total(source, lambda points: assign(points, centers).history)[0]
        return -float(inertia) / (1 + self._is_cosine)

    def centers_table(self) -> Table:
        """Return a row for each cluster: its number, its size, and its center by column name."""
        names = self.__dict__.get("feature_names_in_")
        return make_table(center_columns(self.cluster_centers_, self.counts_, names), self._backend)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _form(self) -> Callable[[Points], Points] | None:
        return Points.at_unit_length if self._is_cosine else None

    def _labels(self) -> Output:
        ranks = self.__dict__.get("_ranks")
        return Output("cluster", partial(label_rows, self.cluster_centers_, ranks), np.int32)

    def _number_by_appearance(self, found: Clustering) -> Codes:
        """Set `labels_`, and return the old number of each new one."""
        order = np.argsort(found.firsts, kind="stable").astype(np.int32)
        self._ranks = np.argsort(order).astype(np.int32)
        if found.labels is not None:
            self.labels_ = self._ranks.take(found.labels)
        return order

    def _warn_if_empty(self, weights: Floats) -> None:
        if (n_used := np.count_nonzero(weights)) < len(weights):
            warnings.warn(
                f"only {n_used:,} of {len(weights):,} clusters have rows: X may have too few "
                "distinct ones",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _facts(self) -> str:
        rows = count(round(float(np.nan_to_num(self.counts_.sum()))), "row")
        return f"{count(len(self.counts_), 'cluster')} of {rows}, inertia {self.inertia_:.4g}"

    def _preview(self) -> Table:
        return self.centers_table() if self.n_features_in_ <= 20 else None


def check_count(name: str, value: Any) -> int:
    return check_int(name, value, 1, 2**28)


def check_centers(name: str, centers: Any, n_clusters: int) -> Floats:
    try:
        points = Points(Matrix(centers)).dense()
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold a row of numbers for each cluster") from None
    if len(points) != n_clusters:
        raise ValueError(f"{name} has {len(points):,} rows, but there are {n_clusters:,} clusters")
    points.matrix.require_finite(name)
    return np.array(points.X, float)


def require_same_order(name: str, centers: Any, source: Source) -> None:
    """Centers are taken by position, so a frame of them must not hold the features in another."""
    theirs = list(map(str, getattr(centers, "columns", ())))
    ours = list(map(str, source.rows.feature_names or ())) if source.rows else []
    if theirs != ours and set(theirs) == set(ours):
        raise ValueError(f"{name} has the columns {theirs}, but those of X are in the order {ours}")
