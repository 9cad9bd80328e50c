import numpy as np

from benchmarks.growth import Job
from pyminer.similarity import LSHIndex, MinHash, NearDuplicates, Shingler


def texts(n, length=60):
    words = np.random.default_rng(0).integers(0, 50_000, (n, length))
    return [" ".join(map(str, row)) for row in words.tolist()]


def two_groups(n):
    """Near-copies of two texts, which share 78% of their shingles."""
    words = [f"w{number}" for number in range(200)]
    both = " ".join(words), " ".join([*words[:165], *(f"v{number}" for number in range(8))])
    return [f"{number} {both[number % 2]}" for number in range(n)]


TEXTS = {
    "usual": texts,
    "all equal": lambda n: texts(1) * n,
    "one giant text": lambda n: texts(1, 60 * n),
    "one template": lambda n: [
        f"{'a b c d e f g h i j k l m n o p q r s t ' * 2}{t}" for t in texts(n, 5)
    ],
    "two groups that almost match": two_groups,
}


def vectors(n):
    return np.random.default_rng(0).normal(size=(n, 32)).astype(np.float32)


ITEMS = {
    ("jaccard", 0.3): lambda n: np.random.default_rng(0).integers(0, 10**6, (n, 20)).tolist(),
    ("cosine", 0.05): vectors,
    ("euclidean", 1): vectors,
    ("hamming", 3): lambda n: np.random.default_rng(0).integers(0, 2**64, n, np.uint64),
    ("edit", 2): lambda n: texts(n, 3),
}


def all_equal(make):
    return lambda n: make(1) * n if isinstance(make(1), list) else make(1).repeat(n, 0)


def search(metric, radius):
    return lambda items: LSHIndex(metric, radius=radius).fit(items).query(items[:20], k=5)


JOBS = [
    *(
        Job(f"NearDuplicates, {name}, {shape}", 3000, make, NearDuplicates(**parameters).fit)
        for name, parameters in {
            "kept": {},
            "components": {"grouping": "components"},
            "exact": {"recall": 1.0},
        }.items()
        for shape, make in TEXTS.items()
    ),
    *(
        Job(
            f"Shingler and MinHash, {shape}",
            3000,
            TEXTS[shape],
            lambda texts: MinHash().transform(Shingler().transform(texts)),
        )
        for shape in ("usual", "one giant text")
    ),
    *(
        Job(f"LSHIndex, {metric}, {shape}", 10_000, shaped, search(metric, radius))
        for (metric, radius), make in ITEMS.items()
        for shape, shaped in {"usual": make, "all equal": all_equal(make)}.items()
    ),
]
