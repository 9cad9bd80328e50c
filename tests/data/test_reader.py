"""The one reader of tables, tried through Ratings: two columns of labels, a number and a time."""

import bz2
import csv
import io
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer import Baskets, Ratings
from tests.data.ratings_rows import rows_of

CLEAN = "user,item,rating\nzoë,10,4.5\nbo,20,3\nbo,10,1\n"
EXPECTED = [("zoë", 10, 4.5), ("bo", 20, 3.0), ("bo", 10, 1.0)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return rows_of(Ratings(tmp_path / name, **options))

    return read


VARIANTS = {
    "clean": CLEAN,
    "no final newline": CLEAN.strip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "bz2": bz2.compress(CLEAN.encode()),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "colons": CLEAN.replace(",", "::"),
    "padded": CLEAN.replace(",", " ,  "),
    "quoted": '"user","item","rating"\n"zoë","10","4.5"\n"bo", "20", "3"\nbo,10,1\n',
    "capitals": CLEAN.replace("user,item", "USER, Item"),
    "empty rows": "\n" + CLEAN.replace("3\n", "3\n\n,,\n  \n"),
    "title": "Ratings of May\n\n" + CLEAN,
    "padded title": "Ratings of May,,\nexported on Monday,,\n,,\n" + CLEAN,
    "comments": "# made by a, b and c\n#\n" + CLEAN,
    "header in a comment": "# " + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index of pandas": ",user,item,rating\n0,zoë,10,4.5\n1,bo,20,3\n2,bo,10,1\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("named", [False, True])
def test_variants_read_as_the_clean_file(read, variant, named):
    columns = {name: name for name in ("user", "item", "rating")} if named else {}
    assert read(VARIANTS[variant], **columns) == EXPECTED


def test_other_layouts(read):
    body = CLEAN.partition("\n")[2]
    assert read(body) == read(body.replace(",", "   "), "a.txt") == EXPECTED
    assert read("1,2\n" + CLEAN, skip=1) == EXPECTED
    assert read(CLEAN.encode("cp850"), encoding="cp850") == EXPECTED
    assert read("1 2 0,5\n3 4 1,25\n", "a.txt") == [(1, 2, 0.5), (3, 4, 1.25)]
    assert read("user,item\n") == []
    assert read(body.replace("\n", ",\n")) == read("Ratings of May\n\n" + body) == EXPECTED
    assert read(CLEAN + "Total,10,1\n") == [*EXPECTED, ("Total", 10, 1)]
    assert read('user,item\n"al,1\nbo",2\n', quotes=False) == [('"al', 1), ('bo"', 2)]
    assert read("User Id,b\n1,2\n", user="user_id") == [(1, 2)]


@pytest.mark.parametrize("sep", [" | ", "  ", "\t\t"])
def test_a_separator_may_start_with_a_blank(tmp_path, sep):
    """The fuzzer found a read past the end of the text here."""
    (tmp_path / "a").write_text(f"rye bread{sep}tea\n1{sep}2{sep}")
    assert list(Baskets(tmp_path / "a", sep=sep)) == [("rye bread", "tea"), ("1", "2")]


def test_a_dash_that_separates_is_no_minus_sign(tmp_path):
    (tmp_path / "a").write_text("1--2\n")
    assert list(Baskets(tmp_path / "a", sep="-")) == [(1, 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "al,30\n", "line 5: expected 3 cells, found 2"),
        (CLEAN + "\nal,30,1,9\n", "line 6: expected 3 cells, found 4"),
        (CLEAN + 'al,"30,1\n' + "bo,10,1\n" * 9, "line 5: a quote is not closed"),
        (CLEAN + '"al,30,1\n"bo,10,1\n', "line 5: a quote is not closed"),
        (CLEAN + "\n\nal,30,good\n", "line 7, column 'rating': 'good' is not a number"),
        (CLEAN + "al,30,NaN\n", "line 5, column 'rating'.*missing or NaN"),
        (CLEAN + "al,30,inf\n", "line 5, column 'rating'.*finite"),
        (CLEAN + ",30,1\n", "line 5, column 'user'.*missing"),
        (
            CLEAN.replace(".", "") + 'al,30,"1,234"\n',
            "line 5, column 'rating'.*may or may not be decimal",
        ),
        ("1;2;950\n1;3;1.200\n1;4;5\n", "line 2.*point.*may or may not be decimal"),
        ("ann,tea\nbo,jam\ncy,rye\n", "header=True or header=False"),
        ("7\n1,2,3\n4,5,6\n7,8,9\n", "line 1.*skip="),
        (CLEAN.encode() + b"al,30,1\n" * 9000 + b"\xe9,1,1\n", "line 9005.*encoding="),
        (CLEAN.encode("utf-16-le"), "encoding="),
        (bz2.compress(CLEAN.encode() * 99)[:-20], "cannot read"),
        ("", "needs a column"),
        (CLEAN + 'al,"30,1\nbo,10,1\ncy,12",1\n', "line 5.*holds whole rows.*quotes=False"),
        ("zoë,10\nbo,20,3\nbo,10,1\n", "line 1: expected 3 cells, found 2"),
        ("price\n1,5\n2,5\n", "line 1.*sep="),
        ("user,item,rating\n1,10,4\n2,10,3\nTotal,20,7\n", "line 4 looks like a row of totals"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "dates",
    [
        ("2021-03-04", "2021-03-25"),
        ("2021-03-04T00:00:00Z", "2021-03-25T01:00:00+01:00"),
        ("04.03.2021", "25.03.2021"),
        ("04/03/2021", "25/03/2021"),
        ("3/4/2021", "3/25/2021"),
        ("4 Mar 2021", '"March 25, 2021"'),
        ("1614816000", "1616630400"),
    ],
)
def test_dates(read, dates):
    rows = read("user,item,rating,date\n" + "".join(f"1,2,3,{date}\n" for date in dates))
    assert [row[3] for row in rows] == [1614816000, 1616630400]


def test_an_ambiguous_date_is_refused(read):
    with pytest.raises(
        ValueError, match=r"line 2.*'03/04/2021' could start with the day or the month"
    ):
        read("user,item,rating,date\n1,2,3,03/04/2021\n")


cells = st.text('ab ,;"\n\ré', min_size=1).map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(cells, cells), max_size=8), st.sampled_from(",;\t"), st.integers(1, 60))
def test_what_the_csv_module_writes_reads_back_in_blocks_of_any_size(
    tmp_path, monkeypatch, rows, sep, size
):
    monkeypatch.setattr("pyminer._config.batch_bytes", lambda: size)
    text = io.StringIO()
    csv.writer(text, delimiter=sep).writerows([("user", "item"), *rows])
    (tmp_path / "a.csv").write_bytes(text.getvalue().encode())
    assert rows_of(Ratings(tmp_path / "a.csv", sep=sep, quotes=True)) == rows
    lines = Baskets(tmp_path / "a.csv", sep=sep, header=True, quotes=True)
    assert list(map(set, lines)) == list(map(set, rows))


@given(st.binary(max_size=60) | st.text('01 -,;:"#\t\r\n', max_size=60).map(str.encode))
def test_any_bytes_are_read_or_refused(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    for kind in (Ratings, Baskets):
        try:
            outcome = repr(kind(tmp_path / "a"))
        except ValueError as error:
            outcome = str(error)
        assert outcome.startswith(f"<{kind.__name__}") or str(tmp_path) in outcome


def test_shards_may_order_their_columns_differently(tmp_path):
    (tmp_path / "1.csv").write_text("user,item,rating\nzoë,10,4.5\n")
    (tmp_path / "2.csv").write_text("")
    (tmp_path / "3.csv").write_text("Rating;Item;User\n3;20;bo\n1;10;bo\n")
    assert (
        rows_of(Ratings(tmp_path / "*.csv"))
        == rows_of(Ratings(sorted(tmp_path.iterdir())))
        == EXPECTED
    )


def test_json_lines_keep_their_labels_and_name_a_bad_line(read):
    assert read('{"user": "2021-03-04", "item": "007"}\n', "a.jsonl") == [("2021-03-04", "007")]
    mixed = '{"user": 1, "item": 2, "note": 1}\n{"user": 1, "item": 3, "note": "x"}\n'
    assert read(mixed, "a.jsonl", user="user") == [(1, 2), (1, 3)]
    with pytest.raises(ValueError, match="line 3"):
        read('{"user": 1, "item": 2}\n\n{"user": 1, "item" 2}\n', "a.jsonl")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[CLEAN.encode()]).start()
    assert rows_of(Ratings(tmp_path / "pipe")) == EXPECTED
