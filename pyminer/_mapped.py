"""Arrays that may outgrow memory: in temporary files, and mapped from a saved model."""

import math
import struct
import tempfile
import weakref
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from pyminer import _config
from pyminer._types import AnyArray

# Smaller arrays are simply read, so that a small model does not depend on its file.
SMALLEST_MAPPED = 1 << 24
_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member: the lengths of its name and its extras
_ZIP64_EXTRA, _PADDING_ID = 20, 0xD935
_MAPPABLE = b"mappable"


class Mappable(np.ndarray[Any, Any]):
    """Marks an array that `load` leaves in the file. Native code must be safe for any content."""


class Spool:
    """Joins arrays end to end: in memory up to `budget` bytes, and in `temp_dir` beyond that."""

    def __init__(self, dtype: Any, budget: int) -> None:
        self._dtype, self._budget = np.dtype(dtype), budget
        self._held: list[AnyArray] = []
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, values: AnyArray) -> None:
        self._held.append(np.ascontiguousarray(values, self._dtype).reshape(-1))
        self._size += values.size
        if self._size * self._dtype.itemsize > self._budget:
            if self._file is None:
                self._file = _nameless_file()
                weakref.finalize(self, self._file.close)
            for held in self._held:
                for start in range(0, len(held), 1 << 22):  # in steps, for Ctrl-C
                    self._file.write(held[start : start + (1 << 22)].data)
            self._held = []

    def finish(self) -> AnyArray:
        if self._file is None:
            held, self._held = self._held, []
            return held[0] if len(held) == 1 else np.concatenate([np.empty(0, self._dtype), *held])
        self._file.flush()
        return np.asarray(np.memmap(self._file, self._dtype, "r"))


def write_archive(file: IO[bytes], arrays: Mapping[str, AnyArray]) -> None:
    """Write an .npz in which each Mappable array is marked, and aligned within the file."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            if isinstance(array, Mappable) and file.seekable():
                start = file.tell() + _LOCAL_HEADER.size + len(member.filename) + _ZIP64_EXTRA + 4
                padding = -start % _ALIGNMENT
                member.extra = struct.pack("<HH", _PADDING_ID, padding) + bytes(padding)
                member.comment = _MAPPABLE
            with archive.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)


class Archive(np.lib.npyio.NpzFile):
    """An .npz whose large Mappable arrays are checked, and then mapped read-only."""

    zip: zipfile.ZipFile

    @property
    def bytes_to_load(self) -> int:
        return sum(member.file_size for member in self.zip.infolist() if not _is_mapped(member))

    def __getitem__(self, name: str) -> AnyArray:
        member, file = self.zip.getinfo(f"{name}.npy"), self.zip.fp
        with self.zip.open(member) as stream:
            np.lib.format.read_magic(stream)
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
                raise ValueError(f"{name} claims to be longer than it is")
            if not _is_mapped(member) or file is None:
                return super().__getitem__(name)
            header_size = stream.tell()
            while stream.read(1 << 20):  # reading to the end tests the checksum
                pass
        if dtype.kind not in "iuf" or is_fortran:
            raise ValueError(f"{name} cannot be mapped")
        file.seek(member.header_offset)
        start = sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))) + file.tell() + header_size
        return np.require(np.memmap(file, dtype, "r", start, shape), requirements=["A", "E"])


def _is_mapped(member: zipfile.ZipInfo) -> bool:
    is_plain = member.compress_type == zipfile.ZIP_STORED
    return member.comment == _MAPPABLE and is_plain and member.file_size >= SMALLEST_MAPPED


def _nameless_file() -> IO[bytes]:
    return tempfile.TemporaryFile(dir=_config.setting("temp_dir"))
