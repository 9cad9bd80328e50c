from collections.abc import Callable
from typing import TypeAlias

from pyminer._types import AnyArray, Codes, Floats, Integers, RaggedCodes

_Adjacency: TypeAlias = tuple[Integers, Codes, Floats | None]
_Walking: TypeAlias = tuple[int, int, float, float, int]

CLEAR_RISE: float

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
def count_triangles(both_ways: _Adjacency, /) -> int: ...
def weigh_by_triangles(both_ways: _Adjacency, wanted: int, /) -> tuple[Integers, Codes, Floats]: ...
def common_neighbors(lists: _Adjacency, groups: RaggedCodes, /) -> RaggedCodes: ...
def sweep(lists: _Adjacency, degrees: Floats, volume: float, order: Codes, /) -> Floats: ...
def random_walks(outgoing: _Adjacency, walking: _Walking, /) -> RaggedCodes: ...
def embed_nodes(
    outgoing: _Adjacency,
    walking: _Walking,
    n_components: int,
    window: int,
    epochs: int,
    learning_rate: float,
    /,
) -> AnyArray: ...

class LocalSearch:
    def __init__(self, lists: _Adjacency, damping: float, eps: float, /) -> None: ...
    def query(self, seeds: Codes, max_size: int, /) -> tuple[Codes, Floats, Floats]: ...
