"""One input file: its compression, its format, and its text as UTF-8."""

import codecs
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, _monitor
from pyminer._native import data as native
from pyminer._paths import expand, split_suffixes
from pyminer._types import Bytes
from pyminer.data.files.options import FileOptions

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "zstd": rb"\x28\xb5\x2f\xfd", "bz2": rb"BZh\d1AY&SY"}
_EXTENSIONS = {
    **{name: name for name in ("csv", "tsv", "jsonl", "parquet", "xlsx", "npy", "libsvm", "mtx")},
    **{"tab": "tsv", "ndjson": "jsonl", "pq": "parquet", "svm": "libsvm", "adjlist": "adjlist"},
}
_CONTENTS = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "npy": rb"\x93NUMPY",
    "xlsx": rb"PK\x03\x04",
    "mtx": rb"(?i)(\xef\xbb\xbf)?%%MatrixMarket",
    "jsonl": rb'(\xef\xbb\xbf)?\s*\{\s*"',
    "spmf": rb"(\d+ )+-1 ((\d+ )+-1 )*-2\s",
    "libsvm": rb"(\s*#[^\n]*\n)*\s*[-+]?[\d.]+([ \t]+(qid|\d+):[-+]?[\d.][-+\d.eE]*)+[ \t]*(#|\r|\n|$)",
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_HEAD_BYTES = 1 << 16


class Dialect(NamedTuple):
    """The native splitter's arguments. An empty separator means runs of spaces and tabs."""

    separator: str = ""
    quotes: bool = False
    comments: bool = False


class Block(NamedTuple):
    """Whole records of text, and the byte of the file at which they start."""

    text: Bytes
    start: int

    def has_quotes(self) -> bool:
        return bool((self.text == ord('"')).any())


