from itertools import islice
from typing import Annotated, Any, Literal

import typer

import pyminer
from pyminer.cli.app import Job, column, command
from pyminer.cli.output import note

Support = Annotated[
    str | None,
    typer.Option(
        metavar="NUMBER", help="A share such as 0.01 (the default), or a count such as 50."
    ),
]
MaxLen = Annotated[int | None, typer.Option(help="The most items in a set or a rule.")]
Algorithm = Annotated[
    Literal["auto", "eclat", "apriori", "pcy", "son", "toivonen", "sample"], typer.Option()
]
Item = Annotated[str | None, typer.Option(help="The column of items, in a table.")]
Basket = Annotated[list[str] | None, typer.Option(help="A column that tells baskets apart.")]
Quantity = Annotated[str | None, typer.Option(help="A column whose sum must be above zero.")]
Exclude = Annotated[list[str] | None, typer.Option(help="An item to leave out.")]


@command
def itemsets(
    job: Job,
    min_support: Support = None,
    max_len: MaxLen = None,
    kind: Literal["all", "closed", "maximal"] = "all",
    top_k: Annotated[int | None, typer.Option(help="Keep the k most frequent sets.")] = None,
    algorithm: Algorithm = "auto",
    pair_counts: Literal["auto", "triangular", "triples"] = "auto",
    item: Item = None,
    basket: Basket = None,
    quantity: Quantity = None,
    exclude: Exclude = None,
) -> None:
    """Find the sets of items that many baskets hold.

    Example: pyminer itemsets baskets.csv --min-support 0.01
    """
    model = pyminer.itemsets.FrequentItemsets(
        max_len=max_len, kind=kind, top_k=top_k, algorithm=algorithm, pair_counts=pair_counts
    )
    _mine(job, model, min_support, _baskets(job, item, basket, quantity, exclude))


@command
def rules(
    job: Job,
    min_support: Support = None,
    min_confidence: float = 0.5,
    min_lift: float | None = None,
    max_len: MaxLen = None,
    max_consequent: Annotated[int | None, typer.Option(help="The most items on the right.")] = None,
    consequents: Annotated[
        list[str] | None, typer.Option(help="An item allowed on the right.")
    ] = None,
    prune: Annotated[
        bool, typer.Option(help="Drop rules that a more general one matches.")
    ] = False,
    algorithm: Algorithm = "auto",
    item: Item = None,
    basket: Basket = None,
    quantity: Quantity = None,
    exclude: Exclude = None,
) -> None:
    """Find rules such as "baskets with tea also hold jam".

    Example: pyminer rules sales.csv --basket order --item product --min-confidence 0.6
    """
    baskets = _baskets(job, item, basket, quantity, exclude)
    model = pyminer.itemsets.AssociationRules(
        min_confidence=min_confidence,
        min_lift=min_lift,
        max_len=max_len,
        max_consequent=max_consequent,
        consequents=_as_labels(consequents, baskets) if consequents else None,
        prune=prune,
        algorithm=algorithm,
    )
    _mine(job, model, min_support, baskets)


def _baskets(job: Job, item: Item, basket: Basket, quantity: Quantity, exclude: Exclude) -> Any:
    keys: Any = basket and [column(name) for name in basket]
    return pyminer.Baskets(
        job.files,
        item=column(item),
        basket=keys,
        quantity=column(quantity),
        exclude=exclude,
        **job.options,
    )


def _as_labels(texts: list[str], baskets: Any) -> list[Any]:
    from pyminer._labels import spellings

    types = baskets.reduce(
        lambda batches: {b.labels.label_type for b in islice(batches, 1)}, set.union
    )
    return [spellings(text)[0] for text in texts] if int in types else texts


def _mine(job: Job, model: Any, min_support: str | None, baskets: Any) -> None:
    if min_support is not None:
        try:
            model.min_support = int(min_support) if min_support.isdecimal() else float(min_support)
        except ValueError:
            raise ValueError(f"--min-support must be a number, got {min_support!r}") from None
    table = model.fit(baskets).to_arrow()
    job.emit(table)
    if not model.is_exact_:
        note("This was mined from a sample, so some frequent sets may be missing.")
    if not len(table):
        note(
            f"Nothing meets the thresholds. The highest support is {model.highest_support_:.4g}, "
            f"among {model.n_baskets_:,} baskets."
        )
