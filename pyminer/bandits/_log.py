"""A log of choices and rewards, from columns or from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._labels import Column, as_column, as_rows, encode
from pyminer._matrices import from_columns
from pyminer._native.bandits import Learner, as_floats
from pyminer._sparse import is_sparse
from pyminer._types import Codes, Floats
from pyminer.data.cells import Field
from pyminer.data.files.options import FileKeywords, FileOptions
from pyminer.data.tables import ColumnKey, FrameTable, SourceTable, are_dicts, open_table

_FEW_ROWS = 200


class Log(NamedTuple):
    codes: Codes  # each row's arm, as a position in `labels`
    labels: list[Any]
    rewards: Floats
    contexts: Floats | None
    propensities: Floats | None

    def for_learner(self, learner: Learner) -> tuple[Codes, Floats, Floats | None]:
        numbers = learner.numbers_of(self.labels)
        is_same = numbers.tolist() == list(range(len(numbers)))
        return self.codes if is_same else numbers.take(self.codes), self.rewards, self.contexts


def read_log(
    arms: Any,
    columns: dict[str, Any],
    arm: ColumnKey | None,
    options: FileKeywords,
    known_arms: Sequence[Any],
) -> Log:
    """`columns` has those of rewards, contexts and propensities that are wanted, given or None."""
    if isinstance(arms, list) and len(arms) <= _FEW_ROWS and set(map(type, arms)) <= {int, str}:
        _refuse_options(arm, options)
        numbers = {label: number for number, label in enumerate(dict.fromkeys(arms))}
        codes, labels = np.array([numbers[label] for label in arms], np.int32), list(numbers)
    else:
        table = _open(arms, columns, arm, options, known_arms)
        if table is None:
            _refuse_options(arm, options)
        elif table.names:
            arms, columns = _read_table(table, arm, columns, _are_fractions(known_arms))
        else:  # an empty file
            arms, columns = [], {"rewards": []}
        codes, found = encode(as_column(arms))
        labels = found.objects
        if codes.min(initial=0) < 0:
            raise ValueError(f"the arm in row {codes.argmin()} is missing")
    if columns["rewards"] is None:
        raise TypeError("pass the rewards too, or a table with the columns arm and reward")
    arrays = {
        name: _as_array(name, values, len(codes))
        for name, values in columns.items()
        if values is not None
    }
    return Log(codes, labels, arrays["rewards"], arrays.get("contexts"), arrays.get("propensities"))


def as_contexts(contexts: Any, n_rounds: int) -> Floats:
    return _as_array("contexts", contexts, n_rounds)


def _open(
    log: Any,
    columns: dict[str, Any],
    arm: ColumnKey | None,
    options: FileKeywords,
    known_arms: Sequence[Any],
) -> SourceTable | None:
    if are_dicts(log):
        return FrameTable.of_records(log)
    if isinstance(log, Mapping):
        return FrameTable(log.keys(), list(log.values()))
    given = FileOptions(**options)
    if known_arms and isinstance(known_arms[0], str) and not given.label_type:
        given = replace(given, label_type=str)
    rewards = "reward" if columns["rewards"] is None else columns["rewards"]
    return open_table(log, given, ["arm" if arm is None else arm, rewards, *columns.values()])


def _are_fractions(arms: Sequence[Any]) -> bool:
    """Arms such as prices, which a text file would give as strings."""
    return {float} <= set(map(type, arms)) <= {int, float}


def _refuse_options(arm: ColumnKey | None, options: FileKeywords) -> None:
    if options or arm is not None:
        raise TypeError(f"{min(options, default='arm')}= is an option only for a table or a file")


def _as_array(name: str, values: Any, n_rows: int) -> Floats:
    if is_sparse(values):
        raise TypeError(f"{name} must be dense: pass {name}.toarray()")
    array = as_floats(values, name)
    if array.shape[:1] != (n_rows,) or array.ndim > (3 if name == "contexts" else 1):
        raise ValueError(f"expected {n_rows:,} {name}, got the shape {array.shape}")
    return array[:, None] if name == "contexts" and array.ndim == 1 else array


def _read_table(
    table: SourceTable, arm: ColumnKey | None, columns: dict[str, Any], has_fractions: bool
) -> tuple[Column, dict[str, Any]]:
    present = {str(name).strip().casefold() for name in table.names}

    def position(parameter: str, key: Any, usual: str) -> int:
        if not isinstance(key, str | int | None):
            raise TypeError(f"with a table, {parameter} must name a column, got {key!r:.60}")
        return table.position(usual if key is None else key, parameter)

    def number(parameter: str, key: Any, usual: str = "") -> Field:
        return Field(position(parameter, key, usual), "number", required=True)

    fields = {
        "arm": Field(
            position("arm", arm, "arm"), "number" if has_fractions else "label", required=True
        ),
        "rewards": number("rewards", columns["rewards"], "reward"),
    }
    if "propensities" in columns and (
        columns["propensities"] is not None or "propensity" in present
    ):
        fields["propensities"] = number("propensities", columns["propensities"], "propensity")
    features = columns.get("contexts")
    if features is not None and not isinstance(features, str | int):
        fields |= {f"feature {at}": number("contexts", key) for at, key in enumerate(features)}
    elif features is not None or ("contexts" in columns and "context" in present):
        at = position("contexts", features, "context")
        is_number = table.kind_of(at) == "number"
        fields["contexts"] = (
            number("contexts", features, "context") if is_number else Field(at, "set")
        )

    read = table.read(fields)
    arms, contexts = read.pop("arm"), None
    if "contexts" in fields and fields["contexts"].kind == "set":
        contexts = _stack(read.pop("contexts"))
    arrays = {role: _arrow.to_numpy(column.cast(pa.float64())) for role, column in read.items()}
    if parts := [arrays.pop(role) for role in fields if role.startswith("feature")]:
        contexts = from_columns(parts)
    return arms, {"contexts": contexts} | arrays


def _stack(lists: Column) -> Any:
    if not isinstance(lists, pa.Array):
        return lists
    offsets, values = as_rows(lists)
    widths = np.diff(offsets)
    if len(widths) and (uneven := widths != widths[0]).any():
        row = uneven.argmax()
        raise ValueError(f"the context in row {row} has {widths[row]} features, not {widths[0]}")
    if not len(widths):
        return None
    inner = _stack(values) if _arrow.is_list(values.type) else _arrow.to_numpy(values)
    return inner.reshape(len(widths), widths[0], *inner.shape[1:])
