"""Linkage, from the items to a tree and ten clusters."""

import re
from collections import Counter
from functools import cache

import fastcluster
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import pdist, squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import MultiLabelBinarizer

from pyminer.cluster.hierarchy import Agglomerative
from tests.support import basket_lists, data_path, reuters_bodies


def blobs(n, width, n_centres):
    random = np.random.default_rng(0)
    centres = 3 * random.normal(size=(n_centres, width))
    return random.normal(size=(n, width)) + centres[random.integers(n_centres, size=n)]


POINTS = {
    "noise 10k × 30": lambda: blobs(10_000, 30, 1),
    "blobs 10k × 30": lambda: blobs(10_000, 30, 20),
    "Birch1 10k × 2": lambda: np.loadtxt(data_path("tables/birch1.data.gz"))[::10].copy(),
    "noise 3k × 384": lambda: blobs(3000, 384, 1),
    "blobs 1k × 10": lambda: blobs(1000, 10, 5),
}


@cache
def common_words():
    counts = Counter(re.findall(r"[a-z]+", " ".join(reuters_bodies()).lower()))
    return [word for word, _ in counts.most_common(10_000)]


def run(race, name, X, linkage, metric, peers, target=2, has_ties=False):
    def check(ours, theirs):
        heights, expected = np.sort(ours[0][:, 2]), np.sort(next(iter(theirs.values()))[0][:, 2])
        if has_ties and linkage != "single":
            assert heights.sum() == pytest.approx(expected.sum(), 0.01)
            return "ties differ; the sum of heights within 1%"
        np.testing.assert_allclose(heights, expected, 1e-7, 1e-12)
        return "the same heights"

    def ours():
        model = Agglomerative(10, linkage=linkage, metric=metric).fit(X)
        return model.linkage_matrix_, model.labels_

    def with_labels(link):
        return lambda: (tree := link(), fcluster(tree, 10, "maxclust"))

    peers = {peer: with_labels(link) for peer, link in peers.items()}
    race(f"{linkage} linkage, {name}", ours, peers, check, target)


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward", "centroid"])
@pytest.mark.parametrize("name", POINTS)
def test_points(race, name, linkage):
    X = POINTS[name]()
    link = fastcluster.linkage if linkage in ("complete", "average") else fastcluster.linkage_vector
    peers = {"fastcluster": lambda: link(X, linkage)}
    if linkage in ("ward", "centroid") and X.shape[1] > 30:
        peers["fastcluster on a matrix"] = lambda: fastcluster.linkage(X, linkage)
    run(race, name, X, linkage, "euclidean", peers, 3 if "10k" in name else 2)


@pytest.mark.parametrize("linkage", ["single", "average"])
@pytest.mark.parametrize("metric", ["precomputed", "cosine", "jaccard", "edit"])
def test_other_metrics(race, metric, linkage):
    if metric == "precomputed":
        name, peer, X = "10k condensed distances", "fastcluster", pdist(blobs(10_000, 5, 20))
    elif metric == "cosine":
        name, peer = "TF-IDF of 5k Reuters stories", "scikit-learn and fastcluster"
        X = TfidfVectorizer(stop_words="english").fit_transform(reuters_bodies()[:5000])
    elif metric == "jaccard":
        name, peer, X = "5k retail baskets", "SciPy and fastcluster", basket_lists("retail")[:5000]
    else:
        name, peer, X = "10k words", "rapidfuzz and fastcluster", common_words()

    def distances():
        if metric == "precomputed":
            return X
        if metric == "cosine":
            return squareform(cosine_distances(X), checks=False)
        if metric == "edit":
            square = cdist(X, X, scorer=Levenshtein.distance, dtype=np.uint8, workers=-1)
            return squareform(square, checks=False)
        flags = MultiLabelBinarizer(sparse_output=True).fit_transform(X).astype(np.int16)
        common = (flags @ flags.T).toarray()
        either = common.diagonal() + common.diagonal()[:, None] - common
        return 1 - squareform(common, checks=False) / squareform(either, checks=False)

    is_shared = metric == "precomputed"
    peers = {peer: lambda: fastcluster.linkage(distances(), linkage, preserve_input=is_shared)}
    run(race, name, X, linkage, metric, peers, has_ties=metric != "precomputed")
