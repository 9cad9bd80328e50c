from pathlib import Path
from typing import Any

import pyminer
from pyminer.cli.app import column, command, option, random_state
from pyminer.cli.job import Job, flag, taken
from pyminer.cli.output import note

_MODELS = {
    "factorization": "MatrixFactorization",
    "als": "ImplicitALS",
    "item-knn": "ItemKNN",
    "user-knn": "UserKNN",
    "baseline": "Baseline",
    "content": "ContentBased",
}
_ROLES = ("user", "item", "rating", "time")


@command
@option("--user", [str], "A user to recommend to: all.")
@option("-k", int, "How many items for each: 10.")
@option("--item", [str], "An item that may be offered: all.")
@option(
    "--exclude-seen/--include-seen", bool, "Whether to leave out what a user has, as by default."
)
@option("--similar-to", [str], "List the items most like this one instead.")
@option("--evaluate", ("random", "time"), "Hold out a fifth, and compare with popularity instead.")
@option("--model", tuple(_MODELS), "factorization for ratings, and als for counts or plain events.")
@option("--n-factors", int, "For factorization: 100. For als: 64.")
@option("--n-epochs", int, "For factorization: 20. For als: 15.")
@option("--regularization", float, "For factorization and als.")
@option("--alpha", float, "For als: the weight of an event.")
@option("--temporal", bool, "For factorization: let the biases vary in time.")
@option("--n-neighbors", int, "For item-knn and user-knn: 40.")
@option("--similarity", ("pearson", "cosine", "jaccard"), "For item-knn and user-knn.")
@option("--item-features", Path, "For content: a table of the items and their features.")
@random_state
@option("--save", Path, "Where to save the model.")
@option("--resume", Path, "A saved model, to which FILE adds new rows.")
@option("--user-column", column, "The users: the first column.")
@option("--item-column", column, "The items: the second column.")
@option("--rating-column", column, "The ratings or counts: the third, unless a column is named.")
@option("--time-column", column, "The times: the fourth, unless a column is named.")
def recommend(job: Job, save: Path | None = None, resume: Path | None = None, **given: Any) -> None:
    """Recommend items to users, from their ratings, clicks or purchases.

    Example: pyminer recommend ratings.csv --user 42 -k 5
    """
    asked = taken(given, "user", "item", "exclude_seen", "similar_to", "evaluate", "k")
    for first, second in [
        *(("evaluate", other) for other in ("user", "item", "similar_to")),
        *(("similar_to", other) for other in ("user", "item", "exclude_seen")),
    ]:
        if first in asked and second in asked:
            raise ValueError(f"pass {flag(first)} or {flag(second)}, not both")
    if "evaluate" in asked and (save or resume):
        raise ValueError("--evaluate trains on a part of FILE, so it takes no --save or --resume")
    columns = {role: given.pop(f"{role}_column") for role in _ROLES if f"{role}_column" in given}
    model = _resumed(job, resume, given) if resume else None
    job.will_write(save)
    features = given.get("item_features")
    if features and any(
        path and path.exists() and path.samefile(features) for path in (save, job.output)
    ):
        raise ValueError(f"{features} is an input, and will not be overwritten")
    if model and not columns:  # the file is read as the first one was, if it has those headers
        ratings = pyminer.Ratings.as_before(job.files, model._headers, **job.options)
    else:
        ratings = pyminer.Ratings(job.files, **columns, **job.options)
    model = model or _new_model(ratings, given)
    if "evaluate" in asked:
        train, test = pyminer.recommend.split(ratings, by=asked.pop("evaluate"))
        job.emit(_as_table(pyminer.recommend.evaluate(model.fit(train), test, **asked)))
        return note(repr(model))
    table = _answer(model.partial_fit(ratings), asked)
    if save:
        pyminer.save(model, save)
    note(repr(model))
    return job.emit(table)


def _resumed(job: Job, path: Path, given: dict[str, Any]) -> Any:
    if given:
        raise ValueError(f"{flag(min(given))} cannot change a saved model")
    model = job.load(path)
    if type(model).__name__ not in _MODELS.values():
        raise ValueError(f"{path} holds a {type(model).__name__}, which is not a recommender")
    return model


def _new_model(ratings: Any, given: dict[str, Any]) -> Any:
    import inspect

    are_ratings = ratings.has_ratings and not ratings.has_counts
    if are_ratings and ratings.in_memory:
        are_ratings = (ratings.events.ratings != 1).any()
    usual = "factorization" if are_ratings else "als"
    name = given.pop("model", "content" if "item_features" in given else usual)
    if name == "content" and "item_features" not in given:
        raise ValueError("--model content needs --item-features")
    model = getattr(pyminer.recommend, _MODELS[name])
    parameters = {"k" if key == "n_neighbors" else key: value for key, value in given.items()}
    for key, parameter in zip(given, parameters, strict=True):
        if parameter not in inspect.signature(model).parameters:
            raise ValueError(f"{flag(key)} does not apply to --model {name}")
    return model(**parameters)


def _answer(model: Any, asked: dict[str, Any]) -> Any:
    from pyminer._labels import spellings

    def labels(key: str, known: Any) -> list[Any] | None:
        texts = asked.pop(key, None)
        return [spellings(t)[0] for t in texts] if texts and known.dtype.kind in "iu" else texts

    if "similar_to" in asked:
        return model.similar_items(labels("similar_to", model.items_), **asked)
    users, items = labels("user", model.users_), labels("item", model.items_)
    return model.query(users, items=items, **asked)


def _as_table(scores: dict[str, float]) -> Any:
    import pyarrow as pa

    names = [name for name in scores if not name.startswith("popularity_")]
    own, popular = ([scores.get(side + name) for name in names] for side in ("", "popularity_"))
    return pa.table({"measure": names, "model": own, "popularity": popular})
