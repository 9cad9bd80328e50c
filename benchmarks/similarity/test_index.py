"""Building an index and asking it, for vectors, codes and strings."""

import faiss
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import Matcher

from benchmarks.similarity.inputs import vocabulary
from pyminer.similarity import LSHIndex
from tests.similarity.oracle import as_dict


def clustered(n, n_queries):
    """Unit vectors in clusters of about 20, so that cosine and Euclidean neighbours are the same."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((n // 20, 128), "f4")[
        random.integers(0, n // 20, n + n_queries)
    ]
    vectors += 0.33 * random.standard_normal(vectors.shape, "f4")
    faiss.normalize_L2(vectors)
    return vectors[:n], vectors[n:]


@pytest.mark.parametrize("n", [100_000, 1_000_000])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_vectors(race, metric, n):
    items, queries = clustered(n, 1000)
    squares, nearest = faiss.knn(queries, items, 10)
    exact = {(q, row) for q, rows in enumerate(nearest.tolist()) for row in rows}
    # The radius holds 98% of the true neighbours, and the hashing must find nearly all of those.
    square = float(np.quantile(squares, 0.98))
    radius = square / 2 if metric == "cosine" else square**0.5

    def by_faiss(n_bits, k_factor):
        index = faiss.IndexRefineFlat(faiss.IndexLSH(128, n_bits, False))
        index.k_factor = k_factor
        index.add(items)
        return {
            (q, row) for q, rows in enumerate(index.search(queries, 10)[1].tolist()) for row in rows
        }

    def check(ours, peers):
        recalls = {
            n: len(found & exact) / len(exact)
            for n, found in ({"ours": set(as_dict(ours))} | peers).items()
        }
        assert min(recalls.values()) >= 0.95, recalls
        return "recall: " + "; ".join(f"{name} {recall:.3f}" for name, recall in recalls.items())

    index = LSHIndex(metric, radius=radius, recall=0.95)
    peers = {
        "faiss, 64 bits": lambda: by_faiss(64, 3),
        "faiss, 128 bits": lambda: by_faiss(128, 2),
    }
    job = f"{metric} top 10, build and 1,000 queries, {n:,} x 128"
    race(job, lambda: index.fit(items).query(queries, k=10), peers, check, 2)


def same_pairs(ours, peers):
    for found in peers.values():
        assert set(as_dict(ours)) == {(i, j) for i, j in found.tolist() if i < j}
    return f"the same {len(ours):,} pairs"


@pytest.mark.parametrize("n", [50_000, 1_000_000])
def test_hamming(race, n):
    random = np.random.default_rng(0)
    codes = random.integers(0, 2**64, n, np.uint64)
    flips = np.bitwise_or.reduce(np.uint64(1) << random.integers(0, 64, (4, n // 10), np.uint64), 0)
    codes[: n // 10] = codes[-(n // 10) :] ^ (
        flips & (random.integers(0, 2**64, n // 10, np.uint64) | codes[0])
    )
    packed = codes[:, None].view(np.uint8)

    def by_faiss(n_tables, n_bits, n_flips):
        index = faiss.IndexBinaryMultiHash(64, n_tables, n_bits)
        index.nflip = n_flips
        index.add(packed)
        limits, _, rows = index.range_search(packed, 4)
        return np.c_[np.arange(n).repeat(np.diff(limits).astype(int)), rows]

    index = LSHIndex("hamming", radius=3, recall=1.0)
    peers = {
        "faiss, 4 tables": lambda: by_faiss(4, 16, 0),
        "faiss, 2 tables": lambda: by_faiss(2, 32, 1),
    }
    race(
        f"Hamming join, {n:,} codes, radius 3",
        lambda: index.fit(codes).pairs(),
        peers,
        same_pairs,
        5,
    )


@pytest.mark.parametrize(
    ("kind", "n"), [("names", 100_000), ("words", 100_000), ("addresses", 20_000)]
)
def test_edit(race, kind, n):
    random = np.random.default_rng(0)
    words = vocabulary(random, 20_000)
    first, second = words[random.integers(0, 20_000, (2, 3 * n))]
    strings = {
        "names": first + " " + second,
        "words": first + second,
        "addresses": "https://example.org/" + first + "/" + second,
    }[kind]
    strings = [text for text in strings if kind != "words" or 7 <= len(text) <= 11][:n]
    for at in range(0, n, 10):  # typing errors
        cut = random.integers(len(strings[at + 1]))
        strings[at] = strings[at + 1][:cut] + "xy"[: at % 3] + strings[at + 1][cut + 1 :]

    def by_rapidfuzz():
        found = Matcher(strings, Levenshtein.distance).within(
            score_cutoff=2, exclude_self=True, workers=-1
        )
        return np.c_[found.query_indices, found.indices]

    index = LSHIndex("edit", radius=2)
    race(
        f"edit join, {n:,} {kind}, radius 2",
        lambda: index.fit(strings).pairs(),
        {"rapidfuzz": by_rapidfuzz},
        same_pairs,
        20,
    )
