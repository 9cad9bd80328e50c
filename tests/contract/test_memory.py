"""Too much work is refused early, a failed allocation is a MemoryError, and nothing leaks."""

import ctypes
import gc
import sys
from numbers import Real

import psutil
import pyarrow as pa
import pytest
from sklearn.base import clone

from tests.contract.cases import each, each_case, fitted, observed, small_data
from tests.contract.guards import Interrupted, Listener, address_space, confined, refusals

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and counters"),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@each_case
def test_huge_parameters_under_ulimit(case):
    """Each gives a result, an error that names a limit, or work that Ctrl-C can stop."""
    data = small_data(case)
    for name, usual in case.model.get_params(deep=False).items():
        is_number = usual is None or (isinstance(usual, Real) and not isinstance(usual, bool))
        huge = (1e-300, 1e300) if isinstance(usual, float) else (2**31 - 1, 2**62)
        for value in huge if is_number and name not in ("n_jobs", "random_state") else ():
            print(name, value)  # shown if it fails
            model = clone(case.model).set_params(**{name: value}, n_jobs=1)
            with confined(), refusals(Interrupted), Listener(stop_after=0.05) as listener:
                model.fit(*data)
            assert listener.longest_wait < 1


@pytest.mark.large
@each(lambda case: case.slow)
def test_a_failed_allocation_is_a_memory_error(case):
    model, seen = fitted(case, small=True)
    original = model.get_params(deep=False)
    parameters, data = case.slow()
    fitted(case)  # whatever loads on first use has loaded
    for spare_megabytes in (2, 12, 40):
        try:
            with address_space(spare_megabytes << 20), Listener(stop_after=0.2):
                model.set_params(**parameters | {"n_jobs": 4}).fit(*data)
        except (MemoryError, Interrupted):
            assert observed(case, model.set_params(**original)) == seen
        else:
            break


class _HeapInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]  # noqa: SIM905


def _in_use():
    """Bytes from malloc, Python and Arrow; then resident bytes, threads and open files."""
    gc.collect()
    heap_info, process = ctypes.CDLL(None).mallinfo2, psutil.Process()
    heap_info.restype = _HeapInfo
    heap = heap_info()
    n_bytes = heap.used + heap.mapped + 32 * sys.getallocatedblocks() + pa.total_allocated_bytes()
    return n_bytes, process.memory_info().rss, process.num_threads(), process.num_fds()


@pytest.mark.large
@each_case
def test_memory_stays_flat_over_a_thousand_fits(case):
    model, data = clone(case.model), small_data(case)

    def fit(n_times):
        for number in range(n_times):
            model.fit(*data)
            if number % 20 == 0:
                case.observe(model)
        return _in_use()

    before, after = fit(50), fit(1000)
    n_bytes, resident, n_threads, n_files = (b - a for a, b in zip(before, after, strict=True))
    print(f"{case.name} grew by {n_bytes:,} bytes")
    assert n_bytes < 100_000
    assert resident < 16 << 20
    assert n_threads <= 0
    assert n_files <= 0
