from typing import Any, Self

import numpy as np
from scipy import sparse

from pyminer._checks import check_float
from pyminer._model import fitting
from pyminer._native import submodular as native
from pyminer._types import Floats
from pyminer.submodular._amounts import as_numbers, match_weights
from pyminer.submodular._features import Features, RowSelector, entries_of, read_features
from pyminer.submodular._selector import ignoring_y
from pyminer.submodular.objective import Objective


class ProbabilisticCoverageObjective(Objective):
    """The weighted sum, over features, of the chance that some chosen row covers the feature.

    The arguments are those of `ProbabilisticCoverage.fit`.

    >>> ProbabilisticCoverageObjective([[0.5, 0.0], [0.5, 1.0]])([0, 1])
    1.75
    """

    def __init__(self, X: Any, weights: Any = None) -> None:
        self._matrix, self._candidates, features = _read_probabilities(X)
        self._weights = match_weights(weights, features, "feature")

    def _native(self) -> native.Objective:
        if sparse.issparse(self._matrix):
            return native.sparse_probabilistic_coverage(*entries_of(self._matrix), self._weights)
        values = np.require(self._matrix, np.float64, ["C", "A"])
        return native.dense_probabilistic_coverage(len(values), values, self._weights)


class ProbabilisticCoverage(RowSelector):
    """Choose rows that cover features with some probability, as stories cover topics.

    The value is the sum over features f of `weights[f] * (1 - prod(1 - X[i, f]))`, the product
    running over the chosen rows i. So a second story on a topic adds less than the first.
    Parameters and attributes are those of `MaxCoverage`.

    Examples
    --------
    >>> topics = [[0.9, 0.0], [0.8, 0.1], [0.0, 0.5]]
    >>> ProbabilisticCoverage(2).fit(topics).selected_.tolist()
    [0, 2]
    """

    @ignoring_y
    @fitting
    def fit(self, X: Any, weights: Any = None, costs: Any = None) -> Self:
        """Choose among the rows of X, a `Rows` or anything that makes one, with values in [0, 1].

        `weights` lists the worth of each feature, or maps column names to it.
        """
        return self._select(self._greedy(), ProbabilisticCoverageObjective(X, weights), costs)


def learn_weights(shown: Any, likes: Any, weights: Any = None, *, rate: float = 1.0) -> Floats:
    """Return the weights of features, moved towards what a reader liked in one digest.

    Each weight is multiplied by `exp(rate * sum(likes[i] * new[i, f]))`, where `new[i, f]` is what
    story i added to the coverage of feature f. Then all are scaled to keep their sum.

    Parameters
    ----------
    shown
        The rows of the stories, in the order shown, as from `ProbabilisticCoverage.transform`.
    likes
        For each, 1 for a like, -1 for a dislike, 0 for neither, or anything between.
    weights
        Those that the digest was chosen with. By default, all ones.
    rate
        How much one digest counts, up to 100.

    Examples
    --------
    >>> learn_weights([[1.0, 0.0], [0.0, 1.0]], likes=[1, 0]).round(2).tolist()
    [1.46, 0.54]
    """
    rate = check_float("rate", rate, 0, 100)
    matrix, stories, features = _read_probabilities(shown)
    weights, likes = match_weights(weights, features, "feature"), as_numbers("likes", likes)
    if len(likes) != len(stories) or not (abs(likes) <= 1).all():
        raise ValueError(f"likes must hold {len(stories)} numbers from -1 to 1, one for each story")
    (offsets, columns), probabilities = entries_of(sparse.csr_array(matrix))
    uncovered, credit = np.ones(len(features)), np.zeros(len(features))
    for like, start, end in zip(likes, offsets, offsets[1:], strict=False):
        held = columns[start:end]
        new = probabilities[start:end] * uncovered[held]
        credit[held] += like * new
        uncovered[held] -= new
    learned = weights * np.exp(rate * credit)
    return learned * (weights.sum() / learned.sum()) if learned.any() else learned


def _read_probabilities(X: Any) -> Features:
    found = read_features(X)
    values = found.values.data if sparse.issparse(found.values) else found.values
    if values.size and (values.min() < 0 or values.max() > 1):
        cells = sparse.coo_array(found.values)
        at = ((cells.data < 0) | (cells.data > 1)).argmax()
        raise ValueError(
            f"X must hold probabilities in [0, 1], but has {cells.data[at]} in row "
            f"{found.rows.objects[cells.row[at]]!r}, column {found.columns.objects[cells.col[at]]!r}"
        )
    return found
