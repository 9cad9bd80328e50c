"""From the user's features to the arrays and columns that a fitted model returns."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from pyminer._labels import Column, as_arrow, as_column
from pyminer._types import AnyArray
from pyminer.engines.partitions import Broadcast
from pyminer.tree._features import Features, Raw, as_matrix
from pyminer.tree._prediction import Voter

Output = Literal["prediction", "probability", "leaf", "leaves"]


class Question(NamedTuple):
    voter: Voter
    model: str
    names: Sequence[Any]
    outputs: Sequence[Output]
    classes: AnyArray | None

    def ask(self, features: Features) -> dict[Output, AnyArray]:
        width = len(features) if isinstance(features, list) else features.shape[1]
        if width != len(self.names):
            raise ValueError(
                f"X has {width} features, but {self.model} is expecting {len(self.names)} features as input."
            )
        return self.answer(as_matrix(features, self.voter.categories, self.names))

    def answer(self, X: AnyArray) -> dict[Output, AnyArray]:
        if self.outputs[0] in ("leaf", "leaves"):
            starts = self.voter.forest.starts[:-1]
            nodes = (
                self.voter.predictor.apply(X, 0, len(starts)).reshape(X.shape[0], len(starts))
                - starts
            )
            return {self.outputs[0]: nodes[:, 0] if self.outputs[0] == "leaf" else nodes}
        values = self.voter.predict(X)
        return {
            name: values if name == "probability" else self._prediction(values)
            for name in self.outputs
        }

    def _prediction(self, values: AnyArray) -> AnyArray:
        if self.classes is None:
            return values[:, 0]
        if len(self.classes) == 2:  # far quicker than argmax
            return self.classes.take(values[:, 1] > values[:, 0])
        return self.classes.take(values.argmax(axis=1))


def as_columns(answers: Mapping[Output, AnyArray], classes: AnyArray | None) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for output, values in answers.items():
        if values.ndim == 1:
            columns[output] = as_column(values)
            continue
        labels = (
            classes if output == "probability" and classes is not None else range(values.shape[1])
        )
        columns |= {
            f"{output}_{label}": as_column(c) for label, c in zip(labels, values.T, strict=True)
        }
    return columns


def as_batch(answers: Mapping[Output, AnyArray], classes: AnyArray | None) -> pa.RecordBatch:
    return pa.record_batch(
        {name: as_arrow(c, name) for name, c in as_columns(answers, classes).items()}
    )


def answer_batch(question: Broadcast[Question], batch: pa.RecordBatch) -> pa.RecordBatch:
    return as_batch(question.value.ask(Raw.of_batch(batch).features), question.value.classes)
