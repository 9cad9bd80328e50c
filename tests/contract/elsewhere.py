"""Fits the named cases in a process of its own, and writes the pickled results to standard output."""

import multiprocessing
import pickle
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

from sklearn.base import clone

from tests.contract.cases import BY_NAME, observed, small_data

_inherited = {}


def fit(name, data=None):
    case = BY_NAME[name]
    try:
        model = _inherited[name] = clone(case.model).set_params(n_jobs=2).fit(*data or case.data())
        return observed(case, model)
    except Exception:
        return traceback.format_exc()


def in_child(name):
    return observed(BY_NAME[name], _inherited[name]), fit(name)


def around_a_fork(names):
    """Return for each case its results before a fork, of that model in the child, of a new fit in
    the child, and whether the parent then fits as before."""
    before = [(fit(name, small_data(BY_NAME[name])), fit(name)) for name in names]
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        in_the_child = list(child.map(in_child, names))
    return [
        (whole, *found, fit(name, small_data(BY_NAME[name])) == small)
        for name, (small, whole), found in zip(names, before, in_the_child, strict=True)
    ]


if __name__ == "__main__":
    mode, *names = sys.argv[1:]
    results = around_a_fork(names) if mode == "fork" else map(fit, names)
    sys.stdout.buffer.write(pickle.dumps(dict(zip(names, results, strict=True))))
