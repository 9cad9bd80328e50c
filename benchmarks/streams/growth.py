import numpy as np

from benchmarks.growth import Job
from pyminer import streams

SHAPES = {
    "usual": lambda n: np.random.default_rng(0).zipf(1.2, n),
    "all equal": lambda n: np.ones(n, int),
    "sorted and distinct": np.arange,
}
SKETCHES = {
    "BloomFilter": streams.BloomFilter(1_000_000),
    "HyperLogLog": streams.HyperLogLog(),
    "FlajoletMartin": streams.FlajoletMartin(),
    "CountMin": streams.CountMin(),
    "HeavyHitters": streams.HeavyHitters(),
    "AMS(2)": streams.AMS(),
    "AMS(3)": streams.AMS(3),
}
JOBS = [
    Job(f"{name}, {shape}", 2_000_000, make, sketch.fit, memory_exponent=0)
    for name, sketch in SKETCHES.items()
    for shape, make in SHAPES.items()
]
