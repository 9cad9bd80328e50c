import gzip
from collections import Counter

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyminer.submodular import OutbreakDetection, OutbreakObjective
from tests.submodular import oracle
from tests.support import data_path

REWARDS = ["population", "detection", "time"]
EVENTS = [(1, "blog", 0), (1, "news", 5), (1, "tv", 9), (2, "news", 3), (2, "tv", 4)]
event_lists = st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=25)


def value_of(events, nodes, reward, horizon):
    cascades = {}
    for cascade, node, time in sorted(events, key=lambda event: -event[2]):
        cascades.setdefault(cascade, {})[node] = time
    if horizon is None:
        horizon = max(max(times.values()) - min(times.values()) for times in cascades.values())
    total = 0
    for cascade, times in cascades.items():
        caught = min((times[node] for node in nodes if node in times), default=99)
        left = horizon - (caught - min(times.values()))
        later = sum(time > caught for time in times.values())
        worth = {"population": later, "detection": 1, "time": left}[reward]
        total += (cascade + 1) * worth * (left >= 0)
    return total


@pytest.mark.parametrize("reward", REWARDS)
@given(event_lists, st.none() | st.integers(0, 5))
def test_against_brute_force(reward, events, horizon):
    nodes = sorted({node for _, node, _ in events})
    k, weights = min(2, len(nodes)), {cascade: cascade + 1 for cascade in range(5)}

    def value(chosen):
        return value_of(events, [nodes[at] for at in chosen], reward, horizon)

    model = OutbreakDetection(k, reward=reward, horizon=horizon).fit(events, weights)
    assert model.positions_.tolist() == oracle.greedy(value, len(nodes), k)
    assert model.value_ == value(model.positions_) == model.score(events, weights)
    assert model.upper_bound_ >= oracle.optimum(value, len(nodes), k)


def memetracker_by_time():
    """The events before a moment, and the 30% of the cascades that started after it."""
    with gzip.open(data_path("ads/memetracker-cascades.txt.gz"), "rt") as file:
        cells = [(at, *cell.split(",")) for at, line in enumerate(file) for cell in line.split()]
    events = pd.DataFrame(cells, columns=["cascade", "node", "time"]).astype({"time": float})
    times = events.groupby("cascade")["time"]
    moment = times.min().quantile(0.7)
    return events[events["time"] < moment], events[times.transform("min") >= moment]


def test_it_beats_volume_on_later_memetracker_cascades():
    past, future = memetracker_by_time()
    busiest = [node for node, _ in Counter(past["node"]).most_common(20)]
    for reward in REWARDS:
        model = OutbreakDetection(20, reward=reward).fit(past)
        later = OutbreakObjective(future, reward=reward, horizon=model._horizon)
        by_volume = later(set(busiest) & set(later.candidates))
        assert model.score(future) > 1.05 * by_volume


def test_frames_files_and_dates(tmp_path):
    frame = pd.DataFrame(EVENTS, columns=["cascade", "node", "time"])
    dated = frame.assign(time=pd.to_datetime(frame["time"], unit="s"))[["time", "node", "cascade"]]
    dated.to_csv(tmp_path / "named.csv")
    frame.to_csv(tmp_path / "bare.csv", header=False, index=False)
    for events in (frame, dated, pl.from_pandas(dated), frame.to_dict("list"), *tmp_path.iterdir()):
        model = OutbreakDetection(2, reward="time").fit(events)
        assert (model.selected_.tolist(), model.gains_.tolist()) == (["news", "blog"], [13, 5])
        assert list(model.transform(events)["node"]) == ["blog", "news", "news"]


def test_later_events_may_lack_the_nodes_but_not_retype_them(tmp_path):
    model = OutbreakDetection(1).fit([(1, "7", 0), (1, "x", 1)])
    assert model.score([(1, "y", 0)]) == model.score([]) == 0
    (tmp_path / "later.csv").write_text("cascade,node,time\n1,7,0\n1,8,1\n")
    assert model.score(tmp_path / "later.csv") == 1
    with pytest.raises(ValueError, match="unknown node '7'"):
        model.score([(1, 7, 0)])


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-03-01", periods=3, tz="Europe/Rome"),
        [2**60, 2**60 + 4096, 7],
        [0.5, 1, 2],
    ],
)
def test_transform_returns_times_as_they_came(times, tmp_path):
    events = pd.DataFrame({"cascade": [1, 1, 2], "node": ["a", "b", "a"], "time": times})
    model = OutbreakDetection(1).fit(events)
    assert model.transform(events)["time"].equals(events["time"][[0, 2]].reset_index(drop=True))
    events.to_csv(tmp_path / "events.csv", index=False)
    from_file = model.transform(tmp_path / "events.csv")["time"]
    assert [*map(str, from_file)] == [*map(str, events["time"][[0, 2]])]
