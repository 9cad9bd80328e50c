from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer.graph import trawl


@given(st.lists(st.booleans(), min_size=36, max_size=36), st.integers(1, 3), st.integers(1, 3))
def test_against_brute_force(cells, s, t):
    edges = {
        pair for pair, is_edge in zip(product("abcdef", repeat=2), cells, strict=True) if is_edge
    }
    rows = [
        (tuple(u for u in "abcdef" if all((u, v) in edges and u != v for v in right)), right)
        for right in combinations("abcdef", t)
    ]
    expected = sorted((row for row in rows if len(row[0]) >= s), key=lambda row: -len(row[0]))
    assert list(trawl(edges, s, t).itertuples(index=False, name=None)) == expected


def test_too_many_subgraphs():
    with pyminer.config_context(memory_limit="20MB"), pytest.raises(MemoryError, match="Raise s"):
        trawl(product("ab", range(60)), 2, 10)


def test_bad_sizes():
    with pytest.raises(ValueError, match="s must be at least 1"):
        trawl([(1, 2)], 0, 1)
