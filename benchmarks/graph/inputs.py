"""The graphs of the races, as arrays of distinct edges between the nodes 0 to n - 1."""

import tempfile
from functools import cache
from pathlib import Path

import igraph
import networkit as nk
import numpy as np

import pyminer
from tests.support import data_path

FILES = {
    "wiki-Vote": ("wiki-Vote.txt.gz", True),
    "Slashdot": ("soc-Slashdot0902.txt.gz", True),
    "email-Eu-core": ("email-Eu-core.txt", True),
    "Cora": ("cora-edges.txt", False),
    "ca-GrQc": ("ca-GrQc.txt.gz", False),
    "facebook": ("facebook_combined.txt.gz", False),
    "BlogCatalog": ("blogcatalog-adjlist.txt.gz", False),
}
RMAT = {"R-MAT 5M": (18, 5_400_000), "R-MAT 50M": (22, 51_000_000)}


@cache
def edges(name):
    """An undirected graph has each edge in both directions."""
    if name in RMAT:
        path = Path(tempfile.gettempdir(), f"pyminer {name}.npy")
        if not path.exists():
            np.save(path, _pairs(pyminer.Graph(_rmat(*RMAT[name]))).astype(np.int32))
        pairs = np.load(path).astype(np.int64)
        return pairs if len(pairs) > 10**7 else np.random.default_rng(0).permutation(pairs)
    file, directed = FILES[name]
    return _pairs(pyminer.Graph(data_path(f"graphs/{file}"), directed=directed))


def simple_edges(name):
    """Each undirected edge once, without loops."""
    pairs = _pairs(pyminer.Graph(edges(name), directed=False))
    return _pairs(pyminer.Graph(pairs[pairs[:, 0] < pairs[:, 1]]))


def to_igraph(pairs, directed=True):
    return igraph.Graph(int(pairs.max()) + 1, pairs, directed=directed)


def to_networkit(pairs, directed=True):
    ends = tuple(np.ascontiguousarray(pairs.T))
    return nk.GraphFromCoo(ends, int(pairs.max()) + 1, directed=directed)


def _pairs(graph):
    return np.column_stack([graph.outgoing.owners(), graph.outgoing.neighbors]).astype(np.int64)


def _rmat(scale, n_edges):
    """Graph500's probabilities, with the nodes shuffled."""
    random = np.random.default_rng(0)
    ends = np.zeros((2, n_edges), np.int32)
    for _ in range(scale):
        draw = random.integers(0, 100, n_edges, np.uint8)
        ends <<= 1
        ends[0] |= draw >= 76
        ends[1] |= ((draw >= 57) & (draw < 76)) | (draw >= 95)
    return random.permutation(2**scale).astype(np.int32)[ends].T
