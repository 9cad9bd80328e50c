"""What all sketches promise."""

import copy
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyminer
from pyminer.streams import AMS, BloomFilter, CountMin, HeavyHitters, HyperLogLog, _batches
from tests.streams.sketches import ORDER_FREE, ORDERED, each, skewed, state

ALL = ORDER_FREE + ORDERED
ITEMS = st.lists(st.none() | st.integers(-3, 300) | st.text("ab", max_size=3), max_size=30)


@each(ALL)
def test_any_way_of_feeding_gives_the_same_sketch(new, monkeypatch):
    numbers = skewed(140_000)
    expected = state(new().fit(numbers))
    one_by_one, in_parts = new(), new()
    for number in numbers.tolist():
        one_by_one.add(number)
    for part in np.split(numbers, [1, 1, 10, 3000]):
        in_parts.partial_fit(part)
    assert state(one_by_one) == state(in_parts) == expected
    assert state(new().partial_fit(iter(numbers.tolist()))) == expected
    monkeypatch.setattr(_batches, "BATCH_ROWS", 9999)
    assert state(new().fit(numbers)) == state(new().fit(numbers.tolist())) == expected


@each(ORDER_FREE)
@given(left=ITEMS, right=ITEMS)
def test_merging_equals_feeding_the_union(new, left, right):
    ours, theirs = new().fit(left), new().fit(right)
    before = state(theirs)
    assert ours.merge(theirs) is ours
    assert state(ours) == state(new().fit(right + left))
    assert state(theirs) == before
    assert state(theirs.merge(theirs)) == state(new().fit(right * 2))


@each([*ORDER_FREE, HeavyHitters()])
def test_different_seeds_do_not_merge(new):
    ours = new().fit([1])
    before = state(ours)
    with pytest.raises(ValueError, match="seed"):
        ours.merge(new(random_state=1).fit([2]))
    with pytest.raises(TypeError, match="cannot merge"):
        ours.merge(CountMin() if isinstance(ours, HyperLogLog) else HyperLogLog())
    assert state(ours) == before


@pytest.mark.parametrize(
    ("ours", "theirs", "parameter"),
    [
        (BloomFilter(100), BloomFilter(1000), "capacity"),
        (HyperLogLog(), HyperLogLog(12), "precision"),
        (CountMin(), CountMin(confidence=0.9), "confidence"),
        (AMS(), AMS(n_estimators=512), "n_estimators"),
        (HeavyHitters(), HeavyHitters(1000), "n_counters"),
    ],
)
def test_different_shapes_do_not_merge(ours, theirs, parameter):
    before = state(ours.fit([1]))
    with pytest.raises(ValueError, match=f"different shapes.*{parameter}"):
        ours.merge(theirs.fit([2]))
    assert state(ours) == before


@each(ALL)
@pytest.mark.parametrize("n_good", [3, 140_000])
def test_a_refused_batch_changes_nothing(new, n_good):
    def interrupted():
        yield from range(n_good)
        raise KeyboardInterrupt

    sketch = new().fit(["tea"])
    before = state(sketch)
    with pytest.raises(TypeError, match="list"):
        sketch.partial_fit([*range(n_good), None, []])
    with pytest.raises(KeyboardInterrupt):
        sketch.partial_fit(interrupted())
    with pytest.raises(TypeError, match="list"):
        sketch.add([])
    assert state(sketch) == before


@each([*ORDER_FREE, HeavyHitters()])
def test_counts_equal_repeats(new):
    items, counts = ["tea", None, "jam", "rye"], [3, 1, 0, 2]
    expected = state(new().fit(["tea"] * 3 + [None] + ["rye"] * 2))
    assert state(new().fit(items, counts=counts)) == expected
    assert state(new().partial_fit(iter(items), counts=np.array(counts, float))) == expected
    assert state(new().fit(pd.DataFrame({"n": counts, "item": items}), counts="n")) == expected


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1], "more items"),
        ([1, 1, 1], "2 items"),
        ([1, -1], "got -1"),
        ([1, 0.5], "got 0.5"),
        ([1, np.nan], "got nan"),
        (["1", "2"], "integers"),
        ([2**62, 2**62], "64 bits"),
    ],
)
def test_bad_counts(counts, message):
    sketch = CountMin()
    with pytest.raises((ValueError, TypeError), match=message):
        sketch.partial_fit(["tea", "jam"], counts=counts)
    assert sketch.n_items_ == 0


@each([CountMin(), AMS(), HeavyHitters()])
def test_counts_have_64_bits_and_do_not_wrap(new):
    sketch = new()
    sketch.add("tea", count=2**62 + 1)
    before = state(sketch)
    for overflow in (
        lambda: sketch.add("jam", 2**62),
        lambda: sketch.partial_fit(["jam"], counts=[2**62]),
        lambda: sketch.partial_fit(range(2**16), counts=np.full(2**16, 2**46)),
        lambda: sketch.merge(sketch),
    ):
        with pytest.raises(ValueError, match="64 bits"):
            overflow()
    for count in (-1, 1.5, 2**63):
        with pytest.raises((ValueError, TypeError), match="count"):
            sketch.add("jam", count)
    assert state(sketch) == before
    assert sketch.n_items_ == 2**62 + 1


