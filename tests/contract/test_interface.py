"""Every model is a scikit-learn estimator, and follows the rules of docs/models.md."""

import inspect

import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.contract.cases import CASES, MODELS, PUBLIC, each_case, fitted, small_data
from tests.contract.results import plain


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
    model = fitted(case)[0]
    case.observe(model)
    assert plain(case.observe(model.fit(*small_data(case)))) == fitted(case, small=True)[1]


@each_case
def test_how_it_prints(case):
    model, blank = fitted(case, small=True)[0], clone(case.model)
    if model._state and "_drawn_seed" not in model._state:
        assert repr(model).startswith(f"<{blank!r}: ")
        assert not repr(model).endswith(": fitted>"), "give the class its _facts"
        assert len(repr(model)) < len(repr(blank)) + 100
    for name in model.get_params(deep=False):
        for each in (model, blank):
            assert type(model).__name__ in each._repr_html_()
            assert type(model).__name__ in repr(each)
            setattr(each, name, object())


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
    pipeline = Pipeline([("model", clone(case.model))]).fit(*small_data(case)[:2])
    assert plain(case.observe(pipeline[-1])) == fitted(case, small=True)[1]


@each_case
def test_bad_parameters_are_named(case):
    data = small_data(case)
    senseless = [(name, object()) for name in case.model.get_params(deep=False)]
    for name, value in [*case.bad_parameters.items(), *senseless]:
        with pytest.raises((ValueError, TypeError), match=name):
            clone(case.model).set_params(**{name: value}).fit(*data)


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
