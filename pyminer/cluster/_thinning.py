"""Thins a sample to few rows for each cluster, where the noise of random draws would show."""

import numpy as np

from pyminer._types import Floats
from pyminer.cluster._lloyd import Lloyd, nearest
from pyminer.cluster._points import Points


def can_thin(points: Points) -> bool:
    """In many columns, no row is much closer to a cell's mean than the others."""
    return not points.matrix.is_sparse and points.width <= 16


def thin(points: Points, size: int, n_clusters: int, seed: int) -> Points:
    """Cut the rows into `size` cells by k-means, and let a typical row of each stand for it."""
    if len(points) <= size:
        return points
    cells = Lloyd(size, seed, max_iter=10, n_trials=3).run(points)
    labels = cells.labels
    assert labels is not None

    def mean(values: Floats) -> Floats:
        return np.bincount(labels, values * points.weights)[labels] / cells.weights[labels]

    def relative(values: Floats) -> Floats:
        return values / np.maximum(mean(values), 1e-300)

    # The rows nearest to the means would understate costs, so a row must also cost what is usual.
    clusters = Lloyd(n_clusters, seed, max_iter=5).run(Points(cells.means, cells.weights))
    costs = relative(nearest(points, clusters.centers, True)[1])
    offsets = ((points.X - cells.means[labels]) ** 2).sum(axis=1)
    oddness = relative(offsets) + points.width / 4 * relative((costs - 1) ** 2)
    order = np.lexsort((oddness, labels))
    rows = np.sort(order[np.unique(labels[order], return_index=True)[1]])
    return Points(points.X[rows], cells.weights[labels[rows]])
