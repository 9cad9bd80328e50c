import unicodedata

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.similarity import Shingler
from tests.similarity.oracle import ascii_shingles

UNITS = pytest.mark.parametrize("unit", ["word", "char"])
PIECES = ["a", "B", "7", " ", "  ", "\n", ",", "_", "tea ", "x" * 16, "x" * 17, " " * 70, "\0"]
ascii_texts = st.lists(st.sampled_from(PIECES), max_size=90).map("".join)
OTHERS = [*"aZ é.ßİǅﬁ１今の한กิक्षि😀’\u0301\u0323\u00ad\u200b\u00a0Σς", "long ascii run " * 5]
unicode_texts = st.lists(st.sampled_from(OTHERS), max_size=30).map("".join)


def hashes(shingler, *texts):
    return [set(row) for row in shingler.transform(list(texts)).to_pylist()]


@UNITS
@given(first=ascii_texts, second=ascii_texts, k=st.integers(1, 6))
def test_ascii_agrees_with_a_regular_expression(unit, first, second, k):
    shingler, texts = Shingler(k, unit=unit), (first, first + second)
    expected = [ascii_shingles(text, k, unit) for text in texts]
    assert [shingler.shingles(text) for text in texts] == expected
    a, b = hashes(shingler, *texts)
    assert (len(a), len(b), len(a & b)) == (*map(len, expected), len(expected[0] & expected[1]))


@UNITS
@given(text=unicode_texts, form=st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_normal_forms_and_case_make_no_difference(unit, text, form):
    shingler = Shingler(2, unit=unit)
    plain, normal, folded = hashes(
        shingler, text, unicodedata.normalize(form, text), text.casefold()
    )
    assert plain == normal == folded
    assert len(plain) == len(shingler.shingles(text))


@UNITS
@given(text=ascii_texts)
def test_one_letter_outside_ascii_leaves_the_other_shingles_alone(unit, text):
    plain, longer = hashes(Shingler(2, unit=unit), f"a b {text}", f"a b {text} é")
    assert plain < longer


@UNITS
@given(text=st.text(max_size=80))
def test_any_text_has_as_many_hashes_as_shingles(unit, text):
    shingler = Shingler(1, unit=unit)
    assert len(hashes(shingler, text + " .")[0]) == len(shingler.shingles(text + " ."))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Straße, STRASSE; ﬁn ＡＢ１", {"strasse", "fin", "ab1"}),
        ("ПРИВЕТ—мир «ΟΔΟΣ» οδος", {"привет", "мир", "οδοσ"}),
        ("iPhone手机のケース", {"iphone", "手", "机", "の", "ケ", "ー", "ス"}),
        ("한국어 문장", {"한국어", "문장"}),
        ("हिन्दी भाषा।", {"हिन्दी", "भाषा"}),
        ("กินข้าว", {"กิ", "น", "ข้", "า", "ว"}),
        ("co\u00adoperate\u200bnow 😀 ≠", {"cooperate", "now"}),
        ("résumé resume", {"résumé", "resume"}),
    ],
)
def test_words_of_many_scripts(text, words):
    assert Shingler(1).shingles(text) == words


def test_characters_keep_their_marks_and_punctuation():
    assert Shingler(2, unit="char").shingles(" E\u0301t,\n\u3000가 ") == {"ét", "t,", ", ", " 가"}


def test_case_can_be_kept():
    assert Shingler(1, lowercase=False).shingles("Tea É tea") == {"Tea", "tea", "É"}


def test_word_order_and_word_edges_count():
    found = hashes(Shingler(3), "a b c", "c b a", "ab c", "a bc", "a b", "a b b")
    assert len(set(map(frozenset, found))) == 6


def test_slices_chunks_and_missing_texts():
    expected = Shingler(1).transform(["é b", "", "c"])
    column = pa.chunked_array([["skipped", "é b"], [None, "c"]])[1:]
    for texts in (column, pd.Series(["é b", None, "c"]), iter(["é b", " ", "c"])):
        assert Shingler(1).fit_transform(texts) == expected


@UNITS
def test_broken_utf8_and_endless_marks_are_survived(unit):
    broken = pa.array([b"a \xff\xf7\xbf\xbf\xbf \x80\x80 \xe4"]).view(pa.string())
    assert len(Shingler(50, unit=unit).transform(broken)[0]) == 1
    assert len(hashes(Shingler(1, unit=unit), "a" + "\u0301\u0323" * 50_000)[0]) == 1
    assert hashes(Shingler(1, unit=unit), "\ufdfa" * 5000) == hashes(
        Shingler(1, unit=unit), unicodedata.normalize("NFKC", "\ufdfa" * 5000)
    )
