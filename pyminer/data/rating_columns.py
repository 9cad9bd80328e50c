"""Which columns of a table hold the users, the items, the ratings and the times."""

import re
from collections.abc import Mapping
from typing import Any

from pyminer.data.files.layout import folded
from pyminer.data.roles import RATING_ROLES, refuse_misplaced
from pyminer.data.tables import ColumnKey, SourceTable

# The header that each role had in earlier data, or None if the role was left out on purpose.
Headers = Mapping[str, str | None]

_COUNTS = "quantity|qty|(play)?counts?|units|plays|clicks|views|purchases"
_NO_RATINGS = "id|order|invoice|transaction|session|price"


def find_usual(names: list[Any], role: str) -> int | None:
    """Return the position of the only header that is usual for this role."""
    pattern = f"({RATING_ROLES[role]})s?(id|no|code)?"
    found = [
        at
        for at, name in enumerate(names)
        if isinstance(name, str) and re.fullmatch(pattern, folded(name))
    ]
    return found[0] if len(found) == 1 else None


def has_word(name: Any, pattern: str) -> bool:
    """Whether one word of a header fits, as id does in order_id and orderId, but not in paid."""
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name) if isinstance(name, str) else []
    return any(re.fullmatch(pattern, word.lower()) for word in words)


def names_counts(name: Any) -> bool:
    return has_word(name, _COUNTS)


def find_columns(
    table: SourceTable, named: Mapping[str, ColumnKey], wants_rating: bool, before: Headers
) -> dict[str, int]:
    """Go by what the user named, then by earlier headers, by usual ones, and last by order."""
    names = table.names
    found = {role: table.position(column, role) for role, column in named.items()}
    unsettled = [r for r in (["user", "item"] if named else RATING_ROLES) if r not in named]
    if all(before.get(role) is not None and before[role] in names for role in ("user", "item")):
        found = {role: names.index(name) for role, name in before.items() if name in names}
        unsettled = [role for role in RATING_ROLES if role not in before]
    for role in unsettled:
        if (at := find_usual(names, role)) is not None and at not in found.values():
            found[role] = at
    settled = dict(found)
    order = [at for at in table.other_positions() if at != found.get("time")]
    free = [at for at in order if at not in found.values()]

    missing = [role for role in ("user", "item") if role not in found]
    if len(missing) > len(free):
        raise ValueError(f"{table.description} needs a column of users and one of items")
    if 0 < len(missing) < len(free) and not _is_in_order(order, found, named):
        raise ValueError(
            f"{table.description} does not say which column holds the {missing[0]}s. Name it, as in "
            f"Ratings(data, {missing[0]}=...): one of {[names[at] for at in free][:20]}"
        )
    found |= {role: free.pop(0) for role in missing}

    if "rating" in unsettled and "rating" not in found:
        is_time = not wants_rating and len(free) == 1 and "time" not in found
        starts_with_ids = {found["user"], found["item"]} == set(order[:2])
        if free and starts_with_ids and not is_time and _may_be_rating(table, free[0]):
            found["rating"] = free.pop(0)
        elif len(counts := [at for at in free if names_counts(names[at])]) == 1:
            found["rating"] = settled["rating"] = counts[0]
            free.remove(counts[0])
    if "time" in unsettled and "time" not in found and free and _may_be_time(table, free[0]):
        found["time"] = free[0]
    by_order = {role: at for role, at in found.items() if role not in settled}
    if not named and by_order.keys() == {"item", "rating"} and "time" not in found and free:
        _refuse_wide(table, [*by_order.values(), *free])
    refuse_misplaced(table, RATING_ROLES, settled, by_order)
    return found


def _refuse_wide(table: SourceTable, others: list[int]) -> None:
    if all(table.kind_of(at) == "number" for at in others):
        raise ValueError(
            f"{table.description} looks like a table of users by items, with a column for each of "
            f"{[table.names[at] for at in others][:5]}. Give each rating a row of its own, as pandas' "
            "melt does, or name the columns with item= and rating=."
        )


def _is_in_order(order: list[int], found: Mapping[str, int], named: Mapping[str, Any]) -> bool:
    """Whether the known columns leave it likely that the users and items come first."""
    places = {"user": order[:1], "item": order[1:2], "rating": order[2:3]}
    places |= {role: order if role == "rating" else order[:2] for role in named}
    return all(at in places[role] for role, at in found.items() if role != "time")


def _may_be_rating(table: SourceTable, position: int) -> bool:
    name = table.names[position]
    is_other = has_word(name, _NO_RATINGS) and not names_counts(name)
    return not is_other and table.kind_of(position) != "time"


def _may_be_time(table: SourceTable, position: int) -> bool:
    name = table.names[position]
    is_named_otherwise = isinstance(name, str) and not re.search("time|date", name.lower())
    return not is_named_otherwise or table.kind_of(position) == "time"
