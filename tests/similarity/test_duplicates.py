import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

import pyminer
from pyminer import Documents
from pyminer.similarity import NearDuplicates
from tests.similarity import oracle
from tests.similarity.oracle import as_dict, corpus
from tests.support import reuters_bodies

GROUPINGS = pytest.mark.parametrize("grouping", ["kept", "components"])
small_texts = st.lists(
    st.lists(st.sampled_from("abcdefghij"), max_size=14).map(" ".join), max_size=30
)


def words(numbers):
    return " ".join(f"w{number}" for number in numbers)


def leaders_of(model):
    return np.flatnonzero(model.keep_)[model.labels_].tolist()


@pytest.mark.parametrize("recall", [1.0, 1 - 1e-9])
@given(texts=small_texts, threshold=st.sampled_from([0.3, 0.5, 0.7, 1]), cut=st.integers(0, 30))
def test_agrees_with_brute_force_in_one_batch_or_two(recall, texts, threshold, cut):
    sets = [set(text.split()) for text in texts]
    pairs = oracle.similar_pairs(sets, threshold)
    graph = nx.Graph(list(pairs))
    graph.add_nodes_from(range(len(texts)))
    expected = {
        "kept": oracle.keep_first(len(texts), pairs),
        "components": [min(nx.node_connected_component(graph, n)) for n in range(len(texts))],
    }
    for grouping, leaders in expected.items():
        model = NearDuplicates(threshold, k=1, recall=recall, grouping=grouping)
        model.partial_fit(texts[:cut]).partial_fit(texts[cut:])
        assert as_dict(model.pairs()) == pairs
        assert leaders_of(model) == leaders
        audit = {
            (n, kept): oracle.jaccard(sets[n], sets[kept])
            for n, kept in enumerate(leaders)
            if n != kept
        }
        assert as_dict(model.duplicates_.iloc[:, :3]) == audit
    assert all(
        graph.has_edge(*link)
        for link in zip(model.duplicates_.id, model.duplicates_.via, strict=True)
    )


@pytest.mark.parametrize(("unit", "n"), [("word", 8000), ("char", 1200)])
def test_reuters_agrees_with_an_exact_join(unit, n):
    texts = reuters_bodies()[:n]
    pairs = oracle.similar_pairs_by_product([oracle.ascii_shingles(t, 5, unit) for t in texts], 0.8)
    exact = NearDuplicates(unit=unit, recall=1.0).fit(texts)
    assert as_dict(exact.pairs()) == pairs
    assert leaders_of(exact) == oracle.keep_first(n, pairs)
    found = as_dict(NearDuplicates(unit=unit).fit(texts).pairs())
    assert found.items() <= pairs.items()
    assert len(found) >= 0.99 * len(pairs) > 10


def test_pairs_at_the_threshold_are_found():
    texts = [
        words(range(100 * n + shift, 100 * n + shift + 90))
        for n in range(1000)
        for shift in (0, 10)
    ]
    assert len(NearDuplicates(k=1).fit(texts).pairs()) >= 975
    assert NearDuplicates(k=1, recall=1.0).fit(texts).pairs().similarity.tolist() == [0.8] * 1000


def test_short_texts_do_not_all_match():
    assert NearDuplicates().fit(["yes", "no", "ok", "yes"]).keep_.tolist() == [
        True,
        True,
        True,
        False,
    ]


@GROUPINGS
@pytest.mark.parametrize("unit", ["word", "char"])
def test_texts_without_words_match_nothing(unit, grouping):
    model = NearDuplicates(unit=unit, grouping=grouping).fit(
        ["", "   ", None, "red fox runs far from home", ""]
    )
    assert model.labels_.tolist() == [0, 1, 2, 3, 4]
    assert len(model.pairs()) == len(model.query("")) == 0


@pytest.mark.parametrize("unit", ["word", "char"])
def test_a_script_without_spaces(unit):
    texts = ["今天早上我们去公园散步", "今天早上我们去公园跑步", "明年公司将发布新的产品"]
    assert as_dict(NearDuplicates(0.6, k=3, unit=unit).fit(texts).pairs()) == {(0, 1): 7 / 11}


def test_a_chain_does_not_delete_unrelated_documents():
    texts = [words(range(n, n + 10)) for n in range(11)]
    assert np.flatnonzero(NearDuplicates(k=1).fit(texts).keep_).tolist() == [0, 2, 4, 6, 8, 10]
    assert NearDuplicates(k=1, grouping="components").fit(texts).keep_.sum() == 1


def test_the_smallest_id_is_kept_but_fitted_documents_come_first():
    frame = pd.DataFrame({"id": [30, 10, 20, 40], "text": ["same", "same", "same", "other"]})
    model = NearDuplicates().fit(Documents(frame, id="id"))
    assert model.ids_[model.keep_].tolist() == [10, 40]
    assert as_dict(model.partial_fit({5: "same"}).duplicates_) == {
        (20, 10): 1,
        (30, 10): 1,
        (5, 10): 1,
    }
    for bad, message in (({10: "x"}, "10 is already"), (["x"], "need ids")):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad)
    assert model.n_documents_ == 5


