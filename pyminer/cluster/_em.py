"""Mixtures of Gaussians, and the steps of EM. Workers run this too."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pyminer import _monitor
from pyminer._config import require_memory
from pyminer._native import cluster as native
from pyminer._types import AnyArray, Codes, Floats, Integers
from pyminer.cluster import _outputs
from pyminer.cluster._lloyd import Lloyd, heirs, nearest
from pyminer.cluster._points import Points, in_blocks, require_width
from pyminer.cluster._source import Spread

# A block whose mean log-likelihood falls by this, times the root of the width, may hold a new group.
_SURPRISE = 0.25


class Mixture:
    """`masses` are the components' summed weights. Covariances are matrices, or their diagonals."""

    def __init__(self, masses: Floats, means: Floats, scatter: Floats, floor: float) -> None:
        self.masses, self.means = masses, np.ascontiguousarray(means)
        self.scatter, self.floor = scatter, floor  # the covariances before `floor` is added
        self.is_full = scatter.ndim == 3

    @cached_property
    def weights(self) -> Floats:
        return self.masses / self.masses.sum()

    @cached_property
    def covariances(self) -> Floats:
        variances = np.einsum("kii->ki", self.scatter) if self.is_full else self.scatter
        offsets = self.means - self.means[self.masses.argmax()]
        overall = self.weights @ (variances + (offsets - self.weights @ offsets) ** 2)
        # A fixed floor would swamp columns on a small scale, and vanish beside large collinear ones.
        added = self.floor * np.where(overall > 0, np.minimum(overall, 1), 1)
        if self.is_full:
            return self.scatter + (added + 1e-12 * variances)[:, None] * np.eye(len(added))
        return self.scatter + added

    @cached_property
    def arrays(self) -> tuple[Floats, Floats, Floats, bool]:
        """As the kernels take it. See csrc/cluster/mixture.hpp."""
        covariances = self.covariances
        if not np.isfinite(covariances).all():
            raise ValueError("the covariances overflow: scale the features down")
        try:
            if self.is_full:
                factors = np.tril(np.linalg.inv(np.linalg.cholesky(covariances)))
            elif (covariances > 0).all():
                factors = covariances**-0.5
            else:
                raise np.linalg.LinAlgError
        except np.linalg.LinAlgError:
            raise ValueError("a component has collapsed: raise reg_covar") from None
        diagonals = np.einsum("kii->ki", factors) if self.is_full else factors
        log_scales = np.log(diagonals / np.sqrt(2 * np.pi)).sum(axis=1)
        log_scales += np.log(np.maximum(self.weights, 1e-300))
        return self.means, np.ascontiguousarray(factors), log_scales, self.is_full

    def posterior(
        self, points: Points, probabilities: bool = False
    ) -> tuple[Codes, Floats, Floats]:
        return native.mixture_posterior(points.matrix.view, probabilities, *self.arrays)

    def sums(self, points: Points) -> Floats:
        labels = np.empty(0, np.int32)
        return native.mixture_sums(points.matrix.view, points.weights, labels, *self.arrays)

    def hard_sums(self, points: Points) -> Floats:
        """As if each row belonged wholly to the nearest mean."""
        unused = np.zeros(self.scatter.shape), self.masses, self.is_full
        labels = nearest(points, self.means)[0]
        return native.mixture_sums(points.matrix.view, points.weights, labels, self.means, *unused)

    def maximized(self, sums: Floats, keeps_past: bool = False) -> "Mixture":
        """The M step. With `keeps_past`, the sums add to those that gave this mixture."""
        k, width = self.means.shape
        table = sums[:-1].reshape(k, -1)
        masses = table[:, 0] + keeps_past * self.masses
        divisors = np.where(masses > 0, masses, 1)[:, None]
        shifts, scatter = table[:, 1 : 1 + width] / divisors, table[:, 1 + width :] / divisors
        if self.is_full:
            lower = scatter.reshape(k, width, width)
            scatter = lower + np.tril(lower, -1).transpose(0, 2, 1)
            scatter -= shifts[:, :, None] * shifts[:, None]
        else:
            scatter -= shifts**2
        if keeps_past:
            scatter += (self.scatter.T * (self.masses / divisors[:, 0])).T
        variances = np.einsum("kii->ki", scatter) if self.is_full else scatter
        np.maximum(variances, 0, out=variances)
        return Mixture(masses, self.means + shifts, scatter, self.floor)

    def draw(self, n_rows: int, random: np.random.Generator) -> tuple[Floats, Codes]:
        labels = random.choice(len(self.means), n_rows, p=self.weights).astype(np.int32)
        rows = random.standard_normal((n_rows, self.means.shape[1]))
        for label, covariance in enumerate(self.covariances):
            noise = rows[labels == label]
            shaped = (
                noise @ np.linalg.cholesky(covariance).T
                if self.is_full
                else noise * covariance**0.5
            )
            rows[labels == label] = self.means[label] + shaped
        return rows, labels

    def first_rows(self, batches: Iterable[Points], index: int) -> Integers:
        """The place of each component's first row. It reads no further than it must."""
        never = np.iinfo(np.int64).max
        firsts, start = np.full(len(self.means), never), index << 40
        for block in in_blocks(batches, 4096):
            found = native.first_rows(self.posterior(block)[0], len(firsts))
            firsts = np.minimum(firsts, np.where(found < len(block), start + found, never))
            start += len(block)
            if firsts.max() < never:
                break
        return firsts

    def take(self, order: AnyArray) -> "Mixture":
        return Mixture(self.masses[order], self.means[order], self.scatter[order], self.floor)


