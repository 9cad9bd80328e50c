import numpy as np

from pyminer.submodular import MaxCoverage
from tests.contract import Case


def results(model):
    return model.selected_, model.gains_, model.value_, model.upper_bound_, model.n_evaluations_


def stories():
    words = np.random.default_rng(0).zipf(1.3, (6000, 10)) % 2000
    return ({f"story {at}": row for at, row in enumerate(words.tolist())},)


LIMITS = {"k": 0, "budget": -1, "optimizer": "best", "epsilon": 1}
CASES = [
    Case(
        model=MaxCoverage(20),
        data=stories,
        observe=results,
        empty=([],),
        refuses_empty=True,
        bad_data=[
            (([["a"]] * 20, {"a": -1}), "-1 for the item 'a'"),
            (([["a"]] * 20, {"b": 1}), "lacks the item 'a'"),
            (([["a"]] * 20, [1]), "give a dict"),
            (([[3]] * 20, [1]), "the item 3"),
            (([[0, 1]] * 20, [1e308, 1e308]), "overflows"),
            (([["a"]] * 19,), "only 19 candidates"),
        ],
        bad_parameters=LIMITS,
        slow=lambda: ({"k": 90_000, "optimizer": "naive"}, (np.arange(200_000).reshape(-1, 2),)),
    ),
]
