"""Scores, classes and probabilities from coefficients. Workers run this too."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from pyminer._labels import Column, as_arrow, as_column
from pyminer._matrices import Matrix
from pyminer._native import linear as native
from pyminer._types import AnyArray, Floats
from pyminer.data.row_batches import RowBatch

Output: TypeAlias = Literal["score", "prediction", "probability", "log_probability"]


class Scorer(NamedTuple):
    name: str
    weights: Floats
    intercepts: Floats
    classes: AnyArray

    def score(self, matrix: Matrix) -> Floats:
        require_width(self.name, matrix, self.weights.shape[1])
        weights, intercepts = (np.ascontiguousarray(part, float) for part in self[1:3])
        scores = native.scores(matrix.view, weights, intercepts)
        if scores is None:
            matrix.require_finite()
            raise ValueError("a score overflows: the features or the coefficients are too large")
        return scores

    def score_batch(self, batch: pa.RecordBatch) -> Floats:
        return self.score(Matrix(RowBatch.from_arrow(batch).X))

    def convert(self, output: Output, scores: Floats) -> AnyArray:
        n_models = len(self.intercepts)
        if output == "prediction":
            return self.classes.take(native.best_classes(scores, n_models))
        if output == "probability":
            return native.probabilities(scores, n_models).reshape(-1, len(self.classes))
        if output == "score":
            return scores if n_models == 1 else scores.reshape(-1, n_models)
        sides = (
            np.column_stack([-scores, scores]) if n_models == 1 else scores.reshape(-1, n_models)
        )
        logs = -np.logaddexp(0, -sides)
        return logs if n_models == 1 else logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)

    def as_columns(self, outputs: list[Output], scores: Floats) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        for output in outputs:
            result = self.convert(output, scores)
            if result.ndim == 1:
                columns[output] = as_column(result)
            else:
                names = [f"{output}_{label}" for label in self.classes.tolist()]
                columns |= zip(names, map(as_column, result.T), strict=True)
        return columns

    def as_batch(self, outputs: list[Output], scores: Floats) -> pa.RecordBatch:
        columns = self.as_columns(outputs, scores)
        return pa.record_batch({name: as_arrow(c, name) for name, c in columns.items()})


def require_width(name: str, matrix: Matrix, width: int) -> None:
    if matrix.n_columns != width:
        raise ValueError(
            f"X has {matrix.n_columns} features, but {name} is expecting {width} features as input"
        )
