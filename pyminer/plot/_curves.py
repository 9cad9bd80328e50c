"""Pictures of one number against another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import pyminer
from pyminer._checks import check_float
from pyminer._summary import count
from pyminer.plot._canvas import PLAIN_TEXT, Axes, add_legend, axes_for, result_of, short

_MOST_NAMED_BARS = 40
_MOST_VERTICES = 5_000


def s_curve(
    bands: int, rows: int, *, threshold: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the chance that a pair becomes a candidate. Call it again with `ax` to compare.

    >>> ax = s_curve(20, 5, threshold=0.8)
    >>> len(s_curve(10, 10, ax=ax).get_legend().get_texts())
    2
    """
    similarity = np.linspace(0, 1, 501)
    chance = pyminer.similarity.s_curve(similarity, bands, rows)
    if threshold is not None:
        threshold = check_float("threshold", threshold, 0, 1)
    ax = axes_for(ax, "The S-curve", "similarity", "chance of becoming a candidate")
    label = f"{count(bands, 'band')} of {count(rows, 'row')}"
    [line] = ax.plot(similarity, chance, label=label)
    if threshold is not None:
        recall = pyminer.similarity.s_curve(threshold, bands, rows)
        ax.plot([threshold] * 2, [0, recall], ":o", markevery=[1], color=line.get_color())
        line.set_label(f"{label}: {recall:.2%} at {threshold:g}")
    ax.set_xlim(0, 1)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(0, -0.12))
    return ax


def sweep(community: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the conductance of each set that `LocalCommunity.query` tried, and mark the one it chose.

    >>> edges = [(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 6), (6, 4)]
    >>> sweep(pyminer.graph.LocalCommunity().fit(edges).query(1)).get_title("left")
    '3 nodes, conductance 0.143'
    """
    table = result_of(community, "sweep", "what LocalCommunity.query returns")
    conductance, size = np.asarray(table["conductance"]), len(community.nodes)
    title = f"{count(size, 'node')}, conductance {community.conductance:.3g}"
    ax = axes_for(ax, title, "nodes in the set", "conductance")
    ax.plot(np.arange(len(conductance)) + 1, conductance)
    ax.plot(size, community.conductance, "o", color="crimson", clip_on=False)
    if len(conductance) > 100:
        ax.set_xscale("log")
    else:
        ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set_ylim(0, 1.02)
    return ax


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the columns of a model's `history_` against its first: the epoch, iteration or load.

    >>> model = pyminer.linear.LinearSVM().fit([[0, 1], [1, 0], [3, 3], [4, 2]], [0, 0, 1, 1])
    >>> [text.get_text() for text in convergence(model).get_legend().get_texts()]
    ['objective', 'lower bound']
    """
    history = result_of(model, "history_", "a model with a history_")
    step, *columns = history.columns
    names = [name.replace("_", " ") for name in columns]
    ax = axes_for(ax, "Convergence", step, names[0] if len(names) == 1 else "")
    values = np.column_stack([history[name] for name in columns])
    lines = ax.plot(np.asarray(history[step]), values, marker="." if len(values) <= 60 else "")
    ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    positive = values[values > 0]
    if positive.size and values.min() >= 0 and positive.max() > 100 * positive.min():
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        ax.set_ylim(bottom=values.min() / 2)
    if len(names) > 1:
        add_legend(ax, lines, names)
    return ax


def regret(runs: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the regret of what `simulate` returned, or of a dict of them by name.

    A list of runs, such as one for each seed, is drawn as its mean within its middle 80%.

    >>> from pyminer.bandits import UCB1, simulate
    >>> runs = [simulate(UCB1(2, random_state=seed), [0.2, 0.6], 500) for seed in range(5)]
    >>> regret({"UCB1": runs}).get_ylabel()
    'cumulative regret'
    """
    named = runs if isinstance(runs, Mapping) else {"": runs}
    curves = {name: _regrets(repeats) for name, repeats in named.items()}
    ax = axes_for(ax, "Regret", "round", "cumulative regret")
    lines = []
    for rounds, regrets in curves.values():
        lines += ax.plot(rounds, regrets.mean(0))
        if len(regrets) > 1:
            band = np.quantile(regrets, [0.1, 0.9], 0)
            ax.fill_between(rounds, *band, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    if isinstance(runs, Mapping):
        add_legend(ax, lines, list(named), loc="upper left")
    ax.margins(x=0)
    return ax


def gains(selection: Any, *, ax: Axes | None = None) -> Axes:
    """Draw what each choice of a selector, or of `maximize`, added to the value.

    >>> model = pyminer.submodular.MaxCoverage(2).fit({"a": [1, 2, 3], "b": [3, 4], "c": [1]})
    >>> gains(model).get_title("left")
    'Value 4; the optimum is at most 4'
    """
    added, chosen, value, bound = (
        result_of(selection, name, "a fitted selector, or what maximize returns")
        for name in ("gains_", "selected_", "value_", "upper_bound_")
    )
    title = f"Value {short(value)}; the optimum is at most {short(bound)}"
    if len(added) > _MOST_NAMED_BARS:
        ax = axes_for(ax, title, "choice", "marginal gain")
        ax.stairs(added, np.arange(len(added) + 1) + 0.5, fill=True)
        return ax
    ax = axes_for(ax, title, "marginal gain", "in the order chosen")
    ax.barh(range(len(added)), added)
    labels = [short(label) for label in list(chosen)]
    ax.set_yticks(range(len(added)), labels, fontsize=min(10, 300 / (len(added) + 1)), **PLAIN_TEXT)
    ax.set_ylim(len(added) - 0.4, -0.6)
    return ax


def _regrets(runs: Any) -> tuple[Any, Any]:
    """Evenly spaced rounds, and the regret of each run at them."""
    is_several = isinstance(runs, list | tuple) and not hasattr(runs, "regret")
    curves = [
        result_of(run, "regret", "what simulate returns")
        for run in (runs if is_several else [runs])
    ]
    if len({len(curve) for curve in curves}) != 1:
        raise ValueError("a list needs one or more runs, all of the same number of rounds")
    n_rounds = len(curves[0])
    rounds = np.linspace(1, n_rounds, min(n_rounds, _MOST_VERTICES)).round().astype(np.int64)
    return rounds, np.array([curve[rounds - 1] for curve in curves])
