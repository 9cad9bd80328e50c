from collections.abc import Callable
from typing import TypeAlias

from pyminer._types import Codes, Floats, Integers

_Adjacency: TypeAlias = tuple[Integers, Codes, Floats | None]

def build_adjacency(
    rows: Codes,
    columns: Codes,
    weights: Floats,
    step: int,
    n_nodes: int,
    mirror: bool,
    add: bool,
    /,
) -> tuple[Integers, Codes, Floats, tuple[int, int] | None]: ...
def sum_out_weights(incoming: _Adjacency, /) -> tuple[Floats, Floats]: ...
def rank_nodes(
    edges: _Adjacency | Callable[[Floats], Floats],
    out_weights: Floats,
    loop_weights: Floats,
    teleport: Floats,
    damping: float,
    tol: float,
    max_sweeps: int,
    /,
) -> tuple[Floats, float, int, bool]: ...
def multiply(rows: _Adjacency, values: Floats, /) -> Floats: ...
