"""The base class of the sketches."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

from pyminer._checks import check_int, check_seed
from pyminer._events import EventModel
from pyminer._native.streams import Summary, mix_seed
from pyminer._state import Field, Value, check_state
from pyminer._summary import count
from pyminer.data.files.options import FileKeywords
from pyminer.streams._answers import answer, answer_on_cluster
from pyminer.streams._batches import small_batch
from pyminer.streams._feeding import extend, extend_if_small, summarize
from pyminer.streams._sources import Columns, Source

Shape = tuple[int, ...]


class Sketch(EventModel):
    """A model whose state is one native Summary, which its Cython core holds and changes in place.

    A public class lists its core first, and so inherits the event methods. `fit` swaps in a whole
    new summary.

    The constructor only stores parameters. The core calls `_blank` when it first needs a summary,
    so a new sketch is simply an empty one.
    """

    _state: ClassVar[Mapping[str, Field]] = {
        "seed": Value(int),
        "shape": Value(tuple),
        "n_items": Value(int),
        "n_missing": Value(int),
    }
    _sized_by: ClassVar[str]  # the parameters that decide the shape
    random_state: Any

    if TYPE_CHECKING:  # from the core

        @property
        def _held(self) -> Any: ...
        def _peek(self) -> Summary | None: ...
        def _swap(self, summary: Summary | None) -> None: ...

    @abstractmethod
    def _choose_shape(self) -> Shape:
        """Check the parameters, and return the shape of a summary that meets them."""

    @abstractmethod
    def _new_summary(self, seed: int, shape: Shape) -> Summary: ...

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        column: Columns = None,
        counts: Any = None,
        **options: Unpack[FileKeywords],
    ) -> Self:
        """Start afresh from these items. If that fails, the sketch stays as it was.

        Parameters
        ----------
        X
            An iterable, an array, a column or a frame; a path, a glob or a list of Path; or a Spark
            or Dask frame. Each line of a plain text file is an item.
        column
            The column of items, by name or number. A list of columns makes each row a tuple.
        counts
            How often each item occurs: whole numbers, or the column that holds them.
        **options
            For files: format, sep, header, skip, encoding and label_type.
        """
        blank = self._blank()
        with self._monitor():
            self._swap(summarize(blank, Source(X, column, counts, options)))
        self._note_source(X)
        return self

    def partial_fit(
        self,
        X: Any,
        y: None = None,
        *,
        column: Columns = None,
        counts: Any = None,
        **options: Unpack[FileKeywords],
    ) -> Self:
        """Add more items, given as for `fit`: all of them, or none if one is refused."""
        summary = self._held
        if column is None and counts is None and not options and extend_if_small(summary, X):
            return self
        with self._monitor():
            extend(summary, Source(X, column, counts, options))
        self._note_source(X)
        return self

    def merge(self, other: Self) -> Self:
        """Add all that another sketch has seen. Both need the same size and random_state."""
        ours, theirs = self._matched_with(other, "merge")
        ours.merge(theirs)
        return self

    @property
    def nbytes(self) -> int:
        """The memory that the sketch takes, however long the stream."""
        return self._held.nbytes

    @property
    def n_items_(self) -> int:
        """How many items were added, repeats included."""
        return self._held.n_items

    @property
    def n_missing_(self) -> int:
        """How many missing values were skipped."""
        return self._held.n_missing

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. A sketch that holds items keeps its size and seed until the next `fit`."""
        super().set_params(**parameters)
        summary = self._peek()
        if summary is not None and summary.n_items == summary.n_missing == 0:
            self._swap(None)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _has_learned(self) -> bool:
        return self._peek() is not None and self.n_items_ + self.n_missing_ > 0

    def _facts(self) -> str:
        return f"{count(self.n_items_, 'item')} in {count(self.nbytes, 'byte')}"

    def _get_state(self) -> dict[str, Any]:
        summary = self._peek()
        if summary is None:
            return {}
        return {"seed": summary.seed, "shape": summary.shape} | summary.contents()

    def _set_state(self, state: Mapping[str, Any]) -> None:
        """The summary copies the arrays, since it will write to them."""
        if state:
            check_state(self._state, state)
            shape = tuple(check_int("shape", size) for size in state["shape"])
            summary = self._allocate(check_int("seed", state["seed"], 0, 2**64 - 1), shape)
            summary.load(state)
            self._swap(summary)

    def _blank(self) -> Summary:
        return self._allocate(mix_seed(check_seed(self.random_state)), self._choose_shape())

    def _allocate(self, seed: int, shape: Shape) -> Summary:
        try:
            return self._new_summary(seed, shape)
        except MemoryError as error:
            ways_out = f"Change {self._sized_by} for a smaller one, or raise memory_limit."
            raise MemoryError(f"{str(error).strip()} {ways_out}") from None

    def _note_source(self, data: Any) -> None:
        """For a sketch whose results depend on the kind of frame that came in."""

    def _matched_with(self, other: Any, verb: str) -> tuple[Any, Any]:
        """Return both summaries, if they hash and place items alike."""
        name = type(self).__name__
        if not (isinstance(other, Sketch) and other._sized_by == self._sized_by):
            raise TypeError(f"cannot {verb} a {name} with a {type(other).__name__}")
        ours, theirs = self._held, other._held
        if ours.seed != theirs.seed:
            raise ValueError(
                f"cannot {verb} sketches with different seeds: give both one integer as random_state"
            )
        if ours.shape != theirs.shape:
            raise ValueError(
                f"cannot {verb} sketches of different shapes, {ours.shape} and {theirs.shape}: "
                f"give both the same {self._sized_by}"
            )
        return ours, theirs

    def _answer(self, items: Any, column: Columns, name: str, dtype: Any) -> Any:
        """Look up each item in a grid. On a cluster, the answers are the column `name`."""
        if isinstance(items, str):
            raise TypeError(f"expected many items, got the single value {items!r:.60}")
        cells = self._held
        if column is None and (batch := small_batch(items, cells.seed)) is not None:
            return answer(cells, [batch], dtype)
        with self._monitor():
            source = Source(items, column, None, {})
            if source.is_remote:
                return answer_on_cluster(cells, source, name, dtype)
            return answer(cells, source.batches(cells.seed), dtype)
