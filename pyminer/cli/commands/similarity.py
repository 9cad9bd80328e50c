import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyminer
from pyminer.cli.app import column, command, option, random_state
from pyminer.cli.job import Job, taken
from pyminer.cli.output import note, print_csv, print_table

_SHOWN = 20


@command
@option("--threshold", float, "The lowest similarity of a match: 0.8.")
@option("-k --k", int, "Units in a shingle: 5.")
@option("--unit", ("word", "char"), "By default, word.")
@option("--lowercase/--no-lowercase", bool, "Whether to fold case, as by default.")
@option("--recall", float, "At the threshold: 0.99. 1 is exact.")
@option("--grouping", ("kept", "components"), "By default, kept.")
@random_state
@option("--text", column, "The texts.")
@option("--id", column, "The ids. The smallest is kept.")
@option("--duplicates", Path, "Write why each document was dropped.")
@option("--against", Path, "A saved model, whose documents come first.")
@option("--save", Path, "Save the model, for --against.")
def dedup(
    job: Job,
    duplicates: Path | None = None,
    against: Path | None = None,
    save: Path | None = None,
    **given: Any,
) -> None:
    """Drop near-duplicate documents, and keep the other records whole.

    Example: pyminer dedup 'shards/*.jsonl' --output kept.jsonl --duplicates dropped.csv
    """
    from pyminer.similarity._records import kept_batches

    job.will_write_table(duplicates)
    model = job.load(against) if against else pyminer.similarity.NearDuplicates()
    job.will_write(save)
    if not isinstance(model, pyminer.similarity.NearDuplicates):
        raise ValueError(f"{against} holds a {type(model).__name__}, not a NearDuplicates")
    documents = pyminer.Documents(job.files, **taken(given, "text", "id"), **job.options)
    model.set_params(n_jobs=None, **given)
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


def _print(batches: Iterator[Any]) -> None:
    """A pipe gets all records. A terminal gets a table of the first ones."""
    import pyarrow as pa

    from pyminer._writer import without_formulas

    if not sys.stdout.isatty():
        print_csv(without_formulas(batch, untyped=True) for batch in batches)
        return
    shown = pa.Table.from_batches([next(batches)])
    for batch in batches:
        shown = pa.concat_tables([shown, pa.table(batch)])
        if len(shown) > _SHOWN:
            break
    print_table(shown[:_SHOWN])
    if len(shown) > _SHOWN:
        note(f"These are the first {_SHOWN} records. Pass --output to get them all.")
