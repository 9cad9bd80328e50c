from typing import Any

import numpy as np

from pyminer._checks import check_int
from pyminer._summary import count
from pyminer.plot._canvas import (
    Axes,
    add_legend,
    axes_for,
    result_of,
    sample_note,
    sample_of,
    short,
)

_MARKERS = "osD^vP*Xph"


def rules(rules: Any, *, n_named: int = 3, ax: Axes | None = None) -> Axes:
    """Draw rules by support and confidence, coloured by lift, and name those of the highest lift.

    `rules` is a fitted `AssociationRules`, or some rows of its `rules_`.

    >>> from pyminer.itemsets import AssociationRules
    >>> model = AssociationRules(0.3).fit([["tea", "jam"], ["tea", "jam"], ["rye"]])
    >>> rules(model).get_title("left")
    '2 rules'
    """
    import narwhals.stable.v2 as nw

    n_named = check_int("n_named", n_named, 0, len(_MARKERS))
    if not hasattr(rules, "shape"):
        result_of(rules, "min_confidence", "AssociationRules or its table of rules")
        rules = result_of(rules, "to_arrow", "AssociationRules")()
    table = nw.from_native(rules, eager_only=True)
    support, confidence, lift = (table[n].to_numpy() for n in ("support", "confidence", "lift"))
    ax = axes_for(ax, count(len(lift), "rule") + sample_note(len(lift)), "support", "confidence")
    if len(lift) == 0:
        return ax
    from matplotlib.ticker import LogLocator, PercentFormatter, StrMethodFormatter

    named = np.lexsort((-support, -lift))[:n_named]
    shown = np.union1d(sample_of(len(lift)), named)
    shown = shown[np.argsort(lift[shown], kind="stable")]  # the best on top
    size = np.clip(6000 / len(shown), 6, 40)
    dots = ax.scatter(support[shown], confidence[shown], size, lift[shown], linewidths=0)
    bar = ax.figure.colorbar(dots, ax=ax, label="lift")
    if lift.max() > 10 * lift.min():
        dots.set_norm("log")
        bar.set_ticks(LogLocator(subs=(1, 2, 5)))
        bar.minorticks_off()
        bar.formatter = StrMethodFormatter("{x:g}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if support.max() > 20 * support.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.xaxis.set_minor_formatter(StrMethodFormatter(""))
    else:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    if n_named:
        outline = {"facecolors": "none", "edgecolors": "crimson"}
        marks = [
            ax.scatter(support[at], confidence[at], 110, marker=marker, **outline)
            for at, marker in zip(named, _MARKERS, strict=False)
        ]
        names = [
            f"{short(rule['antecedent'], 42)} → {short(rule['consequent'], 25)}"
            for rule in table[named.tolist()].iter_rows(named=True)
        ]
        add_legend(
            ax,
            marks,
            names,
            loc="upper left",
            bbox_to_anchor=(0, -0.12),
            fontsize="small",
            markerscale=0.7,
        )
    return ax
