"""All that LinearSVM and LogisticRegression share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from pyminer import _targets
from pyminer._checks import check_bool, check_choice, check_float, check_int, check_seed
from pyminer._matrices import Matrix
from pyminer._model import Model, fitting, querying, updating
from pyminer._native import linear as native
from pyminer._state import Array, Optional, Value
from pyminer._summary import count
from pyminer._tables import Table, make_table
from pyminer._types import Floats
from pyminer.data import model_inputs
from pyminer.data.row_batches import RowBatch
from pyminer.data.rows import Rows
from pyminer.linear._partitioned import PartitionedExamples, Survey
from pyminer.linear._passes import Examples, Task
from pyminer.linear._progress import Progress
from pyminer.linear._scorer import Output, Scorer, require_width
from pyminer.linear._sgd import SgdState
from pyminer.linear._solve import SOLVERS, Settings, solve

# A class without weight has no finite optimum. This makes its loss vanish beside the others'.
_NEVER = -100.0


class LinearClassifier(ClassifierMixin, Model):
    _takes_arrays = True
    _logistic: ClassVar[bool]
    _state = {
        "classes_": Array(np.generic, "n_classes"),
        "coef_": Array(np.floating, "n_models", "n_features"),
        "intercept_": Array(np.floating, "n_models"),
        **model_inputs.STATE,
        "_backend": Optional(Value(str)),
        # From fit:
        "_history": Optional(Array(np.float64, "n_epochs", 2)),
        "_n_rows": Optional(Value(int)),
        # From partial_fit:
        "_clock": Optional(Array(np.float64, native.CLOCK_FIELDS)),
        "_moments": Optional(Array(np.float64, native.COLUMN_FIELDS, "n_features")),
        "_iterates": Optional(Array(np.float64, "n_models", "n_coefficients")),
    }

    def __init__(
        self,
        C: float = 1.0,
        *,
        solver: str = "auto",
        tol: float | None = 1e-3,
        max_epochs: int = 1000,
        batch_size: int = 256,
        fit_intercept: bool = True,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.solver = solver
        self.tol = tol
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a matrix or a frame and its classes, or from `Rows` that have a target.

        Beside a frame or a path, a string y names the column of classes.
        """
        settings = self._check_settings()
        rows, y = model_inputs.as_rows(X, y)
        with self._examples(X, rows, y, sample_weight, settings.seed) as (data, totals):
            positives = range(len(totals) == 2, len(totals))
            tasks = [Task(at, self._logistic, bool(self.fit_intercept)) for at in positives]
            solvable = [task for task in tasks if totals[task.positive] or not task.fit_intercept]
            found = solve(data, solvable, settings)
        self.coef_ = np.zeros((len(tasks), data.n_features))
        self.intercept_ = np.full(len(tasks), _NEVER)
        for progress in found:
            at = progress.task.positive - positives[0]
            self.coef_[at], self.intercept_[at] = (
                progress.coefficients[:-1],
                progress.coefficients[-1],
            )
        # A class that has finished counts with its last values.
        n_epochs = max(len(progress.history) for progress in found)
        padded = [p.history + p.history[-1:] * (n_epochs - len(p.history)) for p in found]
        self._history, self._n_rows = np.sum(padded, axis=0), data.n_rows
        self._backend = rows.backend if rows else "pandas"
        self.__dict__.update(model_inputs.describe(rows, data.n_features))
        self._warn_unless_converged(found)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Take one step of averaged SGD for each row, in order, whatever the solver.

        The first call needs `classes`, unless its rows hold all of them.
        """
        if type(X) is not np.ma.MaskedArray and sample_weight is None and "_clock" in self.__dict__:
            labels = (
                y.tolist() if type(y) is np.ndarray and len(y.shape) == 1 and len(y) < 999 else y
            )
            if type(labels) is list and (classes is None or self._has_classes(classes)):
                with self._lock:
                    state = self._clock, self._moments, self._iterates, self.coef_, self.intercept_
                    if native.learn_small(X, labels, *self._online_settings(), state):
                        return self
        return self._learn_online(X, y, classes, sample_weight)

    def decision_function(self, X: Any) -> Any:
        """Return each row's score, or with more than two classes, one for each class."""
        return self._apply("score", X)

    def predict(self, X: Any) -> Any:
        """Return each row's class. A Spark or Dask frame gives a frame on that engine."""
        if type(X) is not np.ma.MaskedArray:
            best = native.score_small(X, self.coef_, self.intercept_, True)
            if best is not None:
                return self.classes_.take(best)
        return self._apply_anywhere("prediction", X)

    def predict_table(self, X: Any, *, scores: bool = False, probabilities: bool = False) -> Table:
        """Return a table of the column "prediction", then scores and probabilities if asked for."""
        if probabilities and not self._logistic:
            raise ValueError("probabilities need a logistic model")
        wanted: dict[Output, bool] = {
            "prediction": True,
            "score": scores,
            "probability": probabilities,
        }
        outputs = [output for output, is_wanted in wanted.items() if is_wanted]
        found, rows = self._score(X, outputs)
        if not isinstance(found, np.ndarray):
            return found
        columns = self._scorer().as_columns(outputs, found)
        return make_table(columns, rows.backend if rows else "pandas")

    @property
    def objective_(self) -> float:
        return float(self._fit_history()[-1, 0])

    @property
    def lower_bound_(self) -> float:
        return float(self._fit_history()[-1, 1])

    @property
    def n_iter_(self) -> int:
        return len(self._fit_history())

    @property
    def history_(self) -> Table:
        objective, bound = self._fit_history().T
        columns = {"epoch": np.arange(len(bound)) + 1, "objective": objective, "lower_bound": bound}
        return make_table(columns, self._backend)

    def _facts(self) -> str:
        return f"{count(len(self.classes_), 'class', 'classes')}, {count(self.n_features_in_, 'feature')}"

    def _fit_history(self) -> Floats:
        self._require_fitted()
        return self._history

    def _set_state(self, state: Any) -> None:
        super()._set_state(state)
        if state and len(self.intercept_) != len(self.classes_) - (len(self.classes_) <= 2):
            raise ValueError("coef_ does not match classes_")

    def _check_settings(self) -> Settings:
        check_float("C", self.C, ends="(]")
        check_bool("fit_intercept", self.fit_intercept)
        return Settings(
            check_choice("solver", self.solver, SOLVERS),
            None if self.tol is None else check_float("tol", self.tol, ends="(]"),
            check_int("max_epochs", self.max_epochs),
            check_int("batch_size", self.batch_size),
            check_seed(self.random_state),
        )

    @contextmanager
    def _examples(
        self, X: Any, rows: Rows | None, y: Any, weight: Any, seed: int
    ) -> Iterator[tuple[Examples | PartitionedExamples, Floats]]:
        """Set `classes_`, and yield the examples with the summed costs of each class."""
        if rows is None or rows.in_memory:
            matrix, y, weight = model_inputs.load(X, rows, y, weight)
            codes, self.classes_ = _targets.encode_classes(y, matrix.n_rows)
            weight = _targets.check_sample_weight(weight, matrix.n_rows)
            class_costs, totals = self._class_costs(np.bincount(codes, weight).astype(float))
            costs = class_costs.take(codes)
            yield Examples(matrix, codes, costs if weight is None else costs * weight), totals
            return
        _refuse_separate_columns(y, weight)
        batches = rows.number_batches()
        with batches.persist() as kept:
            # A cluster fills its cache at the first pass, which one worker alone has no use for.
            partitions = batches if batches.is_remote else kept
            survey = partitions.reduce(partial(Survey.of, seed), Survey.merge)
            labels = survey.labels()
            self.classes_ = _targets.as_classes(labels)
            weights = np.array([survey.weights[label] for label in labels.objects], float)
            class_costs, totals = self._class_costs(weights)
            data = PartitionedExamples(partitions, survey, labels, class_costs)
            if not data.fits_one_worker:
                data = PartitionedExamples(kept, survey, labels, class_costs)
            yield data.sample if data.sample.n_rows == data.n_rows else data, totals

    def _class_costs(self, weights: Floats) -> tuple[Floats, Floats]:
        _targets.require_two_classes(self.classes_)
        costs = float(self.C) * _targets.class_weights(self.class_weight, self.classes_, weights)
        _targets.require_two_classes(self.classes_, costs * weights)
        return costs, costs * weights

    def _warn_unless_converged(self, found: list[Progress]) -> None:
        if self.tol is not None and not all(progress.converged for progress in found):
            gap = max((p.objective - p.bound) / p.objective for p in found)
            advice = "Raise max_epochs or tol" + ", or use solver='auto'" * (self.solver != "auto")
            warnings.warn(
                f"{type(self).__name__} did not reach tol={self.tol:g} in {self.n_iter_} epochs: "
                f"its objective may be {gap:.2g} of itself above the optimum. {advice}.",
                ConvergenceWarning,
                stacklevel=4,
            )

    @updating
    def _learn_online(self, X: Any, y: Any, classes: Any, weight: Any) -> Self:
        self._check_settings()
        rows, y = model_inputs.as_rows(X, y)
        is_first = "coef_" not in self.__dict__
        if classes is not None:
            named = _targets.encode_classes(classes)[1]
            if not is_first and not self._has_classes(named):
                raise ValueError(f"classes must stay {self.classes_.tolist()!r:.200}")
            self.classes_ = named if is_first else self.classes_
        if rows is not None and not is_first:
            rows = model_inputs.as_fitted(rows, self.__dict__)
        if rows is None or rows.in_memory:
            batches = iter([model_inputs.load(X, rows, y, weight)])
        else:
            _refuse_separate_columns(y, weight)
            read = map(RowBatch.from_arrow, rows.number_batches().batches())
            batches = (model_inputs.load(batch.X, None, *batch[1:]) for batch in read)
        state = None
        for matrix, labels, weights in batches:
            matrix.require_finite()
            codes, present = _targets.encode_classes(labels, matrix.n_rows)
            if state is None:
                self.__dict__.setdefault("classes_", present)
                state = self._online_state(rows, matrix.n_columns)
            require_width(type(self).__name__, matrix, self.n_features_in_)
            known, task = self._online_settings()
            if unknown := [label for label in present.tolist() if label not in known]:
                raise ValueError(
                    f"unknown class {unknown[0]!r}: name all classes in the first call"
                )
            numbers, costs = map(np.array, zip(*map(known.get, present.tolist()), strict=True))
            weights = _targets.check_sample_weight(weights, matrix.n_rows)
            costs = costs[codes] * (1 if weights is None else weights)
            native.sgd_online((matrix.view, numbers.astype(np.int32)[codes], costs), task, state)
        if state is None:
            raise ValueError("the data has no rows")
        if not all(np.isfinite(part).all() for part in state):
            raise ValueError("the steps overflow: scale the features down")
        self._clock, self._moments, self._iterates, self.coef_, self.intercept_ = state
        self.__dict__.pop("_history", None)  # it described other coefficients
        return self

    def _online_state(self, rows: Rows | None, width: int) -> SgdState:
        """A copy to work on."""
        if "_clock" in self.__dict__:
            parts = self._clock, self._moments, self._iterates, self.coef_, self.intercept_
            return SgdState(*(np.array(part, float, order="C") for part in parts))
        if "coef_" in self.__dict__:
            return SgdState.starting_at(self.coef_, self.intercept_, self._n_rows)
        if len(self.classes_) < 2:
            raise ValueError("partial_fit has seen only one class: pass all of them as classes=")
        self.__dict__.update(model_inputs.describe(rows, width))
        n_models = len(self.classes_) - (len(self.classes_) == 2)
        return SgdState.starting_at(np.zeros((n_models, width)), np.zeros(n_models))

    def _online_settings(self) -> tuple[dict[Any, tuple[int, float]], Task]:
        """Each label's number and cost, and the first task. They are kept while parameters stay."""
        weight = self.class_weight
        key = self.C, self.fit_intercept, dict(weight) if isinstance(weight, dict) else weight
        kept = self._kept_settings
        if not kept or kept[0] != key:
            self._check_settings()
            costs = float(self.C) * _targets.class_weights(weight, self.classes_, None)
            known = dict(zip(self.classes_.tolist(), enumerate(costs.tolist()), strict=True))
            task = Task(int(len(known) == 2), self._logistic, bool(self.fit_intercept))
            kept[:] = key, (known, task)
        return kept[1]

    @cached_property
    def _kept_settings(self) -> list[Any]:
        return []

    def _has_classes(self, classes: Any) -> bool:
        labels = classes.tolist() if isinstance(classes, np.ndarray) else classes
        return isinstance(labels, list | tuple) and self.classes_.tolist() == list(labels)

    def _scorer(self) -> Scorer:
        return Scorer(type(self).__name__, self.coef_, self.intercept_, self.classes_)

    def _apply(self, output: Output, X: Any) -> Any:
        if type(X) is not np.ma.MaskedArray:
            scores = native.score_small(X, self.coef_, self.intercept_, False)
            if scores is not None:
                return self._scorer().convert(output, scores)
        return self._apply_anywhere(output, X)

    def _apply_anywhere(self, output: Output, X: Any) -> Any:
        found = self._score(X, [output])[0]
        return self._scorer().convert(output, found) if isinstance(found, np.ndarray) else found

    @querying
    def _score(self, X: Any, outputs: list[Output]) -> tuple[Any, Rows | None]:
        """Return the scores, or for Spark and Dask a frame of the outputs, and X as `Rows`."""
        scorer, rows = self._scorer(), model_inputs.as_rows(X)[0]
        if rows is None:
            return scorer.score(Matrix(X)), None
        rows = model_inputs.as_fitted(rows, self.__dict__)
        if rows.in_memory:
            return scorer.score(rows.load_numbers()[0]), rows
        batches = rows.number_batches()
        if batches.is_remote:
            example = scorer.as_batch(outputs, self.intercept_.astype(float))
            results = batches.map_batches(lambda b: scorer.as_batch(outputs, scorer.score_batch(b)))
            return results.to_frame(example.schema), rows
        return np.concatenate([np.empty(0), *map(scorer.score_batch, batches.batches())]), rows


def _refuse_separate_columns(y: Any, weight: Any) -> None:
    if y is not None or weight is not None:
        raise ValueError(
            "rows that are not in memory must hold their own classes and weights: "
            "pass Rows(data, target=..., weight=...)"
        )
