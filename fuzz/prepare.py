"""Writes a target's first inputs, and the tokeniser's tables, into the current folder."""

import sys
from pathlib import Path

SEEDS = {
    "readers": [
        'id,"a ""b""\r\nc", 7 \n\n# note\n,,\n',
        "1 22\t-333\n% 4\n9223372036854775807 -9223372036854775808 007 1234567 12345678\r",
        "1::2::3\n4;5 | 6  7\t\t89\n\n",
        "7, -12,1234567,,123456789",
        "+1 qid:3 1:0.5 2147483646:-1e-3 # why\n2:1 3:1e-999\n\n-1\n",
    ],
    "tokeniser": [
        "The quick, brown fox|  jumps\tover 13 lazy dogs " * 3,
        "Stra\u00dfe e\u0301\u0323 \ufb03 \ufdfa|"
        "\u4eca\u5929\u0301 \ud55c\u00ad\u200b \U0001f600\u0e01\u0e33",
    ],
}

target = sys.argv[1]
Path("corpus").mkdir(exist_ok=True)
for number, text in enumerate(SEEDS[target]):
    for options in (*range(32), *range(0xF0, 0x100)):
        Path(f"corpus/seed-{number}-{options}").write_bytes(bytes([options]) + text.encode())

if target == "tokeniser":
    from pyminer.similarity._alphabet import _N_PAGES, _alphabet

    for name, lowercase in (("cased", False), ("lowercase", True)):
        offsets, forms = _alphabet(tuple(range(_N_PAGES)), lowercase)[1]
        offsets.tofile(f"{name}.offsets")
        forms.tofile(f"{name}.forms")
