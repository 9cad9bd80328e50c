"""The base class of every model."""

import os
from collections.abc import Callable, Mapping
from functools import cache, cached_property, wraps
from threading import RLock
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from pyminer._monitor import Monitor
from pyminer._state import Field, check_state
from pyminer._summary import Summarized

Method = TypeVar("Method", bound=Callable[..., Any])


class Model(Summarized, BaseEstimator):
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

    @property
    def _lock(self) -> RLock:
        """Held by whatever changes the model. A forked child gets its own, which nobody holds."""
        locks, process = self.__dict__.setdefault("_locks", {}), os.getpid()
        return locks.get(process) or locks.setdefault(process, RLock())

    def _draft(self, *, afresh: bool) -> Self:
        """A model that has this one's parameters, and perhaps its state, but nothing derived."""
        draft = type(self).__new__(type(self))
        draft.__dict__.update(self._settings() | ({} if afresh else self._state_for_draft()))
        return draft

    def _state_for_draft(self) -> dict[str, Any]:
        return self._get_state()

    def _commit(self, draft: Self) -> Self:
        """Become the draft in one step, while holding `_lock`."""
        draft.__dict__["_locks"] = self.__dict__["_locks"]
        self.__dict__ = draft.__dict__
        return self

    def _heading(self) -> str:
        return BaseEstimator.__repr__(self)

    def _summary(self) -> str | None:
        return self._facts() if self._has_learned() else None

    def _has_learned(self) -> bool:
        if not self._state.keys().isdisjoint(self.__dict__):
            return True
        return not self._guards_attributes and bool(self._get_state())  # a native core may hold it

    def _facts(self) -> str:
        """What a fitted model prints after its parameters. It must cost nothing to find."""
        return "fitted"


def fitting(fit: Method) -> Method:
    """Make `fit` start afresh and be atomic: it runs on a draft, which then replaces the model."""
    return _on_draft(fit, afresh=True)


def updating(partial_fit: Method) -> Method:
    """Like `fitting`, from the state so far. The method must replace arrays, not write to them."""
    return _on_draft(partial_fit, afresh=False)


def querying(method: Method) -> Method:
    """Require a fitted model, and run under its n_jobs with a progress bar.

    The method sees one state throughout, even if another thread commits a new one meanwhile.
    """

    @wraps(method)
    def run(self: Model, /, *args: Any, **kwargs: Any) -> Any:
        self._require_fitted()
        view = self
        if self._guards_attributes:  # or a native core holds the state, and guards it
            view = type(self).__new__(type(self))
            view.__dict__ = self.__dict__
        with self._monitor():
            result = method(view, *args, **kwargs)
        return self if result is view else result

    return cast(Method, run)


def _on_draft(method: Method, *, afresh: bool) -> Method:
    @wraps(method)
    def run(self: Model, /, *args: Any, **kwargs: Any) -> Any:
        with self._lock, self._monitor():
            draft = self._draft(afresh=afresh)
            result = method(draft, *args, **kwargs)
            self._commit(draft)
        return self if result is draft else result

    return cast(Method, run)


@cache
def _learned_names(model_class: type[Model]) -> frozenset[str]:
    members = [member for parent in model_class.__mro__ for member in vars(parent).items()]
    derived = [name for name, value in members if isinstance(value, cached_property)]
    return frozenset([*model_class._state, *derived, "_locks"])
