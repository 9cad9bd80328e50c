"""Numbers and dates, as people write them."""

import datetime

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer import Ratings, Rows


@pytest.fixture
def column(tmp_path):
    def write(cells, sep):
        lines = (f'{at}{sep}{at}{sep}"{cell}"\n' for at, cell in enumerate(cells))
        (tmp_path / "a.csv").write_text(f"user{sep}item{sep}x\n" + "".join(lines), "utf-8")
        return tmp_path / "a.csv"

    return write


def numbers(path, **options):
    return Rows(path, columns="x", **options).features["x"].tolist()


def days(data, **options):
    times = Ratings(data, time="x", **options).events.times
    return [str(datetime.datetime.fromtimestamp(time, datetime.UTC).date()) for time in times]


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize(
    "cells",
    [
        ("1200", "-0.5"),
        ("1200", "-0,5"),
        ("1,200", "-0.5"),
        ("1.200", "-0,5"),
        ("1 200", "\u22120,5"),
        ("1\xa0200,00", "0,5-"),
        ("1'200.00", "(0.5)"),
        ("$1,200.00", "-$0.50"),
        ("1.200,00 €", "-0,50 €"),
        (" +1,2E+03 ", "-,5"),
    ],
)
def test_numbers(column, cells, sep):
    assert numbers(column([*cells, "n/a", ""], sep)) == [1200, -0.5, None, None]


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_any_amount_with_its_thousands_grouped(column, cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert numbers(column(cells, ";")) == [n / 100 for n in cents]


@pytest.mark.parametrize(("cell", "sep"), [("1,200", ","), ("1,200", "\t"), ("1.200", ";")])
def test_an_ambiguous_number_names_the_option_that_settles_it(column, cell, sep):
    path = column(["7", cell], sep)
    with pytest.raises(ValueError, match=r"line 3, column 'x'.*decimal="):
        numbers(path)
    assert numbers(path, decimal=cell[1]) == [7, 1.2]
    assert numbers(path, decimal=",.".replace(cell[1], "")) == [7, 1200]


def test_other_columns_tell_the_decimal_mark(tmp_path):
    (tmp_path / "a.tsv").write_text("price\tx\n2,5\t1,200\n")
    assert numbers(tmp_path / "a.tsv") == [1.2]
    (tmp_path / "a.tsv").write_text("price\tx\n2,5\t1.200\n")
    with pytest.raises(ValueError, match="decimal="):
        numbers(tmp_path / "a.tsv")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "2,5"], "line 4.*'2,5' is not a number where '.' is the decimal mark"),
        (["$1", "2 €"], "line 3.*not a number"),
        (["1", "#DIV/0!"], "line 3.*not a number"),
        ([*(f"{n}.5" for n in range(12)), "about 3"], "line 14.*not a number"),
    ],
)
def test_spoiled_numbers_do_not_become_categories(column, cells, message):
    with pytest.raises(ValueError, match=message):
        numbers(column(cells, ","))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%y", "%d-%m-%Y", "%d. %m. %Y"),
        *("%m/%d/%Y %I:%M:%S %p", "%a %d/%m/%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%d %H:%M:%S UTC", " %Y-%m-%dT%H:%M:%S.%f+0000"),
    ],
)
def test_dates(column, spelling):
    dates = [datetime.datetime(2021, 5, 4, 13), datetime.datetime(2021, 3, 25)]
    assert days(column([d.strftime(spelling) for d in dates], ";")) == ["2021-05-04", "2021-03-25"]


def test_dayfirst_settles_a_date(column):
    frame = pandas.DataFrame({"user": [1], "item": [1], "x": ["03/04/2021"]})
    for data in (column(["03/04/2021"], ","), frame):
        with pytest.raises(ValueError, match="dayfirst="):
            days(data)
        assert days(data, dayfirst=True) == ["2021-04-03"]
        assert days(data, dayfirst=False) == ["2021-03-04"]
    assert days(column(["2021/03/04", "5/3/2021"], ","), dayfirst=True) == [
        "2021-03-04",
        "2021-03-05",
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3/25/2021", "25/3/2021"], "line 3.*where the month comes first"),
        (["2021-03-04", "2021-02-30"], "line 3.*is not a date"),
        (["21-03-04"], "could start with the year"),
        (["12:30:01"], "without its date"),
    ],
)
def test_bad_dates(column, cells, message):
    with pytest.raises(ValueError, match=message):
        days(column(cells, ","))


def test_a_target_may_have_its_first_fraction_late(column):
    assert Rows(column(["3"] * 200 + ["2,5"], ";"), target="x").y[-2:].tolist() == [3, 2.5]


def test_long_integers_stay_distinct(column):
    assert numbers(column([2**60, 2**60 + 1], ",")) == [2**60, 2**60 + 1]
    assert numbers(column(["1e20", "0.5"], ",")) == [1e20, 0.5]
