"""Rows to predict often come by another way than the rows that were learned from."""

import numpy as np
import pandas as pd
import pytest

import pyminer
from pyminer.tree import DecisionTreeClassifier

Y = np.array([0, 1, 1, 0, 1])
TIMES = pd.to_datetime(Y * 900_000 + 5, unit="s")


def fitted(column):
    return DecisionTreeClassifier().fit(pd.DataFrame({"k": column}), Y)


@pytest.mark.parametrize("names", [[0, 1], ["a", 0]])
def test_columns_with_numbers_for_names_may_change_places(names):
    frame = pd.DataFrame(np.column_stack([Y, np.ones(5)]), columns=names)
    assert (DecisionTreeClassifier().fit(frame, Y).predict(frame[names[::-1]]) == Y).all()


@pytest.mark.parametrize(
    "column", [Y > 0, pd.Categorical(Y > 0), TIMES, np.where(Y, "1.10", "1.1")]
)
def test_a_frame_predicts_the_same_as_its_text_file(tmp_path, column):
    pd.DataFrame({"k": column, "y": Y}).to_csv(tmp_path / "a.csv", index=False)
    assert (fitted(column).predict(tmp_path / "a.csv") == Y).all()


def test_flags_learned_as_text():
    assert (fitted(np.where(Y, "true", "false")).predict({"k": Y > 0}) == Y).all()


def test_codes_that_have_lost_their_zeros_are_refused():
    with pytest.raises(TypeError, match="'k' held text"):
        fitted(np.where(Y, "01234", "02345")).predict({"k": [1234]})


def test_an_array_of_dates():
    assert (fitted(TIMES).predict(TIMES.to_numpy("datetime64[ns]")[:, None]) == Y).all()


@pytest.mark.parametrize(
    "column", [pd.cut(Y, [-1, 0, 1]), pd.cut(Y, [0, 1]), pd.to_timedelta(Y, unit="D")]
)
def test_intervals_and_durations(column):
    assert (fitted(column).predict(pd.DataFrame({"k": column})) == Y).all()


def test_a_header_alone_is_no_row(tmp_path):
    model = DecisionTreeClassifier().fit({"cap": ["red", "tan"], "gill": ["big", "big"]}, [0, 1])
    (tmp_path / "a.csv").write_text("gill,cap\n")
    assert model.predict(tmp_path / "a.csv").tolist() == []


def test_rows_that_were_read_before_are_still_aligned():
    rows = pyminer.Rows({"other": np.ones(5), "k": Y})
    assert rows.n_rows == 5
    model = DecisionTreeClassifier().fit({"k": Y, "other": np.ones(5)}, Y)
    assert (model.predict(rows) == Y).all()
