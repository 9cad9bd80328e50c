from itertools import count

import numpy as np
import pyarrow as pa

from pyminer.streams import AMS, BloomFilter, CountMin, FlajoletMartin, HeavyHitters, HyperLogLog
from tests.contract import Case

NUMBERS = np.random.default_rng(0).zipf(1.2, 200_000)
WORDS = [f"word {number}" for number in NUMBERS[:20_000].tolist()]
PROBES = [*range(300), *WORDS[:300], None]


def case(model, observe, **options):
    return Case(
        model=model,
        # Threads read the list in place, and leave the NumPy scalar to the calling one.
        data=lambda: ([*NUMBERS.tolist(), None, np.float32(0.5), *WORDS],),
        observe=lambda sketch: (observe(sketch), sketch.n_items_, sketch.n_missing_, sketch.nbytes),
        on_cluster=lambda as_frame: (as_frame(pa.table({"word": WORDS[:2000]})),),
        empty=([],),
        bad_data=[
            ((["tea", ["jam"]],), "got the list"),
            ((np.zeros((3, 2)),), "one column"),
            ((7,), "single value"),
            (("missing.txt",), "missing.txt"),
        ],
        **options,
    )


def estimates(sketch):
    return sketch.estimate(), sketch.interval()


def long_array():
    return {}, (np.broadcast_to(np.int64(1), 10**12),)


CASES = [
    case(
        BloomFilter(20_000),
        lambda sketch: (sketch.query(PROBES), "word 1" in sketch, sketch.error_rate_),
        bad_parameters={"capacity": 0, "error_rate": 1e-30},
        slow=long_array,
    ),
    case(FlajoletMartin(), estimates, bad_parameters={"n_hashes": 0}, slow=long_array),
    case(HyperLogLog(), estimates, bad_parameters={"precision": 3}, slow=lambda: ({}, (count(),))),
    case(AMS(), estimates, bad_parameters={"moment": 0, "n_estimators": 0}, slow=long_array),
    case(AMS(3), estimates, variant="sampled", slow=long_array),
    case(
        CountMin(0.01),
        lambda sketch: (sketch.interval(PROBES), sketch.count(1)),
        bad_parameters={"error": 0, "confidence": 1},
        slow=long_array,
    ),
    case(
        HeavyHitters(),
        lambda sketch: (sketch.top(), sketch.error_bound_),
        bad_parameters={"k": 0, "n_counters": 99},
        slow=long_array,
    ),
]
