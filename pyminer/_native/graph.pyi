from pyminer._types import Codes, Floats, Integers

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
