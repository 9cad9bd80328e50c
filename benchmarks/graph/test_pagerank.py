"""PageRank to an L1 error of 1e-8: on a built graph, from an array of edges, and from a file."""

from functools import partial

import networkit as nk
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import sparse

import pyminer
from benchmarks.graph.inputs import FILES, RMAT, edges, to_igraph, to_networkit
from pyminer.graph import PageRank

TOL, DAMPING = 1e-8, 0.85


def to_scipy(pairs):
    n = int(pairs.max()) + 1
    sources, targets = pairs.T.astype(np.int32)
    shares = DAMPING / np.bincount(sources, minlength=n).clip(1)
    return sparse.csr_array((shares[sources], (targets, sources)), (n, n))


def by_scipy(matrix):
    """Power iteration, until the usual bound on its error is met."""
    scores = np.full(matrix.shape[0], 1 / matrix.shape[0])
    while True:
        previous, scores = scores, matrix @ scores
        scores += (1 - scores.sum()) / len(scores)
        if abs(scores - previous).sum() * DAMPING / (1 - DAMPING) <= TOL:
            return scores


def by_networkit(graph):
    sinks = nk.centrality.SinkHandling.DistributeSinks
    ranker = nk.centrality.PageRank(graph, DAMPING, TOL * (1 - DAMPING) / DAMPING, False, sinks)
    ranker.norm = nk.centrality.Norm.L1_NORM
    return ranker.run()


PEERS = {
    "SciPy": (to_scipy, by_scipy),
    "igraph": (to_igraph, lambda graph: graph.pagerank(damping=DAMPING)),
    "NetworKit": (to_networkit, lambda graph: by_networkit(graph).scores()),
}


def same_scores(model, peers):
    for name, scores in peers.items():
        assert abs(model.scores_ - scores).sum() <= 2 * TOL, name
    return f"within 2e-8 of each peer; {model.n_iter_} sweeps"


@pytest.mark.parametrize("name", [*FILES, *RMAT])
def test_built(race, name):
    pairs = edges(name)
    graph = pyminer.Graph(pairs)
    # igraph is the slowest by far at 5M edges, and takes minutes to build and rank 50M.
    chosen = {k: v for k, v in PEERS.items() if k != "igraph" or len(pairs) < 10**7}
    peers = {k: partial(rank, build(pairs)) for k, (build, rank) in chosen.items()}
    job, target = f"PageRank, built graph, {name}", 2 if name in RMAT else 4
    race(job, lambda: PageRank(tol=TOL).fit(graph), peers, same_scores, target)


@pytest.mark.parametrize("name", ["wiki-Vote", "Slashdot", "R-MAT 5M"])
def test_from_array(race, name):
    pairs = edges(name)
    peers = {k: lambda steps=steps: steps[1](steps[0](pairs)) for k, steps in PEERS.items()}
    job = f"PageRank, from an edge array, {name}"
    race(job, lambda: PageRank(tol=TOL).fit(pairs), peers, same_scores, 3)


@pytest.mark.parametrize("name", ["wiki-Vote", "Slashdot", "R-MAT 5M"])
def test_from_file(race, name, tmp_path):
    path, (sources, targets) = tmp_path / "edges.txt", edges(name).T
    options = csv.WriteOptions(include_header=False, delimiter="\t")
    csv.write_csv(pa.table({"source": sources, "target": targets}), path, options)

    def theirs():
        graph = nk.graphio.EdgeListReader("\t", 0, directed=True).read(str(path))
        return by_networkit(graph).ranking()[:10]

    def same_top(top, peers):
        assert top["node"].tolist() == [node for node, _ in peers["NetworKit"]]
        return "the same ten"

    job = f"PageRank, from a file to the top ten, {name}"
    race(job, lambda: PageRank(tol=TOL).fit(path).top(10), {"NetworKit": theirs}, same_top, 5)
