"""Frequent itemsets and association rules."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.itemsets.frequent import FrequentItemsets as FrequentItemsets
    from pyminer.itemsets.rules import AssociationRules as AssociationRules

__all__, __getattr__, __dir__ = export_lazily(
    __name__, {"frequent": ["FrequentItemsets"], "rules": ["AssociationRules"]}
)
