from typing import Any

from pyminer.cli.app import column, command, option, random_state
from pyminer.cli.job import Job


@command
@option("--column", [column], "What to count; plain lines need none. Several count combinations.")
@option("--precision", int, "2 more halve the error, which is 0.8% at the default of 14.")
@option("--confidence", float, "Of the bounds low and high: 0.95.")
@random_state
def distinct(
    job: Job,
    column: Any = None,
    precision: int = 14,
    confidence: float = 0.95,
    random_state: int = 0,
) -> None:
    """Estimate the number of distinct values, in constant memory.

    Example: zcat clicks.csv.gz | pyminer distinct - --column user
    """
    from pyminer.streams._command import count_distinct

    keys = column[0] if column and len(column) == 1 else column
    job.emit(count_distinct(job.files, keys, precision, confidence, random_state, job.options))
