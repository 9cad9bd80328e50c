"""Features as one matrix, in which a category is its rank by frequency and a gap is NaN."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from scipy import sparse

from pyminer import _arrow
from pyminer._config import require_memory
from pyminer._labels import Column, Labels, as_arrow, encode
from pyminer._matrices import Matrix, from_columns
from pyminer._native.matrix import first_non_finite
from pyminer._types import AnyArray, Codes
from pyminer.data.numbers import cast_or_none
from pyminer.data.row_batches import RowBatch
from pyminer.data.row_tables import as_row_batch
from pyminer.data.rows import Rows

# A matrix of numbers, which may be sparse, or a list of columns of any kind.
Features: TypeAlias = AnyArray | list[Column]
Categories: TypeAlias = list[Labels | None]  # for each feature; None where it is a number
_KINDS_OF_TEXT = pa.bool_(), pa.timestamp("us"), pa.timestamp("us", "UTC")


class Raw(NamedTuple):
    features: Features
    target: Column | None
    weight: AnyArray | None

    @classmethod
    def load(cls, rows: Rows) -> "Raw":
        if not rows.has_columns:
            return cls._of_numbers(rows.load_batch())
        return cls._of_columns(list(rows.features.values()), rows.read_roles())

    @classmethod
    def of_batch(cls, batch: pa.RecordBatch) -> "Raw":
        """Read a batch of `Rows.partitions`."""
        if "values" in batch.schema.names:
            return cls._of_numbers(RowBatch.from_arrow(batch))
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        return cls._of_columns([c for name, c in columns.items() if name.isdecimal()], columns)

    @classmethod
    def _of_numbers(cls, batch: RowBatch) -> "Raw":
        return cls(as_numbers(batch.X), batch.target, batch.weight)

    @classmethod
    def _of_columns(cls, features: list[Column], roles: dict[str, Column]) -> "Raw":
        if any(isinstance(c, pa.Array) and pa.types.is_nested(c.type) for c in features):  # vectors
            numbered = {str(at): column for at, column in enumerate(features)}
            return cls._of_numbers(as_row_batch(list(numbered), roles | numbered))
        weight = _arrow.to_numpy(roles["weight"]) if "weight" in roles else None
        return cls(features, roles.get("target"), weight)


def as_numbers(X: Any) -> AnyArray:
    """A sparse matrix stays so, unless it is small or so full that its entries take more room."""
    matrix = Matrix(X)
    if matrix.n_columns >= 2**24:
        raise ValueError(f"trees take fewer than 2**24 features, but X has {matrix.n_columns:,}")
    n_cells = matrix.n_rows * matrix.n_columns
    is_full = matrix.is_sparse and n_cells <= 16 * matrix.data.nnz + (1 << 16)
    return dense(matrix.data) if is_full else matrix.data


def dense(X: Any) -> Any:
    """For the steps that work on whole rows: PLANET, and linear leaves."""
    if not sparse.issparse(X):
        return X
    n_bytes = X.shape[0] * X.shape[1] * X.dtype.itemsize
    require_memory(2 * n_bytes, "Sparse rows, made dense,", "Use fewer features.")
    return sparse.csr_array(X).toarray()


def require_no_infinity(X: AnyArray, names: Sequence[Any]) -> None:
    if first_non_finite(X) >= 0:
        cells = sparse.coo_array(X if sparse.issparse(X) else np.where(np.isinf(X), X, 0))
        for at in np.flatnonzero(np.isinf(cells.data))[:1]:
            raise ValueError(
                f"X holds infinity in row {cells.row[at]}, column {names[cells.col[at]]!r}"
            )


def require_exact(features: Any, names: Sequence[Any] | None) -> None:
    """Refuse integers that no threshold can part, because they round to one float."""
    if isinstance(features, np.ndarray):
        features = features.T if features.ndim == 2 and features.dtype.kind in "iu" else ()
    for at, column in enumerate(() if sparse.issparse(features) else features):
        if isinstance(column, pa.Array) and pa.types.is_integer(column.type):
            column = column.drop_null().to_numpy()
        is_wide = (
            isinstance(column, np.ndarray) and column.dtype.kind in "iu" and column.itemsize == 8
        )
        if is_wide and max(int(column.max(initial=0)), -int(column.min(initial=0))) > 2**53:
            values = np.unique(column)
            for same in np.flatnonzero(np.diff(values.astype(float)) == 0)[:1]:
                raise ValueError(
                    f"the column {names[at] if names else at!r} holds {values[same]} and "
                    f"{values[same + 1]}, which are one number as floats. Subtract its minimum, "
                    "or convert it to text for ids, or to floats to accept the rounding."
                )


def split_categories(features: Features) -> tuple[AnyArray, dict[int, tuple[Codes, Labels]]]:
    """Return the matrix with zeros for categories, and the codes and labels of each of those."""
    if not isinstance(features, list):
        return features, {}
    found = {at: _encode(column) for at, column in enumerate(features) if _holds_categories(column)}
    nothing = np.zeros(len(features[0]), np.float32)
    return from_columns(
        [nothing if at in found else _numbers(c, at) for at, c in enumerate(features)]
    ), found


def fill_categories(
    X: AnyArray, found: dict[int, tuple[Codes, Labels]], categories: Categories
) -> None:
    for at, (codes, labels) in found.items():
        X[:, at] = _ranks(codes, labels, categories[at] or Labels.range(0))


def as_matrix(features: Features, categories: Categories, names: Sequence[Any]) -> AnyArray:
    """Encode features as they were in `fit`. A category that it did not see becomes a gap."""
    if not isinstance(features, list):
        if not any(labels is not None for labels in categories):
            return features
        features = [pa.array(column, from_pandas=True) for column in dense(features).T]
    columns = []
    for column, known, name in zip(features, categories, names, strict=True):
        if known is None:
            columns.append(_numbers(column, name))
            continue
        codes, labels = _encode(column)
        columns.append(_ranks(codes, _respelled(labels, known, name), known))
    return from_columns(columns)


def _encode(column: Column) -> tuple[Codes, Labels]:
    """The intervals that pandas.cut makes count by their text."""
    if isinstance(column, pa.Array):
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if getattr(kind, "extension_name", None) == "pandas.interval":
            cells = _arrow.decoded(column)
            is_valid = _arrow.to_numpy(cells.is_valid())
            texts = np.full(len(cells), None)
            texts[is_valid] = [*map(str, kind.to_pandas_dtype().__from_arrow__(cells.drop_null()))]
            column = pa.array(texts, _arrow.TEXT)
    return encode(column)


def _respelled(labels: Labels, known: Labels, name: Any) -> Labels:
    """Spell categories as `fit` saw them, where one side has been through a text file."""
    if not len(labels) or not len(known) or str not in (labels.label_type, known.label_type):
        return labels
    if known.label_type is not str:
        is_flag = all(isinstance(label, bool) for label in known.objects)
        flags = cast_or_none(labels.values, pa.bool_()) if is_flag else None
        return labels if flags is None else Labels(flags)
    if labels.label_type is str:
        return labels
    if all(isinstance(label, bool) for label in labels.objects):
        spellings = {text.lower(): text for text in known.objects}
        if spellings.keys() & {"true", "false"}:
            texts = [spellings.get(str(flag).lower(), str(flag)) for flag in labels.objects]
            return Labels(pa.array(texts, _arrow.TEXT))
    if labels.label_type is int:  # a file whose codes are all digits
        digits = Labels(labels.values.cast(_arrow.TEXT))
        padded = {text.lstrip("0") or "0" for text in known.objects if text.startswith("0")}
        if not padded or not (padded & set(digits.objects)) - set(known.objects):
            return digits
    raise TypeError(f"the column {name!r} held text in fit, but now holds {labels.objects[0]!r}")


def _ranks(codes: Codes, labels: Labels, known: Labels) -> AnyArray:
    ranks = np.append(known.find(labels.values), np.int32(-1)).astype(
        np.float32 if len(known) < 2**24 else float
    )
    ranks[ranks < 0] = np.nan
    return ranks.take(codes)


def _holds_categories(column: Column) -> bool:
    if not isinstance(column, pa.Array):
        return any(isinstance(cell, str | bytes) for cell in column)
    kind = column.type
    return pa.types.is_dictionary(kind) or _arrow.is_text(kind) or _arrow.is_binary(kind)


def _numbers(column: Column, name: Any) -> AnyArray:
    if not isinstance(column, pa.Array) and not _holds_categories(column):
        try:
            return np.array(column.tolist(), float)
        except TypeError:
            column = as_arrow(column, f"the column {name!r}")
    if isinstance(column, pa.Array):
        column = _arrow.decoded(column)
        if _arrow.is_text(column.type):  # flags or dates, as a text file holds them
            readings = (cast_or_none(column, kind) for kind in _KINDS_OF_TEXT)
            column = next((found for found in readings if found is not None), column)
        if pa.types.is_duration(column.type):
            return (
                _arrow.to_numpy(column.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
            )
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            return (
                _arrow.to_numpy(column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6
            )
        if column.type in (pa.float32(), pa.float64()):
            return _arrow.to_numpy(column)
        if (
            _arrow.is_number(column.type)
            or column.type == pa.bool_()
            or column.null_count == len(column)
        ):
            return _arrow.to_numpy(column.cast(pa.float64(), safe=False))
    raise TypeError(
        f"the column {name!r} must hold numbers, but holds {column[:1].tolist()[0]!r:.60}"
    )
