"""Bandits whose arms are points, where near points have like rewards."""

from typing import Any

import numpy as np

from pyminer._checks import check_choice, check_float, check_int
from pyminer._native.bandits import as_floats
from pyminer._types import Floats
from pyminer.bandits._policy import SCHEDULED, Policy

_KERNELS = ["linear", "rbf", 0.5, 1.5, 2.5]  # in the order of csrc/bandits/process.hpp


class GaussianProcessPolicy(Policy):
    candidates: Any
    kernel: str
    length_scale: float
    nu: float
    noise: float
    beta: float | None

    def posterior(self, context: Any = None) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each arm's expected reward."""
        with self._gate:
            return self._learner.posterior(context)

    def add_arm(self, point: Any) -> int:
        """Offer one more candidate, and return its arm: the next row number never used."""
        features = np.atleast_1d(as_floats(point, "point"))
        with self._gate:
            arm = self._learner.n_candidates
            self._learner.add_arm(arm, features)
        return arm

    def _exploration(self) -> float:
        return SCHEDULED if self.beta is None else check_float("beta", self.beta, 0, 1e50)

    def _context_settings(self) -> list[float]:
        return [1, 1]

    def _start(self) -> tuple[list[Any], dict[str, Any]]:
        points = as_floats(self.candidates, "candidates")
        if points.ndim not in (1, 2) or points.size == 0:
            raise ValueError(
                f"candidates must have a row for each arm, got the shape {points.shape}"
            )
        kernel = check_choice("kernel", self.kernel, ("linear", "rbf", "matern"))
        nu = check_choice("nu", self.nu, (0.5, 1.5, 2.5))
        settings = [
            _KERNELS.index(nu if kernel == "matern" else kernel),
            points.size // len(points),
            _check_scale("length_scale", self.length_scale),
            check_float("noise", self.noise, 1e-10, 1e50),
            *self._context_settings(),
        ]
        return list(range(len(points))), {"points": points, "settings": settings}


class GPUCB(GaussianProcessPolicy):
    """Model the reward as a Gaussian process, and take the highest mean + sqrt(beta) * std.

    The prior has the mean 0 and the variance 1, so bring rewards to about that scale.

    Parameters
    ----------
    candidates
        A row of features for each arm, or one number. An arm is its row number.
    kernel
        "rbf" (squared exponential), "matern", or "linear", which is x.y / length_scale**2.
    length_scale
        The distance over which rewards stay alike.
    nu
        The smoothness of "matern": 0.5, 1.5 or 2.5.
    noise
        The variance of a reward around its expected value.
    beta
        How much to explore. By default 2 ln(arms * t**2 * pi**2 / 0.6), after t - 1 rewards.
    n_jobs
        Threads for `fit`. By default, all cores.
    random_state
        Seeds the random choices. By default each policy, and each forked worker, draws its own.

    Attributes
    ----------
    arms_ : list
    counts_, means_ : array

    Examples
    --------
    >>> prices = np.linspace(0, 4, 41)
    >>> policy = GPUCB(prices, random_state=0)
    >>> for _ in range(30):
    ...     arm = policy.select()
    ...     policy.update(arm, 1 - (prices[arm] - 2.5) ** 2 / 4)
    >>> mean, std = policy.posterior()
    >>> print(prices[mean.argmax()])
    2.5
    """

    _kind = "gp"

    def __init__(
        self,
        candidates: Any,
        *,
        kernel: str = "rbf",
        length_scale: float = 1.0,
        nu: float = 2.5,
        noise: float = 0.01,
        beta: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.candidates = candidates
        self.kernel = kernel
        self.length_scale = length_scale
        self.nu = nu
        self.noise = noise
        self.beta = beta
        self.n_jobs = n_jobs
        self.random_state = random_state


class ContextualGPUCB(GaussianProcessPolicy):
    """GPUCB for rewards that also depend on a context, a row of features that all arms share.

    The kernel is that of the candidates times that of the contexts.

    Parameters
    ----------
    candidates, kernel, length_scale, nu, noise, beta, n_jobs, random_state
        As for GPUCB.
    context_scale
        The length scale of the contexts. By default, that of the candidates.
    max_points
        Bounds the cost of a step. The posterior is exact up to this many distinct pairs of an arm
        and a context. After that a reward counts for the nearest context kept for its arm. With
        None it stays exact, and time and memory grow as the square of the pairs.

    Attributes
    ----------
    arms_ : list
    counts_, means_ : array

    Examples
    --------
    >>> policy = ContextualGPUCB([0.0, 1.0, 2.0], beta=0.1)
    >>> _ = policy.fit([0, 2, 0, 2], [1, -1, -1, 1], contexts=[[0], [0], [3], [3]])
    >>> policy.select([0.2]), policy.select([2.9])
    (0, 2)
    """

    _kind = "contextual_gp"
    _is_contextual = True

    def __init__(
        self,
        candidates: Any,
        *,
        kernel: str = "rbf",
        length_scale: float = 1.0,
        context_scale: float | None = None,
        nu: float = 2.5,
        noise: float = 0.01,
        beta: float | None = None,
        max_points: int | None = 2000,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.candidates = candidates
        self.kernel = kernel
        self.length_scale = length_scale
        self.context_scale = context_scale
        self.nu = nu
        self.noise = noise
        self.beta = beta
        self.max_points = max_points
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _context_settings(self) -> list[float]:
        scale = self.length_scale if self.context_scale is None else self.context_scale
        most = 2**62 if self.max_points is None else check_int("max_points", self.max_points)
        return [_check_scale("context_scale", scale), most]


def _check_scale(name: str, scale: Any) -> float:
    return check_float(name, scale, 1e-20, 1e50)
