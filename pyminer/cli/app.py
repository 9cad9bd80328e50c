"""The group of commands, and the options that they all share."""

import re
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

import pyminer
from pyminer.cli.job import Job
from pyminer.cli.output import note

Run = Callable[..., None]
Decorator = Callable[[Run], Run]


@click.group(
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--version", is_flag=True, help="Show versions and exit.")
@click.pass_context
def app(context: click.Context, version: bool) -> None:
    """Mine massive data sets. Output is a table on a terminal, and CSV in a pipe.

    \b
    Example: pyminer rules baskets.csv --min-support 0.01 --output rules.xlsx
    """
    if version:
        pyminer.show_versions()
        context.exit()
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def column(text: str) -> str | int:
    """The type of an option that names a column, or numbers it from 0."""
    return int(text) if text.removeprefix("-").isdecimal() else text


def option(names: str, kind: Any, help: str, **settings: Any) -> Decorator:
    """An option that reaches the command only if it is given, so that the models keep the defaults.

    `kind` is a type, a list of one type if the option may be repeated, or a tuple of choices.
    """
    if isinstance(kind, list):
        [kind], settings["multiple"], help = kind, True, f"{help} Can be repeated."
    kind = click.Choice(kind) if isinstance(kind, tuple) else kind
    kind = click.Path(readable=False, path_type=Path) if kind is Path else kind
    is_flag = {"is_flag": True} if kind is bool else {"type": kind}
    return click.option(*names.split(), default=None, help=help, **is_flag, **settings)


def options(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def decorate(run: Run) -> Run:
        for decorator in reversed(decorators):
            run = decorator(run)
        return run

    return decorate


random_state = option("--random-state", int, "The seed: 0.")
_shared = options(
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    option("--output -o", Path, "A .csv, .tsv, .jsonl, .parquet or .xlsx to write."),
    option("--format", str, "The input's format, such as csv or jsonl."),
    option("--sep", str, "The text between cells."),
    option("--header/--no-header", bool, "Whether the first row names the columns."),
    option("--skip", int, "Lines to skip at the top."),
    option("--encoding", str, "The input's encoding."),
    option("--decimal", (".", ","), "The decimal mark."),
    option("--dayfirst/--no-dayfirst", bool, "Whether 03/04/2021 is in April."),
    option("--quotes/--no-quotes", bool, "Whether cells may be quoted."),
    option("--sheet", str, "The workbook's sheet."),
    option("--label-type", ("int", "str"), "How to read labels."),
    option("--n-jobs", int, "Threads to use: all cores."),
    option("--memory-limit", str, "Such as 2GB."),
    option("--temp-dir", Path, "Where to keep what outgrows memory."),
)


def command(run: Run) -> click.Command:
    """Register `run(job, **given)`, adding the shared options to those that it declares."""
    own = click.command(run)
    names = {parameter.name for parameter in own.params}

    @wraps(run, updated=())
    def start(**arguments: Any) -> None:
        from pyminer._monitor import Monitor

        given: dict[str, Any] = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in arguments.items()
            if value not in (None, ())
        }
        shared = {name: given.pop(name) for name in given.keys() - names}
        config = {name: shared.pop(name, None) for name in ("memory_limit", "temp_dir")}
        with (
            pyminer.config_context(**config),
            Monitor(run.__name__, shared.pop("n_jobs", None)),
            warnings.catch_warnings(),
        ):
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            try:
                run(Job(**shared), **given)
            except (ValueError, TypeError, MemoryError) as error:
                raise click.ClickException(_with_flags(str(error), made)) from error

    made = app.command(
        help=(run.__doc__ or "").replace("Example:", "\b\n    Example:"),
        epilog="FILE may be a glob or a folder, and - is standard input. "
        "A COLUMN is a name, or a number from 0.",
    )(_shared(start))
    # A command may take over a shared option, as `train` does with --output.
    made.params = own.params + [p for p in made.params if p.name not in names]
    return made


def _with_flags(message: str, called: click.Command) -> str:
    """Respell the keywords that an error suggests, such as `sep=`, as the command's options."""
    by_name = {parameter.name: parameter for parameter in called.params}

    def respell(keyword: re.Match[str]) -> str:
        name, truth, next_character = keyword.groups()
        if not isinstance(found := by_name.get(name), click.Option):
            return keyword[0]
        flag = (found.secondary_opts if truth == "False" else []) + found.opts
        return flag[0] + (f" {next_character}" if next_character else "")

    return re.sub(r"""(?<![\w/'"])(\w+)=(?:(True|False)|([\w'"]))?""", respell, message)
