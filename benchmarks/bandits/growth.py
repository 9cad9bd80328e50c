import numpy as np

from benchmarks.growth import Job
from pyminer.bandits import GPUCB, UCB1, ContextualGPUCB, LinUCB, ThompsonSampling, replay, simulate


def log(n, width=0, is_equal=False):
    random = np.random.default_rng(0)
    contexts = np.ones((n, width)) if is_equal else random.random((n, width))
    return random.integers(10, size=n), random.random(n), contexts


def add_arms(n):
    policy = UCB1([])
    for arm in range(n):
        policy.add_arm(arm)
    return policy.select()


POINTS = np.linspace(0, 1, 200)
JOBS = [
    Job("UCB1, replay", 1_000_000, log, lambda rows: replay(UCB1(10), *rows)),
    Job("UCB1, arms added one by one", 20_000, int, add_arms),
    Job(
        "ThompsonSampling, a probability among equal arms",
        20_000,
        lambda n: ThompsonSampling(n).fit(np.arange(n), np.zeros(n)),
        lambda policy: policy.select(return_probability=True),
    ),
    Job("LinUCB, fit", 300_000, lambda n: log(n, 16), lambda rows: LinUCB(10).fit(*rows)),
    Job(
        "LinUCB, all rows equal",
        300_000,
        lambda n: log(n, 16, True),
        lambda rows: LinUCB(10).fit(*rows),
    ),
    Job(
        "GPUCB, rounds on 200 candidates",
        30_000,
        int,
        lambda n: simulate(GPUCB(POINTS, length_scale=0.1), np.sin(9 * POINTS), n, noise=0.01),
    ),
    Job(
        "ContextualGPUCB, fit on ever new contexts",
        10_000,
        lambda n: log(n, 2),
        lambda rows: ContextualGPUCB(np.arange(10)).fit(*rows).select([0, 0]),
    ),
]
