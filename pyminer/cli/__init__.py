"""The `pyminer` command. Each module of `commands` adds the commands of one family."""

import pkgutil
import sys
from importlib import import_module

from pyminer.cli import commands
from pyminer.cli.app import app
from pyminer.cli.output import printable


def main(arguments: list[str] | None = None) -> None:
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    try:
        status = app(arguments, prog_name="pyminer", standalone_mode=False)
    except Exception as error:
        is_usage = hasattr(error, "format_message")
        if not is_usage and not isinstance(
            error, ValueError | TypeError | OSError | MemoryError | ImportError
        ):
            raise
        message = error.format_message() if is_usage else str(error)  # type: ignore[attr-defined]
        print(f"pyminer: {printable(' '.join(message.split()))}", file=sys.stderr)
        status = 2
    sys.exit(status or 0)
