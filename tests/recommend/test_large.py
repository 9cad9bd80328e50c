"""Ratings beyond memory_limit, on clusters, and for many users."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pyminer
from pyminer.recommend import Baseline, ImplicitALS, ItemKNN, MatrixFactorization, factorization
from tests.recommend.samples import ratings


def log(n):
    """With repeats, a hub, and users that are text only because of the last row."""
    random = np.random.default_rng(0)
    users = [*map(str, random.integers(0, 500, n - 1)), "guest"]
    columns = {"user": users, "item": (300 * random.random(n) ** 4).astype(int)}
    return pd.DataFrame(
        columns | {"rating": random.integers(1, 6, n), "time": random.integers(0, 9, n) * 50_000}
    )


@pytest.mark.parametrize(
    "make", [Baseline, lambda: MatrixFactorization(4, temporal=True), lambda: ImplicitALS(4)]
)
def test_a_file_beyond_memory_gives_the_same_model(make, tmp_path):
    frame, more = log(100_000), [("new", 3, 4, 7), ("7", 999, 1, 7)]
    frame.to_csv(tmp_path / "log.csv", index=False)
    with pyminer.config_context(memory_limit="1MB"):
        assert not pyminer.Ratings(tmp_path / "log.csv").in_memory
        model = make().fit(tmp_path / "log.csv").partial_fit(more)
    assert isinstance(model._columns.base, np.memmap)
    assert model.query().equals(make().fit(frame).partial_fit(more).query())


def test_several_loads_learn_as_well_as_one(monkeypatch):
    frame = ratings(300, 100, 9000)
    monkeypatch.setattr(factorization, "_LOAD_SIZE", 1000)
    assert MatrixFactorization(4).fit(frame[:8000]).score(frame[8000:]) > 0.85


def test_a_frame_on_a_cluster(cluster_frame):
    frame = log(3000).assign(time=range(3000))
    model = MatrixFactorization(4).fit(cluster_frame(pa.Table.from_pandas(frame), 3))
    assert model.query().equals(MatrixFactorization(4).fit(frame).query())


@pytest.mark.parametrize(
    "model",
    [Baseline(), ItemKNN(), MatrixFactorization(1, n_epochs=1), ImplicitALS(2, n_epochs=2)],
    ids=repr,
)
def test_top_ten_for_users_who_each_have_their_own_item(model):
    users = np.arange(100_000)
    with pyminer.config_context(memory_limit="200MB"):
        table = model.fit(np.column_stack([users, users, 1 + users % 5])).query()
    assert len(table) == 1_000_000
    assert (table["user"] != table["item"]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: MatrixFactorization(4000).fit(frame), "Lower n_factors"),
        (lambda frame: ItemKNN(10**6).fit(frame), "Lower k"),
        (lambda frame: Baseline().fit(frame).query(k=10**6), "fewer at a time"),
    ],
)
def test_what_cannot_fit_is_refused_with_a_way_out(call, message):
    with pyminer.config_context(memory_limit="2MB"), pytest.raises(MemoryError, match=message):
        call(ratings(500, 500, 5000))
