"""Choosing a few things that are worth much together."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.submodular._maximize import Selection as Selection
    from pyminer.submodular._maximize import maximize as maximize
    from pyminer.submodular.coverage import CoverageObjective as CoverageObjective
    from pyminer.submodular.coverage import MaxCoverage as MaxCoverage
    from pyminer.submodular.objective import Objective as Objective

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "_maximize": ["Selection", "maximize"],
        "coverage": ["CoverageObjective", "MaxCoverage"],
        "objective": ["Objective"],
    },
)
