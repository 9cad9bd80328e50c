"""Bandit policies, and their evaluation."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.bandits.averages import UCB1 as UCB1
    from pyminer.bandits.averages import EpsilonGreedy as EpsilonGreedy
    from pyminer.bandits.averages import Greedy as Greedy
    from pyminer.bandits.averages import ThompsonSampling as ThompsonSampling
    from pyminer.bandits.gp import GPUCB as GPUCB
    from pyminer.bandits.gp import ContextualGPUCB as ContextualGPUCB
    from pyminer.bandits.linucb import LinUCB as LinUCB
    from pyminer.bandits.replays import replay as replay
    from pyminer.bandits.simulations import simulate as simulate

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "averages": ["EpsilonGreedy", "Greedy", "ThompsonSampling", "UCB1"],
        "gp": ["ContextualGPUCB", "GPUCB"],
        "linucb": ["LinUCB"],
        "replays": ["replay"],
        "simulations": ["simulate"],
    },
)
