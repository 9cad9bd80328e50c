import platform
from importlib.metadata import version

import pyminer
from pyminer import _config, _monitor, _native

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "narwhals")


def show_versions() -> None:
    """Print what a bug report needs: versions, the instruction set in use, threads and memory.

    >>> show_versions()
    pyminer: ...
    instruction set: ...
    """
    facts = {
        "pyminer": pyminer.__version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "instruction set": f"{_native.ISA} (available: {', '.join(_native.AVAILABLE_ISAS)})",
        "threads": _monitor.count_threads(),
        "memory limit": f"{_config.memory_limit() / 1e9:.3g} GB",
    } | {library: version(library) for library in _LIBRARIES}
    for name, value in facts.items():
        print(f"{name}: {value}")
