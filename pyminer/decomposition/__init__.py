"""Matrix decomposition: truncated SVD and CUR."""

from pyminer._lazy import export_lazily

__all__, __getattr__, __dir__ = export_lazily(__name__, {})
