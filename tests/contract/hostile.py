"""Input that users should not pass, and a way to pass it to every method of a model."""

import copy

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from tests.contract.cases import head
from tests.contract.guards import confined, refusals

LAYOUTS = {
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "backwards": lambda a: np.ascontiguousarray(a[::-1])[::-1],
    "by column": np.asfortranarray,
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "unaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}
EXTREMES = (np.nan, np.inf, -1.7e308, 5e-324, -(2**63), 2**63 - 1)
_DAMAGES = {
    "a column too high": lambda matrix: matrix.indices.fill(2**31 - 1),
    "a negative column": lambda matrix: matrix.indices.fill(-5),
    "offsets too high": lambda matrix: matrix.indptr[1:].fill(10**6),
    "offsets out of order": lambda matrix: matrix.indptr[1:-1].fill(-7),
    "too few values": lambda matrix: setattr(matrix, "data", matrix.data[:0]),
}
_DTYPES = ["f8", "f8", "f4", "f2", "i8", "i8", "i4", "u8", "u1", "?", "c16", "U2", "M8[s]"]
# These take no data, or write files.
_OTHER_METHODS = ("_", "set_", "get_", "write")


def has_numbers(argument):
    return isinstance(argument, np.ndarray) and argument.dtype.kind in "biuf"


def spoiled(data):
    """Yield a name and arguments: `data` with one row, with an extreme cell, or damaged."""
    yield "one row", head(data, 1)
    for at, argument in enumerate(data):
        for extreme in EXTREMES:
            changed = _with_last_cell(argument, extreme)
            if changed is not None:
                yield f"{extreme} in argument {at}", (*data[:at], changed, *data[at + 1 :])
    shape = getattr(data[0], "shape", ())
    n_rows, width = shape if len(shape) == 2 and shape[1] < 100 else (4, 4)
    for name, damage in _DAMAGES.items():
        damage(matrix := sparse.csr_array(np.ones((n_rows, width))))
        yield name, (matrix, *head(data, n_rows)[1:])
    yield "2**40 columns", (sparse.eye_array(n_rows, 2**40).tocsr(), *head(data, n_rows)[1:])


def _with_last_cell(argument, value):
    if has_numbers(argument) and argument.size:
        changed = argument.astype(type(value)) if argument.dtype.kind != "f" else argument.copy()
        with np.errstate(over="ignore"):
            changed.flat[-1] = value
        return changed
    if sparse.issparse(argument):
        changed = sparse.csr_array(argument, dtype=float, copy=True)
        changed.data[-1:] = value
        return changed
    if isinstance(argument, pd.DataFrame):
        argument, last = argument.copy(), argument.columns[-1]
        argument[last] = [*argument[last].tolist()[:-1], value]
        return argument
    if isinstance(argument, list) and argument:
        last = argument[-1]
        return [*argument[:-1], [*last[:-1], value] if isinstance(last, list | tuple) else value]
    return None


@st.composite
def any_array(draw, shape):
    dtype = draw(st.sampled_from(_DTYPES))
    texts = st.text(max_size=2).filter(lambda text: not text.endswith("\0"))
    array = draw(arrays.arrays(dtype, shape, elements=texts if dtype == "U2" else None))
    return draw(st.sampled_from([np.asarray, *LAYOUTS.values()]))(array)


@st.composite
def any_arguments(draw, like):
    """As many arguments as `like` has, often of a fitting shape."""
    n_rows = draw(st.sampled_from([12, 3, 1, 0, 25]))
    arguments = []
    for argument in like:
        usual = getattr(argument, "shape", ())[1:]
        rest = draw(
            st.sampled_from([usual if usual < (100,) else (2,), (2,), (3,), (), (0,), (1, 2)])
        )
        array = draw(any_array((n_rows, *rest)))
        form = draw(st.sampled_from(["array", "array", "list", "sparse", "damaged"]))
        if form in ("sparse", "damaged") and array.ndim == 2 and array.dtype.char in "dfliB?":
            array = sparse.csr_array(array.astype(array.dtype.char))
            if form == "damaged":
                draw(st.sampled_from([*_DAMAGES.values()]))(array)
        arguments.append(array.tolist() if form == "list" else array)
    return tuple(arguments)


@confined()
def call_everything(model, arguments):
    """Pass the arguments to each public method, and use what `fit` makes of them, if anything."""
    _call_all_but_fit(copy.deepcopy(model), arguments)
    model, is_fitted = copy.deepcopy(model), False
    with refusals():
        is_fitted = model.fit(*arguments) is model
    if is_fitted:
        repr(model)
        for name in dir(type(model)):
            if name.endswith("_") and not name.startswith("_"):
                with refusals(AttributeError):
                    getattr(model, name)
        _call_all_but_fit(model, arguments)


def _call_all_but_fit(model, arguments):
    for name in dir(type(model)):
        is_method = not name.startswith((*_OTHER_METHODS, "fit")) and not name.endswith("_")
        method = getattr(model, name, None) if is_method else None
        for n_arguments in {1, len(arguments)} if callable(method) else ():
            with refusals():
                method(*arguments[:n_arguments])
