"""The same input and seed give the same results: on any threads, in any process, on any processor."""

import os
import pickle
import subprocess
import sys
from functools import cache

import pytest
from sklearn.base import clone

from pyminer import _native
from tests.contract.cases import each_case, fitted
from tests.contract.results import assert_close, plain


def in_another_process(request, mode, **environment):
    """Run all selected cases of the requesting test at once, since Python is slow to start."""
    tests = [
        item for item in request.session.items if item.name.startswith(request.node.originalname)
    ]
    names = dict.fromkeys(item.callspec.params["case"].name for item in tests)
    return _run(mode, *names, **environment)


@cache
def _run(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-m", "tests.contract.elsewhere", *arguments],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        timeout=900,
    )
    return pickle.loads(done.stdout) if done.returncode == 0 else {}


@each_case
@pytest.mark.parametrize("n_jobs", [1, 2, 8])
def test_any_thread_count(case, n_jobs):
    model = clone(case.model).set_params(n_jobs=n_jobs)
    assert plain(case.observe(model.fit(*case.data()))) == fitted(case)[1]


@pytest.mark.process
@each_case
def test_any_hash_seed_before_and_after_a_fork(case, request):
    results = in_another_process(request, "fork", PYTHONHASHSEED="12345")
    before, inherited, in_child, parent_still_works = results[case.name]
    assert before == fitted(case)[1]
    assert inherited == before
    assert in_child == before
    assert parent_still_works


@pytest.mark.process
@each_case
def test_any_instruction_set(case, request):
    for isa in sorted({*_native.AVAILABLE_ISAS} - {_native.ISA}):
        results = in_another_process(request, "fit", PYMINER_ISA=isa)
        assert_close(results[case.name], fitted(case)[1], case.tolerance)
