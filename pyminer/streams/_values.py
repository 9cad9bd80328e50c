"""The items that csrc/python/items.hpp cannot read by itself, in a form that it can."""

import datetime
import math
import uuid
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from pyminer._native.objects import plain

# The tags of csrc/streams/items.hpp.
TEXT, BYTES, MOMENT, DURATION, OTHER = range(5)
NANOSECONDS = {
    **{"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9},
    **{"D": 86400 * 10**9, "W": 7 * 86400 * 10**9},
}
_EPOCH = datetime.datetime(1970, 1, 1)


def simplify(item: Any) -> Any:
    """Return None, a float or a 64-bit int that equals the item, or else [tag, bytes]."""
    if isinstance(item, np.datetime64 | np.timedelta64):
        ticks, unit, tag = ticks_of(np.array([item]))
        return None if np.isnat(item) else _time(tag, int(ticks[0]) * unit)
    if isinstance(item, np.bool_):
        return bool(item)
    if isinstance(item, int | np.floating | Decimal | Fraction):
        return _number(item)
    if plain(item) is None:
        return None
    if isinstance(item, datetime.date):
        return _time(MOMENT, _since_epoch(item))
    if isinstance(item, datetime.timedelta):
        return _time(DURATION, _nanoseconds(item))
    if isinstance(item, datetime.time):
        return [OTHER, b"time " + item.isoformat().encode()]
    if isinstance(item, uuid.UUID):
        return [OTHER, b"uuid " + item.bytes]
    if isinstance(item, tuple):
        raise ValueError("an item's tuples are nested too deeply")
    raise TypeError(
        "an item must be a number, a string, bytes, a date, a time, a UUID or a tuple of those, "
        f"but got the {type(item).__name__} {item!r:.60}"
    )


def ticks_of(times: Any) -> tuple[Any, int, int]:
    """Return NumPy's times as int64, the nanoseconds in one tick, and their tag."""
    is_moment = times.dtype.kind == "M"
    unit, _ = np.datetime_data(times.dtype)
    if (is_moment and unit in ("Y", "M")) or (unit == "generic" and np.isnat(times).all()):
        unit = "D"
    if unit not in NANOSECONDS:
        raise TypeError(f"an item's time must be whole nanoseconds, but its type is {times.dtype}")
    ticks = np.require(times, f"{times.dtype.kind}8[{unit}]", ["C", "A"]).view(np.int64)
    return ticks, NANOSECONDS[unit], MOMENT if is_moment else DURATION


def _number(number: Any) -> Any:
    if isinstance(number, Decimal) and number.is_finite() and abs(number.adjusted()) > 5000:
        raise ValueError(f"the item {number!r:.60} has too many digits")
    try:
        top, bottom = number.as_integer_ratio()
    except ValueError:
        return None
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    if bottom == 1 and -(2**63) <= top < 2**64:
        return top
    with suppress(OverflowError):
        if (top / bottom).as_integer_ratio() == (top, bottom):
            return top / bottom
    return [OTHER, f"number {top:x}/{bottom:x}".encode()]


def _since_epoch(moment: datetime.date) -> int:
    """A date is its midnight, and a time without a zone is in UTC, as in NumPy and Arrow."""
    if not isinstance(moment, datetime.datetime):
        return _nanoseconds(moment - _EPOCH.date())
    if hasattr(moment, "asm8"):  # pandas' times can hold nanoseconds, and years past 9999
        ticks, unit, _ = ticks_of(np.array([moment.asm8]))
        return int(ticks[0]) * unit
    offset = moment.utcoffset() or datetime.timedelta()
    return _nanoseconds(moment.replace(tzinfo=None) - _EPOCH - offset)


def _nanoseconds(span: datetime.timedelta) -> int:
    microseconds = (span.days * 86400 + span.seconds) * 10**6 + span.microseconds
    return 1000 * microseconds + getattr(span, "nanoseconds", 0)


def _time(tag: int, nanoseconds: int) -> list[Any]:
    return [tag, nanoseconds.to_bytes(16, "little", signed=True)]
