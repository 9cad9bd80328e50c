"""Texts to shingles, for the driver and for workers."""

import unicodedata
from typing import Any, NamedTuple

import pyarrow as pa

from pyminer import _arrow
from pyminer._checks import check_bool, check_choice, check_int
from pyminer._native import similarity as native
from pyminer._types import Integers
from pyminer.similarity._alphabet import alphabet_of
from pyminer.similarity._items import Items


class Shingling(NamedTuple):
    k: int
    unit: str
    lowercase: bool

    @classmethod
    def checked(cls, k: Any, unit: Any, lowercase: Any) -> "Shingling":
        unit = check_choice("unit", unit, ("word", "char"))
        return cls(check_int("k", k, 1, 1000), unit, check_bool("lowercase", lowercase))

    def hashes(self, texts: pa.Array) -> Items:
        """The shingles of each text, in order and with repeats."""
        parts = _arrow.string_parts(texts)
        alphabet = alphabet_of(parts, self.lowercase)
        return Items(*native.shingle(parts, self.k, self.unit == "word", self.lowercase, *alphabet))

    def spell(self, text: str) -> set[str]:
        parts, by_word = _arrow.string_parts(pa.array([text], _arrow.TEXT)), self.unit == "word"
        alphabet = alphabet_of(parts, self.lowercase)
        spelled = native.spell(parts[1][: parts[0][1]], by_word, self.lowercase, *alphabet)
        units = [unicodedata.normalize("NFC", unit) for unit in _arrow.strings(spelled).to_pylist()]
        starts = range(max(len(units) - self.k + 1, bool(units)))
        return {(" " * by_word).join(units[start : start + self.k]) for start in starts}


def fingerprints(texts: pa.Array) -> Integers:
    """A 64-bit hash of each whole text."""
    return native.hash_strings(_arrow.string_parts(texts))
