import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.submodular import (
    CoverageObjective,
    FacilityLocationObjective,
    InfluenceObjective,
    ProbabilisticCoverageObjective,
    maximize,
)
from tests.submodular import oracle


@pytest.mark.parametrize("optimizer", ["lazy", "naive"])
@given(st.integers(0, 999))
def test_a_sum_against_brute_force(optimizer, seed):
    random = np.random.default_rng(seed)
    sets, X = random.integers(2, 9, (7, 3)).tolist(), random.integers(0, 5, (7, 4)) / 4
    parts = [ProbabilisticCoverageObjective(X), FacilityLocationObjective(X, metric="precomputed")]
    objective = (
        np.float64(0.5) * CoverageObjective(sets) + sum(parts) * 2 + (lambda rows: sum(rows) / 8)
    )

    def value(rows):
        by_rows = (1 - (1 - X[rows]).prod(axis=0)).sum() + X[rows].max(axis=0, initial=0).sum()
        return oracle.covered(sets)(rows) / 2 + 2 * by_rows + sum(rows) / 8

    found = maximize(objective, k=3, optimizer=optimizer)
    assert found.selected_.tolist() == oracle.greedy(value, 7, 3)
    assert found.value_ == value(found.selected_) == objective(found.selected_)
    assert found.upper_bound_ >= oracle.optimum(value, 7, 3)


def test_terms_meet_by_label():
    words = CoverageObjective({"a": [1, 2], "b": [3], "c": [1]})
    topics = ProbabilisticCoverageObjective(pd.DataFrame({"oil": [0, 1, 0]}, ["c", "b", "a"]))
    reach = InfluenceObjective([("c", "a"), ("c", "b")])
    assert maximize(words + 2 * topics, k=1).selected_.tolist() == ["b"]
    assert maximize(words + reach, k=1).selected_.tolist() == ["c"]
    assert maximize(words + words + 0 * topics, ["c", "b"], k=1).selected_.tolist() == ["c"]
    assert (len + words)(["a", "a", "c"]) == 4


def test_mistakes():
    three, two = CoverageObjective([[1], [2], [3]]), CoverageObjective([[1], [2]])
    with pytest.raises(ValueError, match="factor of an objective"):
        -1 * three
    with pytest.raises(TypeError):
        three + 1
    with pytest.raises(ValueError, match="3 candidates and another 2"):
        maximize(three + two, k=1)
    with pytest.raises(ValueError, match="unknown candidate 2"):
        maximize(three + two, [1, 2], k=1)
    with pytest.raises(ValueError, match="repeated labels"):
        CoverageObjective(pd.Series([[1], [2]], ["a", "a"]))(["a"])
