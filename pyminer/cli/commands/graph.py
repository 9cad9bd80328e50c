from contextlib import suppress
from typing import Any

import pyminer
from pyminer.cli.app import column, command, option, options, random_state
from pyminer.cli.job import Job, flag, taken
from pyminer.cli.output import note

_damping = option("--damping", float, "The probability of following an edge: 0.85.")
_edges = options(
    option("--source", column, "Where edges start: the first column."),
    option("--target", column, "Where edges end: the second column."),
    option("--weight", column, "The weights of the edges: none."),
    option("--directed/--undirected", bool, "Whether an edge goes one way, as by default."),
    option("--repeats", ("once", "sum", "total"), "How repeated edges count."),
)


@command
@option("--top", int, "How many nodes to list: all.")
@_damping
@option("--tol", float, "A bound on the sum of the errors: 1e-9.")
@option("--teleport", [str], "A node on which jumps land.")
@option("--max-iter", int, "The most sweeps over the edges.")
@_edges
def pagerank(job: Job, top: int | None = None, **given: Any) -> None:
    """Rank the nodes of a graph by PageRank.

    Example: pyminer pagerank links.txt --top 10
    """
    graph = _graph(job, given)
    if "teleport" in given:
        given["teleport"] = _as_labels(given["teleport"], graph)
    job.emit(pyminer.graph.PageRank(**given).fit(graph).top(top))


@command
@option("--seed", [str], "A node whose community to find.")
@option("--n-clusters -k", int, "Without a seed: 2.")
@option("--motif", str, "edge, triangle, or M1 to M7: edge with a seed, and triangle without.")
@_damping
@option("--eps", float, "A smaller one looks further from the seeds.")
@option("--max-size", int, "The most nodes around the seeds.")
@option("--cut", ("lowest", "first"), "Which minimum of the sweep.")
@random_state
@_edges
def communities(job: Job, seed: list[str] | None = None, **given: Any) -> None:
    """Find the community around some nodes, or split the whole graph.

    Example: pyminer communities friends.txt --seed ann
    """
    if seed and "n_clusters" in given:
        raise ValueError("pass --seed for one community or --n-clusters for all, not both")
    if not seed and (local := taken(given, "damping", "eps", "max_size", "cut")):
        raise ValueError(f"{flag(min(local))} needs a --seed")
    graph = _graph(job, given)
    if seed:
        limits = taken(given, "max_size", "cut")
        given.pop("random_state", None)
        search = pyminer.graph.LocalCommunity(**given).fit(graph)
        found = search.query(_as_labels(seed, graph), **limits)
        job.emit(found.sweep[: len(found.nodes)])
        note(f"These {len(found.nodes):,} nodes have the conductance {found.conductance:.4g}.")
    else:
        model = pyminer.graph.MotifClustering(**given).fit(graph)
        job.emit(model.clusters_)
        note(f"The highest conductance of a cluster is {model.conductance_:.4g}.")


@command
@option("-k --k", int, "How many seeds to choose: 10.")
@option("--model", ("ic", "lt"), "Independent cascade (the default) or linear threshold.")
@option("--probability", str, "weighted (1 / in-degree), a number, or edge, as --weight implies.")
@option("--algorithm", ("auto", "celf"), "auto samples reverse reachable sets.")
@option("--epsilon", float, "Certify 63% of the optimum, less this: 0.1.")
@option("--n-simulations", int, "The worlds that celf samples: 1000.")
@random_state
@_edges
def influence(job: Job, probability: str | float | None = None, **given: Any) -> None:
    """Find the nodes from which a cascade spreads furthest.

    Example: pyminer influence edges.txt -k 10
    """
    import pyarrow as pa

    probability = probability or ("edge" if "weight" in given else "weighted")
    with suppress(ValueError):
        probability = float(probability)
    if probability == "edge":
        given.setdefault("weight", True)
    graph = _graph(job, given)
    seeds = pyminer.submodular.InfluenceMaximization(probability=probability, **given).fit(graph)
    columns = {"node": seeds.selected_, "gain": seeds.gains_, "spread": seeds.gains_.cumsum()}
    job.emit(pa.table(columns))
    note(
        f"These reach about {seeds.value_:,.1f} of {graph.n_nodes:,} nodes. "
        f"The best {seeds.k} reach at most {seeds.upper_bound_:,.1f}."
    )


def _graph(job: Job, given: dict[str, Any]) -> Any:
    roles = taken(given, "source", "target", "weight", "directed", "repeats")
    return pyminer.Graph(job.files, **roles, **job.options)


def _as_labels(texts: list[str], graph: Any) -> list[Any]:
    from pyminer._labels import encode, spellings

    labels = graph.labels if graph.in_memory else None
    if labels is None:
        first = next(graph.partitions().batches(), None)
        labels = first and encode(first["source"])[1]
    return [spellings(text)[0] for text in texts] if labels and labels.label_type is int else texts
