"""An item hashes by its value, whatever holds it."""

import datetime as dt
import enum
import uuid
from collections import deque
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.streams import BloomFilter, CountMin, HeavyHitters, HyperLogLog, _batches
from tests.streams.sketches import state


def hashes(items, seed=12345):
    found = [batch.hashes(2) for batch in _batches.batches_of(items, seed)]
    return np.concatenate(found).tolist() if found else []


class Colour(enum.IntEnum):
    RED = 5


NOON = dt.datetime(2021, 3, 4, 12)
PARIS = dt.timezone(dt.timedelta(hours=1))
# Each row is one item, and no two rows are the same.
EQUALS = [
    [5, 5.0, np.int32(5), np.uint8(5), np.float16(5), Decimal("5.00"), Fraction(5), Colour.RED],
    [0, -0.0, False, np.False_],
    [1, True, np.True_, np.longdouble(1)],
    [-1, -1.0, np.int8(-1)],
    [2**64 - 1, np.uint64(2**64 - 1)],
    [2**63, 2.0**63, np.uint64(2**63), Decimal(2**63)],
    [-(2**63), -(2.0**63), np.int64(-(2**63))],
    [2**63 - 1, np.int64(2**63 - 1)],
    [2**53 + 1, np.int64(2**53 + 1)],
    [2**53, 2.0**53],
    [10**20, 1e20],
    [10**20 + 1, Decimal(10**20 + 1)],
    [10**400, Decimal("1e400")],
    [0.5, np.float32(0.5), Fraction(1, 2), Decimal("0.5")],
    [0.1],
    [Decimal("0.1"), Fraction(1, 10)],
    [np.inf, Decimal("Infinity"), np.float32("inf")],
    [-np.inf],
    ["5", np.str_("5")],
    [b"5", np.bytes_(b"5")],
    [""],
    ["\0"],
    ["\udc80"],
    [b""],
    [()],
    [(5, "a"), (5.0, np.str_("a")), (np.int16(5), "a")],
    [("a", 5)],
    [((5,), "a")],
    [(5, None), (5, np.nan)],
    [NOON, np.datetime64(NOON), pd.Timestamp(NOON), dt.datetime(2021, 3, 4, 13, tzinfo=PARIS)],
    [pd.Timestamp(NOON) + pd.Timedelta(1), np.datetime64(NOON, "ns") + 1],
    [dt.date(2021, 3, 1), np.datetime64("2021-03"), dt.datetime(2021, 3, 1)],
    [dt.timedelta(seconds=-5), np.timedelta64(-5, "s"), pd.Timedelta(seconds=-5)],
    [np.timedelta64(5, "ns"), pd.Timedelta(5)],
    [dt.time(12)],
    [uuid.UUID(int=5)],
]
MISSING = [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT"), Decimal("NaN")]


def test_equal_values_are_one_item_and_others_are_not():
    found = [set(hashes(row)) for row in EQUALS]
    assert [len(row) for row in found] == [1] * len(EQUALS)
    assert len(set.union(*found) - {0}) == len(EQUALS)
    sketch = CountMin().fit([item for row in EQUALS for item in row])
    assert all(sketch.count(item) == len(row) for row in EQUALS for item in row)


def containers(values, kind):
    column = pa.array(values, kind)
    yield from (tuple(values), iter(values), deque(values), np.array(values, object))
    yield from (column, pa.array(values[:1] + values, kind)[min(len(values), 1) :])
    yield pa.chunked_array([column[:1], column[:0], column[1:]])
    yield column.dictionary_encode()
    yield pa.concat_arrays([column, column]).dictionary_encode()[: len(values)]
    yield from (pl.Series(column), pd.Series(pd.arrays.ArrowExtensionArray(column)))


COLUMNS = [
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.uint64(), st.integers(0, 2**64 - 1)),
    (pa.int8(), st.integers(-128, 127)),
    (pa.uint32(), st.integers(0, 2**32 - 1)),
    (pa.bool_(), st.booleans()),
    (pa.float64(), st.floats()),
    (pa.float32(), st.floats(width=32)),
    (pa.string(), st.text(max_size=40) | st.text("ab", min_size=14, max_size=40)),
    (pa.binary(), st.binary(max_size=40)),
    (pa.timestamp("us"), st.datetimes()),
    (pa.date32(), st.dates()),
    (pa.duration("us"), st.timedeltas(dt.timedelta(-999), dt.timedelta(999))),
    (pa.decimal128(9, 2), st.decimals(-99, 99, places=2)),
]


@given(st.data())
def test_every_container_gives_the_same_hashes(data):
    for kind, element in COLUMNS:
        values = data.draw(st.lists(st.none() | element, max_size=5))
        expected = [hashes([value])[0] for value in values]
        for container in (values, *containers(values, kind)):
            assert hashes(container) == expected, type(container)


