from pathlib import Path
from typing import Any

import click

import pyminer
from pyminer.cli.app import column, command, option, options, random_state
from pyminer.cli.job import Job, flag, taken
from pyminer.cli.output import note

_features = options(
    option("--columns", [column], "A feature. By default, all other columns."),
    option("--first-index", int, "Whether a LIBSVM file counts from 0 or 1."),
)


@command
@option("--output -o", Path, "Where to save the model.")
@option("--target", column, "What to predict; -1 is the last column. LIBSVM files need none.")
@option("--model", ("svm", "logistic", "tree", "forest"), "By default, svm.")
@_features
@option("--weight", column, "How much each row counts.")
@option("--C -C C", float, "The weight of a linear model's loss: 1.")
@option("--solver", ("auto", "newton", "batch", "dual", "sgd", "minibatch"), "For linear models.")
@option("--tol", float, "A linear model's distance from the optimum: 0.001.")
@option("--max-epochs", int, "For linear models: 1000.")
@option("--batch-size", int, "For --solver minibatch: 256.")
@option("--fit-intercept/--no-fit-intercept", bool, "For linear models, which by default do.")
@option("--class-weight", ("balanced",), "Let rare classes count as much as common ones.")
@option("--task", ("classification", "regression"), "For trees, if the target is whole numbers.")
@option("--n-estimators", int, "The trees of a forest: 100.")
@option("--max-depth", int, "For trees: no limit.")
@option("--min-samples-leaf", int, "For trees: 1.")
@random_state
def train(
    job: Job, output: Path | None = None, model: str = "svm", task: str | None = None, **given: Any
) -> None:
    """Train a linear classifier, a tree or a forest, and save it.

    Example: pyminer train churn.csv --target left --model logistic --output churn.model
    """
    if output is None:
        raise ValueError("name the file for the model with --output")
    job.will_write(output)
    rows = _rows(job, given)
    if rows.target is None and rows.first_index is None:
        raise ValueError("name the column to predict with --target")
    fitted = _new_model(model, task, rows)
    if unused := given.keys() - fitted.get_params():
        kind = type(fitted).__name__
        raise ValueError(f"{flag(min(unused))} does not apply to --model {model} ({kind})")
    if "batch_size" in given and given.get("solver") != "minibatch":
        raise ValueError("--batch-size needs --solver minibatch")
    pyminer.save(fitted.set_params(**given).fit(rows), output)
    facts = [f"{len(fitted.classes_):,} classes" if hasattr(fitted, "classes_") else "a regression"]
    facts.append(f"{fitted.n_features_in_:,} features")
    if hasattr(fitted, "objective_"):
        facts.append(
            f"objective {fitted.objective_:.6g} (the optimum is at least {fitted.lower_bound_:.6g})"
        )
    note(f"Saved {output}: {', '.join(facts)}.")


@command
@click.argument("model", type=click.Path(readable=False, path_type=Path))
@option("--target", column, "A column that is no feature.")
@_features
@option("--probabilities", bool, "Add those of each class.")
@option("--scores", bool, "Add a linear model's scores.")
def predict(job: Job, model: Path, **given: Any) -> None:
    """Predict a class or a number for each row, with a saved model.

    Example: pyminer predict churn.model new.csv --probabilities
    """
    fitted = job.load(model)
    if not hasattr(fitted, "predict_table"):
        raise ValueError(f"{model} holds a {type(fitted).__name__}, which is not a classifier")
    rows = _rows(job, given)
    if "scores" in given and not hasattr(fitted, "decision_function"):
        raise ValueError("--scores needs a linear model")
    job.emit(fitted.predict_table(rows, **given))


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


def _rows(job: Job, given: dict[str, Any]) -> Any:
    roles = taken(given, "target", "columns", "weight", "first_index")
    return pyminer.Rows(job.files, **roles, **job.options)
