"""Recommenders by content, neighbours and latent factors."""

from pyminer._lazy import export_lazily

__all__, __getattr__, __dir__ = export_lazily(__name__, {})
