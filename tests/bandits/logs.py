"""The public click logs."""

from functools import cache

import numpy as np

from tests.support import data_path


@cache
def news():
    """Arms from 0, rewards, and ten features for each of the ten arms."""
    rows = np.loadtxt(data_path("bandits/news-10-arms.txt.gz"))
    return rows[:, 0].astype(int) - 1, rows[:, 1].copy(), rows[:, 2:].reshape(-1, 10, 10).copy()
