import copy
from itertools import repeat

import numpy as np

from pyminer.submodular import (
    FacilityLocation,
    InfluenceMaximization,
    MaxCoverage,
    OnlineGreedy,
    OutbreakDetection,
    ProbabilisticCoverage,
)
from tests.contract import Case


def results(model):
    return model.selected_, model.gains_, model.value_, model.upper_bound_, model.n_evaluations_


def stories():
    words = np.random.default_rng(0).zipf(1.3, (6000, 10)) % 2000
    return ({f"story {at}": row for at, row in enumerate(words.tolist())},)


def points(n=700):
    return (np.random.default_rng(0).random((n, 12)),)


def events():
    return (np.random.default_rng(0).integers(0, 300, (5000, 3)),)


def edges(n=200):
    return (np.random.default_rng(0).integers(0, n, (2 * n, 2)),)


def influence_results(model):
    return results(model), model.lower_bound_, model.query(model.selected_[:2], 500)


def online_results(model):
    twin = copy.deepcopy(model)
    return model.selected_, model.n_rounds_, twin.select()


LIMITS = {"k": 0, "budget": -1, "optimizer": "best", "epsilon": 1}
NO_CANDIDATES = {"empty": ([],), "refuses_empty": True}
CASES = [
    Case(
        model=MaxCoverage(20),
        data=stories,
        observe=results,
        **NO_CANDIDATES,
        bad_data=[
            (([["a"]] * 20, {"a": -1}), "-1 for the item 'a'"),
            (([["a"]] * 19,), "only 19 candidates"),
        ],
        bad_parameters=LIMITS,
        slow=lambda: ({"k": 90_000, "optimizer": "naive"}, (np.arange(200_000).reshape(-1, 2),)),
    ),
    Case(
        model=ProbabilisticCoverage(5, budget=4, optimizer="stochastic"),
        data=lambda: points(8000),
        observe=results,
        **NO_CANDIDATES,
        bad_data=[
            (([[0.5, 1.5]],), r"\[0, 1\], but has 1.5 in row 0, column 1"),
            (([[-0.5]],), "-0.5 in row 0"),
            (([[np.nan]],), "NaN"),
        ],
        bad_parameters=LIMITS,
        slow=lambda: ({"k": 90_000, "budget": None, "optimizer": "naive"}, points(100_000)),
    ),
    Case(
        model=FacilityLocation(20),
        data=points,
        observe=results,
        **NO_CANDIDATES,
        bad_data=[(([[np.inf]],), "infinity|finite")],
        bad_parameters=LIMITS | {"metric": "manhattan"},
        slow=lambda: ({}, points(200_000)),
    ),
    Case(
        model=OutbreakDetection(reward="time"),
        data=events,
        observe=lambda model: (results(model), model.score(events()[0][:900])),
        **NO_CANDIDATES,
        bad_data=[
            (([(1, "a")],), "three columns"),
            (([(1, "a", np.nan)],), "missing or NaN"),
        ],
        bad_parameters=LIMITS | {"reward": "speed", "horizon": -1},
        slow=lambda: ({}, (np.random.default_rng(0).integers(0, 10**5, (3_000_000, 3)),)),
    ),
    *(
        Case(
            model=InfluenceMaximization(5, model=model, algorithm=algorithm, n_simulations=100),
            data=edges,
            observe=influence_results,
            **NO_CANDIDATES,
            bad_data=[(([(1, 2)],), "only 2 candidates"), (("missing.txt",), "missing.txt")],
            bad_parameters=LIMITS | {"model": "sir", "probability": 1.5, "n_simulations": 0},
            slow=lambda: ({"model": "ic", "probability": 0.9, "epsilon": 0.001}, edges(100_000)),
            slow_query=lambda model: lambda: model.query(model.selected_, 10**10),
            variant=algorithm,
        )
        for model, algorithm in [("ic", "auto"), ("lt", "celf")]
    ),
    Case(
        model=OnlineGreedy(12, k=3),
        data=lambda: ([sum, len] * 50,),
        observe=online_results,
        empty=([],),
        bad_data=[
            (([sum, "sum"],), "must hold functions"),
            (([lambda items: -len(items)],), "negative"),
        ],
        bad_parameters={"n_items": 0, "k": 13},
        slow=lambda: ({}, (repeat(sum),)),
    ),
]
