"""What the native tokeniser needs to know of Unicode, for the pages of 256 characters in use."""

import unicodedata
from functools import cache, lru_cache
from typing import TypeAlias

import numpy as np

from pyminer._arrow import offsets_of
from pyminer._native import similarity as native
from pyminer._types import AnyArray, Codes, Integers, RaggedBytes

Alphabet: TypeAlias = tuple[Codes, tuple[Integers, AnyArray]]
_PAGE_SIZE, _N_PAGES = 256, 0x1100
_LETTER, _MARK, _LONE, _SYMBOL, _SPACE = range(5)  # as in csrc/similarity/text.cpp
# How the names of letters start, in scripts that put no spaces between words.
_UNSPACED = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA ", "KATAKANA", "HENTAIGANA ", "BOPOMOFO ", "YI ", "NUSHU "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "NEW TAI ", "JAVANESE ", "BALINESE "),
)
_ZERO_WIDTH_SPACE = "\u200b"


def alphabet_of(texts: RaggedBytes, lowercase: bool) -> Alphabet:
    return _alphabet(tuple(np.flatnonzero(native.find_pages(texts)).tolist()), lowercase)


@lru_cache(32)
def _alphabet(pages: tuple[int, ...], lowercase: bool) -> Alphabet:
    first_rows = np.full(_N_PAGES, -1, np.int32)
    first_rows[list(pages)] = _PAGE_SIZE * np.arange(len(pages))
    lengths, forms = zip(*(_page(page, lowercase) for page in pages or [0]), strict=True)
    return first_rows, (offsets_of(np.concatenate(lengths)), np.concatenate(forms))


@cache
def _page(page: int, lowercase: bool) -> tuple[AnyArray, AnyArray]:
    points = range(page * _PAGE_SIZE, (page + 1) * _PAGE_SIZE)
    rows = [[_form(c) for c in _folded(chr(p), lowercase) if not _is_unseen(c)] for p in points]
    return np.array([*map(len, rows)]), np.array([f for row in rows for f in row], np.uint32)


def _folded(text: str, lowercase: bool) -> str:
    """Unicode's compatibility caseless form, in which folding and decomposing feed each other."""
    for _ in range(2):
        text = unicodedata.normalize("NFKD", text.casefold() if lowercase else text)
    return text


def _is_unseen(character: str) -> bool:
    """Soft hyphens, joiners, direction marks and the like."""
    is_format = unicodedata.category(character) == "Cf" and character != _ZERO_WIDTH_SPACE
    return is_format or "VARIATION SELECTOR" in unicodedata.name(character, "")


def _form(character: str) -> int:
    return ord(character) | unicodedata.combining(character) << 21 | _kind(character) << 29


def _kind(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "M" or name.startswith(("HANGUL JUNGSEONG", "HANGUL JONGSEONG")):
        return _MARK
    if category[0] == "Z" or category == "Cc" or character == _ZERO_WIDTH_SPACE:
        return _SPACE
    if category == "Cn":  # newer than this Python: the planes say what it most likely is
        plane = ord(character) >> 16
        return _LONE if plane in (2, 3) else _SYMBOL if ord(character) >> 12 == 0x1F else _LETTER
    if category[0] in "PS":
        return _SYMBOL
    return _LONE if category != "Nd" and name.startswith(_UNSPACED) else _LETTER
