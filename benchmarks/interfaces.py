"""Times the methods that take data through every kind of input, at three sizes, to find slow paths.

`python -m benchmarks.interfaces [-k pattern]` prints the calls that lose most to their kind of input.
A call's floor is the same call on its quickest kind, plus reading this input once. The races in the
families' folders say how those quickest calls compare with the peers.
"""

import argparse
import re
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import clone

import pyminer
from benchmarks import input_kinds as kinds

SIZES = (100, 10_000, 100_000)
ENOUGH_SECONDS, MOST_ROUNDS = 0.03, 5


def calls_of(model, *methods, y=None):
    """`fit` and `partial_fit` on a new model, and other methods on one fitted to the same input."""

    def prepare(method, data, n):
        target = () if y is None else (y(n),)
        if "fit" in method:
            return lambda: getattr(clone(model), method)(data, *target)
        run = getattr(clone(model).fit(data, *target), method)
        return lambda: run(data)

    name = type(model).__name__
    return {f"{name}.{m}": lambda data, n, m=m: prepare(m, data, n) for m in ("fit", *methods)}


def call_of(function, *arguments, **keywords):
    return {function.__name__: lambda data, n: lambda: function(data, *arguments, **keywords)}


def classes(n):
    return np.arange(n) % 8 < 3


def all_calls():
    itemsets, similarity, streams = pyminer.itemsets, pyminer.similarity, pyminer.streams
    graph, submodular, linear, tree = (
        pyminer.graph,
        pyminer.submodular,
        pyminer.linear,
        pyminer.tree,
    )
    cluster, decomposition, recommend = pyminer.cluster, pyminer.decomposition, pyminer.recommend
    return {
        kinds.baskets: [
            calls_of(itemsets.FrequentItemsets(0.02), "transform"),
            calls_of(itemsets.AssociationRules(0.02)),
            calls_of(similarity.MinHash(), "transform"),
            calls_of(similarity.LSHIndex(radius=0.2), "query", "partial_fit"),
            calls_of(submodular.MaxCoverage()),
        ],
        kinds.documents: [
            calls_of(similarity.Shingler(), "transform"),
            calls_of(similarity.NearDuplicates(), "query", "partial_fit"),
        ],
        kinds.items: [
            calls_of(streams.BloomFilter(10**6), "query", "partial_fit"),
            calls_of(streams.CountMin(), "query"),
            *map(calls_of, [streams.HyperLogLog(), streams.FlajoletMartin(), streams.AMS()]),
            calls_of(streams.HeavyHitters()),
        ],
        kinds.graph: [
            *map(calls_of, [graph.PageRank(), graph.LocalCommunity()]),
            calls_of(graph.Node2Vec(8, walk_length=5, n_walks=1)),
            calls_of(submodular.InfluenceMaximization()),
            call_of(graph.count_triangles),
            *map(call_of, [pyminer.ads.max_matching, pyminer.ads.online_matching]),
            call_of(graph.random_walks, walk_length=5, n_walks=1),
        ],
        kinds.rows: [
            calls_of(linear.LinearSVM(), "predict", "decision_function", y=classes),
            calls_of(linear.LogisticRegression(), "predict_proba", y=classes),
            calls_of(tree.DecisionTreeClassifier(max_depth=8), "predict", y=classes),
            calls_of(tree.RandomForestRegressor(4, max_depth=8), "predict", y=np.arange),
            calls_of(similarity.LSHIndex("cosine", radius=0.001), "query"),
            calls_of(cluster.KMeans(), "predict", "transform"),
            calls_of(cluster.OnlineKMeans(), "partial_fit"),
            calls_of(cluster.GaussianMixture(8, max_iter=5), "predict_proba", "score_samples"),
            *map(calls_of, [cluster.BFR(), cluster.Coreset(), decomposition.CUR(4)]),
            calls_of(decomposition.TruncatedSVD(4), "transform"),
        ],
        kinds.ratings: [
            calls_of(recommend.Baseline(), "predict", "partial_fit"),
            calls_of(recommend.MatrixFactorization(8, n_epochs=1), "predict"),
            calls_of(recommend.ImplicitALS(8, n_epochs=1)),
            calls_of(recommend.ItemKNN(), "predict"),
            call_of(recommend.split),
        ],
    }


def best_seconds(run):
    times = []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_ROUNDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(make_inputs, calls, n, folder):
    """Yield (call, kind, n, seconds, floor), and print each call that refuses a kind."""
    inputs = make_inputs(n, np.random.default_rng(n), folder)
    reading = {kind: best_seconds(given.read_once) for kind, given in inputs.items()}
    for name, prepare in calls.items():
        seconds = {}
        for kind, given in inputs.items():
            try:
                seconds[kind] = best_seconds(prepare(given.data, n))
            except (TypeError, ValueError) as error:
                if n == SIZES[0]:
                    print(f"{name} refuses {kind}: {error!s:.110}")
        for kind, taken in seconds.items():
            yield name, kind, n, taken, min(seconds.values()) + reading[kind]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the calls or shapes that match this pattern")
    parser.add_argument("--top", type=int, default=15, help="the rows to print for each size")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = []
    for shape, groups in all_calls().items():
        calls = {
            name: call
            for group in groups
            for name, call in group.items()
            if re.search(options.k, f"{shape.__name__} {name}")
        }
        for n in SIZES if calls else ():
            with tempfile.TemporaryDirectory() as folder:
                found += measure(shape, calls, n, Path(folder))
    for size in SIZES:
        rows = sorted((row for row in found if row[2] == size), key=lambda row: row[4] / row[3])
        ratios = [row[3] / row[4] for row in rows]
        print(
            f"\nn = {size:,}: {len(rows)} calls; the median is {np.median(ratios):.1f}x its floor"
        )
        print("\n| call | from | ms | floor, ms | ratio |\n|---|---|--:|--:|--:|")
        for name, kind, _, taken, floor in rows[: options.top]:
            print(
                f"| {name} | {kind} | {taken * 1e3:.2f} | {floor * 1e3:.2f} | {taken / floor:.1f} |"
            )


if __name__ == "__main__":
    main()
