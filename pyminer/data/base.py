"""What the five data classes share."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from pyminer._paths import names_files
from pyminer._summary import PREVIEW_ROWS, Summarized
from pyminer._tables import backend_of
from pyminer.data.files.options import FileKeywords, FileOptions


class Data(Summarized):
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


def preview_of(columns: Mapping[Any, Any]) -> Any:
    """A frame of the first cells of Arrow or NumPy columns."""
    import pandas

    cells = {str(name): column[:PREVIEW_ROWS].tolist() for name, column in columns.items()}
    return pandas.DataFrame({name: pandas.Series(c, dtype=object) for name, c in cells.items()})
