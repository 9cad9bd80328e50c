"""One object serves several threads at once."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.contract.cases import each, each_case, fitted, observed, small_data
from tests.contract.results import plain


@pytest.fixture(autouse=True)
def _switch_threads_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def at_once(*calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@each_case
def test_queries_beside_each_other_and_beside_a_fit(case):
    model, seen = fitted(case, small=True)
    data = small_data(case)
    observing_changes_it = [plain(case.observe(model)) for _ in range(2)] != [seen] * 2
    model = fitted(case, small=True)[0]

    def query():
        return plain(case.observe(model))

    for calls in ([], [lambda: model.fit(*data)] * 2):
        answers = at_once(query, query, query, *calls)[:3]
        assert observing_changes_it or answers == [seen] * 3
    assert observed(case, model.fit(*data)) == seen


@each(lambda case: hasattr(case.model, "partial_fit"))
def test_no_update_is_lost(case):
    (model, _), (expected, _) = fitted(case, small=True), fitted(case, small=True)
    batches = [small_data(case) for _ in range(4)]
    for batch in batches:
        expected.partial_fit(*batch)
    at_once(*(lambda batch=batch: model.partial_fit(*batch) for batch in batches))
    assert observed(case, model) == observed(case, expected)
