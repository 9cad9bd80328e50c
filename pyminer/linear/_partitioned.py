"""Examples in files larger than memory, or on Spark or Dask. Workers run the functions here."""

import copy
import operator
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from pyminer import _config, _monitor, engines
from pyminer._labels import Labels, as_column, encode
from pyminer._matrices import Matrix
from pyminer._targets import check_classes
from pyminer._types import Floats
from pyminer.data.row_batches import RowBatch
from pyminer.linear._passes import Examples, Pass, Steps, advance

T = TypeVar("T")
_AllSums = list[tuple[Floats, ...]]


class Survey:
    """What the first pass learns: the sizes, the classes, and a uniform sample of bounded size."""

    def __init__(self) -> None:
        self.n_rows = self.n_entries = 0
        self.weights: Counter[Any] = Counter()  # of each class
        self.sample: RowBatch | None = None
        self.keys = np.empty(0)  # random; the rows with the smallest are the sample

    @classmethod
    def of(cls, seed: int, partition: engines.Partition) -> "Survey":
        random, survey = np.random.default_rng([seed, partition.index]), cls()
        for batch in map(RowBatch.from_arrow, partition):
            Matrix(batch.X).require_finite("a batch of X")
            if batch.target is None:
                raise ValueError("the rows have no target: name its column with target=")
            codes, labels = encode(batch.target)
            check_classes(labels)
            part = cls()
            part.n_rows, part.n_entries = len(codes), batch.X.size
            part.weights.update(
                dict(zip(labels.objects, np.bincount(codes, batch.weight), strict=True))
            )
            part.sample, part.keys = batch, random.random(len(codes))
            survey = survey.merge(part)
        return survey

    def merge(self, other: "Survey") -> "Survey":
        if other.sample is None:
            return self
        if self.sample is not None and self.sample.X.shape[1] != other.sample.X.shape[1]:
            raise ValueError("the rows have different numbers of features")
        self.n_rows += other.n_rows
        self.n_entries += other.n_entries
        self.weights.update(other.weights)
        room = int(_config.batch_bytes() / 48 / (self.n_entries / self.n_rows + 2)) + 1
        keys = np.concatenate([self.keys, other.keys])
        limit = np.partition(keys, room)[room] if room < len(keys) else 1
        parts = [s.sample.take(np.flatnonzero(s.keys < limit)) for s in (self, other) if s.sample]
        self.sample, self.keys = RowBatch.join(parts), keys[keys < limit]
        return self

    def labels(self) -> Labels:
        return encode(as_column(list(self.weights)))[1]


class PartitionedExamples:
    def __init__(
        self, partitions: engines.Partitions, survey: Survey, labels: Labels, class_costs: Floats
    ) -> None:
        assert survey.sample is not None
        self._partitions = partitions
        self._read: Callable[[RowBatch], Examples] = partial(_as_examples, labels, class_costs)
        self.sample = self._read(survey.sample)
        self.n_rows, self.n_entries = survey.n_rows, survey.n_entries
        self.n_features = self.sample.n_features

    @property
    def fits_one_worker(self) -> bool:
        """A cluster sends its rows to Python anew for each pass, which then takes most of the time."""
        n_bytes = (12 if self.sample.matrix.is_sparse else 8) * self.n_entries + 16 * self.n_rows
        return self._partitions.is_remote and self._partitions.fits_one_process(n_bytes, 4)

    def centred(self, centres: Floats) -> "PartitionedExamples":
        moved, read = copy.copy(self), self._read
        moved._read = lambda batch: read(batch).centred(centres)
        moved.sample = self.sample.centred(centres)
        return moved

    def on_one_worker(self, work: Callable[[Examples], list[T]]) -> list[T]:
        read = self._read

        def summarize(partition: engines.Partition) -> list[T]:
            batches = list(map(RowBatch.from_arrow, partition))
            return work(read(RowBatch.join(batches))) if batches else []

        return self._partitions.gathered().reduce(summarize, operator.iadd)

    def run(self, solvers: Iterable[Steps[None]]) -> None:
        """Let the classes share each pass, as many at a time as memory allows."""
        each = 8 * (60 * self.n_features + 8 * min(self.n_features, 2048) ** 2)
        at_once = max(_config.memory_limit() // (2 * each), 1)
        waiting = iter(solvers)
        while group := list(islice(waiting, at_once)):
            sums: list[Any] = [None] * len(group)
            while wanted := {
                s: p for s, sent in zip(group, sums, strict=True) if (p := advance(s, sent))
            }:
                group = list(wanted)
                summarize = partial(_sum_passes, self._read, list(wanted.values()))
                sums = self._partitions.reduce(summarize, _add)
                _monitor.report(0, 0)


def _as_examples(labels: Labels, class_costs: Floats, batch: RowBatch) -> Examples:
    codes, found = encode(batch.target)
    classes = labels.locate(found.objects, "class")[codes]
    costs = class_costs[classes]
    return Examples(
        Matrix(batch.X), classes, costs if batch.weight is None else costs * batch.weight
    )


def _sum_passes(read: Any, passes: list[Pass], partition: engines.Partition) -> _AllSums:
    totals: _AllSums = []
    for batch in partition:
        examples = read(RowBatch.from_arrow(batch))
        totals = _add(totals, [run(examples) for run in passes])
    return totals


def _add(left: _AllSums, right: _AllSums) -> _AllSums:
    if not left or not right:
        return left or right
    return [tuple(map(np.add, *pair)) for pair in zip(left, right, strict=True)]