@each(ALL)
def test_a_copy_shares_nothing(new):
    sketch = new().fit(range(50))
    before = state(sketch)
    buffers = []
    pickled = pickle.dumps(sketch, 5, buffer_callback=buffers.append)
    for twin in (copy.copy(sketch), pickle.loads(pickled, buffers=buffers)):
        twin.add("more")
        assert twin.n_items_ == 51
    assert state(sketch) == before


def test_parameters_apply_until_the_first_item():
    sketch = HyperLogLog(4)
    assert sketch.nbytes == 16
    assert sketch.set_params(precision=5).nbytes == 32
    sketch.add(1)
    assert sketch.set_params(precision=6).nbytes == 32
    assert sketch.fit([]).nbytes == 64


@each(ALL)
def test_threads_lose_nothing(new):
    sketch, ready = new(), threading.Barrier(4)
    parts = [skewed(n, seed).tolist() for seed, n in enumerate([3000, 3000, 40_000, 40_000])]

    def feed(at):
        ready.wait()
        if at < 2:
            for item in parts[at]:
                sketch.add(item)
        else:
            sketch.partial_fit(np.array(parts[at]) if at == 2 else (item for item in parts[at]))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(feed, range(4)))
    finally:
        sys.setswitchinterval(interval)
    everything = np.concatenate(parts)
    assert sketch.n_items_ == len(everything)
    if isinstance(sketch, HeavyHitters):
        assert sketch.top(1).iloc[0].tolist() == [1, (everything == 1).sum(), 0]
    elif "cells" in state(sketch):
        assert state(sketch) == state(new().fit(everything))


def test_two_first_events_start_one_summary():
    class Racing(BloomFilter):
        def _blank(self):
            blank = super()._blank()
            if rivals:
                self.add(rivals.pop())
            return blank

    rivals, seen = ["jam"], Racing(10)
    seen.add("tea")
    assert seen.query(["tea", "jam"]).all()


@each(ORDERED)
def test_an_iterator_that_feeds_its_own_sketch(new):
    sketch = new()
    with pytest.raises(ValueError, match="own iterator"):
        sketch.partial_fit(sketch.add(number) or number for number in range(50_000))


@each([HyperLogLog(), HeavyHitters(), AMS(3)])
@pytest.mark.process
def test_a_long_stream_takes_constant_memory(new):
    sketch = new()
    tracemalloc.start()
    sketch.partial_fit(iter(range(400_000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_too_large_a_sketch():
    with pytest.raises(MemoryError, match="capacity and error_rate"):
        BloomFilter(10**14).add(1)
    seen = BloomFilter(10**6)
    with pyminer.config_context(memory_limit="2MB"):
        seen.partial_fit(np.arange(1000))
        with pytest.raises(MemoryError, match="fewer at a time"):
            seen.partial_fit(np.arange(10**6))
        assert seen.fit(np.arange(10**6)).n_items_ == 10**6


@each(ALL)
def test_damaged_state_is_refused(new):
    good = new().fit(skewed(2000))._get_state()
    changes = [{"shape": shape} for shape in [(), (0,), (1, 8, 10**9), (3, 99), (2**60, 2**60, 1)]]
    changes += [{"n_items": -1}, {"seed": -1}]
    arrays = {name: value for name, value in good.items() if isinstance(value, np.ndarray)}
    changes += [{name: value[:-1]} for name, value in arrays.items()]
    changes += [{name: None} for name in arrays]
    changes += [{name: -arrays[name]} for name in arrays.keys() & {"counts", "counters"}]
    for change in changes:
        with pytest.raises((ValueError, TypeError, MemoryError)):
            new()._set_state(good | change)


def test_hashes_never_change():
    """Saved sketches depend on these bits, on every instruction set."""
    items = [*range(-500, 500), *(f"é{n}" * (n % 20) for n in range(500)), b"k", 0.5, (1, "a")]
    items += [*("x" * n for n in range(50)), 2**63, 2**70 + 1, np.datetime64("2020-01-01")]
    digest = sha256()
    for sketch in ALL:
        for name, value in state(copy.copy(sketch).fit(items)).items():
            digest.update(f"{name}{value}".encode())
    assert digest.hexdigest()[:16] == "7721829ea382bbfa"


@pytest.mark.process
def test_a_saved_filter_answers_alike_in_another_process(tmp_path):
    seen = BloomFilter(100)
    for item in (b"k1", "k2", 3):
        seen.add(item)
    pyminer.save(seen, tmp_path / "seen")
    script = (
        "import pyminer, sys; seen = pyminer.load(sys.argv[1]);"
        "print([item in seen for item in (b'k1', 'k2', 3, 'k1')])"
    )
    oldest = pyminer._native.AVAILABLE_ISAS[-1]
    environment = os.environ | {"PYTHONHASHSEED": "99", "PYMINER_ISA": oldest}
    command = [sys.executable, "-c", script, tmp_path / "seen"]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout
    assert printed == "[True, True, True, False]\n"
