"""Matrix Market files. SciPy parses them, once they are spelled in the one way that it takes."""

import io
import re
from typing import Any, NamedTuple

from pyminer import _config
from pyminer.data.files.source import Dialect, InputFile

_BANNER = re.compile(rb"\s*%+matrixmarket\s+(\S+)\s+(\S+)\s+(\S+)[ \t]*(\S*)[^\n]*", re.IGNORECASE)
_COMMENTS = re.compile(rb"%[^\n]*")
_PLAIN = b"0123456789.+-eE \t\r\n"
# SciPy would stop at any other character, and take 1,5 for 1.
_ODD_WORD = re.compile(rb"(?<!\S)(?=[-+.\deE]*+[^-+.\deE\s])\S+")
_WAYS_OUT = "Raise memory_limit, or read its entries as a table: format='text', skip=..."


class MarketMatrix(NamedTuple):
    entries: Any  # in SciPy's COO format
    has_values: bool
    is_symmetric: bool  # in where it has entries


def read_matrix_market(file: InputFile, *, mirror: bool) -> MarketMatrix:
    """Without `mirror`, a symmetric matrix may come as the one triangle that the file holds."""
    from scipy import sparse
    from scipy.io import mminfo, mmread

    _config.require_memory(file.path.stat().st_size, file.name, _WAYS_OUT)
    text = b"".join(block.text.data for block in file.blocks(Dialect()))
    if b"\n" not in text.rstrip():
        text = text.replace(b"\r", b"\n")
    if not (banner := _BANNER.match(text)):
        raise ValueError(f"{file.name} does not start with the %%MatrixMarket line")
    kind, layout, field, symmetry = (word.lower() for word in banner.groups())
    body = _respelled(text[banner.end() :], file)
    is_symmetric = symmetry not in (b"general", b"")
    if not symmetry or (symmetry == b"symmetric" and layout == b"coordinate" and not mirror):
        symmetry = b"general"
    field = b"real" if field == b"integer" else field  # or a fraction would be cut off
    text = b" ".join([b"%%MatrixMarket", kind, layout, field, symmetry]) + body
    try:
        n_rows, _, n_entries, *_ = mminfo(io.BytesIO(text))
        _config.require_memory(48 * n_entries + 16 * n_rows, file.name, _WAYS_OUT)
        entries = sparse.coo_array(mmread(io.BytesIO(text), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"cannot read {file.name}: {error}") from None
    return MarketMatrix(entries, field != b"pattern", is_symmetric)


def _respelled(body: bytes, file: InputFile) -> bytes:
    """Drop the comments and the plus signs, and turn Fortran's 1D5 into 1e5. Lines stay in place."""
    body = _COMMENTS.sub(b"", body) + b"\n"
    if body.translate(None, _PLAIN):
        body = body.translate(bytes.maketrans(b"dD", b"ee"))
    if body.translate(None, _PLAIN) and (odd := _ODD_WORD.search(body)):
        line = body.count(b"\n", 0, odd.start()) + 1 + file.options.skip
        raise ValueError(f"{file.name}, line {line}: expected only numbers")
    if b"+" in body:
        for blank in (b" ", b"\t", b"\n"):
            body = body.replace(blank + b"+", blank)
    return body
