"""The documents that NearDuplicates has seen, in segments, and which of them are kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pyminer._labels import Labels
from pyminer._mapped import Mappable
from pyminer._native import similarity as native
from pyminer._state import Array
from pyminer._types import AnyArray, Bytes, Codes, Floats, Integers
from pyminer.similarity import _segments
from pyminer.similarity._items import Items, joined
from pyminer.similarity._segments import ALL, SegmentsOf, per_item
from pyminer.similarity._signing import Signer

SEGMENTS = SegmentsOf(
    {
        "shingles": Array(np.int64, "n_values"),
        "places": Array(np.int32, "n_places", below="n_rows"),
        "keys": Array(np.uint32, "bands", "n"),
        "ranks": Array(np.int32, "n", below="n"),
        "fingerprints": per_item(np.int64),
        "leaders": per_item(np.int32),
        "links": per_item(np.int32),
        "similarities": per_item(np.float64),
    }
)


class Verdicts(NamedTuple):
    """For each document. The numbers count through all segments."""

    leaders: Codes  # the document that is kept in its place, which may be itself
    links: Codes  # the one that it matches
    similarities: Floats  # with its leader


@dataclass(frozen=True)
class Segment:
    """Documents in order of rank: the earliest comes first."""

    signer: Signer
    threshold: float
    ids: Labels
    shingles: Items
    keys: AnyArray  # bands x documents
    fingerprints: Integers
    ranks: Codes  # of the documents in the order in which they came
    verdicts: Verdicts
    # Where only the shingles of candidates have come from a cluster, this fetches all.
    fetch: Callable[[], Items] | None = None

    @classmethod
    def restore(cls, signer: Signer, threshold: float, saved: dict[str, Any]) -> "Segment":
        shingles = Items(saved["offsets"], np.asarray(saved["shingles"]), saved["places"])
        if shingles.size != len(saved["ids"]) or len(saved["keys"]) != signer.bands:
            raise ValueError("the shingles or the keys do not suit the documents")
        verdicts = Verdicts(*(saved[name] for name in Verdicts._fields))
        columns = np.asarray(saved["keys"]), saved["fingerprints"], saved["ranks"]
        return cls(signer, threshold, saved["ids"], shingles, *columns, verdicts)

    def export(self) -> dict[str, Any]:
        offsets, values, places = self.whole.shingles
        return self.verdicts._asdict() | {
            "ids": self.ids,
            "offsets": offsets,
            "shingles": values.view(Mappable),
            "places": places,
            "keys": self.keys.view(Mappable),
            "ranks": self.ranks,
            "fingerprints": self.fingerprints,
        }

    @property
    def size(self) -> int:
        return len(self.ids)

    @property
    def whole(self) -> "Segment":
        return self if self.fetch is None else self._fetched

    @cached_property
    def _fetched(self) -> "Segment":
        assert self.fetch is not None
        return replace(self, shingles=self.fetch(), fetch=None)

    @cached_property
    def index(self) -> native.Index:
        """Its distances are minus the similarities."""
        _, bands, rows, seed = self.signer
        if not bands:
            return native.prefix_index(self.shingles, -self.threshold, True)
        return native.minhash_index(
            self.shingles, -self.threshold, True, bands, rows, seed, self.keys
        )

    def is_kept(self, start: int) -> Bytes:
        """`start` is the number of the first document, which never changes."""
        if "_is_kept" not in self.__dict__:
            numbers = np.arange(start, start + self.size, dtype=np.int32)
            self.__dict__["_is_kept"] = (self.verdicts.leaders == numbers).view(np.uint8)
        return self.__dict__["_is_kept"]

    def judged(self, verdicts: Verdicts) -> "Segment":
        segment = replace(self, verdicts=verdicts)
        segment.__dict__["index"] = self.index
        return segment


def merged(segments: Sequence[Segment], budget: int) -> Segment:
    if len(segments) == 1:
        return segments[0]
    starts = _segments.starts_of(segments).tolist()
    return replace(
        segments[0],
        ids=_segments.all_ids(segments),
        shingles=joined([segment.whole.shingles for segment in segments], budget),
        keys=np.concatenate([segment.keys for segment in segments], axis=1),
        fingerprints=np.concatenate([segment.fingerprints for segment in segments]),
        ranks=np.concatenate([s.ranks + start for s, start in zip(segments, starts, strict=False)]),
        verdicts=all_verdicts(segments),
        fetch=None,
    )


def all_verdicts(segments: Sequence[Segment]) -> Verdicts:
    parts = [segment.verdicts for segment in segments] or [NO_VERDICTS]
    return parts[0] if len(parts) == 1 else Verdicts(*map(np.concatenate, zip(*parts, strict=True)))


def keep_first(earlier: Sequence[Segment], new: Segment) -> Segment:
    """Drop each new document for the earliest kept one that it matches."""
    starts = _segments.starts_of(earlier).tolist()
    is_open, matched = np.ones(new.size, np.uint8), []
    for start, segment in zip(starts, earlier, strict=False):
        asked = np.flatnonzero(is_open).astype(np.int32)
        if not len(asked):
            break
        places = new.shingles.places[asked] if len(new.shingles.places) else asked
        queries, rows, distances = segment.whole.index.search(
            new.shingles._replace(places=places), segment.is_kept(start), ALL
        )
        order = np.lexsort((rows, queries))
        earliest = order[np.unique(queries[order], return_index=True)[1]]
        matched.append((asked[queries[earliest]], rows[earliest] + start, distances[earliest]))
        is_open[matched[-1][0]] = 0
    leaders, _, similarities = new.index.keep_first(is_open)
    leaders += starts[-1]
    for dropped, rows, distances in matched:
        leaders[dropped], similarities[dropped] = rows, distances
    return new.judged(Verdicts(leaders, leaders, np.negative(similarities, out=similarities)))


def connect(whole: Segment) -> Segment:
    """Keep the earliest document of each chain of matches."""
    any_pair = native.minhash_index(whole.shingles, 0, True, 0, 0, 0, whole.keys[:0])
    # Copies of a text can link nothing that the first one does not, so they skip the search.
    _, firsts, numbers = np.unique(whole.fingerprints, return_index=True, return_inverse=True)
    originals = firsts.astype(np.int32)[numbers]
    copies = np.flatnonzero(originals != np.arange(whole.size)).astype(np.int32)
    copies = copies[any_pair.measure_pairs(originals[copies], copies) == -1]
    is_open = np.ones(whole.size, np.uint8)
    is_open[copies] = 0
    leaders, links, distances = replace(whole).index.connect(is_open)  # it uses up its index
    leaders[copies], links[copies] = leaders[originals[copies]], originals[copies]
    distances[copies] = -1
    indirect = np.flatnonzero(links != leaders).astype(np.int32)
    indirect = indirect[np.argsort(leaders[indirect], kind="stable")]
    distances[indirect] = any_pair.measure_pairs(leaders[indirect], indirect)
    return replace(whole, verdicts=Verdicts(leaders, links, 0 - distances))


NO_VERDICTS = Verdicts(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
