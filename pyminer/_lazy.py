"""Packages whose names load on first use.

The command starts quickly that way, and workers run passes without importing scikit-learn.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

# Saved files can name only the public classes of these packages.
FAMILIES = (
    "itemsets",
    "similarity",
    "streams",
    "graph",
    "submodular",
    "linear",
    "tree",
    "cluster",
    "decomposition",
    "recommend",
    "bandits",
    "ads",
)


def export_lazily(
    package: str, modules: Mapping[str, Sequence[str]], subpackages: Sequence[str] = ()
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__all__`, `__getattr__` and `__dir__`, given the names that each module exports."""
    homes = {name: module for module, names in modules.items() for name in names}
    public = sorted([*homes, *subpackages])

    def load(name: str) -> Any:
        if name in subpackages:
            return import_module(f"{package}.{name}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return public, load, lambda: public
