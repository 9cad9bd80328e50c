import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pyminer import _config
from pyminer._checks import check_choice, check_float, check_seed
from pyminer._labels import Labels
from pyminer._model import querying
from pyminer._state import Value
from pyminer._summary import count
from pyminer._tables import Table, make_table
from pyminer._types import AnyArray, Codes, Integers
from pyminer.data.documents import Documents, Strings
from pyminer.similarity import _corpus, _filtering, _records, _segments, _signing
from pyminer.similarity._corpus import Segment
from pyminer.similarity._items import Items
from pyminer.similarity._segments import ALL, ALL_OPEN, SegmentedModel
from pyminer.similarity._shingling import Shingling
from pyminer.similarity.curves import choose_bands

_MOST_BANDS = 160


class NearDuplicates(SegmentedModel):
    """Find documents that are nearly the same, and keep one of each.

    Documents match if the Jaccard similarity of their shingles is at least `threshold`. MinHash
    bands propose the pairs, and each is measured exactly. A text without shingles matches nothing.
    "Earlier" means a smaller id or, without ids, an earlier position. Documents that are fitted
    already come before all new ones.

    Parameters
    ----------
    threshold
        The lowest similarity of a match, inclusive.
    k, unit, lowercase
        The shingles, as in `Shingler`.
    recall
        The chance to find a pair at the threshold. Closer pairs are found more surely still, and
        1.0 is an exact join.
    grouping
        "kept" drops a document only if it matches an earlier one that is kept. "components" keeps
        only the earliest of each chain of matches.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the signatures.

    Attributes
    ----------
    keep_, labels_, ids_ : array
        For each document in the order of the input: whether it is kept, its group, and its id.
        Groups are numbered from 0 by their kept document, earliest first.
    duplicates_ : table (id, kept, similarity)
        Each dropped document, earliest first, with the one kept in its place. With "components",
        a column `via` names a document that it matches, on a chain that leads to the kept one.
    n_documents_, bands_, rows_ : int
        An exact join has 0 bands.

    Examples
    --------
    >>> texts = ["Tea prices rose sharply on Monday", "Jam fell", "TEA prices rose sharply on Monday!"]
    >>> model = NearDuplicates(0.7, k=2).fit(texts)
    >>> model.duplicates_
       id  kept  similarity
    0   2     0         1.0
    >>> model.filter(texts)
    ['Tea prices rose sharply on Monday', 'Jam fell']
    >>> model.query("tea prices rose sharply on")
       query  match  similarity
    0      0      0         0.8
    1      0      2         0.8
    """

    _state = {
        **SegmentedModel._state,
        "bands_": Value(int),
        "rows_": Value(int),
        "_column_names": Value(tuple),  # of the texts and the ids, in the last batch
        "_last_size": Value(int),
        "_segments": _corpus.SEGMENTS,
    }
    _segments: list[Segment]

    def __init__(
        self,
        threshold: float = 0.8,
        *,
        k: int = 5,
        unit: str = "word",
        lowercase: bool = True,
        recall: float = 0.99,
        grouping: str = "kept",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.threshold = threshold
        self.k = k
        self.unit = unit
        self.lowercase = lowercase
        self.recall = recall
        self.grouping = grouping
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Deduplicate a `Documents`, or anything that makes one."""
        with self._monitor(), self._lock:
            draft = self._draft(afresh=True)
            draft._fitted_with, draft._seed = (
                _checked(self.get_params()),
                check_seed(self.random_state),
            )
            draft.bands_, draft.rows_ = _bands(**draft._fitted_with)
            documents = Documents.wrap(X)
            draft._backend, draft._has_ids = documents.backend, False
            draft._segments, draft._n_added = [], 0
            return self._commit(draft._add(documents, []))

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Deduplicate more documents, against those so far and against each other."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        with self._monitor(), self._lock:
            self._require_same_parameters(_checked(self.get_params()))
            documents = Documents.wrap(
                X, self._segments[0].ids.label_type if self._segments else None
            )
            return self._commit(self._draft(afresh=False)._add(documents, self._sources))

    @property
    def n_documents_(self) -> int:
        return self._n_added

    @cached_property
    def keep_(self) -> AnyArray:
        return self._is_kept()[self._ranks()]

    @cached_property
    def labels_(self) -> Integers:
        leaders = _corpus.all_verdicts(self._segments).leaders
        return (np.cumsum(self._is_kept()) - 1)[leaders[self._ranks()]]

    @cached_property
    def ids_(self) -> AnyArray:
        return _segments.all_ids(self._segments).to_numpy()[self._ranks()]

    @cached_property
    def duplicates_(self) -> Table:
        ids, dropped = _segments.all_ids(self._segments), np.flatnonzero(~self._is_kept())
        leaders, links, similarities = (c[dropped] for c in _corpus.all_verdicts(self._segments))
        columns = {"id": ids.take(dropped), "kept": ids.take(leaders), "similarity": similarities}
        if self._fitted_with["grouping"] == "components":
            columns["via"] = ids.take(links)
        return make_table(columns, self._backend)

    @querying
    def pairs(self) -> Table:
        """Return a table (left, right, similarity) of all matches, by left and then by right.

        Left is the earlier document. A group of m copies has m (m - 1) / 2 pairs.
        """
        left = right = np.empty(0, np.int32)
        distances, ids = np.empty(0), Labels.range(0)
        if self._segments:
            whole = _corpus.merged(self._segments, _config.batch_bytes())
            ids, (left, right, distances) = whole.ids, whole.index.join()
        columns = {"left": ids.take(left), "right": ids.take(right), "similarity": -distances}
        return make_table(columns, self._backend)

    @querying
    def query(self, X: Any) -> Table:
        """Return a table (query, match, similarity) of the fitted documents that match new ones.

        A string is one text. `query` is an id or a position in X. Rows go by query, and then by
        descending similarity. The model does not change.
        """
        documents = Strings.of([X] if isinstance(X, str) else X)
        signed = _signing.sign(documents, self._signer._replace(bands=0), with_shingles=True)
        assert signed.shingles is not None
        segments = self._segments
        found = (s.whole.index.search(signed.shingles, ALL_OPEN, ALL) for s in segments)
        queries, rows, distances = _segments.gather(segments, found)
        columns = {
            "query": queries if signed.ids is None else signed.ids.take(queries),
            "match": _segments.ids_at(segments, rows),
            "similarity": -distances,
        }
        return make_table(columns, "polars" if documents.backend == "polars" else self._backend)

    @querying
    def filter(self, frame: Any) -> Any:
        """Return the kept records of a frame, column or list, whole and in the same kind of object.

        Records go by their id, if the frame has the column of ids. Otherwise it must hold all
        fitted documents in order, or those of the last `partial_fit`.
        """
        return _filtering.kept_records(frame, self._decided())

    @querying
    def write(self, output: str | os.PathLike[str]) -> None:
        """Write the kept records whole, in the format that the extension names.

        They are those of the data fitted since the model was made or loaded. An input is never
        overwritten.
        """
        _records.write_kept(self._decided_sources(), output)

    def _facts(self) -> str:
        return f"{np.count_nonzero(self._is_kept()):,} of {count(self._n_added, 'document')} kept"

    def _decided(self) -> _filtering.Decided:
        ranks, segments = self._ranks(), self._segments
        prints = np.concatenate([np.empty(0, np.int64), *(s.fingerprints for s in segments)])[ranks]
        ids = Labels(_segments.all_ids(segments).take(ranks)) if self._has_ids else None
        return _filtering.Decided(
            self._is_kept()[ranks], prints, ids, self._last_size, *self._column_names
        )

    def _decided_sources(self) -> list[_records.Source]:
        if not self._sources:
            raise ValueError("a model does not save its records: pass them to filter, or fit more")
        decided = self._decided()
        return [
            (documents, decided.part(start, n, documents)) for documents, start, n in self._sources
        ]

    @cached_property
    def _sources(self) -> list[tuple[Documents, int, int]]:
        """The batches since the model was made or loaded, each with its start and its size."""
        return []

    @property
    def _signer(self) -> _signing.Signer:
        shingling = Shingling.checked(*(self._fitted_with[name] for name in Shingling._fields))
        return _signing.Signer(shingling, self.bands_, self.rows_, self._seed)

    def _is_kept(self) -> AnyArray:
        leaders = _corpus.all_verdicts(self._segments).leaders
        return leaders == np.arange(len(leaders), dtype=np.int32)

    def _ranks(self) -> Codes:
        starts = _segments.starts_of(self._segments).tolist()
        ranks = [s.ranks + start for s, start in zip(self._segments, starts, strict=False)]
        return np.concatenate([np.empty(0, np.int32), *ranks])

    def _add(self, documents: Documents, sources: list[tuple[Documents, int, int]]) -> Self:
        new = self._read(documents)
        self._column_names, self._last_size = (documents.text_name, documents.id_name), new.size
        self._sources = [*sources, (documents, self._n_added - new.size, new.size)]
        if not new.size:
            return self
        merge = partial(_corpus.merged, budget=_signing.shingle_budget(documents))
        if self._fitted_with["grouping"] == "components":  # new documents can join old groups
            self._segments = [_corpus.connect(merge([*self._segments, new]))]
        else:
            new = _corpus.keep_first(self._segments, new)
            self._segments = _segments.with_segment(self._segments, new, merge)
        return self

    def _read(self, documents: Documents) -> Segment:
        signer = self._signer
        keys_first = documents.partitions.is_remote and signer.bands > 0 and not self._segments
        shingles, key_blocks, prints, ids = _signing.sign(documents, signer, not keys_first)
        n = len(prints)
        _release(documents)
        ranks, labels = self._new_ids(ids, n, lambda segment, new: segment.ids.find(new) >= 0)
        if ranks is None:
            ranks = np.arange(n, dtype=np.int32)
        del ids
        _release(documents)
        order = np.empty(n, np.int32)
        order[ranks] = np.arange(n, dtype=np.int32)
        keys = _signing.ordered_keys(
            key_blocks, signer.bands, order, _signing.shingle_budget(documents)
        )
        shingles = (shingles or Items(np.zeros(n + 1, np.int64), prints[:0]))._replace(places=order)
        threshold = self._fitted_with["threshold"]
        new = Segment(
            signer, threshold, labels, shingles, keys, prints[order], ranks, _corpus.NO_VERDICTS
        )
        if not keys_first or not n:
            return new
        fetch = partial(_signing.fetch_shingles, documents, signer, new.fingerprints)
        shingles = fetch(new.index.find_crowded() > 0)
        return replace(new, shingles=shingles, fetch=partial(fetch, np.ones(n, bool)))

    def _restore_segment(self, exported: dict[str, Any]) -> Segment:
        return Segment.restore(self._signer, _checked(self._fitted_with)["threshold"], exported)

    def _set_state(self, state: Mapping[str, Any]) -> None:
        super()._set_state(state)
        if state:
            leaders, links, _ = _corpus.all_verdicts(self._segments)
            numbers = np.concatenate([leaders, links]).view(np.uint32)
            if len(leaders) != self._n_added or (numbers >= self._n_added).any():
                raise ValueError("a document's group is out of range")


def _release(documents: Documents) -> None:
    """Arrow holds on to what it has freed, which would double the memory that files take."""
    if not documents.in_memory:
        pa.default_memory_pool().release_unused()


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    return Shingling.checked(given["k"], given["unit"], given["lowercase"])._asdict() | {
        "threshold": check_float("threshold", given["threshold"], 0, 1, "(]"),
        "recall": check_float("recall", given["recall"], 0, 1, "(]"),
        "grouping": check_choice("grouping", given["grouping"], ("kept", "components")),
    }


def _bands(threshold: float, recall: float, **_: Any) -> tuple[int, int]:
    if recall == 1 and threshold < 1:
        return 0, 0
    bands, rows = choose_bands(threshold, recall)
    return (bands, rows) if bands <= _MOST_BANDS else (0, 0)
