from typing import Any

from pyminer._checks import check_int
from pyminer._summary import count
from pyminer.plot._canvas import PLAIN_TEXT, Axes, axes_for, result_of, short


def dendrogram(
    model: Any, *, labels: Any = None, max_leaves: int = 30, ax: Axes | None = None
) -> Axes:
    """Draw the last merges of an `Agglomerative`, with a colour for each of its clusters.

    `labels` names the rows. Beyond `max_leaves`, a leaf stands for several of them.

    >>> from pyminer.cluster import Agglomerative
    >>> model = Agglomerative(2).fit([[0], [1], [9]])
    >>> [text.get_text() for text in dendrogram(model, labels="abc").get_yticklabels()]
    ['c', 'a', 'b']
    """
    from scipy.cluster import hierarchy

    merges = result_of(model, "linkage_matrix_", "a fitted Agglomerative")
    clusters = result_of(model, "labels_", "a fitted Agglomerative")
    max_leaves, n_rows = check_int("max_leaves", max_leaves, 2, 500), len(clusters)
    names = range(n_rows) if labels is None else list(labels)
    if len(names) != n_rows:
        raise ValueError(f"labels has {len(names):,} names for {n_rows:,} rows")
    if n_rows < 2:
        raise ValueError("a dendrogram needs two rows or more")
    # The cluster of each node, or -1 where it spans several. A height would not do, given ties.
    within = clusters.tolist()
    for left, right in merges[:, :2].astype(int).tolist():
        within.append(within[left] if within[left] == within[right] else -1)

    def name(node: int) -> str:
        return short(names[node]) if node < n_rows else f"({merges[node - n_rows, 3]:,.0f} rows)"

    title = f"{count(int(clusters.max()) + 1, 'cluster')} of {count(n_rows, 'row')}"
    ax = axes_for(ax, title, "distance", "")
    tree = hierarchy.dendrogram(
        merges,
        max_leaves,
        "lastp",
        orientation="right",
        no_labels=True,
        leaf_label_func=name,
        link_color_func=lambda node: "0.75" if within[node] < 0 else f"C{within[node] % 10}",
        ax=ax,
    )
    leaves = tree["ivl"]
    size = min(10, 260 / len(leaves))
    ax.set_yticks(range(5, 10 * len(leaves), 10), leaves, fontsize=size, **PLAIN_TEXT)
    return ax
