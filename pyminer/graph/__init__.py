"""Ranking, communities and embeddings of graphs."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.graph.pagerank import PageRank as PageRank

__all__, __getattr__, __dir__ = export_lazily(__name__, {"pagerank": ["PageRank"]})
