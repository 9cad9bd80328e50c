from functools import partial
from typing import Any, Self

import pyarrow as pa
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from pyminer import _arrow, engines
from pyminer._checks import check_int, check_seed, is_integer
from pyminer._model import Model, fitting, querying
from pyminer._state import Optional, Value
from pyminer.engines.cluster import column_names, column_type
from pyminer.similarity._batches import SIGNATURE, signatures_of, with_signatures
from pyminer.similarity._sets import read_sets
from pyminer.similarity.curves import MOST_HASHES


class MinHash(TransformerMixin, Model):
    """Turn sets into signatures. It needs no `fit`.

    The share of positions in which two signatures agree is an unbiased estimate of the Jaccard
    similarity J. Its variance is at most J (1 - J) / n_hashes, and half that for small sets.

    Parameters
    ----------
    n_hashes
        The length of a signature.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Only signatures with the same seed and length can be compared.

    Examples
    --------
    >>> first, second = MinHash(1024).transform([range(0, 90), range(10, 100)])
    >>> round(float((first == second).mean()), 1)
    0.8
    """

    _state = {"_drawn_seed": Optional(Value(int))}

    def __init__(
        self, n_hashes: int = 128, *, n_jobs: int | None = None, random_state: Any = 0
    ) -> None:
        self.n_hashes = n_hashes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    @fitting
    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the parameters, and draw a seed if `random_state` is not one."""
        self._length_and_seed()
        return self

    @querying
    def transform(self, X: Any) -> Any:
        """Return a uint32 array with a signature in each row. An empty set has 2**32 - 1 throughout.

        X is Shingler's output, iterables of tokens, sparse rows, or anything that makes `Baskets`.
        On a Spark or Dask frame, a column "signature" takes the place of the column of lists.
        """
        n_hashes, seed = self._length_and_seed()
        if not engines.on_cluster(X):
            return signatures_of(read_sets(X)[0], n_hashes, seed)
        types = {name: column_type(X, at) for at, name in enumerate(column_names(X))}
        lists = [name for name, kind in types.items() if _arrow.is_list(kind)]
        if len(lists) != 1:
            raise ValueError(f"the frame must have one column of lists, but has {len(lists)}")
        del types[lists[0]]
        sign = partial(with_signatures, lists[0], n_hashes, seed)
        schema = pa.schema(types | {"signature": SIGNATURE})
        return engines.partitions_of(X).map_batches(sign).to_frame(schema)

    def _facts(self) -> str:
        return "with a seed of its own"

    def _length_and_seed(self) -> tuple[int, int]:
        n_hashes = check_int("n_hashes", self.n_hashes, 1, MOST_HASHES)
        if is_integer(self.random_state):
            return n_hashes, check_seed(self.random_state)
        if "_drawn_seed" not in self.__dict__:  # once, or no two calls could be compared
            self._drawn_seed = check_seed(self.random_state)
        return n_hashes, self._drawn_seed
