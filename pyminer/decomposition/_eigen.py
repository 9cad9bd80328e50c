"""The largest eigenvalues of X'X, with their vectors as rows, beside those that are `known`.

Rounding in X'X hides the eigenvalues far below the largest. So a solver vouches only for those down
to RANGE times its largest, and runs again for the rest, with the known directions projected out.
"""

import itertools
import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import linalg

from pyminer import _monitor
from pyminer._config import memory_limit, require_memory
from pyminer._native import decomposition as native
from pyminer._types import Floats
from pyminer.decomposition._operators import Operator
from pyminer.decomposition._products import WAYS_OUT, interruptibly

Pairs: TypeAlias = tuple[Floats, Floats]
RANGE = 1e-6
LARGEST_GRAM = 2048
# Singular values below this share of the largest are rounding errors, and are returned as 0.
_NOISE = 1e-14
_BLOCK = 4


@dataclass
class Solver:
    operator: Operator
    by_power: bool = False
    tol: float = 1e-6
    max_iter: int = 10_000
    seed: int = 0
    n_iter: int = 0  # products with X'X
    has_converged: bool = True

    def solve(self, k: int, enough: float = np.inf) -> Pairs:
        """Find k pairs, or fewer if their values sum to `enough`."""
        values, known = np.empty(0), np.empty((0, self.operator.size))
        require_memory(24 * k * self.operator.size, "The components", WAYS_OUT)
        self._random = np.random.default_rng(self.seed)
        while len(values) < k and (len(values) == 0 or values.sum() < enough):
            n_wanted, largest = k - len(values), values.max(initial=0)
            if self.by_power:
                found, vectors = self._power(known, largest)
            else:
                found, vectors = self._by_blocks(n_wanted, known, largest)
            if found[0] <= _NOISE**2 * largest:
                found = np.zeros_like(found)
            n_sure = int((found >= RANGE * found[0]).sum())
            values = np.concatenate([values, found[:n_sure]])
            known = np.concatenate([known, vectors[:n_sure]]) if len(known) else vectors[:n_sure]
        order = np.argsort(-values, kind="stable")
        return values[order], known[order]

    def is_direct(self, k: int, n_known: int = 0, block: int = _BLOCK) -> bool:
        """Whether the whole of X'X is quicker than Krylov's method, or hardly larger."""
        is_cramped = self.operator.size - n_known < 2 * k + 12 * block
        return is_cramped or self._is_gram_quicker(k, n_known)

    def _is_gram_quicker(self, k: int, n_known: int) -> bool:
        operator, size = self.operator, self.operator.size
        n_vectors = 15 * (k + 8) if operator.pass_cost else 4 * k + 80
        krylov = 15 * operator.pass_cost + n_vectors * (operator.vector_cost + 0.1 * k * size)
        direct = operator.gram_cost * (6 if n_known else 1) + 0.05 * size**3 + 60 * size**2
        return direct < krylov and size <= LARGEST_GRAM and 80 * size**2 < memory_limit()

    def _by_blocks(self, k: int, known: Floats, largest: float) -> Pairs:
        block = _BLOCK * (k // _BLOCK + 2) if self.operator.pass_cost else _BLOCK
        while not self.is_direct(k, len(known), min(block, max(k // 4, _BLOCK))):
            values, vectors = self._lanczos(k, known, largest, block)
            # A block finds no more copies of a repeated value than it has vectors.
            sure = values[values >= RANGE * values[0]]
            floors = sure[: max(len(sure) - block + 1, 0)] * (1 - min(10 * self.tol, 1e-3))
            is_full = (sure[block - 1 :] >= floors) & (floors > values[-1])
            if not is_full.any() or values[0] <= _NOISE**2 * largest:
                return values, vectors
            block = min(4 * block, k)
        return self._direct(k, known)

    def _direct(self, k: int, known: Floats) -> Pairs:
        size = self.operator.size
        require_memory(40 * size**2, "The Gram matrix", WAYS_OUT)
        self.n_iter += 1
        if len(known) == 0:
            return _top_pairs(self.operator.gram(), k)
        basis = np.concatenate([known, self._random.random((size - len(known), size)) - 0.5])
        self._extend(basis, len(known), len(known))
        rest = basis[len(known) :]
        values, weights = _top_pairs(native.dot_rows(rest, self.operator.apply(rest)), k)
        return values, native.combine_rows(rest, weights)

    def _lanczos(self, k: int, known: Floats, largest: float, block: int) -> Pairs:
        """Block Lanczos with full reorthogonalisation. A full basis shrinks to its best vectors."""
        operator, first = self.operator, len(known)
        n_kept = k + max(k // 4, 2 * _BLOCK)
        room = n_kept + max(k, 48, 8 * block)
        room = min(room, operator.size - first - block)
        n_kept = min(n_kept, room - block)
        require_memory(
            8 * (first + room + n_kept + 3 * block) * operator.size, "The basis", WAYS_OUT
        )
        whole = np.empty((first + room + block, operator.size))
        whole[:first], basis = known, whole[first:]
        basis[:block] = self._random.random((block, operator.size)) - 0.5
        self._extend(whole[: first + block], first, first)
        projected = np.zeros((room, room))  # the operator in this basis: its lower triangle
        step_cost = operator.pass_cost + block * (
            operator.vector_cost + 0.05 * room * operator.size
        )
        n = recent = last_check = 0
        next_check, last_excess = (2 * k + 16) / block, np.inf
        for step in itertools.count(1):
            start, n = n, n + block
            basis[n : n + block] = self._apply(basis[start:n])
            found = self._extend(whole[: first + n + block], first + n, first + recent)[:, first:]
            projected[start:n, :n] = found[:, :n]
            recent, is_full = start, n + block > room
            if n < k or (step < min(next_check, self.max_iter) and not is_full):
                continue
            values, weights = _top_pairs(projected[:n, :n], min(n_kept, n))
            errors = np.linalg.norm(weights[:k, start:] @ found[:, n:], axis=1)
            excess = self._excess(values[:k], errors, largest)
            if excess <= 0 or step >= self.max_iter:
                break
            # The next check comes when the errors should be small enough, or when it costs little.
            rate = (last_excess - excess) / (step - last_check)
            n_cheap = 10 * (0.1 * n**3 + 50 * n**2 + 1e5) / step_cost
            next_check = step + min(n_cheap, excess / rate if 0 < rate < np.inf else excess / 3)
            last_check, last_excess = step, excess
            if is_full:
                basis[:n_kept] = native.combine_rows(basis[:n], weights)
                basis[n_kept : n_kept + block] = basis[n : n + block]
                projected[:n_kept, :n_kept] = np.diag(values)
                n, recent = n_kept, 0
        self.has_converged &= excess <= 0
        return values[:k], native.combine_rows(basis[:n], weights[:k])

    def _excess(self, values: Floats, errors: Floats, largest: float) -> float:
        """The logarithm of the factor by which the errors must still fall."""
        if values[0] <= _NOISE**2 * largest:
            return 0
        noise = 1e-15 * np.sqrt(values[0] * max(largest, values[0]))
        is_sure = values >= RANGE * values[0]
        # What is projected out for a further run must be as exact as it can be.
        allowed = np.maximum(self.tol * values, noise) if is_sure.all() else noise
        return math.log((errors[is_sure] / allowed).max(initial=1))

    def _power(self, known: Floats, largest: float) -> Pairs:
        first = len(known)
        basis = np.concatenate([known, self._random.random((1, self.operator.size)) - 0.5])
        self._extend(basis, first, first)
        vector = basis[first:]
        for _ in range(self.max_iter):
            before = vector.copy()
            vector[:] = self._apply(before)
            value = self._extend(basis, first, first)[0, first]
            error = value * np.linalg.norm(vector - before)
            if value <= _NOISE**2 * largest or error <= max(
                self.tol * value, 10 * _NOISE * np.sqrt(value * max(largest, value))
            ):
                break
        else:
            self.has_converged = False
        return np.array([value]), vector

    def _apply(self, block: Floats) -> Floats:
        self.n_iter += 1
        _monitor.report(0, 0)
        return self.operator.apply(block)

    def _extend(self, basis: Floats, start: int, recent: int) -> Floats:
        found = native.extend_basis(basis, basis.shape[1], start, recent, self.seed)
        return found.reshape(-1, len(basis))


def _top_pairs(lower: Floats, k: int) -> Pairs:
    n = len(lower)
    values, vectors = np.empty(0), lower
    if 200 < n < 1500 and 8 * k < n:  # quicker for a few, but it can miss some in a tight cluster
        values, vectors = linalg.eigh(lower, subset_by_index=(n - k, n - 1), check_finite=False)
    if len(values) < k:
        values, vectors = interruptibly(np.linalg.eigh, lower)
    return np.maximum(values[::-1][:k], 0), np.ascontiguousarray(vectors.T[::-1][:k])
