"""What trees and forests share: fitting, predicting, and the difference between classes and numbers."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags

from pyminer import _targets
from pyminer._labels import Labels
from pyminer._matrices import Matrix
from pyminer._model import Model, fitting, querying
from pyminer._sparse import is_sparse
from pyminer._state import Array, Offsets, Optional, Value
from pyminer._summary import count
from pyminer._tables import Table, backend_of, make_table
from pyminer._types import Floats
from pyminer.data import model_inputs
from pyminer.data.rows import Rows
from pyminer.tree import _features, _growth, _planet, _training
from pyminer.tree._after_growth import Training, fit_linear_leaves, score_out_of_bag
from pyminer.tree._features import Raw
from pyminer.tree._growth import FEATURE, GAIN, VALUES, Examples, Forest, Trees
from pyminer.tree._parameters import Parameters
from pyminer.tree._prediction import LinearLeaves, Voter
from pyminer.tree._questions import Output, Question, answer_batch, as_batch, as_columns
from pyminer.tree._survey import Survey


class TreeModel(Model):
    _takes_arrays = True
    _state = {
        **model_inputs.STATE,
        "_categories": Value(list),
        "_links": Array(np.int32, "n_nodes", 4),
        "_numbers": Array(np.float64, "n_nodes", "n_numbers"),
        "_subsets": Array(np.uint64, "n_subsets", 4),
        "_starts": Offsets("n_trees", "n_nodes"),
        "max_features_": Value(int),
        "_centres": Optional(Array(np.float64, "n_features")),
        "_lines": Optional(Array(np.float64, "n_leaves", "n_coefficients")),
        "oob_score_": Optional(Value(float)),
        "_out_of_bag": Optional(Array(np.float64, "n_rows", "n_values")),
    }

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a matrix or a frame and its target, or from `Rows` that have one.

        Beside a frame or a path, a string y names the target's column.
        """
        parameters = Parameters(self, is_classifier(self))
        rows, y = _as_rows(X, y)
        if rows is None or rows.in_memory:
            training, survey, totals = self._read_in_memory(X, rows, y, sample_weight)
        elif y is None and sample_weight is None:
            training, survey, totals = self._read_in_passes(rows)
        else:
            raise ValueError("rows that are not in memory must hold their own target and weights")
        self.__dict__.update(model_inputs.describe(rows, len(self._categories)))
        plan = parameters.plan(survey, totals)
        if isinstance(training, Examples):
            forest = _growth.grow(training, plan)
        else:
            forest = _planet.grow_in_passes(training, plan, survey.n_rows)
        (self._links, self._numbers, self._subsets, _), self._starts = forest
        self.max_features_ = plan.problem.max_features
        if parameters.is_linear:
            voter = Voter(forest, self._categories)
            self._centres, self._lines = fit_linear_leaves(
                training, voter, plan.problem, survey.sample, parameters.ridge
            )
        voter = self._voter  # made now, so that predicting changes no attribute
        if parameters.scores_out_of_bag:
            self.oob_score_, self._out_of_bag = score_out_of_bag(training, voter, plan.problem)
        return self

    @querying
    def predict_table(self, X: Any, *, probabilities: bool = False) -> Table:
        """Return a table of the column "prediction", and then a probability for each class if asked."""
        if probabilities and not is_classifier(self):
            raise ValueError("probabilities need a classifier")
        found = self._answers(
            ("prediction", "probability") if probabilities else ("prediction",), X
        )
        if not isinstance(found, dict):
            return found
        return make_table(as_columns(found, self.__dict__.get("classes_")), backend_of(X))

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity, averaged over the trees."""
        self._require_fitted()
        trees = np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))
        gains = self._numbers[:, GAIN]
        shares = np.divide(
            gains, np.bincount(trees, gains)[trees], np.zeros(len(gains)), where=gains > 0
        )
        sums = np.bincount(self._links[:, FEATURE] + 1, shares, self.n_features_in_ + 1)[1:]
        return sums / (sums.sum() or 1)

    @property
    def n_outputs_(self) -> int:
        self._require_fitted()
        return 1

    @property
    def _names(self) -> Sequence[Any]:
        return self.__dict__.get("feature_names_in_", range(self.n_features_in_))

    @cached_property
    def _voter(self) -> Voter:
        self._require_fitted()
        trees = Trees(self._links, self._numbers, self._subsets, self._numbers.shape[1] - VALUES)
        linear = LinearLeaves(self._centres, self._lines) if "_lines" in self.__dict__ else None
        return Voter(Forest(trees, self._starts), self._categories, linear)

    def _facts(self) -> str:
        return f"{count(len(self._starts) - 1, 'tree')}, {count(len(self._links), 'node')}"

    def _set_state(self, state: Any) -> None:
        super()._set_state(state)
        if state:
            n_values = len(state["classes_"]) if "classes_" in state else 1
            is_whole = (
                len(self._categories) == self.n_features_in_
                and self._numbers.shape[1] == VALUES + n_values
            )
            if not is_whole or not all(
                isinstance(labels, Labels | None) for labels in self._categories
            ):
                raise ValueError("the trees do not match their features or classes")
            self._voter.predictor  # noqa: B018 (making it checks the trees)

    def _read_in_memory(
        self, X: Any, rows: Rows | None, y: Any, weight: Any
    ) -> tuple[Training, Survey, Floats | None]:
        raw = Raw(_features.as_numbers(X), None, None) if rows is None else Raw.load(rows)
        if raw.weight is not None and weight is not None:
            raise ValueError("the rows have a column of weights, so leave out sample_weight")
        if rows is not None:
            _features.require_exact(raw.features, rows.feature_names)
        elif not is_sparse(X):
            _features.require_exact(np.asarray(X), None)
        matrix, found = _features.split_categories(raw.features)
        if getattr(self, "leaf", None) == "linear":
            matrix = _features.dense(matrix)
        model_inputs.require_cells(Matrix(matrix))
        _features.require_no_infinity(
            matrix, (rows and rows.feature_names) or range(matrix.shape[1])
        )
        weight = _targets.check_sample_weight(
            raw.weight if weight is None else weight, matrix.shape[0]
        )
        target = self._encode_target(raw.target if y is None else y, matrix.shape[0])
        survey = Survey.of(matrix, found, target, weight)
        self._categories = survey.ranked_categories()
        _features.fill_categories(matrix, found, self._categories)
        targets = target[0].astype(float) if isinstance(target, tuple) else target
        class_weights, totals = self._weigh_classes(survey)
        return (
            Examples(matrix, targets, _training.weigh(weight, targets, class_weights)),
            survey,
            totals,
        )

    def _read_in_passes(self, rows: Rows) -> tuple[Training, Survey, Floats | None]:
        partitions = rows.partitions()
        survey, starts = _training.survey_partitions(
            partitions, rows.feature_names, is_classifier(self)
        )
        self._categories = survey.ranked_categories()
        classes = survey.classes.labels if survey.classes else None
        if classes is not None:
            _targets.check_classes(classes)
            self.classes_ = _targets.as_classes(classes)
        class_weights, totals = self._weigh_classes(survey)
        return (
            _training.encode_partitions(
                partitions, starts, self._categories, classes, class_weights
            ),
            survey,
            totals,
        )

    def _encode_target(self, y: Any, n_rows: int) -> Any:
        raise NotImplementedError

    def _weigh_classes(self, survey: Survey) -> tuple[Floats, Floats | None]:
        """Return the weight of a row of each class, and the total weight of each class."""
        if survey.classes is None:
            return np.ones(1), None
        weights = _targets.class_weights(self.class_weight, self.classes_, survey.classes.totals)
        return weights, weights * survey.classes.totals

    @querying
    def _apply(self, output: Output, X: Any) -> Any:
        found = self._answers((output,), X)
        return found[output] if isinstance(found, dict) else found

    def _answers(self, outputs: Sequence[Output], X: Any) -> Any:
        """Return an array for each output, or for a Spark or Dask frame a frame on that engine."""
        rows = _as_rows(X)[0]
        question = Question(
            self._voter, type(self).__name__, self._names, outputs, self.__dict__.get("classes_")
        )
        if rows is not None:
            texts = {
                at for at, known in enumerate(self._categories) if known and known.label_type is str
            }
            rows = model_inputs.as_fitted(rows, self.__dict__).with_text(texts)
        if rows is None or rows.in_memory:
            return question.ask(
                _features.as_numbers(X) if rows is None else Raw.load(rows).features
            )
        partitions, example = rows.partitions(), question.answer(np.zeros((1, self.n_features_in_)))
        if not partitions.is_remote:
            parts = [question.ask(Raw.of_batch(batch).features) for batch in partitions.batches()]
            return {
                name: np.concatenate([example[name][:0], *(part[name] for part in parts)])
                for name in outputs
            }
        answers = partitions.map_batches(partial(answer_batch, partitions.broadcast(question)))
        return answers.to_frame(as_batch(example, question.classes).schema)


class Classifier(ClassifierMixin, TreeModel):
    _state = {**TreeModel._state, "classes_": Array(np.generic, "n_classes")}

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class. A Spark or Dask frame gives a frame on that engine."""
        best = self._voter.class_of_one(X)
        return (
            self._apply("prediction", X) if best is None else self.classes_[best : best + 1].copy()
        )

    def predict_proba(self, X: Any) -> Any:
        """Return the share of each of `classes_` in each row's leaf, averaged over the trees."""
        shares = self._voter.values_of_one(X)
        return self._apply("probability", X) if shares is None else shares[None]

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def n_classes_(self) -> int:
        self._require_fitted()
        return len(self.classes_)

    def _encode_target(self, y: Any, n_rows: int) -> Any:
        codes, self.classes_ = _targets.encode_classes(y, n_rows)
        return codes, Labels.range(len(self.classes_))


class Regressor(RegressorMixin, TreeModel):
    def predict(self, X: Any) -> Any:
        """Return a number for each row. A Spark or Dask frame gives a frame on that engine."""
        value = self._voter.values_of_one(X)
        return self._apply("prediction", X) if value is None else value

    def _encode_target(self, y: Any, n_rows: int) -> Any:
        targets = _training.numeric_target(_targets.one_column(y))
        if len(targets) != n_rows:
            raise ValueError(
                f"X and y have inconsistent numbers of rows: {n_rows} and {len(targets)}"
            )
        return targets


def _as_rows(X: Any, y: Any = None) -> tuple[Rows | None, Any]:
    """Unlike other models of arrays, trees also take arrays and lists that hold text or dates."""
    rows, y = model_inputs.as_rows(X, y)
    if isinstance(X, np.ndarray):
        has_text = X.ndim == 2 and X.dtype.kind in "OUSM" and X.size > 0
    else:
        first_rows = X[:100] if isinstance(X, list) else []
        has_text = any(
            isinstance(row, list | tuple) and str in map(type, row) for row in first_rows
        )
    return Rows(X) if rows is None and has_text else rows, y
