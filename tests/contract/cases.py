"""The cases of all families, and their fitted models."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import islice

import pytest
from sklearn.base import clone

import pyminer
from pyminer._lazy import FAMILIES
from pyminer._model import Model
from tests.contract.results import plain

PUBLIC = [
    getattr(package, name)
    for package in (getattr(pyminer, family) for family in FAMILIES)
    for name in package.__all__
]
MODELS = [found for found in PUBLIC if isinstance(found, type) and issubclass(found, Model)]
CASES = [
    case for family in FAMILIES for case in import_module(f"tests.{family}.contract_cases").CASES
]
BY_NAME = {case.name: case for case in CASES}


def each(condition):
    """Run a test for each case that meets the condition."""
    return pytest.mark.parametrize("case", [*filter(condition, CASES)], ids=lambda case: case.name)


each_case = each(None)


def observed(case, model):
    """Observe a copy, since observing a bandit draws from it."""
    return plain(case.observe(copy.deepcopy(model)))


def fitted(case, *, small=False):
    """Return a copy of the fitted model, since fitting anew would take long, and its results."""
    model, seen = _fit_small(case)[1:] if small else _fit(case)
    return copy.deepcopy(model), seen


def small_data(case):
    """Arguments for fit with as few rows as the case can be observed with."""
    return copy.deepcopy(_fit_small(case)[0])


def count_rows(argument):
    shape = getattr(argument, "shape", None)
    return shape[0] if shape else len(argument) if isinstance(argument, list | Mapping) else None


def head(data, n):
    """Cut short the first argument, and those that are as long."""

    def cut(argument):
        is_dict = isinstance(argument, Mapping)
        return copy.deepcopy(dict(islice(argument.items(), n)) if is_dict else argument[:n])

    size = count_rows(data[0])
    return tuple(cut(part) if size and count_rows(part) == size else part for part in data)


@cache
def _fit(case):
    model = clone(case.model).fit(*case.data())
    return model, observed(case, model)


@cache
def _fit_small(case):
    data = (case.small_data or case.data)()
    for n in () if case.small_data else (60, 250, 1000, 4000):
        with suppress(ValueError, TypeError, LookupError):
            model = clone(case.model).fit(*head(data, n))
            return head(data, n), model, observed(case, model)
    model = clone(case.model).fit(*data)
    return data, model, observed(case, model)
