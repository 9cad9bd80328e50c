from typing import Annotated, Any

import typer

from pyminer.cli.app import Job, command
from pyminer.cli.app import column as read_column


@command
def distinct(
    job: Job,
    column: Annotated[
        list[str] | None,
        typer.Option(help="A column to count. Repeat it for combinations. Plain lines need none."),
    ] = None,
    precision: Annotated[int, typer.Option(help="2 more halve the error: 0.8% at 14.")] = 14,
    confidence: Annotated[float, typer.Option(help="Of the bounds low and high.")] = 0.95,
    random_state: Annotated[int, typer.Option(help="Seeds the hash.")] = 0,
) -> None:
    """Estimate how many distinct values there are, in one pass and in constant memory.

    Example: zcat clicks.csv.gz | pyminer distinct - --column user
    """
    from pyminer.streams._command import count_distinct

    keys: Any = [read_column(name) for name in column] if column else None
    keys = keys[0] if keys and len(keys) == 1 else keys
    job.emit(count_distinct(job.files, keys, precision, confidence, random_state, job.options))
