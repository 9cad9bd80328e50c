"""Rows as points in the plane, coloured by group."""

from typing import Any

import numpy as np
from scipy import sparse

from pyminer._labels import as_column, encode
from pyminer._summary import count
from pyminer.data.rows import Rows
from pyminer.plot._canvas import (
    PLAIN_TEXT,
    Axes,
    add_legend,
    axes_for,
    result_of,
    sample_note,
    sample_of,
    short,
)

_MOST_IN_LEGEND = 20
_MOST_NAMED_POINTS = 50


def clusters(X: Any, labels: Any, *, ax: Axes | None = None) -> Axes:
    """Draw rows in the colours of their clusters. More than two columns are projected by PCA.

    `labels` has a value for each row, or is a model with `labels_`. If that is a Pipeline, the rows
    are drawn as its last step saw them.

    >>> clusters([[0, 0], [0, 1], [9, 9]], ["near", "near", "far"]).get_title("left")
    '2 clusters of 3 rows'
    """
    if hasattr(labels, "steps") and len(labels) > 1:
        X = labels[:-1].transform(X)
    rows = Rows.wrap(X)
    if hasattr(labels, "fit"):
        labels = result_of(labels, "labels_", "labels, or a model with labels_")
    points = rows.load_numbers()[1].X
    groups = _groups(labels, points.shape[0])
    title = f"{count(len(groups[1]), 'cluster')} of {count(points.shape[0], 'row')}"
    return _draw(points, rows.feature_names, groups, title, ax)[0]


def embedding(vectors: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw a `Node2Vec`, or any array of vectors, projected by PCA. Up to 50 nodes are named.

    `labels` colours the points: a value for each vector, or a dict or Series by node.

    >>> embedding(np.eye(4), ["a", "a", "b", "b"]).get_title("left")
    '4 vectors'
    """
    nodes = None
    if hasattr(vectors, "fit"):
        expected = "a fitted Node2Vec, or an array"
        vectors, nodes = (result_of(vectors, name, expected) for name in ("embedding_", "nodes_"))
        if hasattr(labels, "get"):
            labels = [labels.get(node) for node in nodes.tolist()]
    points = Rows.wrap(vectors).load_numbers()[1].X
    n = points.shape[0]
    groups = None if labels is None else _groups(labels, n)
    ax, plane = _draw(points, None, groups, count(n, "vector" if nodes is None else "node"), ax)
    if nodes is not None and n <= _MOST_NAMED_POINTS:
        style = {"textcoords": "offset points", "fontsize": "small", **PLAIN_TEXT}
        for node, point in zip(nodes.tolist(), plane, strict=True):
            ax.annotate(short(node), point, (4, 3), **style)
    return ax


def _groups(labels: Any, n_rows: int) -> tuple[Any, list[Any]]:
    """Each row's group, or -1 if its label is missing, and the names of the groups."""
    codes, names = encode(as_column(labels))
    if len(codes) != n_rows:
        raise ValueError(f"labels has {len(codes):,} values for {n_rows:,} rows")
    return codes, list(names.objects)


def _draw(
    points: Any,
    columns: list[str] | None,
    groups: tuple[Any, list[Any]] | None,
    title: str,
    ax: Axes | None,
) -> tuple[Axes, Any]:
    n_rows = points.shape[0]
    shown = sample_of(n_rows)
    plane, axis_names = _in_the_plane(points[shown], columns)
    ax = axes_for(ax, title + sample_note(n_rows), *axis_names)
    from matplotlib import colormaps
    from matplotlib.lines import Line2D

    size = np.clip(12_000 / max(len(shown), 1), 2, 36)
    if groups is None:
        ax.scatter(*plane.T, size, linewidths=0)
        return ax, plane
    codes, names = groups[0][shown], groups[1]
    pairs = colormaps["tab20"](np.arange(20))
    palette = np.concatenate([pairs[::2], pairs[1::2]])
    colours = np.where(codes[:, None] < 0, (0.9, 0.9, 0.9, 1), palette[codes % len(palette)])
    ax.scatter(*plane.T, size, colours, linewidths=0)
    if len(names) <= _MOST_IN_LEGEND:
        dots = [Line2D([], [], color=c, marker="o", linestyle="") for c in palette[: len(names)]]
        add_legend(ax, dots, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return ax, plane


def _in_the_plane(points: Any, columns: list[str] | None) -> tuple[Any, list[str]]:
    n_rows, width = points.shape
    if width > 2 and n_rows > 2 and (points.max(0) - points.min(0)).sum() > 0:
        from sklearn.decomposition import PCA

        pca = PCA(2, random_state=0)
        plane = pca.fit_transform(points)
        shares = enumerate(pca.explained_variance_ratio_, 1)
        return plane, [f"component {at} ({share:.0%} of the variance)" for at, share in shares]
    plane = points[:, :2].toarray() if sparse.issparse(points) else points[:, :2]
    is_named = columns is not None and len(columns) == width
    names = [
        short(columns[at]) if columns and is_named else f"column {at}"
        for at in range(plane.shape[1])
    ]
    if width == 1:
        return np.column_stack([plane, np.arange(n_rows)]), [*names, "row"]
    return plane, names
