"""Runs a policy where the arms' true means are known."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pyminer._checks import check_float, check_int, check_seed
from pyminer._config import require_memory
from pyminer._labels import Labels, as_column
from pyminer._monitor import Monitor
from pyminer._native.bandits import as_floats
from pyminer._summary import Summarized, count
from pyminer._types import AnyArray, Codes, Floats, Integers
from pyminer.bandits._log import as_contexts
from pyminer.bandits._policy import Policy
from pyminer.bandits._trials import for_trial, is_native

_BYTES_PER_ROUND = 36


class Simulation(Summarized):
    """What `simulate` saw.

    Attributes
    ----------
    regret : array
        After each round, the expected reward lost so far against always taking the best arm.
    arms : list
    pulls : array
        How often each of `arms` was chosen.
    choices, rewards : array
        The arm and the reward of each round.
    policy
        The policy, with what it has learned.
    """

    def __init__(
        self, policy: Any, arms: list[Any], numbers: Codes, rewards: Floats, regrets: Floats
    ) -> None:
        self.policy, self.arms, self.rewards, self._numbers = policy, arms, rewards, numbers
        self.regret: Floats = np.cumsum(regrets, out=regrets)
        self.pulls: Integers = np.bincount(numbers, minlength=len(arms))

    @property
    def choices(self) -> AnyArray:
        return Labels(as_column(self.arms)).to_numpy()[self._numbers]

    def _summary(self) -> str:
        return f"regret {self.regret[-1]:,.1f} after {count(len(self.regret), 'round')}"


def simulate(
    policy: Any,
    means: Any,
    n_rounds: int,
    *,
    contexts: Any = None,
    noise: float | None = None,
    random_state: Any = None,
) -> Simulation:
    """Let a policy play against arms whose expected rewards are known, and record its regret.

    Parameters
    ----------
    policy
        One of pyminer's, of which a copy runs. Or any object with `select()` and
        `update(arm, reward)`, which itself runs. With contexts, both get one as a last argument.
    means
        The arms' expected rewards: a list in the policy's order, a dict, or a matrix with a row for
        each round. Or an environment: a function that is given a NumPy generator each round, and
        returns a context, or None, and that round's means.
    n_rounds
        How many choices the policy makes.
    contexts
        One for each round.
    noise
        The variance of Gaussian rewards. By default a reward is 1 with the mean as its chance, and
        else 0.
    random_state
        Seeds the rewards. By default they follow the seed of one of pyminer's policies.

    Examples
    --------
    >>> from pyminer.bandits import UCB1
    >>> run = simulate(UCB1(3, random_state=0), [0.1, 0.5, 0.9], 5000)
    >>> print(run.pulls.argmax(), run.regret[-1] < 100)
    2 True
    """
    n_rounds = check_int("n_rounds", n_rounds)
    require_memory(n_rounds * _BYTES_PER_ROUND, "The record of the rounds", "Lower n_rounds.")
    policy = for_trial(policy)
    is_ours = isinstance(policy, Policy)
    follows_policy = is_ours and random_state is None
    seed = policy._learner.randomness[0] if follows_policy else check_seed(random_state)
    random = np.random.default_rng(seed)
    is_bernoulli = noise is None
    deviation = 0 if is_bernoulli else check_float("noise", noise, 0, 1e50) ** 0.5
    draws = random.random(n_rounds) if is_bernoulli else random.normal(0, deviation, n_rounds)
    arms = policy.arms_ if is_ours else []

    def read_means(given: Any, *shapes: tuple[int, ...]) -> Floats:
        """The first means tell the arms of a user's own policy."""
        if hasattr(given, "items") and getattr(given, "ndim", 1) == 1:
            given = dict(given.items())
            arms[:] = arms or given
            if given.keys() != set(arms):
                odd = min(given.keys() ^ set(arms), key=repr)
                raise ValueError(f"means and the policy disagree on the arm {odd!r}")
            given = [given[arm] for arm in arms]
        elif hasattr(given, "columns") and set(given.columns) == set(arms):
            given = given[arms]
        values = as_floats(given, "means")
        arms[:] = arms or range(values.shape[-1] if values.ndim else 0)
        if not arms or values.shape not in [(*shape, len(arms)) for shape in shapes]:
            raise ValueError(f"expected means for {len(arms)} arms, got the shape {values.shape}")
        if is_bernoulli and not 0 <= values.min() <= values.max() <= 1:
            raise ValueError("means must be in [0, 1], or pass noise= for Gaussian rewards")
        return values

    if callable(means):
        if contexts is not None:
            raise TypeError("an environment brings its own contexts")

        def world(step: int) -> tuple[Any, Floats]:
            context, current = means(random)
            return context, read_means(current, ())
    else:
        table = read_means(means, (), (n_rounds,))
        rows = None if contexts is None else as_contexts(contexts, n_rounds)
        if is_native(policy):
            with Monitor("simulate"):
                record = policy._learner.simulate(table, rows, draws, is_bernoulli)
            return Simulation(policy, arms, *record)

        def world(step: int) -> tuple[Any, Floats]:
            context = None if rows is None else rows[step].copy()
            return context, table[step] if table.ndim == 2 else table

    return Simulation(policy, arms, *_play(policy, arms, world, draws, is_bernoulli))


def _play(
    policy: Any,
    arms: list[Any],
    world: Callable[[int], tuple[Any, Floats]],
    draws: Floats,
    is_bernoulli: bool,
) -> tuple[Codes, Floats, Floats]:
    numbers, rewards, regrets = np.empty(len(draws), np.int32), draws.copy(), draws.copy()
    number_of: Mapping[Any, int] = {}
    for step, draw in enumerate(map(float, draws)):
        context, means = world(step)
        number_of = number_of or {arm: number for number, arm in enumerate(arms)}
        extra = () if context is None else (context,)
        arm = policy.select(*extra)
        if arm not in number_of:
            raise ValueError(f"the policy chose {arm!r}, for which there is no mean")
        mean = means.item(number_of[arm])
        reward = float(draw < mean) if is_bernoulli else mean + draw
        policy.update(arm, reward, *extra)
        numbers[step], rewards[step], regrets[step] = number_of[arm], reward, means.max() - mean
    return numbers, rewards, regrets
