"""Linear classifiers, online convex optimisation and active learning."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.linear.active import ActiveLearner as ActiveLearner
    from pyminer.linear.classifiers import LinearSVM as LinearSVM
    from pyminer.linear.classifiers import LogisticRegression as LogisticRegression
    from pyminer.linear.online import OnlineConvex as OnlineConvex

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "active": ["ActiveLearner"],
        "classifiers": ["LinearSVM", "LogisticRegression"],
        "online": ["OnlineConvex"],
    },
)
