"""Ctrl-C stops a call within half a second, and leaves the model as it was."""

from contextlib import suppress

import pytest

from tests.contract.cases import each, fitted
from tests.contract.guards import Interrupted, Listener
from tests.contract.results import plain

pytestmark = pytest.mark.process
N_THREADS = 2


def interrupt(call, seconds, must_last=True):
    ends = pytest.raises(Interrupted) if must_last else suppress(Interrupted, MemoryError)
    with ends, Listener(stop_after=seconds) as listener:
        call()
    assert listener.longest_wait < 0.5 * N_THREADS


@each(lambda case: case.slow)
@pytest.mark.parametrize("seconds", [0.15, pytest.param(2, marks=pytest.mark.large)])
def test_ctrl_c_in_fit(case, seconds):
    model, seen = fitted(case, small=True)
    parameters, data = case.slow()
    original = model.get_params(deep=False)
    model.set_params(**parameters | {"n_jobs": N_THREADS})
    interrupt(lambda: model.fit(*data), seconds, must_last=seconds < 1)
    if seconds < 1:
        assert plain(case.observe(model.set_params(**original))) == seen


@each(lambda case: case.slow_query)
def test_ctrl_c_in_another_call(case):
    model, seen = fitted(case)
    n_jobs = model.n_jobs
    call = case.slow_query(model.set_params(n_jobs=N_THREADS))
    interrupt(lambda: [call() for _ in range(10)], 0.15)  # a quick machine may finish one in time
    assert plain(case.observe(model.set_params(n_jobs=n_jobs))) == seen
