"""Input that is read in a single pass, so that a pipe need not be copied to disk first."""

import io
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pyminer import _config
from pyminer._paths import split_suffixes
from pyminer.data.files.options import FileOptions
from pyminer.data.files.source import _COMPRESSIONS, Block, Dialect, InputFile, _first_match

# More than the looks at a file's start read, which work out its encoding and its columns.
_KEPT_BYTES = 20 << 20


def open_once(path: Path, options: FileOptions) -> InputFile:
    """Open a file whose rows will be read only once."""
    return InputFile(path, options) if path.is_file() else PipedFile(path, options)


class PipedFile(InputFile):
    """The start of the pipe is kept, and can be read again. Only one reader can go beyond it."""

    can_be_read_again = False

    def __init__(self, path: Path, options: FileOptions) -> None:
        self.name, self.path, self.options = str(path), path, options
        self.extension = split_suffixes(path)[0]
        self.pipe = path.open("rb")
        weakref.finalize(self, self.pipe.close)
        self.kept = self.pipe.read(_KEPT_BYTES)
        self.n_read = len(self.kept)
        self._compression = _first_match(_COMPRESSIONS, self.kept[:16])
        self._latest: tuple[Block, int] | None = None  # a block, and the lines before it

    def _stored(self) -> Any:
        return _Replay(self)

    @contextmanager
    def open_seekable(self) -> Iterator[pa.NativeFile]:
        """Parquet and workbooks keep their index at the end, so these do go to disk."""
        self._copy.seek(0)
        yield pa.PythonFile(self._copy, "r")

    @cached_property
    def _copy(self) -> Any:
        copy = tempfile.TemporaryFile(dir=_config.setting("temp_dir"))  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with self.open_bytes() as stream:
            shutil.copyfileobj(stream, copy)
        return copy

    def blocks(self, dialect: Dialect, start: int | None = None, size: int = 0) -> Iterator[Block]:
        n_lines = None
        for block in super().blocks(dialect, start, size):
            if n_lines is None:
                n_lines = self.head(block.start).count(b"\n")
            self._latest = block, n_lines
            yield block
            n_lines += int(np.count_nonzero(block.text == ord("\n")))

    def place(self, byte: int) -> str:
        if self.n_read == len(self.kept) < _KEPT_BYTES:
            return super().place(byte)
        block, n_lines = self._latest or (Block(np.empty(0, np.uint8), 0), 0)
        n_lines += block.text[: byte - block.start].tobytes().count(b"\n")
        is_in_block = byte < block.start + len(block.text)
        return f"{self.name}, line {1 + n_lines}{'' if is_in_block else ' or later'}"


class _Replay(io.RawIOBase):
    def __init__(self, file: PipedFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        file, start = self._file, self._position
        size = size if size >= 0 else 1 << 62
        data = file.kept[start : start + size]
        if len(data) < size and len(file.kept) == _KEPT_BYTES:
            if start + len(data) != file.n_read:
                raise OSError("it is a pipe, and would have to be read twice. Save it to a file")
            more = file.pipe.read(size - len(data))
            file.n_read += len(more)
            data += more
        self._position += len(data)
        return data
