"""What growing trees takes and gives, in memory and on workers alike."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._native import tree as native
from pyminer._types import AnyArray, Bytes, Codes, Floats, Hashes, Integers

NO_WEIGHTS, NO_NUMBERS = np.empty(0), np.empty(0, np.int64)
# The columns of links and of numbers, as in csrc/tree/trees.hpp.
FEATURE, LEFT, SUBSET, GAPS_GO_RIGHT = range(4)
THRESHOLD, GAIN, WEIGHT, ROWS, VALUES = range(5)


class Problem(NamedTuple):
    """See csrc/tree/problem.hpp."""

    n_classes: int
    uses_entropy: bool
    weight_unit: float
    target_unit: float
    centre: float
    max_depth: int
    max_features: int
    min_rows_to_split: int
    min_leaf_rows: int
    min_leaf_weight: float
    min_gain: float
    seed: int
    bag_rate: float
    counts_rows: bool


class Plan(NamedTuple):
    problem: Problem
    bins: tuple[Floats, Bytes, Bytes]
    n_trees: int
    max_leaves: int
    alpha: float


class Trees(NamedTuple):
    links: Codes
    numbers: Floats
    subsets: Hashes
    n_values: int


class Forest(NamedTuple):
    trees: Trees
    starts: Integers  # of each tree's nodes, and then their end

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1


class Examples(NamedTuple):
    X: AnyArray
    targets: Floats
    weights: Floats = NO_WEIGHTS
    numbers: Integers = NO_NUMBERS  # of the rows in all the data, unless that is their position

    def to_arrow(self) -> pa.RecordBatch:
        values = pa.FixedSizeListArray.from_arrays(
            self.X.astype(float, copy=False).ravel(), self.X.shape[1]
        )
        others = {
            name: column
            for name, column in zip(self._fields[1:], self[1:], strict=True)
            if len(column)
        }
        return pa.record_batch({"X": values} | others)

    @classmethod
    def from_arrow(cls, batch: pa.RecordBatch | pa.Table) -> "Examples":
        values = np.require(_arrow.one_chunk(batch["X"]).flatten().to_numpy(), requirements="A")
        others = {
            name: _arrow.to_numpy(batch[name])
            for name in cls._fields[1:]
            if name in batch.schema.names
        }
        return cls(values.reshape(len(batch), -1), **others)


def grow(examples: Examples, plan: Plan) -> Forest:
    zeros = np.zeros(plan.n_trees, np.int64)
    starts = (
        native.roots(plan.problem, plan.n_trees),
        zeros.astype(float),
        zeros,
        zeros + len(examples.targets),
    )
    trees, ends = native.grow(
        examples, plan.bins, plan.problem, *starts, plan.max_leaves, plan.alpha
    )
    return Forest(Trees(*trees), ends)
