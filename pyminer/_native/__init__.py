"""The compiled modules, from the build for this processor's best instruction set."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder


def _find_compiled_folder() -> str:
    # In a checkout, the source folder hides the installed package that holds the compiled modules.
    installed = [os.path.join(entry, "pyminer", "_native") for entry in sys.path]
    for folder in [*__path__, *installed]:
        if PathFinder.find_spec("cpu", [folder]):
            return folder
    raise ImportError("pyminer's kernels are not built. Run `pip install .` in its checkout.")


_folder = _find_compiled_folder()
__path__.append(_folder)

AVAILABLE_ISAS: tuple[str, ...] = tuple(
    isa
    for isa in import_module(f"{__name__}.cpu").supported()
    if os.path.isdir(os.path.join(_folder, isa))
)
ISA = os.environ.get("PYMINER_ISA") or AVAILABLE_ISAS[0]
if ISA not in AVAILABLE_ISAS:
    raise ImportError(f"PYMINER_ISA is {ISA!r}, but this machine runs {', '.join(AVAILABLE_ISAS)}")
__path__.append(os.path.join(_folder, ISA))
