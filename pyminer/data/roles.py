"""Checks the columns that a data class takes by their order against what the header calls them."""

import re
from collections.abc import Mapping

from pyminer.data.files.layout import folded
from pyminer.data.tables import SourceTable

EDGE_ROLES = {
    "source": "source|src|from",
    "target": "target|destination|dest|dst|to",
    "weight": "weight",
}
RATING_ROLES = {
    "user": "user|customer|member",
    "item": "item|product|movie|article|sku",
    "rating": "rating|star",
    "time": "time|timestamp|date|datetime",
}


def refuse_misplaced(
    table: SourceTable,
    roles: Mapping[str, str],
    named: Mapping[str, int],
    by_order: Mapping[str, int],
) -> None:
    """Raise if a role got its column by order, but the usual names say otherwise, as in id,from,to.

    `named` and `by_order` hold the positions of the roles that the user named, and of the others.
    """
    usual: dict[int, str] = {}
    for at, name in enumerate(table.names):
        for role in roles.keys() - named.keys() if isinstance(name, str) else ():
            pattern = f"({roles[role]})s?(id|node|name|no|url|page|code)*"
            if at not in named.values() and re.fullmatch(pattern, folded(name)):
                usual[at] = role
    for role, at in by_order.items():
        if usual.get(at) != role and (at in usual or role in usual.values()):
            options = {r: f"{r}={table.names[position]!r}" for position, r in usual.items()}
            raise ValueError(
                f"by their order, the {role} in {table.description} would be the column "
                f"{table.names[at]!r}. Name the columns, as in {', '.join(options.values())}"
            )
