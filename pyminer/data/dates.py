"""Dates as people write them. Arrow reads those of ISO 8601, and pandas all others."""

import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyminer.data.numbers import BLANKS, Fail, cast_or_none

looks_like_date = re.compile(
    r"\d([-/.:]) ?\d\d?\1 ?\d|[^\W\d]{3}\.?[-, ]+\d\d?\b|[^\W\d]{3}.*\d{4}"
).search
# Only a date that starts with its day or its month can be read in two ways.
_TWO_WAYS = r"(?:^|\s)(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)"
_TIME_ALONE = r"(?i)^\d+:[\d:.]+ ?([ap]m)?$"


def parse_dates(cells: pa.Array, dayfirst: bool | None, fail: Fail) -> pa.Array:
    """Return timestamps. One without a time zone counts as UTC."""
    for zone in (None, "UTC"):
        if (dates := cast_or_none(cells, pa.timestamp("us", zone))) is not None:
            return dates
    cells = pc.utf8_trim(cells, BLANKS)
    distinct = pc.dictionary_encode(pc.if_else(pc.equal(cells, ""), None, cells))
    texts = distinct.dictionary

    def refuse(wrong: pa.Array, problem: str) -> None:
        if wrong.true_count:
            text = texts.filter(wrong)[0]
            fail(pc.index(cells, text).as_py(), f"{text.as_py()!r:.60} {problem}")

    refuse(pc.match_substring_regex(texts, _TIME_ALONE), "is a time of day without its date")
    dates = _by_pandas(_month_first(texts, dayfirst, refuse))
    refuse(dates.is_null(), "is not a date")
    refuse(pc.equal(pc.year(dates), 1), "has no year")
    return dates.take(distinct.indices)


def _month_first(
    texts: pa.Array, dayfirst: bool | None, refuse: Callable[[pa.Array, str], None]
) -> pa.Array:
    first, mark, second, year = pc.extract_regex(texts, _TWO_WAYS).flatten()
    first, second = first.cast(pa.int8()), second.cast(pa.int8())
    if dayfirst is None:
        ways_out = "pass dayfirst=True or dayfirst=False, or write it as year-month-day"
        is_short = pc.and_(pc.equal(mark, "-"), pc.equal(pc.binary_length(year), 2))
        refuse(is_short, f"could start with the year, the day or the month: {ways_out}")
        if not pc.greater(second, 12).true_count:
            dayfirst = bool(pc.or_(pc.greater(first, 12), pc.equal(mark, ".")).true_count)
            if not dayfirst:
                problem = f"could start with the day or the month: {ways_out}"
                refuse(pc.not_equal(first, second), problem)
    problem = f"is not a date where the {'day' if dayfirst else 'month'} comes first"
    refuse(pc.greater(second if dayfirst else first, 12), problem)
    return pc.replace_substring_regex(texts, _TWO_WAYS, r" \3/\1/\4" if dayfirst else r" \1/\3/\4")


def _by_pandas(cells: pa.Array) -> pa.Array:
    import pandas
    from pandas.tseries.api import guess_datetime_format

    def read(texts: Any, spelling: str) -> Any:
        return pandas.to_datetime(texts, format=spelling, errors="coerce", utc=True).dt.as_unit(
            "us"
        )

    texts = pc.ascii_ltrim(cells, " ").to_pandas()
    # Those that are spelled like the first are read many times faster.
    dates = read(texts, guess_datetime_format("".join(texts[:1])) or "mixed")
    return pa.array(dates.fillna(read(texts[dates.isna()], "mixed")))
