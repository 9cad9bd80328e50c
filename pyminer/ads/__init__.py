"""Matching, and the allocation of ads under budgets."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.ads.adwords import AdWords as AdWords
    from pyminer.ads.matching import max_matching as max_matching
    from pyminer.ads.matching import online_matching as online_matching

__all__, __getattr__, __dir__ = export_lazily(
    __name__, {"adwords": ["AdWords"], "matching": ["max_matching", "online_matching"]}
)
