"""The Typer application, and the options that all commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

import pyminer

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class Job(NamedTuple):
    """What the shared options say."""

    files: list[Path]
    options: dict[str, Any]  # the keywords for a data class
    output: Path | None

    def emit(self, table: Any) -> None:
        """Write a pandas or Arrow table to --output, or else to standard output."""
        from pyminer.cli.output import print_table

        if self.output:
            pyminer.write(table, self.output)
        else:
            print_table(table)

    def check_output(self, path: Path | None) -> None:
        """Refuse an output before the work starts: an unknown format, or one of the inputs."""
        from pyminer._paths import split_suffixes
        from pyminer._writer import check_output

        if path is not None:
            if split_suffixes(path)[0] != "txt":  # for the commands that copy lines
                check_output(path)
            self.refuse_input(path)

    def refuse_input(self, path: Path) -> None:
        from pyminer._paths import expand

        if path.exists() and any(map(path.samefile, expand(self.files))):
            raise ValueError(f"{path} is an input, and will not be overwritten")


def column(text: str | None) -> str | int | None:
    """Read a column option: digits are a number from 0, and anything else is a name."""
    return int(text) if text is not None and text.isdecimal() else text


def command(run: Callable[..., None]) -> Callable[..., None]:
    """Register `run(job, ...)` as a command, with its own options and the shared ones."""
    files, *shared = inspect.signature(_start).parameters.values()
    own = list(inspect.signature(run).parameters.values())[1:]
    # A command may take over a shared option, as `train` does with --output.
    shared = [p for p in shared if p.name not in {mine.name for mine in own}]

    @wraps(run)
    def with_job(**arguments: Any) -> None:
        settings = {p.name: arguments.pop(p.name) for p in (files, *shared)}
        job = _start(**settings)
        from pyminer._monitor import Monitor

        with (
            pyminer.config_context(
                memory_limit=settings["memory_limit"], temp_dir=settings["temp_dir"]
            ),
            Monitor(run.__name__, settings["n_jobs"]),
        ):
            run(job, *(arguments.pop(p.name) for p in leading), **arguments)

    leading = [p for p in own if p.kind is p.POSITIONAL_ONLY]  # arguments before FILE
    ordered = [*leading, files, *(p for p in own if p not in leading), *shared]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in ordered]
    with_job.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_job.__annotations__ = {p.name: p.annotation for p in parameters}
    return app.command()(with_job)


def _option(description: str) -> Any:
    return typer.Option(help=description, show_default=False)


def _start(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files or globs; - is standard input.")
    ],
    output: Annotated[Path | None, _option("A .csv, .jsonl, .parquet or .xlsx to write.")] = None,
    format: Annotated[str | None, _option("The input's format, such as csv or jsonl.")] = None,
    sep: Annotated[str | None, _option("The text between cells.")] = None,
    header: Annotated[bool | None, _option("Whether the first row names the columns.")] = None,
    skip: Annotated[int, _option("Lines to skip at the top.")] = 0,
    encoding: Annotated[str | None, _option("The input's encoding.")] = None,
    label_type: Annotated[Literal["int", "str"] | None, _option("How to read labels.")] = None,
    n_jobs: Annotated[int | None, _option("Threads to use. By default, all cores.")] = None,
    memory_limit: Annotated[str | None, _option("Such as 2GB.")] = None,
    temp_dir: Annotated[Path | None, _option("Where to keep what outgrows memory.")] = None,
) -> Job:
    options = {"format": format, "sep": sep, "header": header, "skip": skip, "encoding": encoding}
    labels = {"label_type": {"int": int, "str": str, None: None}[label_type]}
    job = Job(
        [Path("/dev/stdin" if name == "-" else name) for name in files], options | labels, output
    )
    job.check_output(output)
    return job


@app.callback(invoke_without_command=True)
def _overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show versions and exit.")] = False,
) -> None:
    """Mine massive data sets. Output is a table on a terminal, and CSV in a pipe."""
    if version:
        pyminer.show_versions()
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
