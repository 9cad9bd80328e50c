from pathlib import Path
from typing import Any

import pyminer
from pyminer.cli.app import column, command, option, random_state
from pyminer.cli.job import Job, flag, taken
from pyminer.cli.output import note

_MODELS = {
    "kmeans": "KMeans",
    "online": "OnlineKMeans",
    "bfr": "BFR",
    "mixture": "GaussianMixture",
    "agglomerative": "Agglomerative",
}


@command
@option("--n-clusters -k", int, "How many clusters to find.")
@option("--algorithm", tuple(_MODELS), "By default, kmeans. bfr and online learn in one pass.")
@option("--id", column, "Names the rows. By default, the first column that looks like an id.")
@option("--columns", [column], "A feature. By default, all columns of numbers that are not ids.")
@option("--standardize", bool, "Let each feature count alike, whatever its unit.")
@option("--weight", column, "How much each row counts.")
@option("--first-index", int, "Whether a LIBSVM file counts from 0 or 1.")
@option("--centers", Path, "Where to write each cluster's size and mean.")
@option("--metric", ("euclidean", "cosine"), "For kmeans and agglomerative: euclidean.")
@option("--n-init", int, "How many starts to try: 1, and 10 for bfr.")
@option("--max-iter", int, "For kmeans, 300; for mixture, 100.")
@option("--tol", float, "For kmeans, 0.0001; for mixture, 0.001.")
@option("--threshold", float, "For bfr, in standard deviations: 3.")
@option("--load-size", int, "For bfr, the rows in memory at a time: 20,000.")
@option("--covariance-type", ("full", "diag"), "For mixture: full.")
@option(
    "--linkage",
    ("single", "complete", "average", "ward", "centroid", "clustroid"),
    "For agglomerative: average.",
)
@option("--distance-threshold", float, "For agglomerative, in place of -k.")
@random_state
def cluster(
    job: Job,
    algorithm: str = "kmeans",
    standardize: bool = False,
    centers: Path | None = None,
    **given: Any,
) -> None:
    """Group the rows of a table, and list each row's id and cluster.

    Example: pyminer cluster customers.csv -k 4 --standardize --centers segments.csv
    """
    import numpy as np

    from pyminer._tables import make_arrow_table
    from pyminer.cluster._profile import choose_columns, profile

    job.will_write_table(centers)
    named = taken(given, "id", "columns", "weight", "first_index")
    model = _new_model(algorithm, given, "weight" in named)
    chosen = choose_columns(job.files, job.options, **named)
    for remark in chosen.remarks:
        note(remark)
    if standardize:
        points = chosen.standardized()
        weights = {"sample_weight": points.weights} if "weight" in named else {}
        labels = model.fit_predict(points.X, **weights)
    else:
        labels = model.fit_predict(chosen.rows)
    note(f"{type(model).__name__}: {model._facts()}.")
    if centers:
        pyminer.write(make_arrow_table(profile(chosen.rows, labels)), centers)
    ids = chosen.read_ids() or {"row": np.arange(len(labels))}
    job.emit(make_arrow_table(ids | {"cluster" + "_" * ("cluster" in ids): labels}))


def _new_model(algorithm: str, given: dict[str, Any], has_weights: bool) -> Any:
    if not given.keys() & {"n_clusters", "distance_threshold"}:
        raise ValueError("say how many clusters to find with -k")
    if given.keys() >= {"n_clusters", "distance_threshold"}:
        raise ValueError("give either -k or --distance-threshold")
    if algorithm == "mixture" and "n_clusters" in given:
        given["n_components"] = given.pop("n_clusters")
    model = getattr(pyminer.cluster, _MODELS[algorithm])()
    unused = given.keys() - model.get_params()
    if unused := unused | ({"weight"} if has_weights and algorithm == "agglomerative" else set()):
        raise ValueError(f"{flag(min(unused))} does not apply to --algorithm {algorithm}")
    return model.set_params(**given)
