"""Choosing a few things that are worth much together."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.submodular._maximize import Selection as Selection
    from pyminer.submodular._maximize import maximize as maximize
    from pyminer.submodular.coverage import CoverageObjective as CoverageObjective
    from pyminer.submodular.coverage import MaxCoverage as MaxCoverage
    from pyminer.submodular.facility_location import FacilityLocation as FacilityLocation
    from pyminer.submodular.facility_location import (
        FacilityLocationObjective as FacilityLocationObjective,
    )
    from pyminer.submodular.influence import InfluenceMaximization as InfluenceMaximization
    from pyminer.submodular.influence import InfluenceObjective as InfluenceObjective
    from pyminer.submodular.objective import Objective as Objective
    from pyminer.submodular.online import OnlineGreedy as OnlineGreedy
    from pyminer.submodular.outbreak import OutbreakDetection as OutbreakDetection
    from pyminer.submodular.outbreak import OutbreakObjective as OutbreakObjective
    from pyminer.submodular.probabilistic import ProbabilisticCoverage as ProbabilisticCoverage
    from pyminer.submodular.probabilistic import (
        ProbabilisticCoverageObjective as ProbabilisticCoverageObjective,
    )
    from pyminer.submodular.probabilistic import learn_weights as learn_weights

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "_maximize": ["Selection", "maximize"],
        "coverage": ["CoverageObjective", "MaxCoverage"],
        "facility_location": ["FacilityLocation", "FacilityLocationObjective"],
        "influence": ["InfluenceMaximization", "InfluenceObjective"],
        "objective": ["Objective"],
        "online": ["OnlineGreedy"],
        "outbreak": ["OutbreakDetection", "OutbreakObjective"],
        "probabilistic": [
            "ProbabilisticCoverage",
            "ProbabilisticCoverageObjective",
            "learn_weights",
        ],
    },
)
