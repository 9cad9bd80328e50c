from collections.abc import Callable, Sequence
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if

from pyminer._checks import check_choice, check_int, check_seed
from pyminer._matrices import Matrix, stack
from pyminer._model import Method, Model, fitting, querying, updating
from pyminer._state import Optional, Value
from pyminer._summary import count
from pyminer._targets import encode_classes
from pyminer._types import AnyArray, Floats, Integers
from pyminer.submodular import FacilityLocation

_CANDIDATES_PER_PICK, _MOST_CANDIDATES = 5, 5000


def _estimator_has(method: str) -> Callable[[Method], Method]:
    return available_if(lambda self: hasattr(self.estimator, method))


class ActiveLearner(ClassifierMixin, MetaEstimatorMixin, Model):
    """Choose the rows whose labels will teach a classifier most.

    Parameters
    ----------
    estimator
        Any scikit-learn classifier or pipeline with `decision_function` or `predict_proba`. A copy
        of it is fitted to all labels so far whenever some are added.
    strategy
        "uncertainty" asks for the rows whose two best classes are closest. "informative" asks for
        a batch that represents the five times as many most uncertain rows, so its rows differ.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the choice until two classes have been seen.

    Attributes
    ----------
    estimator_
        The fitted copy, or None until two classes have been seen.
    n_labels_ : int

    Examples
    --------
    >>> from pyminer.linear import LogisticRegression
    >>> pool = [[0], [2], [5], [7], [9], [10]]
    >>> learner = ActiveLearner(LogisticRegression()).partial_fit([[0], [10]], ["low", "high"])
    >>> learner.query(pool, 2)
    array([2, 3])
    """

    _X: Any
    _y: AnyArray
    _state = {"estimator_": Optional(Value(object)), "_X": Value(object), "_y": Value(np.ndarray)}

    def __init__(
        self,
        estimator: Any,
        *,
        strategy: str = "uncertainty",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Forget all labels, and start from these."""
        return self.partial_fit(X, y)

    @updating
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add labelled rows."""
        self._check_parameters()
        X = _as_indexable(X)
        codes, classes = encode_classes(y, _count(X))
        if not len(codes):
            raise ValueError("X has no rows")
        y = classes[codes]
        if "_y" in self.__dict__:
            if (y.dtype.kind in "fiub") != (self._y.dtype.kind in "fiub"):
                raise TypeError(f"y holds {y[0]!r}, but the earlier labels are like {self._y[0]!r}")
            X, y = _join([self._X, X]), np.concatenate([self._y, y])
        else:
            X = _safe_indexing(X, np.arange(len(y)))  # a copy, as the user may change theirs
        self._X, self._y = X, y
        self.estimator_ = clone(self.estimator).fit(X, y) if (y != y[0]).any() else None
        return self

    def query(self, pool: Any, k: int = 1) -> Integers:
        """Return the numbers of the k rows of `pool` to label next, the most useful first.

        A row that equals a labelled one comes last, so the same pool can be passed each time.
        """
        seed = self._check_parameters()
        pool = _as_indexable(pool)
        k = min(check_int("k", k, 0), _count(pool))
        if k == 0:
            return np.empty(0, np.int64)
        with self._monitor():
            has_model = self.__dict__.get("estimator_") is not None
            gaps = (
                self._gaps(pool) if has_model else np.random.default_rng(seed).random(_count(pool))
            )
            order = np.argsort(gaps, kind="stable")
            if self.strategy == "uncertainty":
                return self._first_new(pool, order, k, distinct=False)[0]
            n_wanted = max(min(_CANDIDATES_PER_PICK * k, _MOST_CANDIDATES), k + k // 2)
            candidates, n_new = self._first_new(pool, order, n_wanted, distinct=True)
            if n_new <= k:
                return candidates[:k]
            features = self._features(_safe_indexing(pool, candidates[:n_new]))
            if features is None:
                return candidates[:k]
            # The more uncertain a candidate, the more it matters that a pick is near it.
            weights = np.linspace(2, 1, n_new)
            return candidates[
                FacilityLocation(k, metric="euclidean").fit(features, weights=weights).selected_
            ]

    @property
    def n_labels_(self) -> int:
        return len(self.__dict__.get("_y", ()))

    @property
    def classes_(self) -> AnyArray:
        return self._model().classes_

    @querying
    def predict(self, X: Any) -> Any:
        return self._model().predict(X)

    @_estimator_has("predict_proba")
    @querying
    def predict_proba(self, X: Any) -> Any:
        return self._model().predict_proba(X)

    @_estimator_has("decision_function")
    @querying
    def decision_function(self, X: Any) -> Any:
        return self._model().decision_function(X)

    def _facts(self) -> str:
        return count(self.n_labels_, "label")

    def _model(self) -> Any:
        if self.estimator_ is None:
            raise NotFittedError("This ActiveLearner has seen only one class. Add more labels.")
        return self.estimator_

    def _check_parameters(self) -> int:
        scores = any(hasattr(self.estimator, m) for m in ("decision_function", "predict_proba"))
        if not (scores and is_classifier(self.estimator)):
            raise TypeError(
                "estimator must be a classifier with decision_function or predict_proba, "
                f"got {self.estimator!r}"
            )
        check_choice("strategy", self.strategy, ("uncertainty", "informative"))
        return check_seed(self.random_state)

    def _gaps(self, pool: Any) -> Floats:
        """How far each row's best class is ahead of its second."""
        model = self._model()
        has_probabilities = hasattr(model, "predict_proba")
        scores = np.asarray(
            (model.predict_proba if has_probabilities else model.decision_function)(pool)
        )
        if scores.ndim == 1:
            return abs(scores)
        second, best = np.partition(scores, -2, axis=1)[:, -2:].T
        return best - second

    def _first_new(
        self, pool: Any, order: Integers, n: int, distinct: bool
    ) -> tuple[Integers, int]:
        """Return n rows of `order`, those that are not labelled first, and how many those are."""
        seen = set(_fingerprints(self._X)) if "_X" in self.__dict__ else set()
        new: list[int] = []
        passed: list[int] = []
        step = max(2 * n, 256)
        for start in range(0, len(order), step):
            rows = order[start : start + step]
            for row, key in zip(
                rows.tolist(), _fingerprints(_safe_indexing(pool, rows)), strict=True
            ):
                (passed if key in seen else new).append(row)
                if distinct:
                    seen.add(key)
            if len(new) >= n:
                break
        return np.array((new + passed)[:n], np.int64), min(len(new), n)

    def _features(self, rows: Any) -> Any:
        """The rows as the classifier sees them, on one scale, or None if they are not numbers."""
        model = self.__dict__.get("estimator_")
        if isinstance(model, Pipeline) and len(model) > 1:
            rows = model[:-1].transform(rows)
        try:
            matrix = Matrix(rows)
        except (TypeError, ValueError):
            return None
        if matrix.is_sparse:
            return matrix.data
        return np.nan_to_num(StandardScaler().fit_transform(matrix.data))


def _as_indexable(X: Any) -> Any:
    if sparse.issparse(X):
        return Matrix(X).data
    if isinstance(X, str) or not hasattr(X, "__len__"):
        raise TypeError(f"expected rows as an array, a frame or a list, got {X!r:.60}")
    return list(X) if isinstance(X, tuple) else X


def _count(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _join(parts: Sequence[Any]) -> Any:
    if all(hasattr(part, "columns") for part in parts):
        return nw.concat([nw.from_native(part) for part in parts]).to_native()
    if all(isinstance(part, list) for part in parts):
        return [row for part in parts for row in part]
    return stack([part if sparse.issparse(part) else np.asarray(part) for part in parts])


def _fingerprints(X: Any) -> list[Any]:
    """Values that are equal for equal rows."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=float).sorted_indices()
        X.eliminate_zeros()
        ends = zip(X.indptr[:-1], X.indptr[1:], strict=True)
        return [(*X.indices[a:b].tolist(), X.data[a:b].tobytes()) for a, b in ends]
    if isinstance(X, list) and all(isinstance(row, str | dict) for row in X):
        return list(map(repr, X))
    cells = np.asarray(X)
    if cells.dtype.kind in "fiub":
        return [row.tobytes() for row in cells.astype(float).reshape(len(cells), -1)]
    return list(map(repr, np.where(pd.isna(cells), np.array(None), cells).tolist()))
