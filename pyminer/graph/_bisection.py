"""Splits an undirected graph, given as a SciPy matrix, by sweeps over spectral orders."""

import inspect
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from pyminer._blas import serial_blas
from pyminer._native import graph as native
from pyminer._types import AnyArray, Floats, Integers
from pyminer.data.adjacency import Adjacency

_DENSE_NODES, _RESTARTS = 200, 100


class Split(NamedTuple):
    conductance: float
    sides: tuple[Integers, Integers]


def split_until(matrix: Any, parts: list[Integers], n_parts: int, seed: int) -> list[Integers]:
    """Split the part that has the cut of lowest conductance, until there are `n_parts`."""
    splits: list[Split] = []
    with serial_blas():
        while len(parts) < n_parts:
            splits += [_bisect(matrix, part, seed) for part in parts[len(splits) :]]
            at = min(range(len(parts)), key=lambda at: splits[at].conductance)
            parts = [*parts[:at], *parts[at + 1 :], *splits.pop(at).sides]
    return parts


def _bisect(matrix: Any, nodes: Integers, seed: int) -> Split:
    if len(nodes) < 2:
        return Split(np.inf, (nodes, nodes[:0]))
    inner = matrix[nodes][:, nodes]
    components = csgraph.connected_components(inner, connection="strong")[1]
    if components.any():
        is_inside, conductance = components == np.bincount(components).argmax(), 0.0
    else:
        lists = Adjacency(inner.indptr.astype(np.int64), inner.indices.astype(np.int32), inner.data)
        degrees = inner.sum(axis=1)
        conductance, is_inside = np.inf, np.zeros(len(nodes), bool)
        for order in _orders(lists, degrees, seed):
            swept = native.sweep(lists, degrees, degrees.sum(), order.astype(np.int32))
            conductances = np.fmin(swept[:-1], 2)
            if conductances.min() < conductance:
                conductance, is_inside[order] = conductances.min(), False
                is_inside[order[: conductances.argmin() + 1]] = True
    return Split(conductance, (nodes[is_inside], nodes[~is_inside]))


def _orders(lists: Adjacency, degrees: Floats, seed: int) -> list[AnyArray]:
    """The spectral order. On a long chain or mesh that takes as many steps as the graph is long, so
    there a rough one competes with the order of distance from a far end."""
    try:
        return [np.argsort(_fiedler_vector(lists, degrees, seed, 1e-6), kind="stable")]
    except ArpackNoConvergence:
        matrix = lists.to_scipy()
    far_end = csgraph.breadth_first_order(matrix, 0, return_predecessors=False)[-1]
    orders = [csgraph.breadth_first_order(matrix, far_end, return_predecessors=False)]
    with suppress(ArpackNoConvergence):
        rough = _fiedler_vector(lists, degrees, seed, 1e-4)
        orders.append(np.argsort(rough, kind="stable"))
    return orders


def _fiedler_vector(lists: Adjacency, degrees: Floats, seed: int, tol: float) -> Floats:
    """Return the second eigenvector of the random walk on a connected graph."""
    n, scales = len(degrees), degrees**-0.5
    if n <= _DENSE_NODES:
        normalized = lists.to_scipy().toarray() * scales * scales[:, None]
        return scales * linalg.eigh(normalized, subset_by_index=(n - 2, n - 2))[1][:, 0]
    first = np.sqrt(degrees / degrees.sum())

    def apply(vector: AnyArray) -> Floats:
        """Multiply by the normalised matrix plus one, with its known first eigenvector taken out."""
        vector = vector.ravel()
        return (
            scales * native.multiply(lists, scales * vector) + vector - 2 * (first @ vector) * first
        )

    random = np.random.default_rng(seed)
    # ARPACK restarts from a random vector on very regular graphs. Newer SciPy needs a seed for it.
    seeded = {"rng": random} if "rng" in inspect.signature(eigsh).parameters else {}
    operator, start = LinearOperator((n, n), apply, dtype=float), random.standard_normal(n)
    limits = {"ncv": 32, "tol": tol, "maxiter": _RESTARTS}
    return scales * eigsh(operator, 1, which="LA", v0=start, **limits, **seeded)[1][:, 0]
