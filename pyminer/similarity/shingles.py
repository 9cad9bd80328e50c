from functools import partial
from typing import Any, Self

import pyarrow as pa
from sklearn.base import TransformerMixin

from pyminer import _arrow
from pyminer._model import Model, fitting, querying
from pyminer.data.documents import Documents
from pyminer.engines.cluster import column_names, column_type
from pyminer.similarity._batches import SHINGLES, with_shingles
from pyminer.similarity._shingling import Shingling


class Shingler(TransformerMixin, Model):
    """Turn texts into sets of shingles: each run of k words or characters. It needs no `fit`.

    Texts are normalised first (NFKC). A word is a run of letters and digits in any script, or one
    character of a script without spaces. A text shorter than k is one shingle.

    Parameters
    ----------
    k
        How many units a shingle has.
    unit
        "word", or "char". Characters include punctuation, and one space for any white space.
    lowercase
        Whether to fold the case of letters.
    n_jobs
        Threads to use. By default, all cores.

    Examples
    --------
    >>> sorted(Shingler(2).shingles("The STRASSE, the Straße!"))
    ['strasse the', 'the strasse']
    >>> [len(shingles) for shingles in Shingler(3, unit="char").transform(["banana", "a", ""])]
    [3, 1, 0]
    """

    def __init__(
        self, k: int = 5, *, unit: str = "word", lowercase: bool = True, n_jobs: int | None = None
    ) -> None:
        self.k = k
        self.unit = unit
        self.lowercase = lowercase
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the parameters. There is nothing to learn."""
        self._shingling()
        return self

    @querying
    def transform(self, X: Any) -> Any:
        """Return an Arrow list array with the distinct 64-bit shingle hashes of each text.

        A Spark or Dask frame gives a frame on that engine, with "shingles" and any "id".
        """
        documents = Documents.wrap(X)
        shingled = documents.partitions.map_batches(partial(with_shingles, self._shingling()))
        schema = pa.schema({"shingles": SHINGLES})
        if not shingled.is_remote:
            return _arrow.one_chunk(shingled.collect(schema)["shingles"])
        if documents.has_ids:
            position = column_names(documents.frame).index(documents.id_name)
            schema = schema.insert(0, pa.field("id", column_type(documents.frame, position)))
        return shingled.to_frame(schema)

    @querying
    def shingles(self, text: str | None) -> set[str]:
        """Return the shingles of one text, readably."""
        if not isinstance(text, str | None):
            raise TypeError(f"text must be a string, got {text!r:.60}")
        return self._shingling().spell(text or "")

    def _shingling(self) -> Shingling:
        return Shingling.checked(self.k, self.unit, self.lowercase)
