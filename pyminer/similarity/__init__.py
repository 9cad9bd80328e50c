"""Shingles, MinHash, locality-sensitive hashing and near-duplicates."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.similarity.curves import amplify as amplify
    from pyminer.similarity.curves import choose_bands as choose_bands
    from pyminer.similarity.curves import s_curve as s_curve
    from pyminer.similarity.duplicates import NearDuplicates as NearDuplicates
    from pyminer.similarity.index import LSHIndex as LSHIndex
    from pyminer.similarity.minhash import MinHash as MinHash
    from pyminer.similarity.shingles import Shingler as Shingler

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "curves": ["amplify", "choose_bands", "s_curve"],
        "duplicates": ["NearDuplicates"],
        "index": ["LSHIndex"],
        "minhash": ["MinHash"],
        "shingles": ["Shingler"],
    },
)
