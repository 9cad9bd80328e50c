"""What a file's name says, and which files a path, a glob or a folder means."""

import glob
import os
from pathlib import Path
from typing import Any

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def split_suffixes(path: Path) -> tuple[str, str | None]:
    """Return the extension and the compression: ("csv", "gzip") for a.CSV.gz."""
    compression = _COMPRESSIONS.get(path.suffix.lower())
    name = path.with_suffix("") if compression else path
    return name.suffix.lower().removeprefix("."), compression


def names_files(data: Any) -> bool:
    """Whether data is a path, a glob, or a list of Path. A list of str is data."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and all(isinstance(item, os.PathLike) for item in data)
    return isinstance(data, str | os.PathLike)


def expand(data: Any) -> list[Path]:
    """List the files meant, in order. A folder means all its files but hidden ones and _SUCCESS."""
    if isinstance(data, list | tuple):
        return [path for item in data for path in expand(item)]
    name = os.path.expanduser(data)
    if os.path.isdir(name):
        folder = Path(name)
        found = [
            path
            for path in folder.rglob("*")
            if path.is_file()
            and path.name != "_SUCCESS"
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        ]
    elif os.path.exists(name):
        return [Path(name)]
    else:
        found = [Path(match) for match in glob.glob(name, recursive=True) if os.path.isfile(match)]
    if not found:
        raise FileNotFoundError(f"no such file: {name:.300}")
    return sorted(found)
