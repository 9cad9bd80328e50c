"""Ranking, communities and embeddings of graphs."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.graph.bipartite import trawl as trawl
    from pyminer.graph.local import Community as Community
    from pyminer.graph.local import LocalCommunity as LocalCommunity
    from pyminer.graph.node2vec import Node2Vec as Node2Vec
    from pyminer.graph.pagerank import PageRank as PageRank
    from pyminer.graph.spectral import MotifClustering as MotifClustering
    from pyminer.graph.triangles import count_triangles as count_triangles
    from pyminer.graph.triangles import motif_adjacency as motif_adjacency
    from pyminer.graph.walks import random_walks as random_walks

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "bipartite": ["trawl"],
        "local": ["Community", "LocalCommunity"],
        "node2vec": ["Node2Vec"],
        "pagerank": ["PageRank"],
        "spectral": ["MotifClustering"],
        "triangles": ["count_triangles", "motif_adjacency"],
        "walks": ["random_walks"],
    },
)
