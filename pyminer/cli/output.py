"""Tables on standard output: readable on a terminal, and CSV anywhere else."""

import sys
from typing import Any

from pyminer._summary import printable, spell

_TERMINAL_ROWS = 200


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_csv(batches: Any) -> None:
    from pyminer._writer import write_csv

    write_csv(batches, sys.stdout.buffer)
    sys.stdout.flush()  # here, where Click ends quietly if the pipe is closed


def print_table(table: Any) -> None:
    from pyminer._writer import batches_of, without_formulas

    if not sys.stdout.isatty():
        print_csv(map(without_formulas, batches_of(table)))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    batches = list(batches_of(table[:_TERMINAL_ROWS]))
    for field in batches[0].schema:
        is_number = str(field.type).startswith(("int", "uint", "float", "double"))
        grid.add_column(
            Text(printable(field.name)),
            justify="right" if is_number else "left",
            overflow="fold",
            min_width=len(field.name),
        )
    for batch in batches:
        for row in zip(*(cells.to_pylist() for cells in batch.columns), strict=True):
            grid.add_row(*(Text(spell(cell)) for cell in row))
    Console().print(grid, crop=False)
    if len(table) > _TERMINAL_ROWS:
        note(f"These are {_TERMINAL_ROWS} of {len(table):,} rows. Pass --output to get them all.")