@pytest.mark.parametrize(
    "dtype", ["i1", "u2", "i4", "u4", "u8", ">i8", ">u2", "f2", "f4", "g", "O"]
)
def test_numpy_types_and_layouts(dtype):
    array = np.arange(100).astype(dtype)
    expected = hashes(list(range(100)))
    assert hashes(array) == hashes(array[:, None]) == hashes(pd.Index(array.tolist())) == expected
    assert hashes(array[::-3]) == expected[::-3]
    assert hashes(np.ma.masked_equal(array, 1)) == [expected[0], 0, *expected[2:]]


@pytest.mark.parametrize("numbers", [range(0), range(9, -40, -7), range(2**63 - 2, 2**63 + 2)])
def test_ranges(numbers):
    assert hashes(numbers) == hashes(list(numbers))


def test_unaligned_numbers():
    unaligned = np.frombuffer(b"\0" + np.arange(9).tobytes(), np.int64, offset=1)
    assert hashes(unaligned) == hashes(range(9))


def test_strings_of_each_length_in_each_layout():
    words = [letter * n for letter in "aé語🙂" for n in range(300)] * 2
    expected = [hashes([word])[0] for word in words]
    assert len(set(expected)) == len(set(words))
    short = [at for at, word in enumerate(words) if len(word.encode()) <= 16] * 20
    for rows in (range(len(words)), short):
        some = [words[at] for at in rows]
        for column in (
            some,
            np.array(some),
            np.array(some[::-1], ">U300")[::-1],
            np.array(some, np.dtypes.StringDType()),
            pa.array(some, pa.string_view()),
            pd.Series(some),
            pd.Series(some, dtype="category"),
            pl.Series(some, dtype=pl.Categorical),
        ):
            assert hashes(column) == [expected[at] for at in rows]


def test_times_in_any_unit():
    days = np.array(["1969-12-31", "NaT", "2021-03-04"], "M8[D]")
    expected = hashes([dt.date(1969, 12, 31), None, dt.date(2021, 3, 4)])
    for unit in ("D", "h", "s", "ns"):
        assert hashes(days.astype(f"M8[{unit}]")) == expected
    assert hashes(pd.Series(days).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")) == expected


def test_mixed_pandas_and_polars_columns():
    values = [7, "7", None]
    for column in (pd.Series(values), pd.Series(values, dtype="category")):
        assert hashes(column) == hashes(values)
    assert hashes(pl.Series(values, dtype=pl.Object)) == hashes(values)
    assert hashes(pl.Series([2**100], dtype=pl.Int128)) == hashes([2**100])


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    "pattern",
    ["{}", "user-{:011}", "{:05} and a common ending", "{:>40}", "{:<70}", "{0:>32}{0:>32}"],
)
def test_similar_strings_spread_evenly(pattern, seed):
    n = 1 << 15
    seed = HyperLogLog(random_state=seed)._held.seed
    found = np.array(hashes([pattern.format(number) for number in range(n)], seed), np.uint64)
    assert len(set(found.tolist())) == n
    for shift in range(0, 57, 4):
        counts = np.bincount((found >> shift & 255).astype(int), minlength=256)
        assert ((counts - n / 256) ** 2).sum() / (n / 256) < 380  # chi-squared, 255 degrees


@pytest.mark.parametrize("width", [1, 2, 4, 8, 13, 32])
def test_every_position_of_a_string_matters(width):
    words = ["".join(parts) for parts in product([c * width for c in "ab\0"], repeat=8)]
    assert len(set(hashes(words))) == len(words)


def test_missing_values_are_skipped_and_counted():
    seen = BloomFilter(10).fit(["tea", *MISSING])
    assert not any(seen.add(value) or value in seen for value in MISSING)
    assert (seen.n_items_, seen.n_missing_) == (1, 2 * len(MISSING))
    assert state(seen)["cells"] == state(BloomFilter(10).fit(["tea"]))["cells"]
    assert CountMin(0.9).fit(range(99)).query(MISSING).tolist() == [0] * len(MISSING)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([object()], "got the object"),
        ([{1}], "got the set"),
        ([(1, [2])], "got the list"),
        ([bytearray(b"a")], "got the bytearray"),
        ([np.arange(1)], "got the ndarray"),
        (np.array([1j]), "got the complex"),
        (np.array([1], "m8[Y]"), "nanoseconds"),
        (pa.array([[1]]), "single value"),
        (pd.Series(pd.period_range("2020", periods=2, freq="D")), "single value|the Period"),
        (b"bytes", "single value"),
        ({"tea": 3}, "mapping"),
    ],
)
def test_unsupported_items(items, message):
    with pytest.raises(TypeError, match=message):
        HyperLogLog().fit(items)


def test_deep_tuples_do_not_overflow_the_stack():
    item = ()
    for _ in range(10_000):
        item = (item,)
    with pytest.raises(ValueError, match="nested"):
        HyperLogLog().add(item)


@pytest.mark.parametrize("sketch", [HyperLogLog(), HeavyHitters()], ids=repr)
def test_a_list_that_shrinks_while_it_is_read(sketch):
    class Clearing:
        def __index__(self):
            items.clear()
            return 1

    items = [Clearing(), *range(200_000)]
    with pytest.raises(ValueError, match="shrank"):
        sketch.fit(items)
