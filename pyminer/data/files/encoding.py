"""Which encoding a text is in."""

import codecs
import re

from pyminer._types import Bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_WINDOW_BYTES = 1 << 14
# Nearly any bytes are valid Windows-1252, but these are no Western text: words of another script,
# pieces of UTF-8, and a sign within a word.
_NOT_WESTERN = re.compile(
    rb"[\xa1-\xff]{4,}|[\xc2\xc3][\x80-\xbf]|\xe2\x80.|(?<=[a-z])[\xb1\xb3\xb6\xb9\xbe\xbf](?=[a-z])"
)


def is_ascii(text: Bytes) -> bool:
    return bool(text.max(initial=0) < 0x80)


def judge_encoding(text: Bytes, name: str, *, is_cut: bool) -> str | None:
    """Judge by the first bytes outside ASCII. None if there are none yet, so that more must tell."""
    start = 0 if is_ascii(text) else int((text >= 0x80).argmax()) // 4096 * 4096
    window = text[start : start + _WINDOW_BYTES].tobytes()
    if is_cut or start + _WINDOW_BYTES < len(text):
        # End before a character, in UTF-8 and UTF-16 alike.
        cuts = range(len(window) // 2 * 2 - 2, 0, -2)
        end = next((at for at in cuts if window[at] >> 6 != 2 and window[at + 1] >> 3 != 27), 0)
        window = window[:end]
    if window.isascii() and b"\0" not in window:
        return None
    from charset_normalizer import from_bytes

    matches = from_bytes(window, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Binary files and UTF-16 without its mark are full of NULs. Real text has at most a few.
    found = [match.encoding for match in matches if 20 * str(match).count("\0") <= len(window)]
    if not found:
        raise ValueError(f"{name} is not text that pyminer knows: pass encoding= or format=")
    if (best := min(found, key=_ENCODINGS.index)) == "cp1252":
        n_odd, n_all = sum(map(len, _NOT_WESTERN.findall(window))), sum(b > 127 for b in window)
        if 6 * n_odd > n_all:
            raise ValueError(f"{name} is not UTF-8, and seems not to be cp1252: pass its encoding=")
    return None if window.isascii() else codecs.lookup(best).name
