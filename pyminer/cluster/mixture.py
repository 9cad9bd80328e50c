"""Mixtures of Gaussians."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from pyminer._checks import check_choice, check_float, check_int, check_seed
from pyminer._config import require_memory
from pyminer._model import fitting, querying, updating
from pyminer._state import Array, Optional, Value
from pyminer._summary import count
from pyminer._tables import Table, make_table
from pyminer._types import Codes, Floats
from pyminer.cluster._base import (
    INPUT_STATE,
    Labeller,
    check_centers,
    check_count,
    require_same_order,
)
from pyminer.cluster._em import Em, Mixture
from pyminer.cluster._lloyd import Lloyd
from pyminer.cluster._outputs import Output, total
from pyminer.cluster._points import Points, StoredPoints, require_rows
from pyminer.cluster._sampling import solve_spread


class GaussianMixture(DensityMixin, Labeller):
    """Fits a mixture of Gaussians by EM: in batch with `fit`, and online with `partial_fit`.

    Parameters
    ----------
    n_components
        How many Gaussians to fit.
    covariance_type
        "full", or "diag" for columns that are independent within a component.
    max_iter
        The most iterations for each start.
    tol
        It stops once an iteration changes the mean log-likelihood by less than this.
    reg_covar
        Is added to each variance. Where a column's own variance is below 1, it shrinks with it.
    n_init
        How many starts from k-means to try. The highest likelihood wins.
    means_init
        A row for each first mean, in place of k-means. Those keep their order; otherwise components
        are numbered by first appearance.
    batch_size
        How many rows a step of `partial_fit` takes. By default 2,048, or 100 for each component if
        more. Rows that do not fill a batch count at once, and wait in the model for the rest.
    n_jobs
        The number of threads. By default, one for each core.
    random_state
        The seed.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_
        As in scikit-learn.
    converged_, n_iter_, lower_bound_
        Likewise, after `fit`.
    history_
        After `fit`, a table of the mean log-likelihood that each iteration started from.

    Examples
    --------
    >>> model = GaussianMixture(2).fit([[0], [1], [2], [50], [54]])
    >>> model.weights_, model.means_.ravel(), model.predict([[3], [49]]).tolist()
    (array([0.6, 0.4]), array([ 1., 52.]), [0, 1])
    """

    _state = INPUT_STATE | {
        "_masses": Optional(Array(np.float64, "n_components")),
        "_means": Optional(Array(np.float64, "n_components", "n_features")),
        "_matrices": Optional(Array(np.float64, "n_components", "n_features", "n_features")),
        "_diagonals": Optional(Array(np.float64, "n_components", "n_features")),
        "_floor": Optional(Value(float)),
        "_likelihood": Optional(Value(float)),  # of recent rows
        "_history": Optional(Array(np.float64, "n_iter")),
        "converged_": Optional(Value(bool)),
        "_waiting": Optional(StoredPoints("n_waiting")),
        "_seed": Value(int),
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        max_iter: int = 100,
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        n_init: int = 1,
        means_init: Any = None,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.max_iter = max_iter
        self.tol = tol
        self.reg_covar = reg_covar
        self.n_init = n_init
        self.means_init = means_init
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Run batch EM on a matrix, a frame, files or `Rows`. y is ignored."""
        em, source = self._em(), self._source(X, sample_weight)
        require_same_order("means_init", self.means_init, source)
        self._block_size(em)
        if (points := source.points) is not None:
            require_rows(np.count_nonzero(points.weights > 0), "n_components", em.lloyd.n_clusters)
            found = em.run(points)
        else:
            found = solve_spread(
                source.spread,
                "n_components",
                em.lloyd,
                em.run,
                lambda kept, sampler: em.run_passes(kept, sampler.union()),
            )
        self._keep(found.mixture, found.history[-1])
        self._history, self.converged_ = found.history, found.converged
        self._describe(source, self.means_.shape[1])
        if not found.converged and em.tol > 0:
            warnings.warn(
                f"GaussianMixture did not reach tol={em.tol:g} in {em.max_iter:,} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    @updating
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take a step of online EM for each batch: its sums add to those of all earlier rows.

        The first batch is fitted as by `fit`. So is one that fits badly, together with rows drawn
        from the mixture, so that a component that appears late is found.
        """
        em, source = self._em(), self._source(X, sample_weight)
        require_same_order("means_init", self.means_init, source)
        past = self._committed()
        if past and (len(past.means), past.is_full) != (em.lloyd.n_clusters, em.is_full):
            raise ValueError("n_components and covariance_type must stay as they were")
        for block in self._full_blocks(source, self._block_size(em)):
            self._keep(*self._stepped(block))
            self._seed += 1
        for stale in ("_history", "converged_"):
            self.__dict__.pop(stale, None)
        return self

    @querying
    def predict_proba(self, X: Any) -> Any:
        """Return the probability that each row came from each component."""
        mixture, k = self._mixture, len(self.means_)
        output = Output(
            "probability", lambda points: mixture.posterior(points, True)[2].reshape(-1, k), width=k
        )
        return output.of(self._source(X))

    @querying
    def score_samples(self, X: Any) -> Any:
        """Return the logarithm of the density at each row. Outliers have the lowest."""
        mixture = self._mixture
        return Output("log_density", lambda points: mixture.posterior(points)[1]).of(
            self._source(X)
        )

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of the rows."""
        likelihood, weight = self._totals(X, sample_weight)
        return likelihood / weight

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion on these rows. Lower is better."""
        likelihood, weight = self._totals(X, None)
        return float(self._count_parameters() * np.log(weight) - 2 * likelihood)

    def aic(self, X: Any) -> float:
        """Return Akaike's information criterion on these rows. Lower is better."""
        return 2 * (self._count_parameters() - self._totals(X, None)[0])

    @querying
    def sample(self, n_samples: int = 1) -> tuple[Floats, Codes]:
        """Draw rows from the mixture, and return them with their components."""
        n_bytes = 32 * check_int("n_samples", n_samples) * self.n_features_in_
        require_memory(n_bytes, "The sample", "Draw fewer rows at a time.")
        return self._mixture.draw(n_samples, np.random.default_rng(check_seed(self.random_state)))

    @property
    def weights_(self) -> Floats:
        return self._mixture.weights

    @property
    def means_(self) -> Floats:
        return self._mixture.means

    @property
    def covariances_(self) -> Floats:
        return self._mixture.covariances

    @property
    def precisions_cholesky_(self) -> Floats:
        factors = self._mixture.arrays[1]
        return factors.transpose(0, 2, 1) if self._mixture.is_full else factors

    @property
    def precisions_(self) -> Floats:
        factors = self._mixture.arrays[1]
        return self.precisions_cholesky_ @ factors if self._mixture.is_full else factors**2

    @property
    def n_iter_(self) -> int:
        return len(self._history)

    @property
    def lower_bound_(self) -> float:
        return float(self._history[-1])

    @property
    def history_(self) -> Table:
        columns = {"iteration": np.arange(self.n_iter_) + 1, "log_likelihood": self._history}
        return make_table(columns, self._backend)

    @cached_property
    def _mixture(self) -> Mixture:
        self._require_fitted()
        if stored := self.__dict__.get("_waiting"):
            with self._monitor():
                return self._stepped(Points.from_state(stored))[0]
        if (mixture := self._committed()) is None:
            raise ValueError("the model has neither components nor rows")
        return mixture

    def _em(self) -> Em:
        k = check_count("n_components", self.n_components)
        return Em(
            Lloyd(k, self.__dict__.setdefault("_seed", check_seed(self.random_state))),
            check_choice("covariance_type", self.covariance_type, ("full", "diag")) == "full",
            check_float("reg_covar", self.reg_covar),
            check_float("tol", self.tol),
            check_int("max_iter", self.max_iter),
            check_int("n_init", self.n_init, 1, 10**4),
            None if self.means_init is None else check_centers("means_init", self.means_init, k),
        )

    def _block_size(self, em: Em) -> int:
        k = em.lloyd.n_clusters
        return check_int(
            "batch_size", max(2048, 100 * k) if self.batch_size is None else self.batch_size, k
        )

    def _committed(self) -> Mixture | None:
        if "_means" not in self.__dict__:
            return None
        scatter = self._matrices if "_matrices" in self.__dict__ else self._diagonals
        return Mixture(self._masses, self._means, scatter, self._floor)

    def _keep(self, mixture: Mixture, likelihood: float) -> None:
        _ = mixture.arrays  # refuses a component that has collapsed
        self._masses, self._means, self._floor = mixture.masses, mixture.means, mixture.floor
        self.__dict__["_matrices" if mixture.is_full else "_diagonals"] = mixture.scatter
        self._likelihood = float(likelihood)

    def _stepped(self, block: Points) -> tuple[Mixture, float]:
        if (past := self._committed()) is not None:
            return self._em().step(past, self._likelihood, block)
        found = self._em().run(block)
        return found.mixture, found.history[-1]

    @querying
    def _totals(self, X: Any, weights: Any) -> tuple[float, float]:
        mixture = self._mixture

        def measure(points: Points) -> Floats:
            logs = mixture.posterior(points)[1]
            return np.array([(logs * points.weights).sum(), points.weights.sum()])

        totals = total(self._source(X, weights), measure)
        require_rows(int(totals[-1] > 0), "n_components", 1)
        return float(totals[0]), float(totals[1])

    def _count_parameters(self) -> int:
        k, width = self.means_.shape
        return k * (1 + width + (width * (width + 1) // 2 if self._mixture.is_full else width)) - 1

    def _form(self) -> Callable[[Points], Points]:
        return Points.dense

    def _labels(self) -> Output:
        mixture = self._mixture
        return Output("cluster", lambda points: mixture.posterior(points)[0], np.int32)

    def _facts(self) -> str:
        facts = f"{count(len(self.means_), 'component')} of {count(self.n_features_in_, 'feature')}"
        is_batch = len(self.__dict__.get("_history", ())) > 0
        return facts + (f", mean log-likelihood {self.lower_bound_:.4g}" if is_batch else "")
