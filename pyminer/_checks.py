"""Checks of parameters. Each returns the value as a built-in type, or raises and names it."""

import math
import secrets
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Default(float):
    """A default value that can be told from the same number given by the user."""


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_int(name: str, value: Any, low: int = 1, high: int = 2**63 - 1) -> int:
    if not is_integer(value):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if value < low:
        raise ValueError(f"{name} must be at least {low:,}, got {value}")
    if value > high:
        raise ValueError(f"{name} must be at most {high:,}, got {value}")
    return int(value)


def check_float(
    name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "[]"
) -> float:
    """Check a finite number. `ends` says which bounds are allowed, as in "(]"."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    above = number >= low if ends[0] == "[" else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below and math.isfinite(number)):
        interval = f"{ends[0]}{low:g}, {high:g}{')' if high == math.inf else ends[1]}"
        raise ValueError(f"{name} must be in {interval}, got {value}")
    return number


def check_bool(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def check_choice(name: str, value: T, choices: Sequence[T]) -> T:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def check_seed(random_state: Any) -> int:
    """Turn an integer, a NumPy generator or None (fresh randomness) into one 64-bit seed."""
    if random_state is None:
        return secrets.randbits(64)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little")
    return check_int("random_state", random_state, 0, 2**64 - 1)
