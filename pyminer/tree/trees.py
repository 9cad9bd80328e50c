"""Single decision trees."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from pyminer._checks import check_int
from pyminer.tree._export import Describer
from pyminer.tree._growth import FEATURE, GAPS_GO_RIGHT, LEFT, ROWS, THRESHOLD, VALUES, WEIGHT
from pyminer.tree._models import Classifier, Regressor, TreeModel


class SingleTree(TreeModel):
    def apply(self, X: Any) -> Any:
        """Return the number of the node at which each row ends."""
        return self._apply("leaf", X)

    def export_text(self, max_depth: int = 10, decimals: int = 2) -> str:
        """Return the tree as indented rules, with your column names and categories."""
        return self._describer().to_text(
            check_int("max_depth", max_depth, 0), check_int("decimals", decimals, 0)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the root, whose keys "left" and "right" lead on. See docs/tree.md."""
        return self._describer().to_dict()

    def get_depth(self) -> int:
        links, depth, end = self._voter.forest.trees.links, 0, 1
        # The nodes are in breadth-first order, so each level ends with the children of the one above.
        n_splits = np.cumsum(links[:, FEATURE] >= 0)
        while end < (end := min(1 + 2 * int(n_splits[end - 1]), len(links))):
            depth += 1
        return depth

    def get_n_leaves(self) -> int:
        return int(self._voter.leaf_numbers[-1]) + 1

    @cached_property
    def tree_(self) -> SimpleNamespace:
        """The nodes as arrays, under scikit-learn's names."""
        links, numbers, *_ = self._voter.forest.trees
        is_leaf = links[:, FEATURE] < 0
        return SimpleNamespace(
            node_count=len(links),
            max_depth=self.get_depth(),
            n_leaves=self.get_n_leaves(),
            children_left=links[:, LEFT].copy(),
            children_right=links[:, LEFT] + ~is_leaf,
            feature=np.where(is_leaf, -2, links[:, FEATURE]),
            threshold=np.where(is_leaf, -2, numbers[:, THRESHOLD]),
            missing_go_to_left=links[:, GAPS_GO_RIGHT] == 0,
            n_node_samples=numbers[:, ROWS].astype(np.int64),
            weighted_n_node_samples=numbers[:, WEIGHT].copy(),
            value=numbers[:, None, VALUES:].copy(),
        )

    def _describer(self) -> Describer:
        voter = self._voter
        names = [name if isinstance(name, str) else f"feature_{name}" for name in self._names]
        return Describer(voter, names, self.__dict__.get("classes_"))


class DecisionTreeClassifier(Classifier, SingleTree):
    """A tree that predicts the majority of a leaf, on numbers, text, categories and gaps.

    Parameters
    ----------
    criterion
        "gini", or "entropy" for information gain.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_features
        As in scikit-learn, like max_leaf_nodes, min_impurity_decrease, ccp_alpha and class_weight.
    max_bins
        How many cuts of a feature large nodes try, at most 255. Small nodes try every cut.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Picks the features that a node tries, and settles ties between them.

    Examples
    --------
    >>> days = {"sky": ["sun", "rain", "snow", "sun"], "wind": [1, 2, 1, 9]}
    >>> tree = DecisionTreeClassifier().fit(days, ["walk", "stay", "stay", "walk"])
    >>> print(tree.export_text())
    |--- sky not in {'sun'}
    |   |--- class: stay (rows: 2)
    |--- sky in {'sun'}
    |   |--- class: walk (rows: 2)
    >>> tree.predict({"sky": ["sun", "fog"], "wind": [None, 3]}).tolist()
    ['walk', 'stay']
    """

    def __init__(
        self,
        criterion: str = "gini",
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_bins: int = 255,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep_parameters(locals())


class DecisionTreeRegressor(Regressor, SingleTree):
    """A tree that splits to reduce the variance, and predicts a leaf's mean or a linear model.

    Parameters
    ----------
    leaf
        "mean", or "linear" for a ridge regression on the numeric features in each leaf.
    leaf_alpha
        That regression's penalty, on standardised features.
    criterion, and all others
        As in `DecisionTreeClassifier`. The only criterion is "squared_error".

    Examples
    --------
    >>> X = [[x] for x in range(-50, 50)]
    >>> tree = DecisionTreeRegressor(max_depth=1, leaf="linear", leaf_alpha=1e-9)
    >>> tree.fit(X, [x + 500 * (x >= 0) for [x] in X]).predict([[-70], [80]]).round(3)
    array([-70., 580.])
    """

    def __init__(
        self,
        criterion: str = "squared_error",
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        max_bins: int = 255,
        leaf: str = "mean",
        leaf_alpha: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep_parameters(locals())
