"""The rules that every model follows, checked on every public class."""

import copy
import inspect
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pyminer
from pyminer._lazy import FAMILIES
from pyminer._model import Model

PUBLIC = [
    getattr(package, name)
    for package in (getattr(pyminer, family) for family in FAMILIES)
    for name in package.__all__
]
MODELS = [found for found in PUBLIC if isinstance(found, type) and issubclass(found, Model)]
CASES = [
    case for family in FAMILIES for case in import_module(f"tests.{family}.contract_cases").CASES
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
_fitted = {}


def fitted(case):
    """A copy of the fitted model, since fitting anew for each test would take long."""
    if case.name not in _fitted:
        model = clone(case.model).fit(*case.data())
        _fitted[case.name] = model, plain(case.observe(copy.deepcopy(model)))
    model, seen = _fitted[case.name]
    return copy.deepcopy(model), seen


def plain(value):
    """Turn results into values that == compares bit for bit."""
    if isinstance(value, pd.DataFrame):
        return [
            (name, str(column.dtype), plain(column.to_numpy())) for name, column in value.items()
        ]
    if sparse.issparse(value):
        matrix = sparse.coo_array(value)
        return plain([matrix.shape, *matrix.coords, matrix.data])
    if isinstance(value, np.ndarray):
        is_object = value.dtype == object
        return value.shape, repr(value.tolist()) if is_object else (value.dtype, value.tobytes())
    if isinstance(value, pa.Array | pa.Table):
        return repr(value.to_pylist())
    if isinstance(value, dict):
        return plain(list(value.items()))
    return [plain(item) for item in value] if isinstance(value, list | tuple) else repr(value)


def test_every_model_has_a_case():
    assert {type(case.model) for case in CASES} == set(MODELS)


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_docstring_has_an_example(public):
    assert ">>>" in public.__doc__


@each_case
def test_parameters(case):
    _, *others = inspect.signature(type(case.model)).parameters.values()
    assert all(parameter.kind is parameter.KEYWORD_ONLY for parameter in others)
    twin = clone(case.model)
    assert repr(twin) == repr(case.model)
    assert twin.set_params(**case.model.get_params(deep=False)) is twin


@each_case
def test_fit_returns_self_and_changes_neither_input_nor_parameters(case):
    model, data = clone(case.model), case.data()
    before = plain([data, model.get_params()])
    assert model.fit(*data) is model
    assert plain([data, model.get_params()]) == before
    assert plain(case.observe(model)) == fitted(case)[1]


@each_case
def test_a_second_fit_starts_afresh(case):
    model, seen = fitted(case)
    case.observe(model)
    assert plain(case.observe(model.fit(*case.data()))) == seen


@each_case
def test_results_before_fit(case):
    model = clone(case.model)
    if model.__sklearn_is_fitted__():
        case.observe(model)
    else:
        with pytest.raises(NotFittedError):
            case.observe(model)


@each_case
def test_pipeline(case):
    pipeline = Pipeline([("model", clone(case.model))]).fit(*case.data()[:2])
    assert plain(case.observe(pipeline[-1])) == fitted(case)[1]


@each_case
def test_pickle(case):
    model, seen = fitted(case)
    assert plain(case.observe(pickle.loads(pickle.dumps(model)))) == seen
    assert repr(pickle.loads(pickle.dumps(clone(model)))) == repr(model)


@each_case
def test_save_and_load(case, tmp_path):
    model, seen = fitted(case)
    if not case.saves:
        with pytest.raises(TypeError, match="joblib"):
            pyminer.save(model, tmp_path / "model")
        return
    pyminer.save(model, tmp_path / "model")
    loaded = pyminer.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert plain(loaded.get_params()) == plain(model.get_params())
    assert plain(case.observe(copy.deepcopy(loaded))) == seen
    if hasattr(model, "partial_fit"):
        more = (case.more_data or case.data)()
        resumed, kept = loaded.partial_fit(*more), model.partial_fit(*more)
        assert plain(case.observe(resumed)) == plain(case.observe(kept))


@each_case
def test_all_that_is_learned_is_declared(case):
    model = clone(case.model).fit(*case.data())
    case.observe(model)
    assert model._settings().keys() == vars(clone(model)).keys()


@each_case
def test_empty_input(case, tmp_path):
    model = clone(case.model)
    if case.refuses_empty:
        with pytest.raises(ValueError, match=r"\w"):
            model.fit(*case.empty)
    else:
        pyminer.save(model.fit(*case.empty), tmp_path / "model")
        assert pyminer.load(tmp_path / "model").__sklearn_is_fitted__()


@each_case
def test_bad_data_is_refused_and_changes_nothing(case):
    model, seen = fitted(case)
    for arguments, message in case.bad_data:
        with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
            model.fit(*arguments)
    assert plain(case.observe(model)) == seen


@each_case
def test_bad_parameters_are_named(case):
    data = case.data()
    senseless = [(name, object()) for name in case.model.get_params(deep=False)]
    for name, value in [*case.bad_parameters.items(), *senseless]:
        with pytest.raises((ValueError, TypeError), match=name):
            clone(case.model).set_params(**{name: value}).fit(*data)


@each_case
@pytest.mark.parametrize("n_jobs", [1, 3, 8])
def test_any_thread_count(case, n_jobs):
    model = clone(case.model).set_params(n_jobs=n_jobs)
    assert plain(case.observe(model.fit(*case.data()))) == fitted(case)[1]


@pytest.mark.process
@pytest.mark.parametrize("case", [case for case in CASES if case.slow], ids=lambda case: case.name)
def test_ctrl_c(case):
    model, seen = fitted(case)
    parameters, data = case.slow()
    original = model.get_params(deep=False)
    sent = []

    def interrupt():
        sent.append(time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, interrupt)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            model.set_params(**parameters).fit(*data)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # Processor time, which a busy machine does not stretch. It tells a stop from running to the end.
    assert time.process_time() - sent[0] < os.cpu_count()
    assert plain(case.observe(model.set_params(**original))) == seen


@pytest.mark.process
def test_any_hash_seed():
    script = (
        "import pickle, sys, tests.test_contract as suite;"
        "sys.stdout.buffer.write(pickle.dumps([suite.fitted(c)[1] for c in suite.CASES]))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE)
    for case, seen in zip(CASES, pickle.loads(done.stdout), strict=True):
        assert seen == fitted(case)[1], case.name


ON_ARRAYS = [case for case in CASES if case.model._takes_arrays]
if ON_ARRAYS:

    @parametrize_with_checks(
        [case.model for case in ON_ARRAYS],
        expected_failed_checks=lambda model: next(
            case.expected_failed_checks for case in ON_ARRAYS if repr(case.model) == repr(model)
        ),
    )
    def test_scikit_learn_checks(estimator, check):
        check(estimator)
