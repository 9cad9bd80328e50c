"""The policies that go by each arm's mean reward. They ignore contexts."""

from typing import Any

from pyminer._checks import check_float
from pyminer.bandits._policy import SCHEDULED, LabelledPolicy


class Greedy(LabelledPolicy):
    """Try each arm once, then always take the best mean. One unlucky reward can bury the best arm.

    Parameters
    ----------
    arms
        A count, or a list of labels.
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
    >>> Greedy(["red", "blue"]).fit(["red", "blue", "blue"], [0, 1, 0]).select()
    'blue'
    """

    _kind = "greedy"

    def __init__(self, arms: Any, *, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.arms = arms
        self.n_jobs = n_jobs
        self.random_state = random_state


class EpsilonGreedy(LabelledPolicy):
    """Take the best mean, but now and then any arm at random.

    Parameters
    ----------
    arms
        A count, or a list of labels.
    epsilon
        The chance of a random arm. By default it decays as 10 * arms / t, where t - 1 rewards
        have come in.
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
    >>> policy = EpsilonGreedy(["red", "blue"], epsilon=0.1, random_state=0)
    >>> policy.fit(["red", "blue"], [0, 1]).select(return_probability=True)
    ('blue', 0.95...)
    """

    _kind = "greedy"

    def __init__(
        self,
        arms: Any,
        *,
        epsilon: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.arms = arms
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _exploration(self) -> float:
        return SCHEDULED if self.epsilon is None else check_float("epsilon", self.epsilon, 0, 1)


class UCB1(LabelledPolicy):
    """Take the highest mean + alpha * sqrt(2 ln t / n), where an arm has had n of the t rewards.

    Parameters
    ----------
    arms
        A count, or a list of labels.
    alpha
        How much to explore. The regret bound holds for the width of the rewards' range. Rare
        clicks do better with far less.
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
    >>> policy = UCB1(["red", "blue", "green"])
    >>> policy.update("red", 0)
    >>> policy.update("blue", 1)
    >>> policy.scores().round(2)
    array([1.18, 2.18,  inf])
    >>> policy.select()
    'green'
    """

    _kind = "ucb1"

    def __init__(
        self, arms: Any, *, alpha: float = 1.0, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.arms = arms
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _exploration(self) -> float:
        return check_float("alpha", self.alpha, 0, 1e50)


class ThompsonSampling(LabelledPolicy):
    """Take each arm as often as it is likely to be the best. Rewards must be in [0, 1].

    The belief about an arm is Beta(1 + sum, 1 + count - sum), and its score is the mean of that.

    Parameters
    ----------
    arms
        A count, or a list of labels.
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
    >>> policy = ThompsonSampling(["red", "blue"], random_state=1).fit(["red", "blue"], [0, 1])
    >>> arm, probability = policy.select(return_probability=True)
    >>> arm, round(probability, 3)
    ('blue', 0.833)
    """

    _kind = "thompson"

    def __init__(self, arms: Any, *, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.arms = arms
        self.n_jobs = n_jobs
        self.random_state = random_state