class InputFile:
    def __init__(self, path: Path, options: FileOptions) -> None:
        self.name, self.options = str(path), options
        self.extension = split_suffixes(path)[0]
        self.path = path if path.is_file() else self._copy_of_pipe(path)
        with self.path.open("rb") as file:
            self._compression = _first_match(_COMPRESSIONS, file.read(16))

    @classmethod
    def all_in(cls, data: Any, options: FileOptions) -> list["InputFile"]:
        return [cls(path, options) for path in expand(data)]

    @cached_property
    def format(self) -> str:
        named = self.options.format or _EXTENSIONS.get(self.extension)
        return named or _first_match(_CONTENTS, self._head) or "text"

    @property
    def estimated_bytes(self) -> int:
        """A generous guess at the size without compression."""
        is_packed = self._compression or self.format in ("parquet", "xlsx")
        return self.path.stat().st_size * (8 if is_packed else 1)

    @contextmanager
    def open_bytes(self) -> Iterator[pa.NativeFile]:
        try:
            with pa.input_stream(self._stored(), self._compression) as stream:
                yield stream
        except (OSError, pa.ArrowInvalid) as error:
            raise ValueError(f"cannot read {self.name}: {error}") from None

    @contextmanager
    def open_seekable(self) -> Iterator[pa.NativeFile]:
        with self.open_bytes() as stream:
            yield pa.BufferReader(stream.read_buffer()) if self._compression else stream

    @contextmanager
    def open_text(self) -> Iterator[pa.NativeFile]:
        """Open the file as UTF-8. A workbook's first sheet is read as CSV."""
        if self.format == "xlsx":
            yield pa.BufferReader(self._sheet_as_csv)
            return
        with self.open_bytes() as stream:
            try:
                yield pa.transcoding_input_stream(stream, self._encoding, "utf-8")
            except UnicodeError as error:
                raise ValueError(f"cannot read {self.name}: {error}. Pass its encoding=.") from None

    @cached_property
    def text_start(self) -> int:
        """The first byte after the byte-order mark and the lines to skip."""
        pattern = re.compile(rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*+(?:\r\n?|\n)){%d}" % self.options.skip)
        with self.open_text() as stream:
            head = stream.read(_HEAD_BYTES)
            while not (skipped := pattern.match(head)) and (more := stream.read(len(head))):
                head += more
        return skipped.end() if skipped else len(head)

    def blocks(self, dialect: Dialect, start: int | None = None, size: int = 0) -> Iterator[Block]:
        """Yield the text from `start` on, about `size` bytes at a time. There is at least one."""
        start = self.text_start if start is None else start
        size = size or _config.batch_bytes()
        with self.open_text() as stream:
            stream.read(start)
            rest = np.empty(0, np.uint8)
            while True:
                text, is_final = _read_after(rest, stream, max(size, len(rest)))
                end, bad_quote = native.find_records(text, *dialect, is_final)
                if bad_quote >= 0:
                    raise ValueError(
                        f"{self.place(start + bad_quote)}: a quote is not closed at its cell's end"
                    )
                if end or is_final:
                    yield self._checked(Block(text[:end], start))
                if is_final:
                    return
                _config.require_memory(
                    4 * (len(text) - end),
                    f"One record of {self.name}",
                    "Look for a quote that is not closed, or raise memory_limit.",
                )
                rest, start = text[end:].copy(), start + end
                _monitor.report(0, 0)

    def place(self, byte: int) -> str:
        """Name the file and the line that holds this byte of its text."""
        n_feeds = n_returns = 0
        with self.open_text() as stream:
            while byte > 0 and (text := stream.read(min(byte, 1 << 22))):
                n_feeds, n_returns = n_feeds + text.count(b"\n"), n_returns + text.count(b"\r")
                byte -= len(text)
        return f"{self.name}, line {1 + (n_feeds or n_returns)}"

    def _stored(self) -> Any:
        """What Arrow opens to read the bytes as they are stored."""
        return os.fspath(self.path)

    def _checked(self, block: Block) -> Block:
        try:
            _arrow.strings((np.array([0, len(block.text)]), block.text)).validate(full=True)
        except pa.ArrowInvalid:
            valid = block.text.tobytes().decode(errors="replace").partition("\ufffd")[0]
            place = self.place(block.start + len(valid.encode()))
            raise ValueError(f"{place}: the text is not UTF-8. Pass its encoding=.") from None
        return block

    @cached_property
    def _head(self) -> bytes:
        with self.open_bytes() as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def _encoding(self) -> str:
        if self.options.encoding:
            return codecs.lookup(self.options.encoding).name
        from charset_normalizer import from_bytes

        head = self._head
        if len(head) == _HEAD_BYTES:  # cut before a character, in UTF-8 and UTF-16 alike
            cuts = range(len(head) - 2, 0, -2)
            head = head[
                : next((at for at in cuts if head[at] >> 6 != 2 and head[at + 1] >> 3 != 27), 0)
            ]
        matches = from_bytes(
            head, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        # Binary files and UTF-16 without its mark are full of NULs. Real text has at most a few.
        found = [match for match in matches if 20 * str(match).count("\0") <= len(head)]
        if not found:
            raise ValueError(
                f"{self.name} is not text that pyminer knows: pass encoding= or format="
            )
        return min((match.encoding for match in found), key=_ENCODINGS.index)

    @cached_property
    def _sheet_as_csv(self) -> bytes:
        import pandas

        with self.open_seekable() as file:
            sheet = pandas.read_excel(
                file, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
        return sheet.to_csv(header=False, index=False).encode()

    def _copy_of_pipe(self, path: Path) -> Path:
        """A pipe can be read only once, and working out its shape takes several looks."""
        handle, name = tempfile.mkstemp(dir=_config.setting("temp_dir"))
        weakref.finalize(self, os.unlink, name)
        with open(handle, "wb") as copy, path.open("rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        return Path(name)


def fit_in_memory(files: list[InputFile]) -> bool:
    """Whether to load the files whole. As 64-bit numbers and their codes, text grows tenfold."""
    return 16 * sum(file.estimated_bytes for file in files) <= _config.memory_limit()


def _first_match(patterns: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, head)), None)


def _read_after(rest: Bytes, stream: pa.NativeFile, size: int) -> tuple[Bytes, bool]:
    """Return `rest` and up to `size` more bytes, and whether the stream has ended."""
    text = np.empty(len(rest) + size, np.uint8)
    text[: len(rest)] = rest
    filled = len(rest)
    while filled < len(text) and (n_read := stream.readinto(text[filled:])):
        filled += n_read
    return text[:filled], filled < len(text)
