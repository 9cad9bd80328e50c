from typing import Annotated, Any

import typer

import pyminer
from pyminer.cli.app import Job, column, command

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
