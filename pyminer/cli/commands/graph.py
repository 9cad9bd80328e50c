from typing import Annotated, Any, Literal

import typer

import pyminer
from pyminer.cli.app import Job, column, command
from pyminer.cli.output import note

Source = Annotated[str | None, typer.Option(help="The column of sources. By default, the first.")]
Target = Annotated[str | None, typer.Option(help="The column of targets. By default, the second.")]
Weight = Annotated[str | None, typer.Option(help="The column of weights. By default, none.")]
Directed = Annotated[
    bool, typer.Option("--directed/--undirected", help="Whether an edge goes one way or both.")
]
Repeats = Annotated[str | None, typer.Option(help="How repeated edges count: once, sum or total.")]
Damping = Annotated[float, typer.Option(help="The probability of following an edge.")]


@command
def pagerank(
    job: Job,
    top: Annotated[
        int | None, typer.Option(help="How many nodes to list. By default, all.")
    ] = None,
    damping: Damping = 0.85,
    tol: Annotated[float, typer.Option(help="A bound on the sum of the errors.")] = 1e-9,
    teleport: Annotated[list[str] | None, typer.Option(help="A node on which jumps land.")] = None,
    max_iter: Annotated[int, typer.Option(help="The most sweeps over the edges.")] = 100_000,
    source: Source = None,
    target: Target = None,
    weight: Weight = None,
    directed: Directed = True,
    repeats: Repeats = None,
) -> None:
    """Rank the nodes of a graph by PageRank.

    Example: pyminer pagerank links.txt --top 10
    """
    graph = _graph(job, source, target, weight, directed, repeats)
    nodes = _as_labels(teleport, graph) if teleport else None
    model = pyminer.graph.PageRank(damping, tol=tol, teleport=nodes, max_iter=max_iter)
    job.emit(model.fit(graph).top(top))


@command
def communities(
    job: Job,
    seed: Annotated[list[str] | None, typer.Option(help="A node whose community to find.")] = None,
    n_clusters: Annotated[
        int | None, typer.Option("--n-clusters", "-k", help="Without seeds: by default, 2.")
    ] = None,
    motif: Annotated[
        str | None,
        typer.Option(
            help="edge, triangle, or M1 to M7. By default, edge with seeds and triangle without."
        ),
    ] = None,
    damping: Annotated[float | None, typer.Option(help="With seeds: by default, 0.85.")] = None,
    eps: Annotated[
        float | None, typer.Option(help="A smaller one than 1e-6 looks further.")
    ] = None,
    max_size: Annotated[int | None, typer.Option(help="The most nodes around the seeds.")] = None,
    cut: Annotated[
        Literal["lowest", "first"] | None,
        typer.Option(help="Which minimum of the sweep. By default, lowest."),
    ] = None,
    random_state: int = 0,
    source: Source = None,
    target: Target = None,
    weight: Weight = None,
    directed: Directed = True,
    repeats: Repeats = None,
) -> None:
    """Find the community around some nodes or, without any, split the whole graph.

    Example: pyminer communities friends.txt --seed ann
    """
    if seed and n_clusters is not None:
        raise ValueError("pass --seed for one community or --n-clusters for all, not both")
    local = {"damping": damping, "eps": eps, "max-size": max_size, "cut": cut}
    given: dict[str, Any] = {name: value for name, value in local.items() if value is not None}
    if given and not seed:
        raise ValueError(f"--{next(iter(given))} needs a --seed")
    graph = _graph(job, source, target, weight, directed, repeats)
    if not seed:
        model = pyminer.graph.MotifClustering(
            motif or "triangle",
            n_clusters=2 if n_clusters is None else n_clusters,
            random_state=random_state,
        )
        job.emit(model.fit(graph).clusters_)
        note(f"The highest conductance of a cluster is {model.conductance_:.4g}.")
        return
    settings = {name: given[name] for name in given.keys() & {"damping", "eps"}}
    search = pyminer.graph.LocalCommunity(motif=motif, **settings).fit(graph)
    found = search.query(_as_labels(seed, graph), max_size, cut=cut or "lowest")
    job.emit(found.sweep[: len(found.nodes)])
    note(f"These {len(found.nodes):,} nodes have the conductance {found.conductance:.4g}.")


def _graph(
    job: Job, source: Source, target: Target, weight: Weight, directed: bool, repeats: Repeats
) -> Any:
    return pyminer.Graph(
        job.files,
        source=column(source),
        target=column(target),
        weight=column(weight),
        directed=directed,
        repeats=repeats,
        **job.options,
    )


def _as_labels(texts: list[str], graph: Any) -> list[Any]:
    from pyminer._labels import encode, spellings

    labels = graph.labels if graph.in_memory else None
    if labels is None:
        first = next(graph.partitions().batches(), None)
        labels = first and encode(first["source"])[1]
    return [spellings(text)[0] for text in texts] if labels and labels.label_type is int else texts
