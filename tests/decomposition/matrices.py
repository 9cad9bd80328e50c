import numpy as np
from scipy import sparse


def with_values(values, n_rows, n_columns, seed=0):
    """A dense matrix with these singular values, and zeros for the rest."""
    random = np.random.default_rng(seed)
    left, right = (
        np.linalg.qr(random.normal(size=(n, len(values))))[0] for n in (n_rows, n_columns)
    )
    return left * values @ right.T


def scattered(n_rows, n_columns, n_entries, skew=1, seed=0):
    """Entries at random places. With a skew above 1, the first columns are the most popular."""
    random = np.random.default_rng(seed)
    rows = random.integers(n_rows, size=n_entries, dtype=np.int32)
    columns = (n_columns * random.random(n_entries) ** skew).astype(np.int32)
    return sparse.csr_array((random.random(n_entries), (rows, columns)), (n_rows, n_columns))


def residuals(X, values, components):
    """For each component v with u = Xv / s, the length of X'u - sv."""
    left = X @ components.T / values
    return np.linalg.norm(X.T @ left - components.T * values, axis=0)
