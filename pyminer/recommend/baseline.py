from pyminer._checks import check_float
from pyminer._types import AnyArray, Codes
from pyminer.recommend._recommender import ITEM_RIDGE, USER_RIDGE, Recommender
from pyminer.recommend._rows import SparseRows


class Baseline(Recommender):
    """Predict a rating as the mean of all, plus a bias of the user and one of the item.

    Parameters
    ----------
    user_regularization, item_regularization
        Each bias is fitted as if it had this many more ratings that show none.
    n_jobs
        Threads to use. By default, all cores. The result does not depend on it.

    Attributes
    ----------
    users_, items_ : array
        The sorted labels.
    mean_ : float
    user_biases_, item_biases_ : float32 array

    Examples
    --------
    >>> model = Baseline().fit([("ann", "Up", 5), ("bo", "Up", 4), ("bo", "Jaws", 1)])
    >>> model.predict([("ann", "Jaws"), ("cy", "Heat")]).round(1)
    array([3. , 3.3])
    """

    _rates = True

    def __init__(
        self,
        user_regularization: float = USER_RIDGE,
        *,
        item_regularization: float = ITEM_RIDGE,
        n_jobs: int | None = None,
    ) -> None:
        self.user_regularization = user_regularization
        self.item_regularization = item_regularization
        self.n_jobs = n_jobs

    @property
    def mean_(self) -> float:
        return float(self._scale[0])

    @property
    def user_biases_(self) -> AnyArray:
        return self._user_biases

    @property
    def item_biases_(self) -> AnyArray:
        return self._item_biases

    def _check_parameters(self) -> None:
        self._ridges()

    def _ridges(self) -> tuple[float, float]:
        return (
            check_float("user_regularization", self.user_regularization, 0, 1e15),
            check_float("item_regularization", self.item_regularization, 0, 1e15),
        )

    def _best(
        self, users: Codes, k: int, eligible: Codes | None, seen: SparseRows | None
    ) -> SparseRows:
        best = self._best_by_prior(self._item_biases, users, k, eligible, seen)
        return self._as_ratings(best, self._user_biases[users])
