"""The base class of every model."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from pyminer._monitor import Monitor
from pyminer._state import Field, check_state

Method = TypeVar("Method", bound=Callable[..., Any])


class Model(BaseEstimator):
    """A scikit-learn estimator whose learned state is declared in `_state`.

    All else that it learns, such as result tables, is derived from that state by a property or a
    `cached_property`. Reading any of it before `fit` raises NotFittedError.
    """

    _state: ClassVar[Mapping[str, Field]] = {}
    # False for models of baskets, texts, graphs or streams, to which scikit-learn's checks and its
    # counting of features do not apply.
    _takes_arrays: ClassVar[bool] = False
    # False for models with event methods, since a __getattr__ slows every method call.
    _guards_attributes: ClassVar[bool] = True

    def __sklearn_is_fitted__(self) -> bool:
        return not self._state or not self._state.keys().isdisjoint(self.__dict__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self._takes_arrays
        tags.requires_fit = bool(self._state)
        return tags

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls._guards_attributes:
            cls.__getattr__ = Model._missing_attribute  # type: ignore[method-assign]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _missing_attribute(self, name: str) -> Any:
        is_learned = name.endswith("_") or name in _learned_names(cast(Any, type(self)))
        if is_learned and not name.startswith("__"):
            self._require_fitted()
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __getstate__(self) -> dict[str, Any]:
        return self._settings() | self._get_state()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update({k: v for k, v in attributes.items() if k not in self._state})
        self._set_state({k: v for k, v in attributes.items() if k in self._state})

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _get_state(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name in self._state}

    def _set_state(self, state: Mapping[str, Any]) -> None:
        """Take over state from a pickle or a file. Extend it to check what fields cannot say."""
        if state:
            check_state(self._state, state)
            self.__dict__.update(state)

    def _settings(self) -> dict[str, Any]:
        """The parameters, and what scikit-learn keeps beside them."""
        learned = _learned_names(cast(Any, type(self)))
        return {name: value for name, value in self.__dict__.items() if name not in learned}

    def _monitor(self) -> Monitor:
        return Monitor(type(self).__name__, self.__dict__.get("n_jobs"))


def fitting(fit: Method) -> Method:
    """Make `fit` start afresh and be atomic: it runs on a draft, which then replaces the model."""
    return _on_draft(fit, Model._settings)


def updating(partial_fit: Method) -> Method:
    """Like `fitting`, from the state so far. The method must replace arrays, not write to them."""
    return _on_draft(partial_fit, lambda model: model._settings() | model._get_state())


def querying(method: Method) -> Method:
    """Require a fitted model, and run under its n_jobs with a progress bar."""

    @wraps(method)
    def run(self: Model, /, *args: Any, **kwargs: Any) -> Any:
        self._require_fitted()
        with self._monitor():
            return method(self, *args, **kwargs)

    return cast(Method, run)


def _on_draft(method: Method, starting_point: Callable[[Model], dict[str, Any]]) -> Method:
    @wraps(method)
    def run(self: Model, /, *args: Any, **kwargs: Any) -> Any:
        draft = type(self).__new__(type(self))
        draft.__dict__.update(starting_point(self))
        with self._monitor():
            result = method(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self if result is draft else result

    return cast(Method, run)


@cache
def _learned_names(model_class: type[Model]) -> frozenset[str]:
    members = [member for parent in model_class.__mro__ for member in vars(parent).items()]
    derived = [name for name, value in members if isinstance(value, cached_property)]
    return frozenset([*model_class._state, *derived])
