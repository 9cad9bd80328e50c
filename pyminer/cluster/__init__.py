"""Clustering: k-means, mixtures, BFR, coresets and hierarchies."""

from pyminer._lazy import export_lazily

__all__, __getattr__, __dir__ = export_lazily(__name__, {})
