"""One input file: its compression, its format, and its text as UTF-8."""

import codecs
import io
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, _monitor
from pyminer._native import data as native
from pyminer._paths import expand, split_suffixes
from pyminer._types import Bytes
from pyminer.data.files.ahead import map_ahead
from pyminer.data.files.encoding import is_ascii, judge_encoding
from pyminer.data.files.options import FileOptions
from pyminer.data.files.workbook import sheet_as_csv

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "zstd": rb"\x28\xb5\x2f\xfd", "bz2": rb"BZh\d1AY&SY"}
_EXTENSIONS = {
    **{name: name for name in ("csv", "tsv", "jsonl", "parquet", "xlsx", "npy", "libsvm", "mtx")},
    **{"tab": "tsv", "ndjson": "jsonl", "pq": "parquet", "xlsm": "xlsx", "adjlist": "adjlist"},
    **{"svm": "libsvm", "svmlight": "libsvm", "json": "jsonl"},
}
_BINARY_FORMATS = {"parquet": rb"PAR1[\x00-\x1f]", "npy": rb"\x93NUMPY", "xlsx": rb"PK\x03\x04"}
_NUMBER = rb"[-+]?[\d.][-+\d.eE]*+"
_PAIR = rb"(?:qid|\d++):%b[ \t]*+" % _NUMBER
_TEXT_FORMATS = {
    "mtx": rb"(?i)%%?MatrixMarket",
    "jsonl": rb'\s*+(\[\s*+)?\{\s*+"',
    "spmf": rb"(\d+ )+-1 ((\d+ )+-1 )*-2\s",
    # After comments and rows without features, a target and pairs, or else several pairs.
    "libsvm": rb"(\s*+(#[^\r\n]*+|%b[ \t]*+)[\r\n])*+\s*+(%b(,\d++)*+[ \t]++|(%b){2})(%b)++([#\r\n]|$)"
    % (_NUMBER, _NUMBER, _PAIR, _PAIR),
}
_HEAD_BYTES = 1 << 16
T = TypeVar("T")


class Dialect(NamedTuple):
    """The native splitter's arguments. An empty separator means runs of spaces and tabs."""

    separator: str = ""
    quotes: bool = False
    comments: bool = False


class Block(NamedTuple):
    """Whole records of text, and the byte of the file at which they start."""

    text: Bytes
    start: int
    is_last: bool = False

    def has_quotes(self) -> bool:
        return native.contains(self.text, '"')