class Fit(NamedTuple):
    mixture: Mixture
    history: Floats  # the mean log-likelihood before each iteration
    converged: bool


Total = Callable[[Callable[[Points], Floats]], Floats]  # sums something over all rows


class Em(NamedTuple):
    lloyd: Lloyd  # finds the first means
    is_full: bool
    floor: float
    tol: float
    max_iter: int
    n_init: int
    means: Floats | None

    def run(self, points: Points) -> Fit:
        found = self._best(points, lambda measure: measure(points))
        return self._numbered(found, found.mixture.first_rows([points], 0))

    def run_passes(self, spread: Spread, sample: Points) -> Fit:
        found = self._best(sample, partial(_outputs.total, spread))
        return self._numbered(found, spread.reduce(found.mixture.first_rows, np.minimum))

    def step(self, past: Mixture, usual: float, block: Points) -> tuple[Mixture, float]:
        """Add a block by online EM. Takes and returns the mean log-likelihood of recent rows."""
        sums, weight = past.sums(block), block.weights.sum()
        mixture, likelihood = past.maximized(sums, keeps_past=True), sums[-1] / weight
        if likelihood < usual - _SURPRISE * np.sqrt(block.width):
            n_drawn = max(len(block), 2048, 5 * past.means.size)
            drawn = past.draw(n_drawn, np.random.default_rng(self.lloyd.seed))[0]
            old = Points(drawn, np.full(n_drawn, past.masses.sum() / n_drawn))
            both = Points.join([old, block])
            anew = self._replace(means=None).run(both).mixture
            # The margin keeps a mixture that only fits the drawn rows' noise from winning.
            margin = anew.scatter.size / n_drawn * both.weights.sum()
            if anew.sums(both)[-1] > mixture.sums(both)[-1] + margin / 2:
                mixture = anew.take(heirs(anew.posterior(Points(past.means))[0], past.masses))
            likelihood = mixture.sums(block)[-1] / weight
        return mixture, likelihood

    def _numbered(self, found: Fit, firsts: Integers) -> Fit:
        if self.means is not None:
            return found
        return found._replace(mixture=found.mixture.take(np.argsort(firsts, kind="stable")))

    def _best(self, sample: Points, total: Total) -> Fit:
        n_cells = self.lloyd.n_clusters * sample.width ** (1 + self.is_full)
        ways_out = "Use covariance_type='diag', or fewer components or features."
        require_memory(100 * n_cells, "The covariances and their sums", ways_out)
        require_width("means_init", self.means, sample.width)
        if self.means is not None:
            return self._iterate(self.means, total)
        lloyds = (self.lloyd._replace(seed=self.lloyd.seed + run) for run in range(self.n_init))
        fits = (self._iterate(lloyd.run(sample).centers, total) for lloyd in lloyds)
        return max(fits, key=lambda fit: fit.history[-1])

    def _iterate(self, means: Floats, total: Total) -> Fit:
        k, width = means.shape
        shape = (k, width, width) if self.is_full else (k, width)
        mixture = Mixture(np.zeros(k), means, np.zeros(shape), self.floor)
        mixture = mixture.maximized(total(mixture.hard_sums))
        history, converged = [-np.inf], False
        while len(history) <= self.max_iter and not converged:
            _ = mixture.arrays  # once here, rather than on each worker
            sums = total(mixture.sums)
            mixture = mixture.maximized(sums)
            history.append(sums[-1] / mixture.masses.sum())
            converged = bool(abs(history[-1] - history[-2]) < self.tol)
            _monitor.report(len(history) - 1, self.max_iter)
        return Fit(mixture, np.array(history[1:]), converged)
