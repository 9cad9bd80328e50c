"""Judges a policy on the log of another."""

import math
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from scipy import special

from pyminer._checks import check_float
from pyminer._labels import as_column
from pyminer._monitor import Monitor
from pyminer._summary import Summarized, count
from pyminer._tables import Table, backend_of, make_table
from pyminer._types import Codes, Floats, Integers
from pyminer.bandits._log import Log, read_log
from pyminer.bandits._policy import Policy
from pyminer.bandits._trials import for_trial, is_native
from pyminer.data.files.options import FileKeywords
from pyminer.data.tables import ColumnKey


class Replay(Summarized):
    """What `replay` found.

    Attributes
    ----------
    mean_reward : float
        The estimated reward of a choice, over the whole run. NaN if no row matched.
    interval : (float, float)
        A confidence interval for it.
    n_matched : int
        The rows in which the policy chose the logged arm.
    history : table (row, arm, reward, weight, mean_reward)
        Those rows in order, with the estimate so far.
    policy
        The policy, with what it has learned.
    """

    def __init__(
        self, policy: Any, log: Log, rows: Integers, confidence: float, backend: str
    ) -> None:
        self.policy, self.n_matched = policy, len(rows)
        self._rows, self._labels, self._backend = rows, log.labels, backend
        self._codes, self._rewards = log.codes.take(rows), log.rewards.take(rows)
        self._weights = (
            np.ones(len(rows)) if log.propensities is None else 1 / log.propensities[rows]
        )
        self._confidence = confidence
        self._is_binary = bool(((log.rewards == 0) | (log.rewards == 1)).all())
        total = (self._weights * self._rewards).sum()
        self.mean_reward = float(total / self._weights.sum()) if len(rows) else math.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Wilson's for rewards of 0 and 1, which holds for rare clicks too, and else Student's."""
        if self.n_matched < (1 if self._is_binary else 2):
            return (0.0, 1.0) if self._is_binary else (-math.inf, math.inf)
        mean, shares = self.mean_reward, self._weights / self._weights.sum()
        variance = float(np.square(shares * (self._rewards - mean)).sum())
        n = float(1 / np.square(shares).sum())  # as many rows of equal weight would tell as much
        level = (1 + self._confidence) / 2
        if not self._is_binary:
            freedom = max(n - 1, 1e-9)
            margin = float(special.stdtrit(freedom, level)) * math.sqrt(variance * n / freedom)
            return mean - margin, mean + margin
        if variance > 0 and 0 < mean < 1:
            n = min(n, mean * (1 - mean) / variance)
        pull = float(special.ndtri(level)) ** 2 / n
        centre, margin = mean + pull / 2, math.sqrt(pull * (mean * (1 - mean) + pull / 4))
        low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
        return min(max(low, 0.0), mean), max(min(high, 1.0), mean)

    @cached_property
    def history(self) -> Table:
        columns = {
            "row": self._rows,
            "arm": as_column(self._labels).take(self._codes),
            "reward": self._rewards,
            "weight": self._weights,
            "mean_reward": np.cumsum(self._weights * self._rewards) / np.cumsum(self._weights),
        }
        return make_table(columns, self._backend)

    def _summary(self) -> str:
        low, high = self.interval
        matched = count(self.n_matched, "matched row")
        return f"mean reward {self.mean_reward:.4g} ({low:.4g} to {high:.4g}) on {matched}"


def replay(
    policy: Any,
    arms: Any,
    rewards: Any = None,
    contexts: Any = None,
    propensities: Any = None,
    *,
    arm: ColumnKey | None = None,
    confidence: float = 0.95,
    **options: Unpack[FileKeywords],
) -> Replay:
    """Estimate the mean reward that a policy would earn, from a log of another policy's choices.

    The policy chooses for each row in turn. Where it picks the logged arm it learns the reward, and
    that row counts.

    Parameters
    ----------
    policy
        One of pyminer's, of which a copy runs. Or any object with `select()` and
        `update(arm, reward)`, which itself runs. With contexts, both get one as a last argument.
    arms, rewards, contexts, arm, **options
        The log, as for a policy's `fit`.
    propensities
        The chance that each logged arm had, or that column of a table, by default "propensity". A
        row counts by its inverse. Without them, the logged arms must be uniformly random.
    confidence
        That of the interval.

    Examples
    --------
    >>> from pyminer.bandits import UCB1
    >>> shown = np.random.default_rng(0).integers(0, 2, 2000)
    >>> result = replay(UCB1(2, random_state=0), shown, rewards=shown)  # only arm 1 pays
    >>> result.mean_reward > 0.95, 900 < result.n_matched < 1100
    (True, True)
    """
    confidence = check_float("confidence", confidence, 0, 1, "()")
    policy = for_trial(policy)
    is_ours = isinstance(policy, Policy)
    wanted = {"rewards": rewards, "contexts": contexts}
    if is_native(policy):
        wanted = policy._wanted(rewards, contexts)
    with Monitor("replay"):
        known_arms = policy.arms_ if is_ours else []
        log = read_log(arms, wanted | {"propensities": propensities}, arm, options, known_arms)
        if not len(log.codes):
            raise ValueError("the log is empty")
        if is_ours:
            numbered = log.for_learner(policy._learner)
            _require_all_logged(known_arms, log.labels)
        if log.propensities is not None:
            _require_probabilities(log.propensities)
        else:
            _require_uniform(log.codes, log.labels)
        rows = policy._learner.replay(*numbered) if is_native(policy) else _replay_own(policy, log)
    return Replay(policy, log, rows, confidence, backend_of(arms))


def _replay_own(policy: Any, log: Log) -> Integers:
    matched = []
    for row, (code, reward) in enumerate(
        zip(log.codes.tolist(), log.rewards.tolist(), strict=True)
    ):
        context = () if log.contexts is None else (log.contexts[row].copy(),)
        if policy.select(*context) == log.labels[code]:
            policy.update(log.labels[code], reward, *context)
            matched.append(row)
    return np.array(matched, np.int64)


def _require_all_logged(arms: list[Any], logged: list[Any]) -> None:
    """The policy would wait for such an arm for ever."""
    present = set(logged)
    for arm in arms:
        if arm not in present:
            raise ValueError(f"the log says nothing of the arm {arm!r}: leave it out of the policy")


def _require_probabilities(propensities: Floats) -> None:
    if (wrong := (propensities < 1e-50) | (propensities > 1)).any():
        row = wrong.argmax()
        raise ValueError(f"propensities must be in (0, 1], got {propensities[row]} at [{row}]")


def _require_uniform(codes: Codes, labels: list[Any]) -> None:
    """Refuse counts that are far from even, and too far for chance by a chi-squared test."""
    counts = np.bincount(codes)
    expected = len(codes) / len(counts)
    chance = special.chdtrc(len(counts) - 1, np.square(counts - expected).sum() / expected)
    if chance < 1e-9 and counts.max() > 1.25 * counts.min():
        most, least = counts.argmax(), counts.argmin()
        raise ValueError(
            f"the logged arms are not uniformly random: {labels[most]!r} has {counts[most]:,} rows "
            f"and {labels[least]!r} has {counts[least]:,}. Pass their propensities."
        )
