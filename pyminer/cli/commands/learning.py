import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import pyminer
from pyminer.cli.app import Job, column, command
from pyminer.cli.output import note

Target = Annotated[
    str | None, typer.Option(help="The column to predict; -1 is the last. LIBSVM files need none.")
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
    model: Literal["svm", "logistic", "tree", "forest"] = "svm",
    columns: Columns = None,
    weight: Annotated[str | None, typer.Option(help="A column of weights for the rows.")] = None,
    first_index: FirstIndex = None,
    c: Annotated[float | None, typer.Option("--C", "-C", help="The loss's weight; 1.")] = None,
    solver: Literal["auto", "newton", "batch", "dual", "sgd", "minibatch"] | None = None,
    tol: Annotated[float | None, typer.Option(help="The distance from the optimum; 0.001.")] = None,
    max_epochs: Annotated[int | None, typer.Option(help="For linear models; 1000.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="For --solver minibatch; 256.")] = None,
    fit_intercept: bool | None = None,
    class_weight: Literal["balanced"] | None = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        typer.Option(help="For trees. Needed if the target is numbers with over two values."),
    ] = None,
    n_estimators: Annotated[int | None, typer.Option(help="The trees of a forest; 100.")] = None,
    max_depth: Annotated[int | None, typer.Option(help="For trees; no limit.")] = None,
    min_samples_leaf: Annotated[int | None, typer.Option(help="For trees; 1.")] = None,
    random_state: int = 0,
) -> None:
    """Train a linear classifier, a tree or a forest, and save it for `pyminer predict`.

    Example: pyminer train churn.csv --target left --model logistic --output churn.model
    """
    job.refuse_input(output)
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: it must name a file in an existing folder")
    rows = _rows(job, target, columns, weight=_column(weight), first_index=first_index)
    if target is None and rows.first_index is None:
        raise ValueError("name the column to predict with --target")
    fitted = _new_model(model, task, rows)
    options = {
        "C": c,
        "solver": solver,
        "tol": tol,
        "max_epochs": max_epochs,
        "batch_size": batch_size,
        "fit_intercept": fit_intercept,
        "class_weight": class_weight,
        "n_estimators": n_estimators,
        "max_depth": max_depth,
        "min_samples_leaf": min_samples_leaf,
        "random_state": random_state,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if unused := [name.replace("_", "-") for name in given if name not in fitted.get_params()]:
        raise ValueError(
            f"--{unused[0]} does not apply to --model {model} ({type(fitted).__name__})"
        )
    if batch_size is not None and solver != "minibatch":
        raise ValueError("--batch-size needs --solver minibatch")
    fitted.set_params(**given)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted.fit(rows)
    pyminer.save(fitted, output)
    for warning in caught:
        note(str(warning.message))
    facts = [f"{len(fitted.classes_):,} classes" if hasattr(fitted, "classes_") else "a regression"]
    facts.append(f"{fitted.n_features_in_:,} features")
    if hasattr(fitted, "objective_"):
        facts.append(
            f"objective {fitted.objective_:.6g} (the optimum is at least {fitted.lower_bound_:.6g})"
        )
    note(f"Saved {output}: {', '.join(facts)}.")


@command
def predict(
    job: Job,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="What `pyminer train` saved.")],
    /,
    target: Annotated[str | None, typer.Option(help="A column that is no feature.")] = None,
    columns: Columns = None,
    first_index: FirstIndex = None,
    probabilities: Annotated[bool, typer.Option(help="Add those of each class.")] = False,
    scores: Annotated[bool, typer.Option(help="Add a linear model's scores.")] = False,
) -> None:
    """Predict a class or a number for each row, in the order of the file.

    Example: pyminer predict churn.model new.csv --probabilities
    """
    if job.output and job.output.exists() and job.output.samefile(model):
        raise ValueError(f"{job.output} is the model, and will not be overwritten")
    fitted = pyminer.load(model)
    if not hasattr(fitted, "predict_table"):
        raise ValueError(f"{model} holds a {type(fitted).__name__}, which is not a classifier")
    rows = _rows(job, target, columns, first_index=first_index)
    if scores and not hasattr(fitted, "decision_function"):
        raise ValueError("--scores needs a linear model")
    wanted = {"scores": True} if scores else {}
    job.emit(fitted.predict_table(rows, probabilities=probabilities, **wanted))


def _new_model(model: str, task: str | None, rows: Any) -> Any:
    if model in ("tree", "forest"):
        kind = "DecisionTree" if model == "tree" else "RandomForest"
        kind += "Classifier" if (task or _task_of(rows)) == "classification" else "Regressor"
        return getattr(pyminer.tree, kind)()
    if task == "regression":
        raise ValueError("--task regression needs --model tree or forest")
    return pyminer.linear.LinearSVM() if model == "svm" else pyminer.linear.LogisticRegression()


def _task_of(rows: Any) -> str:
    """Fractions are numbers, and text or two values are classes. Whole numbers could be either."""
    targets = (
        rows.y if rows.in_memory else next(rows.partitions().batches())["target"].to_numpy(False)
    )
    if targets.dtype.kind == "f" and (targets % 1 != 0).any():
        return "regression"
    if targets.dtype.kind not in "iuf" or len(set(targets.tolist())) <= 2:
        return "classification"
    raise ValueError("the target is whole numbers: pass --task classification or --task regression")


def _column(text: str | None) -> str | int | None:
    return int(text) if text and text[0] == "-" and text[1:].isdecimal() else column(text)


def _rows(job: Job, target: Target, columns: Columns, **others: Any) -> Any:
    features: Any = list(map(_column, columns)) if columns else None
    return pyminer.Rows(
        job.files, target=_column(target), columns=features, **others, **job.options
    )
