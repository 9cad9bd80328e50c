"""Clustering: k-means, mixtures, BFR, coresets and hierarchies."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.cluster.bfr import BFR as BFR
    from pyminer.cluster.coreset import Coreset as Coreset
    from pyminer.cluster.hierarchy import Agglomerative as Agglomerative
    from pyminer.cluster.kmeans import KMeans as KMeans
    from pyminer.cluster.mixture import GaussianMixture as GaussianMixture
    from pyminer.cluster.online import OnlineKMeans as OnlineKMeans

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "bfr": ["BFR"],
        "coreset": ["Coreset"],
        "hierarchy": ["Agglomerative"],
        "kmeans": ["KMeans"],
        "mixture": ["GaussianMixture"],
        "online": ["OnlineKMeans"],
    },
)
