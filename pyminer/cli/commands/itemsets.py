from itertools import islice
from typing import Any

import pyminer
from pyminer.cli.app import column, command, option, options, random_state
from pyminer.cli.job import Job, taken
from pyminer.cli.output import note


def number(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


_min_support = option("--min-support", number, "A share such as 0.01 (the default), or a count.")
_mining = options(
    option("--max-len", int, "The most items in a set or a rule."),
    option(
        "--algorithm",
        ("auto", "eclat", "apriori", "pcy", "son", "toivonen", "sample"),
        "All but sample give the same result.",
    ),
    random_state,
    option("--item", column, "The items, in a table."),
    option("--basket", [column], "Tells baskets apart."),
    option("--quantity", column, "An item counts if its sum of this is above zero."),
    option("--exclude", [str], "An item to leave out."),
)


@command
@_min_support
@option("--kind", ("all", "closed", "maximal"), "Which sets to list: all.")
@option("--top-k", int, "Keep the k most frequent sets.")
@option("--pair-counts", ("auto", "triangular", "triples"), "How apriori counts pairs.")
@_mining
def itemsets(job: Job, **given: Any) -> None:
    """Find the sets of items that many baskets hold.

    Example: pyminer itemsets baskets.csv --min-support 0.01
    """
    baskets = _baskets(job, given)
    _report(job, pyminer.itemsets.FrequentItemsets(**given).fit(baskets))


@command
@_min_support
@option("--min-confidence", float, "The lowest confidence: 0.5.")
@option("--min-lift", float, "The lowest lift.")
@option("--max-consequent", int, "The most items on the right.")
@option("--consequents", [str], "An item allowed on the right.")
@option("--prune", bool, "Drop rules that a more general one matches.")
@_mining
def rules(job: Job, **given: Any) -> None:
    """Find rules such as "baskets with tea also hold jam".

    Example: pyminer rules sales.csv --basket order --item product --min-confidence 0.6
    """
    baskets = _baskets(job, given)
    if "consequents" in given:
        given["consequents"] = _as_labels(given["consequents"], baskets)
    _report(job, pyminer.itemsets.AssociationRules(**given).fit(baskets))


def _baskets(job: Job, given: dict[str, Any]) -> Any:
    roles = taken(given, "item", "basket", "quantity", "exclude")
    return pyminer.Baskets(job.files, **roles, **job.options)


def _as_labels(texts: list[str], baskets: Any) -> list[Any]:
    from pyminer._labels import spellings

    types = baskets.reduce(
        lambda batches: {b.labels.label_type for b in islice(batches, 1)}, set.union
    )
    return [spellings(text)[0] for text in texts] if int in types else texts


def _report(job: Job, model: Any) -> None:
    table = model.to_arrow()
    job.emit(table)
    if not model.is_exact_:
        note("This was mined from a sample, so some frequent sets may be missing.")
    if not len(table):
        note(
            f"Nothing meets the thresholds. The highest support is {model.highest_support_:.4g}, "
            f"among {model.n_baskets_:,} baskets."
        )
