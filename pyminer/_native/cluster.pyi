from typing import Any

from pyminer._types import AnyArray, Codes, Floats, Integers

def kmeans(
    matrix: Any,
    weights: Floats,
    start: Floats,
    n_clusters: int,
    n_init: int,
    max_iter: int,
    tol: float,
    spherical: bool,
    n_trials: int,
    seed: int,
    /,
) -> tuple[Floats, Codes, Floats, Floats, Floats, bool]: ...
def nearest_centers(
    matrix: Any, centers: Floats, with_squares: bool, /
) -> tuple[Codes, Floats]: ...
def distances_float32(matrix: Any, centers: Floats, /) -> AnyArray: ...
def distances_float64(matrix: Any, centers: Floats, /) -> Floats: ...
def unit_rows(matrix: Any, /) -> tuple[Floats, Floats]: ...
def first_rows(labels: Codes, n_labels: int, /) -> Integers: ...
def group_moments(
    matrix: Any, weights: Floats, labels: Codes, n_groups: int, /
) -> tuple[Floats, Floats, Floats]: ...
def group_distances(matrix: Any, labels: Codes, means: Floats, variances: Floats, /) -> Floats: ...
def mixture_sums(
    matrix: Any,
    weights: Floats,
    labels: Codes,
    means: Floats,
    factors: Floats,
    log_scales: Floats,
    is_full: bool,
    /,
) -> Floats: ...
def mixture_posterior(
    matrix: Any,
    with_probabilities: bool,
    means: Floats,
    factors: Floats,
    log_scales: Floats,
    is_full: bool,
    /,
) -> tuple[Codes, Floats, Floats]: ...
