from contextlib import suppress
from typing import Annotated, Literal

import typer

import pyminer
from pyminer.cli.app import Job, column, command
from pyminer.cli.output import note


@command
def influence(
    job: Job,
    k: Annotated[int, typer.Option("-k", "--k", help="How many seeds to choose.")] = 10,
    model: Annotated[
        Literal["ic", "lt"], typer.Option(help="Independent cascade or linear threshold.")
    ] = "ic",
    probability: Annotated[
        str | None,
        typer.Option(help="weighted (1 / in-degree), a number, or edge, which --weight implies."),
    ] = None,
    algorithm: Literal["auto", "celf"] = "auto",
    epsilon: Annotated[float, typer.Option(help="Certify 63% of the optimum, less this.")] = 0.1,
    n_simulations: Annotated[int, typer.Option(help="The worlds that celf samples.")] = 1000,
    random_state: int = 0,
    directed: Annotated[bool, typer.Option("--directed/--undirected")] = True,
    source: Annotated[str | None, typer.Option(help="The column of those who influence.")] = None,
    target: Annotated[str | None, typer.Option(help="The column of those influenced.")] = None,
    weight: Annotated[str | None, typer.Option(help="The column of probabilities.")] = None,
) -> None:
    """Find the nodes from which a cascade spreads furthest.

    Example: pyminer influence edges.txt -k 10
    """
    import pyarrow as pa

    chance: str | float = probability or ("weighted" if weight is None else "edge")
    with suppress(ValueError):
        chance = float(chance)
    graph = pyminer.Graph(
        job.files,
        directed=directed,
        source=column(source),
        target=column(target),
        weight=True if weight is None and chance == "edge" else column(weight),
        **job.options,
    )
    seeds = pyminer.submodular.InfluenceMaximization(
        k,
        model=model,
        probability=chance,
        algorithm=algorithm,
        epsilon=epsilon,
        n_simulations=n_simulations,
        random_state=random_state,
    ).fit(graph)
    columns = {"node": seeds.selected_, "gain": seeds.gains_, "spread": seeds.gains_.cumsum()}
    job.emit(pa.table(columns))
    note(
        f"These reach about {seeds.value_:,.1f} of {graph.n_nodes:,} nodes. "
        f"The best {k} reach at most {seeds.upper_bound_:,.1f}."
    )
