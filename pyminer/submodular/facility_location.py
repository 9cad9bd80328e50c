import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from pyminer._checks import check_choice
from pyminer._config import require_memory
from pyminer._model import fitting
from pyminer._native import submodular as native
from pyminer._types import AnyArray, Floats
from pyminer.submodular._amounts import match_weights
from pyminer.submodular._features import RowSelector, entries_of, read_features
from pyminer.submodular._selector import ignoring_y
from pyminer.submodular.objective import Objective

Maker: TypeAlias = Callable[[], native.Objective]


class FacilityLocationObjective(Objective):
    """The weighted sum, over points, of the similarity to the most similar chosen row.

    The arguments are those of `FacilityLocation` and its `fit`.

    >>> FacilityLocationObjective([[1, 0], [2, 0], [0, 1]])([0])
    2.0
    """

    def __init__(self, X: Any, weights: Any = None, *, metric: str = "cosine") -> None:
        prepare = _METRICS[check_choice("metric", metric, list(_METRICS))]
        matrix, self._candidates, columns = read_features(X)
        if metric != "precomputed":
            size = 12 * matrix.nnz if sparse.issparse(matrix) else matrix.nbytes
            require_memory(2 * size, "Two copies of X", "Pass a sample, or raise memory_limit.")
        points = columns if metric == "precomputed" else self._candidates
        self._make = prepare(matrix, match_weights(weights, points, "point"))

    def _native(self) -> native.Objective:
        return self._make()


class FacilityLocation(RowSelector):
    """Choose the rows that represent all rows best, without a matrix of their similarities.

    The value is the sum, over all points, of the similarity to the most similar chosen one. A
    negative similarity counts as 0. Time grows with the square of the points, and memory linearly.

    Parameters
    ----------
    metric
        "cosine"; "euclidean", where the similarity is twice the largest distance of a point from
        the mean, minus the distance, which makes this k-medoids; or "precomputed", where X[i, j] is
        the similarity (not the distance) of candidate i to point j, dense or sparse.
    k, budget, optimizer, epsilon, n_jobs, random_state
        As for `MaxCoverage`, whose attributes it also has.

    Examples
    --------
    >>> points = [[0, 0], [1, 0], [2, 0], [50, 0], [51, 0], [52, 0], [53, 0], [54, 0]]
    >>> FacilityLocation(2, metric="euclidean").fit_transform(points)
    [[50, 0], [1, 0]]
    """

    def __init__(
        self,
        k: int | None = 10,
        *,
        metric: str = "cosine",
        budget: float | None = None,
        optimizer: str = "lazy",
        epsilon: float = 0.01,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            k,
            budget=budget,
            optimizer=optimizer,
            epsilon=epsilon,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.metric = metric

    @ignoring_y
    @fitting
    def fit(self, X: Any, weights: Any = None, costs: Any = None) -> Self:
        """Choose among the rows of X, a `Rows` or anything that makes one.

        `weights` says how much each point counts. Dense float32 rows are compared in float32.
        """
        greedy = self._greedy()
        return self._select(
            greedy, FacilityLocationObjective(X, weights, metric=self.metric), costs
        )


def _cosine(matrix: Any, weights: Floats) -> Maker:
    # Each row's largest value goes first, so that no square overflows or vanishes.
    matrix = _own_if_sparse(matrix)
    matrix = _divide_rows(matrix, _flat(abs(matrix).max(axis=1)))
    return _among(_divide_rows(matrix, np.sqrt(_squares(matrix))), False, 1.0, weights)


def _euclidean(matrix: Any, weights: Floats) -> Maker:
    # A power of two keeps the squares in range, and changes no digit.
    exponent = min(max(math.frexp(abs(matrix).max())[1], np.finfo(matrix.dtype).minexp), 1023)
    matrix = _own_if_sparse(matrix) * 2.0**-exponent
    mean = _flat(matrix.mean(axis=0, dtype=np.float64))
    if sparse.issparse(matrix):
        squares = abs(_squares(matrix) - 2 * (matrix @ mean) + np.square(mean).sum())
    else:
        squares = _squares(matrix - mean)
    return _among(matrix, True, 2 * math.sqrt(squares.max()), np.ldexp(weights, exponent))


def _precomputed(matrix: Any, weights: Floats) -> Maker:
    highest = float(matrix.max())
    if highest <= 0 and matrix.min() < 0:
        raise ValueError("X holds no positive similarity: add a constant to negated distances")
    if sparse.issparse(matrix):
        return partial(native.best_reward, *entries_of(matrix), weights)
    is_single = matrix.dtype == np.float32
    make = native.facilities_from_float32 if is_single else native.facilities_from_float64
    return partial(make, np.require(matrix, requirements=["C", "A"]), len(matrix), highest, weights)


_METRICS = {"cosine": _cosine, "euclidean": _euclidean, "precomputed": _precomputed}


def _among(matrix: Any, is_distance: bool, highest: float, weights: Floats) -> Maker:
    measure = is_distance, highest, weights
    if sparse.issparse(matrix):
        rows, values = entries_of(matrix)
        return partial(native.facilities_among_sparse, rows, values, matrix.shape[1], *measure)
    is_single = matrix.dtype == np.float32
    make = native.facilities_among_float32 if is_single else native.facilities_among_float64
    return partial(make, np.ascontiguousarray(matrix), len(matrix), *measure)


def _own_if_sparse(matrix: Any) -> Any:
    return (
        sparse.csr_array(matrix, dtype=np.float64, copy=True) if sparse.issparse(matrix) else matrix
    )


def _flat(values: Any) -> AnyArray:
    return (values.toarray() if sparse.issparse(values) else np.asarray(values)).ravel()


def _squares(matrix: Any) -> AnyArray:
    return _flat((matrix * matrix).sum(axis=1))


def _divide_rows(matrix: Any, divisors: AnyArray) -> Any:
    """A row of zeros stays so. A sparse matrix is changed in place."""
    divisors = np.where(divisors > 0, divisors, 1)
    if not sparse.issparse(matrix):
        return matrix / divisors[:, None]
    matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
    return matrix
