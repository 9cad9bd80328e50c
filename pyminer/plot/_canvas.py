"""What the pictures share: axes, and the user's labels as plain text."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pyminer._summary import spell
from pyminer._types import Integers

Axes: TypeAlias = Any  # matplotlib is an extra

# matplotlib would typeset a label between dollar signs, or hand it to TeX.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_MARKS = 20_000


def axes_for(ax: Axes | None, title: str, x_name: str, y_name: str) -> Axes:
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError:
            raise ImportError("pyminer.plot needs matplotlib, from the extra `plot`") from None
        ax = pyplot.subplots(layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(title, loc="left", **PLAIN_TEXT)
    ax.set_xlabel(x_name, **PLAIN_TEXT)
    ax.set_ylabel(y_name, **PLAIN_TEXT)
    return ax


def short(label: Any, width: int = 30) -> str:
    text = spell(label)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Any], **options: Any) -> None:
    # The texts are set afterwards, since matplotlib hides labels that start with an underscore.
    legend = ax.legend(handles, ["label"] * len(handles), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=short(label, 70), **PLAIN_TEXT)


def sample_of(n: int) -> Integers:
    """The positions to draw: all, or as many as a picture can show, always the same ones."""
    if n <= _MOST_MARKS:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, _MOST_MARKS, replace=False))


def sample_note(n: int) -> str:
    return f" ({_MOST_MARKS:,} of them drawn)" if n > _MOST_MARKS else ""


def result_of(model: Any, name: str, expected: str) -> Any:
    """Return an attribute of a model, or of a Pipeline's last step. Unfitted, it raises."""
    model = model[-1] if hasattr(model, "steps") else model
    if hasattr(type(model), "_require_fitted"):
        model._require_fitted()
    if not hasattr(model, name):
        raise TypeError(f"expected {expected}, got a {type(model).__name__}")
    return getattr(model, name)