@GROUPINGS
@pytest.mark.parametrize("recall", [0.99, 1.0])
def test_many_copies_take_linear_work(grouping, recall):
    """Quadratic work would not end. The two texts are candidates of each other, but no match."""
    n = 50_000
    texts = (
        [f"{words(range(19))} x{i}" for i in range(n)]
        + [words([*range(16), 77, 78, 79])] * n
        + [""] * n
    )
    model = NearDuplicates(k=1, grouping=grouping, recall=recall).fit(texts)
    assert np.flatnonzero(model.keep_)[:3].tolist() == [0, n, 2 * n] or model.keep_[:n].sum() < 50
    assert model.keep_[n:].sum() == n + 1
    with (
        pytest.raises(MemoryError, match="duplicates first"),
        pyminer.config_context(memory_limit="2GB"),
    ):
        model.pairs()


@GROUPINGS
def test_texts_on_one_template_take_linear_work(grouping):
    """All pairs have the similarity 0.76, and share bands."""
    texts = [f"{words(range(19))} a{n} b{n} c{n}" for n in range(100_000)]
    model = NearDuplicates(k=1, grouping=grouping).fit([*texts, f"{texts[5]} more"])
    assert as_dict(model.pairs()) == {(5, 100_000): 22 / 23}
    assert model.keep_.sum() == 100_000


def test_prefixes_stand_in_for_crowded_bands_with_the_same_result():
    """With too little memory for prefixes, the bands do the work. Both miss the same pairs."""
    starts = [1000 + 100 * n + shift for n in range(500) for shift in (0, 20)]
    texts = [words([*range(150), *range(start, start + 30)]) for start in starts]
    model = NearDuplicates(k=1, recall=0.9)
    expected = model.fit(texts).pairs()
    assert len(expected) < 500
    with pyminer.config_context(memory_limit="500kB"):
        assert model.fit(texts).pairs().equals(expected)


def test_batches_give_what_one_fit_gives():
    texts = corpus(3000)
    model, whole = NearDuplicates(0.7, k=3), NearDuplicates(0.7, k=3).fit(texts)
    for start, stop in zip(
        [0, 2000, 2001, 2600, 2900], [2000, 2001, 2600, 2900, 3000], strict=True
    ):
        model = pickle.loads(pickle.dumps(model)).partial_fit(texts[start:stop])
        assert model.filter(texts[start:stop]) == [
            t for n, t in enumerate(texts[:stop]) if n >= start and whole.keep_[n]
        ]
    assert model.duplicates_.equals(whole.duplicates_)
    assert model.pairs().equals(whole.pairs())
    assert model.query(texts[::50]).equals(whole.query(texts[::50]))


def test_filter_returns_whole_records_of_the_same_kind():
    columns = {"n": [1, 2, 3], "text": ["a", "A!", "b"]}
    model = NearDuplicates().fit(pd.DataFrame(columns))
    assert model.filter(pd.DataFrame(columns, index=[7, 7, 9])).n.to_dict() == {7: 1, 9: 3}
    assert model.filter(pl.DataFrame(columns))["n"].to_list() == [1, 3]
    assert model.filter(pa.table(columns))["n"].to_pylist() == [1, 3]
    assert model.filter(np.array([1, 2, 3])).tolist() == [1, 3]
    assert model.filter(pd.DataFrame(columns).to_dict("records"))[1] == {"n": 3, "text": "b"}
    by_id = NearDuplicates().fit(Documents(pl.DataFrame(columns), id="n"))
    assert by_id.filter(pl.DataFrame(columns)[::-1][:2])["n"].to_list() == [3]
    assert isinstance(by_id.duplicates_, pl.DataFrame)
    with pytest.raises(ValueError, match="unknown id 4"):
        by_id.filter(pd.DataFrame({"n": [4]}))


def test_filter_refuses_other_records():
    frame = pd.DataFrame({"text": ["a", "a", "b"]})
    for model in (NearDuplicates().fit(frame), NearDuplicates().fit(frame.text)):
        with pytest.raises(ValueError, match="their order"):
            model.filter(frame[::-1])
        with pytest.raises(ValueError, match="2 records, but 3"):
            model.filter(frame[:2])
    assert len(NearDuplicates().fit(frame.text + " cleaned").filter(frame)) == 2


@pytest.mark.parametrize("recall", [0.99, 1.0])
@pytest.mark.parametrize("n_bridges", [0, 1, 3])
def test_components_of_large_groups_that_almost_match(recall, n_bridges):
    words = [f"w{number}" for number in range(100)]
    near = [*words[:83], "u", "v", "w"]
    texts = [" ".join([str(at), *(words, near)[at % 2]]) for at in range(400)]
    texts += [" ".join([f"{at}", *near, *words[83 : 84 + at]]) for at in range(n_bridges)]
    model = NearDuplicates(k=1, recall=recall, grouping="components").fit(texts)
    pairs = model.pairs()
    links = sparse.coo_array((pairs.similarity, (pairs.left, pairs.right)), (len(texts),) * 2)
    assert model.labels_.tolist() == csgraph.connected_components(links)[1].tolist()
    assert model.keep_.sum() == (1 if n_bridges else 2)
