"""Rows of numbers as a matrix, and as the Arrow batch that engines move and keep."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer import _arrow
from pyminer._labels import Column, as_arrow, concatenate
from pyminer._matrices import stack
from pyminer._types import AnyArray, Floats


class RowBatch(NamedTuple):
    X: Any  # an array or a CSR matrix
    target: Column | None = None
    weight: Floats | None = None

    @classmethod
    def join(cls, parts: Sequence["RowBatch"]) -> "RowBatch":
        X, targets, weights = zip(*parts, strict=True)
        return cls(
            stack(X),
            None if targets[0] is None else concatenate(targets),
            None if weights[0] is None else np.concatenate(weights),
        )

    def take(self, rows: AnyArray) -> "RowBatch":
        return RowBatch(
            self.X[rows], *(None if column is None else column.take(rows) for column in self[1:])
        )

    def to_arrow(self) -> pa.RecordBatch:
        X = self.X
        if sparse.issparse(X):
            offsets = X.indptr.astype(np.int64)
            columns = {
                "indices": _arrow.lists(offsets, X.indices),
                "values": _arrow.lists(offsets, X.data),
            }
        else:
            columns = {"values": pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])}
        if self.target is not None:
            columns["target"] = as_arrow(self.target, "the target")
        if self.weight is not None:
            columns["weight"] = pa.array(self.weight)
        return pa.record_batch(columns, metadata={"width": str(X.shape[1])})

    @classmethod
    def from_arrow(cls, batch: pa.RecordBatch) -> "RowBatch":
        """The inverse of `to_arrow`. It copies no values."""
        names = batch.schema.names
        shape = len(batch), int(batch.schema.metadata[b"width"])
        values = batch["values"].flatten().to_numpy()
        if "indices" in names:
            offsets, indices = _arrow.list_parts(batch["indices"])
            X = csr_from_parts(values, indices.to_numpy(), offsets, shape[1])
        else:
            X = values.reshape(shape)
        return cls(
            X,
            batch["target"] if "target" in names else None,
            batch["weight"].to_numpy() if "weight" in names else None,
        )


def csr_from_parts(values: AnyArray, indices: AnyArray, offsets: AnyArray, width: int) -> Any:
    if offsets[-1] < 2**31:  # or SciPy would widen the indices to match
        offsets = offsets.astype(indices.dtype)
    return sparse.csr_array((values, indices, offsets), (len(offsets) - 1, width))
