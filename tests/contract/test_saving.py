"""Every model survives pickle and `save`, and no saved file can do harm."""

import pickle

import pytest
from sklearn.base import clone

import pyminer
from tests.contract import altering, format1
from tests.contract.cases import BY_NAME, each, each_case, fitted, observed, small_data
from tests.contract.guards import Listener
from tests.contract.results import plain

each_saved_case = each(lambda case: case.saves)


def check_it_goes_on_as_if_never_saved(case, restored):
    model, seen = fitted(case)
    assert type(restored) is type(model)
    assert plain(restored.get_params()) == plain(model.get_params())
    assert observed(case, restored) == seen
    if hasattr(model, "partial_fit"):
        more = case.more_data() if case.more_data else small_data(case)
        resumed, kept = restored.partial_fit(*more), model.partial_fit(*more)
        assert plain(case.observe(resumed)) == plain(case.observe(kept))


@each_case
def test_pickle(case):
    check_it_goes_on_as_if_never_saved(case, pickle.loads(pickle.dumps(fitted(case)[0])))
    assert repr(pickle.loads(pickle.dumps(clone(case.model)))) == repr(case.model)


@each_case
def test_save_and_load(case, tmp_path):
    if case.saves:
        pyminer.save(fitted(case)[0], tmp_path / "model")
        check_it_goes_on_as_if_never_saved(case, pyminer.load(tmp_path / "model"))
    else:
        with pytest.raises(TypeError, match="joblib"):
            pyminer.save(fitted(case)[0], tmp_path / "model")


@each_case
def test_all_that_is_learned_is_declared(case):
    model = clone(case.model).fit(*small_data(case))
    case.observe(model)
    assert model._settings().keys() == vars(clone(model)).keys()


@each_saved_case
def test_a_truncated_or_newer_file_is_refused(case, tmp_path):
    pyminer.save(fitted(case, small=True)[0], path := tmp_path / "model")
    whole, (header, arrays) = path.read_bytes(), altering.read(path)
    for content, message in [
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-1], "damaged"),
        (altering.to_bytes(header | {"format": 2}, arrays), "newer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            pyminer.load(path)


@pytest.mark.filterwarnings("ignore")
@each_saved_case
@pytest.mark.parametrize("step", [4, pytest.param(1, marks=pytest.mark.large)])
def test_altered_state_cannot_crash_or_hang(case, step, tmp_path):
    pyminer.save(fitted(case, small=True)[0], path := tmp_path / "model")
    (header, arrays), more = altering.read(path), small_data(case)

    def altered():
        for name, array in arrays.items():
            for number, change in enumerate(altering.CHANGES):
                yield f"change {number} of {name}", arrays | {name: change(array)}
        for container, key in altering.places(header["state"]):
            original = container[key]
            for container[key] in (0, -1, 2**62):
                yield f"{key} = {container[key]}", arrays
            container[key] = original

    print(header)  # shown if it fails
    for at, (description, changed) in enumerate(altered()):
        if at % step == 0:
            print(description)
            path.write_bytes(altering.to_bytes(header, changed))
            with Listener(stop_after=20):
                altering.load_and_use(case, path, more)


@each_saved_case
def test_a_file_of_format_1_gives_the_same_results(case):
    assert format1.path_of(case).exists(), "run python -m tests.contract.format1"
    format1.check(case)


@pytest.mark.parametrize("name", ["LSHIndex-jaccard", "LSHIndex-cosine", "NearDuplicates-kept"])
def test_a_seed_that_native_code_cannot_take(name, tmp_path):
    """The fuzzer found that the refusal of an argument crashed a function that builds an index."""
    case = BY_NAME[name]
    header, arrays = altering.read(format1.path_of(case))
    header["state"]["_seed"] = -1
    (path := tmp_path / "model").write_bytes(altering.to_bytes(header, arrays))
    with pytest.raises((ValueError, TypeError)):
        case.observe(pyminer.load(path))
