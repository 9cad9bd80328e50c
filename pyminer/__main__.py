"""The `pyminer` process: the command, and what makes a short run start and end quickly."""

import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from pyminer.cli import main


class _Deferred(ModuleType):
    """Loads the real module once it is used. importlib's LazyLoader would load it at `import`."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def run() -> None:
    # scikit-learn imports scipy.stats, which is a third of a short run, and most commands never use it.
    sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))
    # The libraries make many lasting objects, which the collector would walk again and again.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    main()


if __name__ == "__main__":
    run()
