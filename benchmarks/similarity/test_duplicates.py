"""Near-duplicates and signatures, from Python lists to a result in Python."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from gaoya.minhash import MinHashStringIndex
from rensa import RMinHash, RMinHashLSH

from benchmarks.similarity.inputs import articles
from pyminer import Documents
from pyminer.similarity import LSHIndex, MinHash, NearDuplicates
from tests.similarity.oracle import as_dict
from tests.support import reuters_bodies

WORD = re.compile(r"\w+")


@cache
def texts_of(name):
    return (
        reuters_bodies() if name == "Reuters" else articles(int(name.split()[0].replace(",", "")))
    )


def python_shingles(text, k, unit):
    if unit == "word":
        words = WORD.findall(text.lower())
        return [*map(" ".join, zip(*(words[at:] for at in range(k)), strict=False))] or [
            " ".join(words)
        ]
    text = " ".join(text.lower().split())
    return [text[at : at + k] for at in range(max(len(text) - k + 1, 1))]


def by_rensa(texts, k, unit):
    signatures = RMinHash.from_token_sets((python_shingles(t, k, unit) for t in texts), 128, 0)
    index = RMinHashLSH(0.8, 128, 16)
    index.insert_many(signatures)
    found = enumerate(index.query_all(signatures))
    return {
        (i, j)
        for i, row in found
        for j in row
        if i < j and signatures[i].jaccard(signatures[j]) >= 0.8
    }


def by_gaoya(texts, k, unit):
    index = MinHashStringIndex(32, 0.8, 16, 8, None, unit, True, (k, k), "smallvec")
    index.par_bulk_insert_docs(list(range(len(texts))), texts)
    return {(i, j) for i, row in enumerate(index.par_bulk_query(texts)) for j in row if i < j}


def quality(found, exact):
    hits = len(found & exact)
    return hits / len(exact), hits / len(found)


@pytest.mark.parametrize(
    ("name", "k", "unit"),
    [
        ("Reuters", 3, "word"),
        ("Reuters", 5, "char"),
        ("2,000 generated", 5, "word"),
        ("100,000 generated", 5, "word"),
    ],
)
def test_near_duplicates(race, name, k, unit):
    texts, model = texts_of(name), NearDuplicates(0.8, k=k, unit=unit)

    def check(ours, peers):
        exact = set(as_dict(NearDuplicates(0.8, k=k, unit=unit, recall=1.0).fit(texts).pairs()))
        scores = {
            name: quality(found, exact)
            for name, found in ({"ours": set(as_dict(ours))} | peers).items()
        }
        assert scores["ours"] >= (0.99, 1)
        assert scores["ours"][1] == 1
        return "recall, precision: " + "; ".join(
            f"{n} {r:.3f}, {p:.3f}" for n, (r, p) in scores.items()
        )

    peers = {"rensa": lambda: by_rensa(texts, k, unit), "gaoya": lambda: by_gaoya(texts, k, unit)}
    race(
        f"near-duplicate pairs, {name}, {unit} {k}-shingles",
        lambda: model.fit(texts).pairs(),
        peers,
        check,
        8,
    )


@pytest.mark.parametrize("tokens", ["shingles", "first 8 words"])
def test_minhash(race, tokens):
    texts = reuters_bodies()
    sets = [python_shingles(t, 3, "word") if tokens == "shingles" else t.split()[:8] for t in texts]

    def check(ours, peers):
        # Each set against a copy in which every third token is new.
        changed = [[f"{t}!" if at % 3 == 0 else t for at, t in enumerate(row)] for row in sets]
        pairs = [(set(a), set(b)) for a, b in zip(sets, changed, strict=True)]
        exact = np.array([len(a & b) / len(a | b) for a, b in pairs])
        theirs = [
            np.array(RMinHash.digests_from_token_sets(rows, 128, 0)) for rows in (sets, changed)
        ]
        errors = [
            np.sqrt(np.mean(((a == b).mean(1) - exact) ** 2))
            for a, b in ((ours, MinHash().transform(changed)), theirs)
        ]
        assert errors[0] < 1.02 * errors[1]
        return f"RMSE {errors[0]:.4f}; rensa {errors[1]:.4f}"

    peers = {"rensa": lambda: RMinHash.digest_matrix_from_token_sets(sets, 128, 0)}
    race(
        f"MinHash of token lists, Reuters' {tokens}",
        lambda: MinHash().transform(sets),
        peers,
        check,
        2,
    )


def test_query_one(race):
    random = np.random.default_rng(0)
    vocabulary = np.array([f"token{n}" for n in range(200_000)], object)
    sets = vocabulary[random.integers(0, len(vocabulary), (1_000_000, 40))].tolist()
    asked = random.choice(len(sets), 10_000, replace=False).tolist()
    queries = [[*sets[at][3:], "new", "other", "third"] for at in asked]
    index = LSHIndex(radius=0.2).fit(sets)
    peer = RMinHashLSH(0.8, 128, 16)
    peer.insert_matrix(RMinHash.digest_matrix_from_token_sets(sets, 128, 0))

    def ask_rensa(tokens):
        signature = RMinHash(128, 0)
        signature.update(tokens)
        return peer.query(signature)

    def check(ours, peers):
        recalls = [
            np.mean([at in found for at, found in zip(asked, answers, strict=True)])
            for answers in (map(dict, ours), peers["rensa"])
        ]
        assert recalls[0] >= recalls[1]
        return f"recall {recalls[0]:.4f}; rensa {recalls[1]:.4f}, unverified"

    peers = {"rensa": lambda: [ask_rensa(query) for query in queries]}
    race(
        "10,000 `query_one`, 1M sets of 40",
        lambda: [index.query_one(q) for q in queries],
        peers,
        check,
        1,
    )


def test_spark(race, spark):
    from pyspark.ml import Pipeline
    from pyspark.ml.feature import HashingTF, MinHashLSH, NGram, RegexTokenizer
    from pyspark.sql.functions import size

    texts = reuters_bodies()
    frame = (
        spark.createDataFrame(pa.table({"id": range(len(texts)), "text": texts}))
        .repartition(2)
        .cache()
    )
    model = NearDuplicates(0.8, k=5)
    shingler = Pipeline(
        stages=[
            RegexTokenizer(inputCol="text", outputCol="words", pattern="[^a-z0-9]+"),
            NGram(n=5, inputCol="words", outputCol="shingles"),
            HashingTF(inputCol="shingles", outputCol="set", binary=True, numFeatures=1 << 30),
        ]
    ).fit(frame)

    def by_mllib(frame):
        sets = shingler.transform(frame).where(size("shingles") > 0).select("id", "set")
        # MLlib's bands have one row, so three reach a recall of 0.99 at 0.8.
        lsh = MinHashLSH(inputCol="set", outputCol="hashes", numHashTables=3, seed=0).fit(sets)
        signed = lsh.transform(sets).cache()
        joined = lsh.approxSimilarityJoin(signed, signed, 0.2 + 1e-9)
        pairs = (
            joined.where("datasetA.id < datasetB.id").select("datasetA.id", "datasetB.id").collect()
        )
        signed.unpersist()
        return set(map(tuple, pairs))

    def check(ours, peers):
        exact = set(as_dict(NearDuplicates(0.8, k=5, recall=1.0).fit(texts).pairs()))
        scores = quality(set(as_dict(ours)), exact), quality(peers["MLlib"], exact)
        assert scores[0][0] >= 0.99
        return f"recall {scores[0][0]:.3f}; MLlib {scores[1][0]:.3f}"

    by_mllib(frame.limit(500))  # warms the JVM
    model.fit(Documents(frame, id="id"))
    ours = lambda: model.fit(Documents(frame, id="id")).pairs()  # noqa: E731
    race(
        "near-duplicate pairs, Reuters on Spark", ours, {"MLlib": lambda: by_mllib(frame)}, check, 5
    )
