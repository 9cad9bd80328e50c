"""The CUR decomposition."""

from functools import partial, reduce
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from pyminer._blas import serial_blas
from pyminer._checks import check_int, check_seed
from pyminer._config import require_memory
from pyminer._labels import Labels, as_column
from pyminer._matrices import Matrix
from pyminer._model import Model, fitting
from pyminer._native import decomposition as native
from pyminer._state import Array, LabelsOf, Offsets, Optional, Value
from pyminer._summary import count
from pyminer._tables import is_pandas_frame
from pyminer._types import AnyArray, Floats, Integers
from pyminer.data import model_inputs
from pyminer.data.ratings import Ratings
from pyminer.decomposition import _products
from pyminer.decomposition._eigen import Solver
from pyminer.decomposition._operators import InMemory

_WAYS_OUT = "Ask for fewer rows and columns, or raise memory_limit."
# A direction of C or R that is weaker than this would add more rounding to CUR than it explains.
_WEAKEST = 1e-9


class CUR(Model):
    """Approximates a matrix by some of its own columns C and rows R, as C @ U @ R.

    Columns and rows are drawn with odds that follow their squared lengths. Repeats are merged, and
    drawing goes on until there are enough.

    Parameters
    ----------
    rank
        The most that the rank of the approximation may be.
    n_columns, n_rows
        How many to choose. By default four times `rank`, or all that there are.
    random_state
        Seeds the draws.
    n_jobs
        The number of threads. By default, one for each core.

    Attributes
    ----------
    C_, R_
        The columns and rows that were chosen, unscaled and in their order in X. Sparse if X is.
    U_
        The middle factor of at most that rank that makes the error least.
    columns_, rows_
        Their labels: the names and the index of a frame, the items and users of `Ratings`, or else
        their numbers.
    column_indices_, row_indices_
        Their numbers.
    error_
        The Frobenius norm of X - C @ U @ R, as a share of that of X.

    Examples
    --------
    >>> import pandas
    >>> films = {"Alien": [0, 1, 0, 0], "Brazil": [0, 5, 0, 0], "Casablanca": [0, 0, 4, 0]}
    >>> cur = CUR(2, n_columns=2, n_rows=2).fit(pandas.DataFrame(films, ["al", "bo", "cy", "di"]))
    >>> cur.columns_.tolist(), cur.rows_.tolist(), round(cur.error_, 9)
    (['Brazil', 'Casablanca'], ['bo', 'cy'], 0.0)
    """

    _takes_arrays = True
    _state = model_inputs.STATE | {
        "U_": Array(np.float64, "c", "r"),
        "error_": Value(float),
        "column_indices_": Array(np.int64, "c", below="n_features"),
        "row_indices_": Array(np.int64, "r", below="n_samples"),
        "_n_samples": Value(int, size="n_samples"),
        "_column_labels": LabelsOf("c"),
        "_row_labels": LabelsOf("r"),
        "_dense_columns": Optional(Array(np.floating, "n_samples", "c")),
        "_dense_rows": Optional(Array(np.floating, "r", "n_features")),
        "_column_offsets": Optional(Offsets("c", "in_columns")),
        "_column_places": Optional(Array(np.integer, "in_columns", below="n_samples")),
        "_column_values": Optional(Array(np.floating, "in_columns")),
        "_row_offsets": Optional(Offsets("r", "in_rows")),
        "_row_places": Optional(Array(np.integer, "in_rows", below="n_features")),
        "_row_values": Optional(Array(np.floating, "in_rows")),
    }

    def __init__(
        self,
        rank: int = 10,
        *,
        n_columns: int | None = None,
        n_rows: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.rank = rank
        self.n_columns = n_columns
        self.n_rows = n_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Decompose a matrix, a frame, files, `Rows`, or `Ratings` as users by items."""
        rank = check_int("rank", self.rank)
        random = np.random.default_rng(check_seed(self.random_state))
        matrix, row_labels, column_labels = self._read(X)
        squares = _products.column_moments(matrix)[1]
        _products.check_squares(matrix, squares)
        columns = _draw("n_columns", self.n_columns, rank, squares, random)
        rows = _draw("n_rows", self.n_rows, rank, native.row_squares(matrix.view), random)
        n_numbers = (len(columns) + len(rows)) * (len(columns) + len(rows) + sum(matrix.data.shape))
        require_memory(16 * n_numbers, "The factors", _WAYS_OUT)
        data = matrix.data
        C = sparse.csr_array(data[:, columns]) if matrix.is_sparse else data.take(columns, axis=1)
        R = sparse.csr_array(data[rows]) if matrix.is_sparse else data[rows]
        with serial_blas():
            self.U_, self.error_ = _middle(matrix, C, R, rank, squares.sum())

        self.column_indices_, self.row_indices_, self._n_samples = columns, rows, matrix.n_rows
        self._column_labels = Labels(
            as_column(columns if column_labels is None else column_labels.take(columns))
        )
        self._row_labels = Labels(as_column(rows if row_labels is None else row_labels.take(rows)))
        if matrix.is_sparse:
            self._column_values, self._column_places, self._column_offsets = _parts(C.tocsc())
            self._row_values, self._row_places, self._row_offsets = _parts(R)
        else:
            self._dense_columns, self._dense_rows = C, R
        return self

    @property
    def C_(self) -> Any:
        if "_dense_columns" in self.__dict__:
            return self._dense_columns
        parts = self._column_values, self._column_places, self._column_offsets
        return sparse.csc_array(parts, (self._n_samples, len(self.U_)))

    @property
    def R_(self) -> Any:
        if "_dense_rows" in self.__dict__:
            return self._dense_rows
        parts = self._row_values, self._row_places, self._row_offsets
        return sparse.csr_array(parts, (self.U_.shape[1], self.n_features_in_))

    @property
    def columns_(self) -> AnyArray:
        return self._column_labels.to_numpy()

    @property
    def rows_(self) -> AnyArray:
        return self._row_labels.to_numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Any) -> tuple[Matrix, Any, Any]:
        """Return the matrix, and any labels of its rows and of its columns."""
        if isinstance(X, Ratings):
            users, items, values, _, *labels = X.events
            values = np.ones(len(users)) if values is None else values
            shape = len(labels[0]), len(labels[1])
            table = sparse.csr_array((values, (users, items)), shape)
            if X.events.ratings is not None and table.nnz < len(values):  # repeats are averaged
                table.data /= sparse.csr_array((np.ones(len(values)), (users, items)), shape).data
            self.n_features_in_ = shape[1]
            return model_inputs.require_cells(Matrix(table)), labels[0], labels[1]
        rows = model_inputs.as_rows(X)[0]
        matrix = model_inputs.load(X, rows, None, None)[0]
        self.__dict__.update(model_inputs.describe(rows, matrix.n_columns))
        if is_pandas_frame(X):
            return matrix, X.index, X.columns if X.shape[1] == matrix.n_columns else None
        return matrix, None, self.__dict__.get("feature_names_in_")

    def _facts(self) -> str:
        n_columns, n_rows = self.U_.shape
        return f"{count(n_columns, 'column')} and {count(n_rows, 'row')}, error {self.error_:.3g}"


def _draw(
    name: str, size: Any, rank: int, squares: Floats, random: np.random.Generator
) -> Integers:
    """Each is first drawn after an exponential wait, so the shortest waits are the first distinct."""
    size = min(4 * rank, len(squares)) if size is None else check_int(name, size, 1, len(squares))
    with np.errstate(divide="ignore", over="ignore"):
        waits = random.standard_exponential(len(squares)) / squares
    last = np.partition(waits, size - 1)[size - 1]
    sooner = np.flatnonzero(waits < last)
    return np.sort(np.append(sooner, np.flatnonzero(waits == last)[: size - len(sooner)]))


def _orthonormalize(tall: Matrix) -> tuple[Floats, Floats]:
    """Return an orthonormal basis of the columns, and W such that it is tall @ W."""
    lengths = np.sqrt(_products.column_moments(tall)[1])
    scales = 1 / np.where(lengths > 0, lengths, 1)
    scaled = InMemory(Matrix(tall.data * scales), by_columns=True)
    values, vectors = Solver(scaled).solve(tall.n_columns)
    is_strong = values > _WEAKEST**2 * values[0]
    weights = scales[:, None] * vectors[is_strong].T / np.sqrt(values[is_strong])
    if not weights.size:
        return np.empty((tall.n_rows, 0)), weights
    basis = _products.project(tall, weights)
    if values[is_strong][-1] < 1e-4 * values[0]:  # then it is only nearly orthogonal
        values, vectors = _products.interruptibly(np.linalg.eigh, _products.dense_gram(basis))
        repair = vectors / np.sqrt(values)
        return _products.project(Matrix(basis), repair), weights @ repair
    return basis, weights


def _middle(matrix: Matrix, C: Any, R: Any, rank: int, energy: float) -> tuple[Floats, float]:
    """Return U and the error. The best U is the truncated SVD of X between the bases of C and R."""
    (column_basis, left), (row_basis, right) = map(_orthonormalize, (Matrix(C), Matrix(R.T)))
    if not (left.size and right.size):
        return np.zeros((len(left), len(right))), float(energy > 0)
    reduced = _products.project(matrix, row_basis)
    parts = _products.map_chunks(lambda r: column_basis[r].T @ reduced[r], len(reduced), len(left))
    u, values, vt = _products.interruptibly(
        partial(np.linalg.svd, full_matrices=False), reduce(np.add, parts)
    )
    u, vt = u[:, :rank] * values[:rank], vt[:rank]
    missed = energy - np.square(values[:rank]).sum()
    if missed < 1e-6 * energy:  # that difference has lost its digits
        missed = _measure_error(matrix, column_basis @ u, row_basis @ vt.T, missed)
    return (left @ u) @ (right @ vt.T).T, float(np.sqrt(max(missed, 0) / energy))


def _measure_error(matrix: Matrix, left: Floats, right: Floats, estimate: float) -> float:
    """The sum of the squares of X - left @ right.T, unless X is too large to make dense in turns."""
    if matrix.is_sparse and matrix.n_rows * matrix.n_columns > 50 * matrix.data.nnz + 10**7:
        return estimate

    def of_chunk(rows: slice) -> float:
        rest = np.asarray(left[rows] @ right.T - matrix.data[rows]).ravel()
        return rest @ rest

    return sum(_products.map_chunks(of_chunk, matrix.n_rows, matrix.n_columns))


def _parts(matrix: Any) -> tuple[AnyArray, AnyArray, Integers]:
    return matrix.data, matrix.indices, matrix.indptr.astype(np.int64)
