"""Decision trees and random forests, in memory and by PLANET."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.tree.forests import RandomForestClassifier as RandomForestClassifier
    from pyminer.tree.forests import RandomForestRegressor as RandomForestRegressor
    from pyminer.tree.trees import DecisionTreeClassifier as DecisionTreeClassifier
    from pyminer.tree.trees import DecisionTreeRegressor as DecisionTreeRegressor

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "forests": ["RandomForestClassifier", "RandomForestRegressor"],
        "trees": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    },
)
