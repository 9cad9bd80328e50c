"""Tables on standard output: readable on a terminal, and CSV anywhere else."""

import sys
from typing import Any

_TERMINAL_ROWS = 200


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal does not obey escapes in a user's label."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_table(table: Any) -> None:
    from pyminer._writer import batches_of, without_formulas, write_csv

    if not sys.stdout.isatty():
        write_csv(map(without_formulas, batches_of(table)), sys.stdout.buffer)
        sys.stdout.flush()  # here, where Typer ends quietly if the pipe is closed
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = next(batches_of(table[:_TERMINAL_ROWS]))
    grid = Table(box=box.SIMPLE_HEAD)
    for field in shown.schema:
        is_number = str(field.type).startswith(("int", "uint", "float", "double"))
        grid.add_column(
            Text(printable(field.name)), justify="right" if is_number else "left", overflow="fold"
        )
    for row in shown.to_pylist():
        grid.add_row(*(Text(printable(_spell(cell))) for cell in row.values()))
    Console().print(grid)
    if len(table) > _TERMINAL_ROWS:
        note(f"These are {_TERMINAL_ROWS} of {len(table):,} rows. Pass --output to get them all.")


def _spell(cell: Any) -> str:
    if isinstance(cell, list):
        return ", ".join(map(str, cell))
    return f"{cell:.4g}" if isinstance(cell, float) and abs(cell) < 1e4 else str(cell)
