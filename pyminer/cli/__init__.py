"""The `pyminer` command. Each module of `commands` adds the commands of one family."""

import pkgutil
import sys
from importlib import import_module

import click

from pyminer.cli import commands
from pyminer.cli.app import app
from pyminer.cli.output import note

_USERS_ERRORS = (ValueError, TypeError, OSError, MemoryError, ImportError)
_FAILED, _INTERRUPTED = 2, 130

for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}")


def main(arguments: list[str] | None = None) -> None:
    try:
        status = app(arguments, prog_name="pyminer", standalone_mode=False)
    except click.Abort:
        status = _INTERRUPTED
    except (click.ClickException, *_USERS_ERRORS) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        note(f"pyminer: {' '.join(message.split()) or type(error).__name__}")
        status = _FAILED
    sys.exit(status or 0)
