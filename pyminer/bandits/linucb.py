from typing import Any

from pyminer._checks import check_float
from pyminer._types import Floats
from pyminer.bandits._policy import LabelledPolicy


class LinUCB(LabelledPolicy):
    """Predict each arm's reward from a context by ridge regression, and add a margin of doubt.

    A context is a row of features that all arms share, or a matrix with a row for each of `arms_`.
    The first one fixes the width. The ridge is 1, and for an intercept, add a feature that is 1.

    Parameters
    ----------
    arms
        A count, or a list of labels.
    alpha
        How much to explore: the score is theta.x + alpha * sqrt(x' (I + X'X)^-1 x).
    n_jobs
        Threads for `fit`. By default, all cores.
    random_state
        Seeds the random choices. By default each policy, and each forked worker, draws its own.

    Attributes
    ----------
    arms_ : list
    counts_, means_ : array
    coef_ : array
        Each arm's theta.

    Examples
    --------
    >>> young, old = [1, 0], [0, 1]
    >>> policy = LinUCB(["games", "news"])
    >>> _ = policy.fit(["games", "games", "news", "news"], [1, 0, 0, 1], [young, old, young, old])
    >>> policy.select(young), policy.select(old)
    ('games', 'news')
    """

    _kind = "linucb"
    _is_contextual = True

    def __init__(
        self, arms: Any, *, alpha: float = 1.0, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.arms = arms
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def coef_(self) -> Floats:
        with self._gate:
            return self._learner.coefficients()

    def _exploration(self) -> float:
        return check_float("alpha", self.alpha, 0, 1e50)
