import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import pyminer
from pyminer.cli.app import Job, column, command
from pyminer.cli.output import note

Target = Annotated[
    str | None, typer.Option(help="The column of classes; -1 is the last. LIBSVM files need none.")
]
Columns = Annotated[
    list[str] | None, typer.Option(help="A feature. By default, all other columns.")
]
FirstIndex = Annotated[int | None, typer.Option(help="Whether a LIBSVM file counts from 0 or 1.")]


@command
def train(
    job: Job,
    output: Annotated[Path, typer.Option(help="Where to save the model.")],
    target: Target = None,
    model: Literal["svm", "logistic"] = "svm",
    columns: Columns = None,
    weight: Annotated[str | None, typer.Option(help="A column of weights for the rows.")] = None,
    first_index: FirstIndex = None,
    c: Annotated[float, typer.Option("--C", "-C", help="The weight of the loss.")] = 1.0,
    solver: Literal["auto", "newton", "batch", "dual", "sgd", "minibatch"] = "auto",
    tol: Annotated[float, typer.Option(help="The distance from the optimum, as a share.")] = 1e-3,
    max_epochs: int = 1000,
    batch_size: int = 256,
    fit_intercept: bool = True,
    class_weight: Literal["balanced"] | None = None,
    random_state: int = 0,
) -> None:
    """Train a linear classifier, and save it for `pyminer predict`.

    Example: pyminer train churn.csv --target left --model logistic --output churn.model
    """
    job.refuse_input(output)
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: it must name a file in an existing folder")
    rows = _rows(job, target, columns, weight=_column(weight), first_index=first_index)
    if target is None and rows.first_index is None:
        raise ValueError("name the column of classes with --target")
    from pyminer.linear import LinearSVM, LogisticRegression

    fitted = (LinearSVM if model == "svm" else LogisticRegression)(
        c,
        solver=solver,
        tol=tol,
        max_epochs=max_epochs,
        batch_size=batch_size,
        fit_intercept=fit_intercept,
        class_weight=class_weight,
        random_state=random_state,
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted.fit(rows)
    pyminer.save(fitted, output)
    for warning in caught:
        note(str(warning.message))
    note(
        f"Saved {output}: {len(fitted.classes_):,} classes, {fitted.n_features_in_:,} features, "
        f"objective {fitted.objective_:.6g} (the optimum is at least {fitted.lower_bound_:.6g})."
    )


@command
def predict(
    job: Job,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="What `pyminer train` saved.")],
    /,
    target: Annotated[str | None, typer.Option(help="A column that is no feature.")] = None,
    columns: Columns = None,
    first_index: FirstIndex = None,
    probabilities: Annotated[bool, typer.Option(help="Add those of a logistic model.")] = False,
    scores: Annotated[bool, typer.Option(help="Add the model's scores.")] = False,
) -> None:
    """Predict a class for each row, in the order of the file.

    Example: pyminer predict churn.model new.csv --probabilities
    """
    if job.output and job.output.exists() and job.output.samefile(model):
        raise ValueError(f"{job.output} is the model, and will not be overwritten")
    fitted = pyminer.load(model)
    if not hasattr(fitted, "predict_table"):
        raise ValueError(f"{model} holds a {type(fitted).__name__}, which is not a classifier")
    rows = _rows(job, target, columns, first_index=first_index)
    job.emit(fitted.predict_table(rows, scores=scores, probabilities=probabilities))


def _column(text: str | None) -> str | int | None:
    return int(text) if text and text[0] == "-" and text[1:].isdecimal() else column(text)


def _rows(job: Job, target: Target, columns: Columns, **others: Any) -> Any:
    features: Any = list(map(_column, columns)) if columns else None
    return pyminer.Rows(
        job.files, target=_column(target), columns=features, **others, **job.options
    )
