"""Recommenders by content, neighbours and latent factors."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.recommend.als import ImplicitALS as ImplicitALS
    from pyminer.recommend.baseline import Baseline as Baseline
    from pyminer.recommend.content import ContentBased as ContentBased
    from pyminer.recommend.evaluation import evaluate as evaluate
    from pyminer.recommend.evaluation import split as split
    from pyminer.recommend.factorization import MatrixFactorization as MatrixFactorization
    from pyminer.recommend.neighbors import ItemKNN as ItemKNN
    from pyminer.recommend.neighbors import UserKNN as UserKNN

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "als": ["ImplicitALS"],
        "baseline": ["Baseline"],
        "content": ["ContentBased"],
        "evaluation": ["evaluate", "split"],
        "factorization": ["MatrixFactorization"],
        "neighbors": ["ItemKNN", "UserKNN"],
    },
)
