"""Settings for the whole process, and what the machine allows it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from pyminer._checks import check_bool, check_int

_UNCHANGED: Any = type("Unchanged", (), {"__repr__": lambda self: "<unchanged>"})()
_settings: dict[str, Any] = {"progress": None, "memory_limit": None, "temp_dir": None}
_overrides: ContextVar[dict[str, Any] | None] = ContextVar("pyminer settings", default=None)


def set_config(
    progress: bool | None = _UNCHANGED,
    memory_limit: int | str | None = _UNCHANGED,
    temp_dir: str | os.PathLike[str] | None = _UNCHANGED,
) -> None:
    """Change settings for the whole process. None restores a default.

    Parameters
    ----------
    progress
        Whether work that takes over two seconds shows a bar. By default it does on a terminal and
        in a notebook.
    memory_limit
        Bytes, or a size such as "2GB" or "512MiB". By default, 80% of what the process may use.
    temp_dir
        Where data that outgrows memory is kept. By default, the system's temporary folder.

    Examples
    --------
    >>> import pyminer
    >>> pyminer.set_config(memory_limit="2GB")
    >>> pyminer.set_config(memory_limit=None)
    """
    _settings.update(_checked(progress, memory_limit, temp_dir))


@contextmanager
def config_context(
    progress: bool | None = _UNCHANGED,
    memory_limit: int | str | None = _UNCHANGED,
    temp_dir: str | os.PathLike[str] | None = _UNCHANGED,
) -> Iterator[None]:
    """Change the settings of `set_config` within a `with` block, for this thread alone.

    >>> import pyminer
    >>> with pyminer.config_context(progress=False):
    ...     pyminer.Baskets([["tea", "jam"]]).n_baskets
    1
    """
    token = _overrides.set((_overrides.get() or {}) | _checked(progress, memory_limit, temp_dir))
    try:
        yield
    finally:
        _overrides.reset(token)


def setting(name: str) -> Any:
    overrides = _overrides.get()
    return overrides[name] if overrides and name in overrides else _settings[name]


def memory_limit() -> int:
    return setting("memory_limit") or _default_memory_limit()


def batch_bytes() -> int:
    """How much of a file to read at a time. Parsed and worked on, a batch grows tenfold or more."""
    return min(max(memory_limit() // 64, 1 << 12), 1 << 23)


def require_memory(n_bytes: float, what: str, ways_out: str) -> None:
    """Raise MemoryError if `what` cannot fit. Kernels have Monitor::require_memory."""
    if n_bytes > memory_limit():
        from rich.filesize import decimal

        raise MemoryError(
            f"{what} would need {decimal(int(n_bytes))}, but memory_limit is "
            f"{decimal(memory_limit())}. {ways_out}"
        )


def _checked(progress: Any, limit: Any, temp_dir: Any) -> dict[str, Any]:
    given = {"progress": progress, "memory_limit": limit, "temp_dir": temp_dir}
    checks = {"progress": check_bool, "memory_limit": _check_size, "temp_dir": _check_folder}
    return {
        name: None if value is None else checks[name](name, value)
        for name, value in given.items()
        if value is not _UNCHANGED
    }


def _check_size(name: str, size: Any) -> int:
    if isinstance(size, str):
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", size.strip().lower())
        if not match:
            raise ValueError(f"{name} must be a size such as '2GB' or '512MiB', got {size!r}")
        power = "kmgt".index(match[2]) + 1 if match[2] else 0
        size = int(float(match[1]) * (1024 if match[3] else 1000) ** power)
    return check_int(name, size)


def _check_folder(name: str, folder: Any) -> str:
    if not Path(folder).is_dir():
        raise ValueError(f"{name} must be an existing folder, got {folder!r}")
    return os.fspath(folder)


@cache
def _default_memory_limit() -> int:
    import psutil

    limits = [psutil.virtual_memory().total]
    for cgroup in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", cgroup).read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limits.append(process.rlimit(psutil.RLIMIT_AS)[0] - process.memory_info().vms)
    return int(0.8 * min(limit for limit in limits if limit > 0))
