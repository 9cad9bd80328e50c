import copy

import numpy as np
import pandas as pd

from pyminer.bandits import (
    GPUCB,
    UCB1,
    ContextualGPUCB,
    EpsilonGreedy,
    Greedy,
    LinUCB,
    ThompsonSampling,
)
from tests.contract import Case

ARMS = ["007", "7", "tea", "jam"]
POINTS = np.random.default_rng(0).random((600, 2))
CONTEXT = [0.5, -1.0, 2.0]


def log(arms, n_rows, width=3):
    random = np.random.default_rng(1)
    table = {"arm": random.choice(arms, n_rows), "reward": random.random(n_rows)}
    return (pd.DataFrame(table | {"context": list(random.normal(size=(n_rows, width)))}),)


def observe(policy):
    serving = copy.deepcopy(policy)
    choices = [serving.select(CONTEXT, return_probability=True) for _ in range(5)]
    return policy.arms_, policy.counts_, policy.means_, policy.scores(CONTEXT), choices


def case(model, arms, n_rows=400, **options):
    return Case(
        model=model,
        data=lambda: log(arms, n_rows),
        observe=observe,
        empty=([], []),
        bad_data=[
            (([arms[0], "rye"], [1, 0], [CONTEXT] * 2), "unknown arm 'rye'"),
            (([arms[0]], [np.nan], [CONTEXT]), "rewards must be finite"),
            (([arms[0]], [1, 0], [CONTEXT]), "expected 1 rewards"),
            (("missing.csv",), "missing.csv"),
        ],
        **options,
    )


def many_points():
    points = np.random.default_rng(0).random((8000, 8))
    return {"candidates": points, "n_jobs": 1}, (np.arange(8000), np.zeros(8000))


def many_contexts():
    return {"max_points": None}, log(range(20), 20_000)


CASES = [
    case(Greedy(ARMS, random_state=0), ARMS, bad_parameters={"arms": ["a", "a"]}),
    case(EpsilonGreedy(ARMS, random_state=0), ARMS, bad_parameters={"epsilon": 2, "arms": 0}),
    case(UCB1(ARMS, random_state=0), ARMS, bad_parameters={"alpha": -1, "arms": "abc"}),
    case(ThompsonSampling(ARMS, random_state=0), ARMS, bad_parameters={"arms": [None]}),
    case(LinUCB(ARMS, random_state=0), ARMS, slow=lambda: ({}, log(ARMS, 5000, 1500))),
    case(
        GPUCB(POINTS, length_scale=0.2, random_state=0),
        range(100),
        bad_parameters={"kernel": "cubic", "noise": 0, "nu": 2, "candidates": [[np.nan]]},
        slow=many_points,
        small_data=lambda: log(range(3), 20),
    ),
    case(
        ContextualGPUCB(POINTS[:20], max_points=50, random_state=0),
        range(20),
        n_rows=100,
        bad_parameters={"max_points": 0, "context_scale": 0, "beta": -1},
        slow=many_contexts,
    ),
]
