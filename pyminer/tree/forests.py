"""Random forests, and bagging."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pyminer._types import Floats
from pyminer.data import model_inputs
from pyminer.tree._growth import LEFT, SUBSET
from pyminer.tree._models import Classifier, Regressor, TreeModel
from pyminer.tree.trees import DecisionTreeClassifier, DecisionTreeRegressor, SingleTree


class ManyTrees(TreeModel):
    _tree_class: ClassVar[type[SingleTree]]

    def apply(self, X: Any) -> Any:
        """Return, for each row and tree, the number of the node at which the row ends."""
        return self._apply("leaves", X)

    @cached_property
    def estimators_(self) -> list[SingleTree]:
        """Each tree as a model of its own."""
        return [self._tree(at) for at in range(self._voter.forest.n_trees)]

    def _tree(self, at: int) -> SingleTree:
        tree, (start, end) = self._tree_class(), self._starts[at : at + 2].tolist()
        tree.set_params(**{name: getattr(self, name) for name in tree.get_params()})
        links = self._links[start:end].copy()
        links[links[:, LEFT] >= 0, LEFT] -= start
        has_subset = links[:, SUBSET] >= 0
        subsets = self._subsets[links[has_subset, SUBSET]]
        links[has_subset, SUBSET] = np.arange(len(subsets))
        shared = {*model_inputs.STATE, "_categories", "max_features_", "classes_", "_centres"}
        state = {name: value for name, value in self._get_state().items() if name in shared}
        state |= {"_links": links, "_numbers": self._numbers[start:end], "_subsets": subsets}
        if self._voter.linear:
            state["_lines"] = self._lines[self._voter.leaf_numbers[start:end][links[:, LEFT] < 0]]
        tree._set_state(state | {"_starts": np.array([0, end - start])})
        return tree

    def _predictions_out_of_bag(self) -> Floats:
        if (predictions := self.__dict__.get("_out_of_bag")) is None:
            raise AttributeError("out-of-bag predictions need oob_score=True, and rows in memory")
        return predictions


class RandomForestClassifier(Classifier, ManyTrees):
    """Trees on random draws of the rows and features, whose class shares are averaged.

    Parameters
    ----------
    n_estimators
        The number of trees.
    max_features
        How many features a node tries: a count, a share, "sqrt", "log2", or None for bagging.
    bootstrap, max_samples
        Whether each tree draws its rows at random, and how many on average: a count or a share.
    oob_score
        Whether to score each row by the trees that did not draw it, as `oob_score_`.
    criterion, and all others
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> forest = RandomForestClassifier(oob_score=True).fit(*load_iris(return_X_y=True))
    >>> forest.oob_score_ > 0.9, forest.predict([[5.0, 3.4, 1.5, 0.2]])
    (True, array([0]))
    """

    _tree_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_bins: int = 255,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def oob_decision_function_(self) -> Floats:
        return self._predictions_out_of_bag()


class RandomForestRegressor(Regressor, ManyTrees):
    """Regression trees on random draws of the rows, whose predictions are averaged.

    It takes the parameters of `RandomForestClassifier` and of `DecisionTreeRegressor`.

    Examples
    --------
    >>> flats = {"rooms": [1, 2, 3, 4] * 25, "view": ["yard", "sea"] * 50, "rent": [4, 9, 8, 13] * 25}
    >>> forest = RandomForestRegressor(20).fit(flats, "rent")
    >>> forest.predict({"rooms": [4], "view": ["sea"]})
    array([13.])
    """

    _tree_class = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_bins: int = 255,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        leaf: str = "mean",
        leaf_alpha: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def oob_prediction_(self) -> Floats:
        return self._predictions_out_of_bag()[:, 0]
