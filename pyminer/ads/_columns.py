"""Which column of a table holds what."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyminer.data.files.layout import folded
from pyminer.data.files.options import FileOptions
from pyminer.data.tables import ColumnKey, FileTable, SourceTable, open_table

Keys = Mapping[str, ColumnKey | None]  # each role, and the column that the user gave for it

_OTHER_NAMES = {
    "advertiser": ("advertiser_id", "bidder"),
    "keyword": ("query",),
    "bid": ("bid_value",),
    "ctr": ("click_rate", "click_through_rate", "click-through_rate"),
}
INDEX_NAMES = ("", "Unnamed: 0")  # as pandas writes its index, and reads it back


def open_with_roles(data: Any, options: FileOptions, keys: Keys) -> SourceTable | None:
    """A file's first row is its header if it has a usual name. If not, it may be data."""
    table = open_table(data, options, [role if key is None else key for role, key in keys.items()])
    if isinstance(table, FileTable) and not any(
        is_usual(name, role) for name in table.names for role in keys
    ):
        return open_table(data, options, keys.values())
    return table


def find_columns(table: SourceTable, keys: Keys, required: Sequence[str]) -> dict[str, int]:
    """Go by the keys given, then by the usual names, then by the order of the columns."""
    positions = {role: table.position(key, role) for role, key in keys.items() if key is not None}
    for role in keys:
        for at, name in enumerate(table.names):
            if is_usual(name, role) and at not in positions.values():
                positions.setdefault(role, at)
    missing = [role for role in required if role not in positions]
    free = [at for at in range(len(table.names)) if at not in positions.values()]
    if len(free) > len(missing) and table.names[free[0]] in INDEX_NAMES:
        del free[0]
    if len(free) < len(missing):
        raise ValueError(f"{table.description} needs a column for the {missing[len(free)]}")
    has_header = not isinstance(table.names[0], int)
    if has_header and 0 < len(missing) < min(len(free), len(required)):  # the order is a guess
        names = ", ".join(str(table.names[at]) for at in free[:20])
        raise ValueError(f"name the column of the {missing[0]} in {table.description}: {names}")
    if "ctr" in keys and "ctr" not in positions and not has_header:
        missing.append("ctr")
    return positions | dict(zip(missing, free, strict=False))


def is_usual(name: Any, role: str) -> bool:
    return folded(name) in map(folded, (role, *_OTHER_NAMES.get(role, ())))
