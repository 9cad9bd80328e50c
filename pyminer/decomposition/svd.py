"""The truncated singular value decomposition."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from pyminer._checks import check_choice, check_float, check_int, check_seed
from pyminer._matrices import Matrix
from pyminer._model import Model, fitting, querying
from pyminer._state import Array, Value
from pyminer._summary import count
from pyminer._types import AnyArray
from pyminer.data import model_inputs
from pyminer.data.row_batches import RowBatch
from pyminer.decomposition import _svd


class TruncatedSVD(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):
    """The largest singular values of a dense or sparse matrix, and their directions.

    The matrix is not centred, so sparse rows stay sparse. It may be in files larger than memory, or
    on Spark or Dask.

    Parameters
    ----------
    n_components
        How many to find: at most the number of rows, and of columns.
    algorithm
        "auto" is a block Krylov method, or the Gram matrix where one side is short. "power" is the
        power method with deflation, which is slow where singular values are close.
    tol
        For each value s and its vectors u and v, both Xv - su and X'u - sv are shorter than tol * s.
    energy
        If given, it takes the place of `n_components`: keep the fewest whose squared values make up
        this share of the sum of the squares of X.
    max_iter
        The most steps of one search, after which there is a ConvergenceWarning.
    random_state
        Seeds the vectors that a search starts from.
    n_jobs
        The number of threads. By default, one for each core.

    Attributes
    ----------
    singular_values_
        In descending order.
    components_
        The right singular vectors, as orthonormal rows. The largest entry of each is positive.
    n_components_, energy_
        How many there are, and the share of the sum of squares that they keep.
    explained_variance_, explained_variance_ratio_
        The variance of the rows along each component, and its share of all variance.
    n_iter_
        The number of products with X'X.

    Examples
    --------
    >>> ratings = [[1, 1, 0], [3, 3, 0], [0, 0, 4], [0, 0, 1]]
    >>> svd = TruncatedSVD(energy=0.9).fit(ratings)
    >>> svd.singular_values_.round(3).tolist()
    [4.472, 4.123]
    >>> svd.inverse_transform(svd.transform([[4, 0, 0]])).round(3).tolist()
    [[2.0, 2.0, 0.0]]
    """

    _takes_arrays = True
    _state = model_inputs.STATE | {
        "components_": Array(np.float64, "n_components", "n_features"),
        "singular_values_": Array(np.float64, "n_components"),
        "explained_variance_": Array(np.float64, "n_components"),
        "explained_variance_ratio_": Array(np.float64, "n_components"),
        "energy_": Value(float),
        "n_iter_": Value(int),
    }

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        algorithm: str = "auto",
        tol: float = 1e-6,
        energy: float | None = None,
        max_iter: int = 10_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.tol = tol
        self.energy = energy
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Decompose a matrix, a frame, files or `Rows`."""
        settings, rows = self._check_settings(), model_inputs.as_rows(X)[0]
        if rows is None or rows.in_memory:
            found = _svd.decompose_matrix(model_inputs.load(X, rows, None, None)[0], settings)
        else:
            found = _svd.decompose_partitions(rows.number_batches(), settings)
        if not found.has_converged:
            message = f"the SVD did not reach tol in max_iter={self.max_iter} steps"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.__dict__.update(model_inputs.describe(rows, found.components.shape[1]))
        self.components_ = np.asfortranarray(found.components)  # as `transform` reads them
        self.singular_values_, self.n_iter_ = found.singular_values, found.n_iter
        self.explained_variance_ = found.variances
        self.explained_variance_ratio_ = found.variances / (found.total_variance or 1)
        kept = float(np.square(found.singular_values).sum())
        self.energy_ = min(kept / found.total_energy, 1.0) if found.total_energy else 1.0
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the coordinates of the same rows. A file in memory is read once."""
        rows = model_inputs.as_rows(X)[0]
        X = Matrix(X).data if rows is None else rows
        return self.fit(X)._transform(X)

    def transform(self, X: Any) -> Any:
        """Return the coordinates of each row. Those of a Spark or Dask frame stay on its engine."""
        return self._transform(X)

    @querying
    def inverse_transform(self, Z: Any) -> AnyArray:
        """Return the rows that have these coordinates."""
        return _svd.transform(Matrix(Z), self.components_, "Z")

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    _n_features_out = n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @querying
    def _transform(self, X: Any) -> Any:
        factors, rows = self.components_.T, model_inputs.as_rows(X)[0]
        if rows is None:
            return _svd.transform(Matrix(X), factors)
        rows = model_inputs.as_fitted(rows, self.__dict__)
        if rows.in_memory:
            return _svd.transform(rows.load_numbers()[0], factors)
        batches = rows.number_batches()
        if batches.is_remote:
            names = self.get_feature_names_out().tolist()
            step = partial(_svd.transform_batch, batches.broadcast(factors), names)
            return batches.map_batches(step).to_frame(pa.schema(dict.fromkeys(names, pa.float64())))
        parts = [
            _svd.transform(Matrix(RowBatch.from_arrow(b).X), factors) for b in batches.batches()
        ]
        return np.concatenate(parts or [factors[:0]])

    def _check_settings(self) -> _svd.Settings:
        energy = None if self.energy is None else check_float("energy", self.energy, 0, 1, "(]")
        if energy is not None and self.n_components not in (2, None):
            raise ValueError("give either n_components or energy")
        return _svd.Settings(
            0 if energy else check_int("n_components", self.n_components),
            energy,
            check_choice("algorithm", self.algorithm, ("auto", "power")) == "power",
            check_float("tol", self.tol, 0, 1, "[)"),
            check_int("max_iter", self.max_iter),
            check_seed(self.random_state),
        )

    def _set_state(self, state: Mapping[str, Any]) -> None:
        super()._set_state(state)
        if state:
            self.components_ = np.asfortranarray(self.components_)

    def _facts(self) -> str:
        return f"{count(self.n_components_, 'component')}, {self.energy_:.1%} of the energy"