class InputFile:
    can_be_read_again = True
    _unit = "line"  # what a place in the file is called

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
        if self._stated_format:
            return self._stated_format
        return _first_match(_TEXT_FORMATS, self.head().removeprefix(codecs.BOM_UTF8)) or "text"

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
        """Open the file as UTF-8, as far as its encoding is known. A workbook is read as CSV."""
        if self._converted is not None:
            yield pa.BufferReader(self._converted)
            return
        with self.open_bytes() as stream:
            try:
                yield pa.transcoding_input_stream(stream, self._encoding or "utf-8", "utf-8")
            except UnicodeError as error:
                raise ValueError(f"cannot read {self.name}: {error}. Pass its encoding=.") from None

    def replace_text(self, text: bytes, unit: str) -> None:
        """From now on read `text`, each line of which stands for a `unit` of the file."""
        self._converted, self._unit, self.text_start = text, unit, 0

    def head(self, size: int = _HEAD_BYTES) -> bytes:
        """The start of the text, as UTF-8."""
        if self._converted is not None:
            return self._converted[:size]
        if self._encoding in (None, "utf-8") and size <= _HEAD_BYTES:
            return self._raw_head[:size]
        with self.open_text() as stream:
            text = stream.read(size)
        if self._encoding is None:
            self._encoding = self._judge(text, is_cut=len(text) == size)
            if self._encoding not in (None, "utf-8"):
                return self.head(size)
        return text

    @cached_property
    def text_start(self) -> int:
        """The first byte after the byte-order mark and the lines to skip."""
        pattern = re.compile(rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*+(?:\r\n?|\n)){%d}" % self.options.skip)
        size = _HEAD_BYTES
        while not (skipped := pattern.match(head := self.head(size))) and len(head) == size:
            size *= 4
        return skipped.end() if skipped else len(head)

    def blocks(self, dialect: Dialect, start: int | None = None, size: int = 0) -> Iterator[Block]:
        """Yield the text from `start` on, about `size` bytes at a time. There is at least one."""
        start = self.text_start if start is None else start
        size = size or _config.batch_bytes()
        with self.open_text() as stream:
            # The encoding stays open while the text is ASCII, which UTF-8 and Windows-1252 share.
            is_settled = self._converted is not None or self._encoding is not None
            stream.read(start)
            rest = np.empty(0, np.uint8)
            while True:
                text, is_last = _read_after(rest, stream, max(size, len(rest)))
                end, bad_quote = native.find_records(text, *dialect, is_last)
                if bad_quote >= 0:
                    raise ValueError(
                        f"{self.place(start + bad_quote)}: a quote is not closed at its cell's "
                        "end. If quotes are ordinary text in this file, pass quotes=False"
                    )
                block = Block(text[:end], start, is_last)
                if not is_settled and not is_ascii(block.text):
                    is_settled = True
                    self._encoding = encoding = self._judge(block.text, is_cut=False) or "utf-8"
                    if encoding != "utf-8":
                        stream = pa.transcoding_input_stream(stream, encoding, "utf-8")
                        rest = np.frombuffer(str(text.data, encoding).encode(), np.uint8)
                        continue
                if is_settled:
                    self._require_utf8(block)
                if end or is_last:
                    yield block
                if is_last:
                    return
                _config.require_memory(
                    4 * (len(text) - end),
                    f"One record of {self.name}",
                    "Look for a quote that is not closed, or raise memory_limit.",
                )
                rest, start = text[end:].copy(), start + end
                _monitor.report(0, 0)

    def map_blocks(
        self, work: Callable[[Block], T], dialect: Dialect, start: int | None = None, size: int = 0
    ) -> Iterator[T]:
        """Yield what `work` makes of each block, in order. It may run on other threads."""
        n_bytes = self.estimated_bytes if self.can_be_read_again else 0
        return map_ahead(
            work, self.blocks(dialect, start, size), n_bytes // (size or _config.batch_bytes())
        )

    def place(self, byte: int) -> str:
        """Name the file and the line that holds this byte of its text."""
        n_feeds = n_returns = 0
        with self.open_text() as stream:
            while byte > 0 and (text := stream.read(min(byte, 1 << 22))):
                n_feeds, n_returns = n_feeds + text.count(b"\n"), n_returns + text.count(b"\r")
                byte -= len(text)
        return f"{self.name}, {self._unit} {1 + (n_feeds or n_returns)}"

    def _stored(self) -> Any:
        """What Arrow opens to read the bytes as they are stored."""
        return os.fspath(self.path)

    def _require_utf8(self, block: Block) -> None:
        try:
            _arrow.strings((np.array([0, len(block.text)]), block.text)).validate(full=True)
        except pa.ArrowInvalid:
            valid = block.text.tobytes().decode(errors="replace").partition("\ufffd")[0]
            place = self.place(block.start + len(valid.encode()))
            raise ValueError(f"{place}: the text is not UTF-8. Pass its encoding=.") from None

    @cached_property
    def _raw_head(self) -> bytes:
        with self.open_bytes() as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def _stated_format(self) -> str | None:
        """The format, where no text has to be read to tell it."""
        named = self.options.format or _EXTENSIONS.get(self.extension)
        return named or _first_match(_BINARY_FORMATS, self._raw_head)

    @cached_property
    def _encoding(self) -> str | None:
        """None while only ASCII has been seen."""
        if self.options.encoding:
            return codecs.lookup(self.options.encoding).name
        return self._judge(self._raw_head, is_cut=len(self._raw_head) == _HEAD_BYTES)

    def _judge(self, text: Any, *, is_cut: bool) -> str | None:
        return judge_encoding(np.frombuffer(text, np.uint8), self.name, is_cut=is_cut)

    @cached_property
    def _converted(self) -> bytes | None:
        if self._stated_format != "xlsx":
            return None
        self._unit = "row"
        with self.open_seekable() as stream:
            _config.require_memory(40 * stream.size(), self.name, "Save the sheet as CSV.")
            return sheet_as_csv(io.BytesIO(stream.read()), self.name, self.options)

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


def quick_size(n_columns: int) -> int:
    """Blocks that stay in the cache while they are parsed, but are worth a call for each column."""
    return min(max(1 << 21, n_columns << 17), _config.batch_bytes())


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
