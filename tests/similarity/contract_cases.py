from functools import cache, partial

import numpy as np
import pyarrow as pa

from pyminer.similarity import LSHIndex, MinHash, NearDuplicates, Shingler
from tests.contract import Case
from tests.similarity.oracle import corpus


@cache
def texts():
    return tuple(corpus(1500))


def token_sets():
    return [text.split() for text in texts()]


def vectors():
    random = np.random.default_rng(0)
    return (
        random.normal(size=(1000, 24)).repeat(3, 0) + random.normal(0, 0.05, (3000, 24))
    ).astype("f4")


def codes():
    random = np.random.default_rng(0)
    flips = np.uint64(1) << random.integers(0, 64, 6000, np.uint64)
    return random.integers(0, 2**64, 2000, np.uint64).repeat(3) ^ flips


def strings():
    return [text[:14] for text in texts()]


def repeated(items, n_times):
    return items * n_times if isinstance(items, list) else items.repeat(n_times, 0)


def index_case(metric, radius, items, bad_data, slow=None):
    asked = items()[:40]
    return Case(
        model=LSHIndex(metric, radius=radius),
        data=lambda: (items(),),
        more_data=lambda: (items()[:100],),
        observe=lambda model: (
            model.pairs(),
            model.query(asked, k=2),
            model.query_one(asked[0]),
            model.ids_,
        ),
        empty=([],),
        bad_data=[*bad_data, ((asked[:2], ["a", "a"]), "'a' is repeated"), ((asked, [1]), "1 ids")],
        bad_parameters={"metric": "manhattan", "radius": -1, "recall": 0, "bands": 0, "rows": 0},
        slow=slow,
        slow_query=lambda model: partial(model.query, repeated(items(), 300)),
        variant=metric,
    )


def dense_texts():
    """Many pairs are candidates by bands and by prefixes, and few match."""
    words = np.array([f"w{n}" for n in range(200)])[
        np.random.default_rng(0).integers(0, 200, (30_000, 80))
    ]
    return {"k": 1, "threshold": 0.5}, ([" ".join(row) for row in words.tolist()],)


def duplicates_case(variant, slow=None, **parameters):
    return Case(
        model=NearDuplicates(0.7, k=3, **parameters),
        data=lambda: (list(texts()),),
        more_data=lambda: (list(texts()[::10]),),
        on_cluster=lambda as_frame: (as_frame(pa.table({"text": texts()[:400]})),),
        observe=lambda model: (
            *(model.keep_, model.labels_, model.ids_, model.duplicates_),
            *(model.pairs(), model.query(texts()[:5])),
        ),
        empty=([],),
        bad_data=[((["tea", 7],), "row 1.*7 is not text"), (("missing.jsonl",), "missing.jsonl")],
        bad_parameters={"threshold": 0, "k": 0, "unit": "line", "recall": 1.5, "grouping": "all"},
        slow=slow,
        variant=variant,
    )


NAN = ((np.array([[1, np.nan]]),), "row 0, column 1 is nan")
CASES = [
    Case(
        model=Shingler(3),
        data=lambda: (list(texts()),),
        observe=lambda model: (
            model.transform(texts()).values.to_numpy(),
            sorted(model.shingles("a b c d")),
        ),
        empty=([],),
        bad_parameters={"k": 0, "unit": "line", "lowercase": "yes"},
        slow_query=lambda model: partial(model.transform, texts() * 400),
    ),
    Case(
        model=MinHash(64),
        data=lambda: (token_sets(),),
        observe=lambda model: model.transform(token_sets()),
        empty=([],),
        bad_parameters={"n_hashes": 0, "random_state": -1},
        slow_query=lambda model: partial(model.transform, token_sets() * 400),
    ),
    index_case("jaccard", 0.2, token_sets, [((["some text"],), "row 0 must be a set")]),
    index_case(
        "cosine",
        0.01,
        vectors,
        [NAN],
        slow=lambda: ({"bands": 64, "rows": 1024}, (np.ones((500_000, 2), "f4"),)),
    ),
    index_case("euclidean", 0.4, vectors, [NAN, (([[1, 2], [3]],), "differ in width")]),
    index_case("hamming", 2, codes, [((np.ones((2, 2)),), "rows of float64")]),
    index_case("edit", 2, strings, [((["a", None],), "string 1 is missing")]),
    duplicates_case("kept", dense_texts),
    duplicates_case(
        "components",
        dense_texts,
        grouping="components",
    ),
    duplicates_case("exact", recall=1.0),
]
