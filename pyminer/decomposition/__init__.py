"""Matrix decomposition: truncated SVD and CUR."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.decomposition.cur import CUR as CUR
    from pyminer.decomposition.svd import TruncatedSVD as TruncatedSVD

__all__, __getattr__, __dir__ = export_lazily(__name__, {"cur": ["CUR"], "svd": ["TruncatedSVD"]})
