import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import pyminer
from pyminer.cli.app import Job, column, command
from pyminer.cli.output import note, print_table

_SHOWN = 20


def _option(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, show_default=False)


@command
def dedup(
    job: Job,
    threshold: Annotated[float | None, _option("The lowest similarity of a match: 0.8.")] = None,
    k: Annotated[int | None, _option("Units in a shingle: 5.", "-k", "--k")] = None,
    unit: Annotated[Literal["word", "char"] | None, _option("By default, word.")] = None,
    lowercase: Annotated[bool | None, _option("Whether to fold case, as by default.")] = None,
    recall: Annotated[float | None, _option("At the threshold: 0.99. 1 is exact.")] = None,
    grouping: Annotated[Literal["kept", "components"] | None, _option("By default, kept.")] = None,
    random_state: Annotated[int | None, _option("Seeds the signatures: 0.")] = None,
    text: Annotated[str | None, _option("The column of texts.")] = None,
    id: Annotated[str | None, _option("The column of ids. The smallest is kept.")] = None,
    duplicates: Annotated[Path | None, _option("Write why each document was dropped.")] = None,
    against: Annotated[Path | None, _option("A saved model, whose documents come first.")] = None,
    save: Annotated[Path | None, _option("Save the model, for --against.")] = None,
) -> None:
    """Drop near-duplicate documents, and write the other records whole.

    Example: pyminer dedup 'shards/*.jsonl' --output kept.jsonl --duplicates dropped.csv
    """
    from pyminer.similarity._records import kept_batches

    _check_outputs(job, duplicates, against, save)
    given = {
        **{"threshold": threshold, "k": k, "unit": unit, "lowercase": lowercase},
        **{"recall": recall, "grouping": grouping, "random_state": random_state},
    }
    model = pyminer.load(against) if against else pyminer.similarity.NearDuplicates()
    if not isinstance(model, pyminer.similarity.NearDuplicates):
        raise ValueError(f"{against} holds a {type(model).__name__}, not a NearDuplicates")
    model.set_params(n_jobs=None, **{k: v for k, v in given.items() if v is not None})
    documents = pyminer.Documents(job.files, text=column(text), id=column(id), **job.options)
    n_before = model.n_documents_ if model.__sklearn_is_fitted__() else 0
    keep = model.partial_fit(documents).keep_[n_before:]
    if duplicates:
        table = model.duplicates_
        pyminer.write(table[len(table) - (~keep).sum() :], duplicates)
    if job.output:
        model.write(job.output)
    else:
        _print(kept_batches(model._decided_sources()))
    if save:  # last, so that a run that fails can be repeated
        pyminer.save(model, save)
    note(f"Kept {keep.sum():,} of {len(keep):,} documents.")


def _check_outputs(
    job: Job, duplicates: Path | None, against: Path | None, save: Path | None
) -> None:
    from pyminer._paths import expand

    job.check_output(duplicates)
    outputs = [path.expanduser() for path in (job.output, duplicates, save) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ValueError("--output, --duplicates and --save must name different files")
    for path in outputs:
        inputs = expand(job.files) + (
            [against.expanduser()] if against and not (save and path == save.expanduser()) else []
        )
        if path.exists() and any(map(path.samefile, inputs)):
            raise ValueError(f"{path} is an input, and will not be overwritten")
        if not path.resolve().parent.is_dir():
            raise FileNotFoundError(f"cannot write {path}: its folder does not exist")


def _print(batches: Iterator[Any]) -> None:
    """A pipe gets all records as they are. A terminal gets a table of the first ones."""
    import pyarrow as pa

    from pyminer._writer import write_csv

    if not sys.stdout.isatty():
        write_csv(batches, sys.stdout.buffer)
        return
    shown = pa.Table.from_batches([next(batches)])
    for batch in batches:
        shown = pa.concat_tables([shown, pa.table(batch)])
        if len(shown) > _SHOWN:
            break
    print_table(shown[:_SHOWN])
    if len(shown) > _SHOWN:
        note(f"These are the first {_SHOWN} records. Pass --output to get them all.")
