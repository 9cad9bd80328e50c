import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyminer
from pyminer import plot
from tests.support import ROOT

# matplotlib would fail on the first as a formula, and hide the second from a legend.
AWKWARD = [r"$\nosuch$", "_hidden", "plain"]
TRIANGLES = [(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 6), (6, 4)]


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="svg")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


@pytest.mark.parametrize(
    "form", [lambda m: m, lambda m: m.rules_, lambda m: pl.from_arrow(m.to_arrow())]
)
def test_rules(ax, form):
    model = pyminer.itemsets.AssociationRules(0.15).fit(ROOT / "examples" / "baskets.csv")
    assert plot.rules(form(model), n_named=1, ax=ax) is ax
    dots = ax.collections[0]
    drawn = np.column_stack([dots.get_offsets(), dots.get_array()])
    assert sorted(drawn.tolist()) == sorted(
        model.rules_[["support", "confidence", "lift"]].to_numpy().tolist()
    )
    assert legend(ax) == ["basil → tomatoes"]


def test_no_rules(ax):
    model = pyminer.itemsets.AssociationRules().fit([["a"], ["b"]])
    assert plot.rules(model, ax=ax).get_title("left") == "0 rules"


def test_s_curve(ax):
    similarity, chance = plot.s_curve(20, 5, threshold=0.8, ax=ax).lines[0].get_data()
    assert chance == pytest.approx(1 - (1 - similarity**5) ** 20)
    assert legend(ax) == ["20 bands of 5 rows: 99.96% at 0.8"]


def test_sweep(ax):
    community = pyminer.graph.LocalCommunity().fit(TRIANGLES).query(1)
    profile, chosen = plot.sweep(community, ax=ax).lines
    np.testing.assert_array_equal(profile.get_ydata(), community.sweep["conductance"])
    assert chosen.get_xydata().tolist() == [[3, 1 / 7]]


def test_convergence_of_a_pipelines_last_step(ax):
    X = np.random.default_rng(0).normal(size=(50, 3))
    pipeline = make_pipeline(StandardScaler(), pyminer.linear.LinearSVM()).fit(X, X[:, 0] > 0)
    line = plot.convergence(pipeline, ax=ax).lines[0]
    assert line.get_ydata().tolist() == pipeline[-1].history_["objective"].tolist()


def test_gains_name_the_choices_as_plain_text(ax):
    model = pyminer.submodular.MaxCoverage(3).fit(
        dict(zip(AWKWARD, [[1, 2, 3], [4, 5], [6]], strict=True))
    )
    plot.gains(model, ax=ax)
    assert (ticks(ax), [bar.get_width() for bar in ax.patches]) == (AWKWARD, [3, 2, 1])


def test_many_gains_are_one_curve(ax):
    model = pyminer.submodular.MaxCoverage(60).fit([[n] for n in range(100)])
    [curve] = plot.gains(model, ax=ax).patches
    assert curve.get_data().values.tolist() == [1] * 60


def test_clusters_keep_the_users_columns_and_labels(ax):
    frame = pd.DataFrame({AWKWARD[0]: [1, 2, 3, 4], "spend": [5, 6, 7, 8]})
    [dots] = plot.clusters(frame, [*AWKWARD, "plain"], ax=ax).collections
    assert dots.get_offsets().tolist() == frame.to_numpy().tolist()
    assert len({tuple(colour) for colour in dots.get_facecolors()}) == 3
    assert (ax.get_xlabel(), legend(ax)) == (AWKWARD[0], AWKWARD)


@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (2, 4), (30_000, 4)])
@pytest.mark.parametrize("form", [np.asarray, np.zeros_like, sparse.csr_array])
def test_points_of_any_shape(shape, form):
    X = form(np.random.default_rng(0).normal(size=shape))
    [dots] = plot.embedding(X, ax=Figure().subplots()).collections
    assert dots.get_offsets().shape == (min(shape[0], 20_000), 2)
    assert np.isfinite(dots.get_offsets()).all()


def test_an_embedding_is_coloured_by_node(ax):
    plot.embedding(pyminer.graph.Node2Vec(4).fit(TRIANGLES), {6: "far", 1: "near"}, ax=ax)
    assert [text.get_text() for text in ax.texts] == list("123456")
    assert legend(ax) == ["far", "near"]


def test_a_pipelines_clusters_are_drawn_as_it_saw_them(ax):
    X = np.array([[0, 0], [1, 100], [9, 900], [10, 1000]])
    pipeline = make_pipeline(StandardScaler(), pyminer.cluster.KMeans(2)).fit(X)
    [dots] = plot.clusters(X, pipeline, ax=ax).collections
    assert dots.get_offsets().tolist() == pipeline[0].transform(X).tolist()
    assert legend(ax) == ["0", "1"]


def test_a_dendrogram_is_coloured_by_cluster_even_where_heights_tie(ax):
    model = pyminer.cluster.Agglomerative(2, linkage="single").fit([[0], [1], [2]])
    plot.dendrogram(model, labels=AWKWARD, ax=ax)
    assert sorted(ticks(ax)) == AWKWARD
    assert [len(links.get_segments()) for links in ax.collections] == [1, 1]


def test_a_large_dendrogram_has_leaves_of_several_rows(ax):
    model = pyminer.cluster.Agglomerative().fit([[0], [1], [2], [50], [51]])
    assert sorted(ticks(plot.dendrogram(model, max_leaves=2, ax=ax))) == ["(2 rows)", "(3 rows)"]


def test_regret(ax):
    policies = [pyminer.bandits.UCB1(2, random_state=seed) for seed in range(3)]
    runs = [pyminer.bandits.simulate(policy, [0.2, 0.6], 300) for policy in policies]
    one, mean = plot.regret({"_one": runs[0], "all": runs}, ax=ax).lines
    assert one.get_ydata().tolist() == runs[0].regret.tolist()
    assert mean.get_ydata() == pytest.approx(sum(run.regret for run in runs) / 3)
    assert legend(ax) == ["_one", "all"]


def test_bad_arguments():
    with pytest.raises(NotFittedError):
        plot.gains(pyminer.submodular.MaxCoverage())
    with pytest.raises(TypeError, match="history_, got a PageRank"):
        plot.convergence(pyminer.graph.PageRank().fit(TRIANGLES))
    with pytest.raises(ValueError, match="1 values for 2 rows"):
        plot.clusters([[0, 0], [1, 1]], [0])
