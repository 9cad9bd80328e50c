import numpy as np
import pyarrow as pa

from pyminer.itemsets import AssociationRules, FrequentItemsets
from tests.contract import Case


def baskets(n=9000):
    items = np.random.default_rng(0).zipf(1.4, (n, 8)) % 300
    return ([[f"item {item}" for item in row] for row in items.tolist()],)


def endless(**parameters):
    """Dense baskets with a vast number of frequent sets, of which few are short and maximal."""
    return parameters, (np.random.default_rng(0).random((20_000, 120)) < 0.7,)


def itemset_results(model):
    return model.itemsets_, model.query(["item 1"]), model.transform([["item 1", "item 2"], []])


def long_transform(model):
    many = baskets()[0] * 300
    return lambda: model.transform(many)


COMMON = {
    "data": baskets,
    "small_data": lambda: baskets(300),
    "on_cluster": lambda as_frame: (as_frame(pa.table({"items": baskets(1000)[0]})),),
    "empty": ([],),
    "bad_data": [
        ((["tea", "jam"],), "row 0 must be a list"),
        (([["tea", ["jam"]]],), "hashable"),
        (("missing.dat",), "missing.dat"),
    ],
}
CASES = [
    *(
        Case(
            model=FrequentItemsets(100, algorithm=algorithm),
            observe=itemset_results,
            bad_parameters={"min_support": 1.5, "max_len": 0, "kind": "open", "top_k": 0},
            slow=slow,
            slow_query=slow and long_transform,
            variant=algorithm,
            **COMMON,
        )
        for algorithm, slow in {
            "auto": lambda: endless(kind="maximal", max_len=9),
            "pcy": lambda: ({}, ([list(range(15_000))] * 30,)),
            "apriori": None,
            "son": None,
            "toivonen": None,
        }.items()
    ),
    Case(
        model=AssociationRules(100, min_confidence=0.3),
        observe=lambda model: (model.rules_, model.query(["item 2"])),
        bad_parameters={"min_confidence": 1.1, "min_lift": -1, "consequents": ["no such item"]},
        slow=lambda: ({"max_len": 12, "prune": True, "min_confidence": 0}, ([range(20)] * 100,)),
        **COMMON,
    ),
]
