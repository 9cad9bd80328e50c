"""No input ends the interpreter: it gives a result, or an error that bad input may raise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import pyminer
from tests.contract import hostile
from tests.contract.cases import each_case, fitted, observed, small_data
from tests.contract.results import assert_close, plain

# Arithmetic on extreme values may overflow, and a solver may give up on them.
extreme = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")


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
    model, seen = fitted(case, small=True)
    for arguments, message in case.bad_data:
        with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
            model.fit(*arguments)
    assert plain(case.observe(model)) == seen


@each_case
def test_the_layout_in_memory_does_not_matter(case):
    data, seen = small_data(case), fitted(case, small=True)[1]
    for layout in hostile.LAYOUTS.values() if any(map(hostile.has_numbers, data)) else ():
        moved = [layout(part) if hostile.has_numbers(part) else part for part in data]
        assert_close(observed(case, clone(case.model).fit(*moved)), seen, case.tolerance)
    if sparse.issparse(data[0]):
        wide = sparse.csr_array(data[0], copy=True)
        wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
        assert observed(case, clone(case.model).fit(wide, *data[1:])) == seen


@extreme
@each_case
def test_spoiled_data(case):
    model = fitted(case, small=True)[0]
    for name, arguments in hostile.spoiled(small_data(case)):
        print(name)  # shown if it fails
        hostile.call_everything(model, arguments)


@extreme
@each_case
@pytest.mark.parametrize("n_examples", [10, pytest.param(150, marks=pytest.mark.large)])
def test_hostile_arrays(case, n_examples):
    model, like = fitted(case, small=True)[0], small_data(case)

    @settings(max_examples=n_examples, derandomize=n_examples < 100)
    @given(st.data())
    def check(drawn):
        hostile.call_everything(model, drawn.draw(hostile.any_arguments(like)))

    check()


@extreme
@each_case
def test_what_hypothesis_found(case):
    """Dates that Python cannot hold, and offsets out of order in a matrix without values."""
    model, n_arguments = fitted(case, small=True)[0], len(small_data(case))
    hollow = sparse.csr_array((12, 2))
    hollow.indptr[1:-1] = -7
    dates = np.full((12, 2), "0000-12-31", "M8[s]")
    for found in (hollow, dates, dates[:, 0]):
        hostile.call_everything(model, (found,) * n_arguments)
