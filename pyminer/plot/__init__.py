"""One matplotlib function for each picture. Each takes `ax=`, and returns the axes it drew on."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.plot._curves import convergence as convergence
    from pyminer.plot._curves import gains as gains
    from pyminer.plot._curves import regret as regret
    from pyminer.plot._curves import s_curve as s_curve
    from pyminer.plot._curves import sweep as sweep
    from pyminer.plot._dendrogram import dendrogram as dendrogram
    from pyminer.plot._points import clusters as clusters
    from pyminer.plot._points import embedding as embedding
    from pyminer.plot._rules import rules as rules

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "_curves": ["convergence", "gains", "regret", "s_curve", "sweep"],
        "_dendrogram": ["dendrogram"],
        "_points": ["clusters", "embedding"],
        "_rules": ["rules"],
    },
)
