"""Products with a matrix in memory. Workers run these too.

The rounding of BLAS depends on its threads, so it gets one, and our threads share out fixed chunks.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from pyminer import _monitor
from pyminer._config import require_memory
from pyminer._matrices import Matrix
from pyminer._native import decomposition as native
from pyminer._types import AnyArray, Floats
from pyminer.data.files.ahead import map_ahead

T = TypeVar("T")
WAYS_OUT = "Ask for fewer components, or raise memory_limit."


def interruptibly(factorize: Callable[[Floats], T], matrix: Floats) -> T:
    """LAPACK cannot be stopped, so after Ctrl-C a large call is left to end on its own thread."""
    if matrix.size < 10**6:
        return factorize(matrix)
    pool = ThreadPoolExecutor(1)
    running = pool.submit(factorize, matrix)
    pool.shutdown(wait=False)
    while wait([running], 0.05).not_done:
        _monitor.report(0, 0)
    return running.result()


def map_chunks(work: Callable[[slice], T], n_rows: int, row_size: int) -> Iterator[T]:
    """Yield the work on each chunk of rows, in order. A row has about `row_size` numbers."""
    step = max((1 << 19) // max(row_size, 1), min(row_size, 512), 1)
    chunks = [slice(start, start + step) for start in range(0, n_rows, step)]
    return map_ahead(work, chunks, len(chunks))


def dense_gram(X: AnyArray) -> Floats:
    def of_chunk(rows: slice) -> Floats:
        part = X[rows].astype(float, copy=False)
        return part.T @ part

    gram = np.zeros((X.shape[1], X.shape[1]))
    for part in map_chunks(of_chunk, *X.shape):
        gram += part
    return gram


def gram_of(matrix: Matrix) -> Floats:
    if matrix.is_sparse:
        return native.gram_product(matrix.view, np.eye(matrix.n_columns))
    return dense_gram(matrix.data)


def project(matrix: Matrix, factors: AnyArray) -> AnyArray:
    """Return the matrix times the factors, in their type. Call it under `serial_blas`."""
    if matrix.is_sparse:
        product = native.project(matrix.view, np.ascontiguousarray(factors, float))
        return product.astype(factors.dtype, copy=False)
    shape = matrix.n_rows, factors.shape[1]
    require_memory(factors.itemsize * shape[0] * shape[1], "The result", "Pass fewer rows at once.")
    product = np.empty(shape, factors.dtype)

    def fill(rows: slice) -> None:
        with np.errstate(all="ignore"):  # the callers look at the result
            np.matmul(matrix.data[rows], factors, out=product[rows])

    deque(map_chunks(fill, matrix.n_rows, sum(factors.shape)), 0)
    return product


def column_moments(matrix: Matrix, centre: Floats | None = None) -> Floats:
    """The sums of each column and of its squares, about the centre."""
    moments = native.column_moments(matrix.view, np.empty(0) if centre is None else centre)
    return moments.reshape(2, -1)


def check_squares(matrix: Matrix, squares: Floats, name: str = "X") -> None:
    """Refuse NaN, and numbers whose fourth powers leave the range of doubles."""
    largest = squares.max()
    if 1e-100 < largest < 1e100:
        return
    matrix.require_finite(name)
    if (matrix.data.data if matrix.is_sparse else matrix.data).any():
        raise ValueError(f"the columns of {name} must have lengths near 1e-50 to 1e50: rescale it")
