"""What the five data classes share."""

import sys
from functools import partial
from typing import Any, Self

from pyminer._paths import names_files
from pyminer._tables import backend_of
from pyminer.data.files.options import FileKeywords, FileOptions


class Data:
    def __init__(self, data: Any, options: FileKeywords, **arguments: Any) -> None:
        """`arguments` are the subclass's own keywords, which `wrap` needs to read a file again."""
        if unknown := options.keys() - FileKeywords.__annotations__.keys():
            raise TypeError(f"{type(self).__name__} has no option {min(unknown)!r}")
        if data is None or isinstance(data, bytes | int | float | Data):
            raise TypeError(f"cannot make {type(self).__name__} from a {type(data).__name__}")
        self._options = FileOptions(**options)
        self.backend = backend_of(data)
        self._reopen = (
            partial(type(self), data, **arguments, **options) if names_files(data) else None
        )

    @classmethod
    def wrap(cls, data: Any, label_type: type | None = None) -> Self:
        """Make this class of what an estimator was given. Text files get the model's label type."""
        if not isinstance(data, cls):
            return cls(data, label_type=label_type)  # type: ignore[call-arg]
        if label_type is str and data._reopen and data._options.label_type is None:
            return data._reopen(label_type=str)  # type: ignore[return-value]
        return data


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(data)


def checked_csr(matrix: Any) -> Any:
    """Return a sparse matrix as CSR with its indices checked. It may share the matrix's memory."""
    from scipy import sparse

    if matrix.ndim != 2:
        raise ValueError(f"expected a sparse matrix, got the shape {matrix.shape}")
    # SciPy trusts the indices when it converts, and its full check changes the matrix it is run on.
    if matrix.format in ("csr", "csc", "bsr"):
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        matrix.check_format(full_check=True)
    elif matrix.format == "coo":
        matrix = sparse.coo_array((matrix.data, matrix.coords), matrix.shape)
    return sparse.csr_array(matrix)
