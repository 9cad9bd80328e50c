"""Sketches, from the same array or list to an answer. No peer reads an array, so they convert it."""

from collections import Counter, deque
from functools import cache, reduce

import abloom
import datasketches
import HLL
import numpy as np
import pytest

from pyminer.streams import BloomFilter, CountMin, HeavyHitters, HyperLogLog
from tests.support import basket_lists, reuters_bodies

EVEN = ["2M int64", "20k int64", "2M str", "20k str", "500k URLs"]
SKEWED = ["2M skewed int64", "retail int64", "2M skewed str", "Reuters str"]


@cache
def stream(name):
    random = np.random.default_rng(0)
    if name == "retail int64":
        return np.concatenate(basket_lists("retail"))
    if name == "Reuters str":
        return " ".join(reuters_bodies()).split()
    size = name.split()[0]
    n = int(size[:-1]) * {"k": 1000, "M": 10**6}[size[-1]]
    numbers = random.zipf(1.2, n) if "skewed" in name else random.integers(0, 10**9, n)
    if name.endswith("int64"):
        return numbers
    pattern = (
        "https://shop.example.org/catalogue/products/{}?from=search" if "URL" in name else "user-{}"
    )
    return [pattern.format(number) for number in numbers.tolist()]


@pytest.fixture
def race(race, name):
    """Small jobs run 100 times a round. One call would mostly time waking from the pause before it."""

    def repeated(job):
        return lambda: deque((job() for _ in range(100)), 1)[0]

    def run(job, ours, peers, check, target):
        peers = {peer: repeated(call) for peer, call in peers.items()}
        race(f"{job}, 100 times", repeated(ours), peers, check, target)

    return run if name.startswith("20k") else race


def as_list(items):
    return items if isinstance(items, list) else items.tolist()


def feed(add, items):
    """The quickest loop in Python."""
    deque(map(add, as_list(items)), 0)


def aim(name):
    return 10 if name.endswith("int64") else 3


def new_ablooms(capacity):
    """By default it takes Python's hash, which a str caches, and then it cannot be saved."""
    return {
        "abloom": lambda: abloom.BloomFilter(capacity, 0.01),
        "abloom serializable": lambda: abloom.BloomFilter(capacity, 0.01, serializable=True),
    }


def compare_filters(ours, peers):
    strangers = list(range(-200_000, 0))
    theirs = peers["abloom"]
    rates = ours.query(strangers).mean(), np.mean([item in theirs for item in strangers])
    assert rates[0] < 0.011
    assert ours.nbytes < 1.03 * theirs.byte_count
    return (
        f"errors {rates[0]:.2%} and {rates[1]:.2%}; {ours.nbytes / theirs.byte_count:.2f}x the size"
    )


@pytest.mark.parametrize("name", [*EVEN, "20M int64"])
def test_bloom_build(race, name):
    items = stream(name)

    def build(new):
        seen = new()
        seen.update(as_list(items))
        return seen

    peers = {peer: lambda new=new: build(new) for peer, new in new_ablooms(len(items)).items()}
    job = f"`BloomFilter.fit`, {name}"
    race(job, lambda: BloomFilter(len(items)).fit(items), peers, compare_filters, aim(name))


@pytest.mark.parametrize("name", EVEN)
def test_bloom_query(race, name):
    items = stream(name)
    members = as_list(items[::2])
    ours, theirs = BloomFilter(len(members)).fit(members), abloom.BloomFilter(len(members), 0.01)
    theirs.update(members)

    def check(found, peers):
        assert found[::2].all()
        assert found.mean() < np.mean(peers["abloom"]) + 0.002

    peers = {"abloom": lambda: [item in theirs for item in as_list(items)]}
    race(f"`BloomFilter.query`, {name}", lambda: ours.query(items), peers, check, aim(name))


@pytest.mark.parametrize("name", [*EVEN, "Reuters str"])
def test_hyperloglog(race, name):
    items = stream(name)

    def by_datasketches():
        sketch = datasketches.hll_sketch(14, datasketches.HLL_8)
        feed(sketch.update, items)
        return sketch.get_estimate()

    def by_hll():
        sketch = HLL.HyperLogLog(14, sparse=False)
        feed(sketch.add, items)
        return sketch.cardinality()

    def check(estimate, peers):
        truth = len(set(as_list(items)))
        assert estimate == pytest.approx(truth, rel=0.025)
        errors = (f"{peer} {found / truth - 1:+.2%}" for peer, found in peers.items())
        return f"off by {estimate / truth - 1:+.2%}; {', '.join(errors)}"

    peers = {"datasketches": by_datasketches} | ({"HLL": by_hll} if isinstance(items, list) else {})
    job = f"`HyperLogLog`, {name}"
    race(job, lambda: HyperLogLog().fit(items).estimate(), peers, check, aim(name))


@pytest.mark.parametrize("name", [*SKEWED, "20k int64"])
def test_count_min(race, name):
    items = stream(name)

    def by_datasketches():
        sketch = datasketches.count_min_sketch(5, 2719)
        feed(sketch.update, items)
        return sketch

    def check(sketch, peers):
        keys, counts = zip(*Counter(as_list(items)).most_common(5000), strict=True)
        ours = np.mean(sketch.query(keys) - counts)
        theirs = np.mean(np.subtract(list(map(peers["datasketches"].get_estimate, keys)), counts))
        assert ours < 1.05 * theirs
        return f"too high by {ours:.0f} and {theirs:.0f} on average"

    peers = {"datasketches": by_datasketches}
    race(f"`CountMin`, {name}", lambda: CountMin().fit(items), peers, check, aim(name))


@pytest.mark.parametrize("name", [*SKEWED, "2M int64"])
def test_heavy_hitters(race, name):
    items = stream(name)
    is_text = isinstance(items, list)

    def by_datasketches(kind):
        sketch = kind(13)  # 8,192 slots
        feed(sketch.update, items)
        return sketch.get_frequent_items(datasketches.NO_FALSE_NEGATIVES)[:100]

    def check(top, peers):
        truth = Counter(as_list(items))
        ours = max(count - truth[item] for item, count in top[["item", "count"]].to_numpy())
        theirs = max((row[1] - truth[row[0]] for row in peers["datasketches"]), default=np.inf)
        assert ours <= theirs
        return f"top counts off by {ours} and {theirs} at most"

    peers = {"datasketches": lambda: by_datasketches(datasketches.frequent_items_sketch)}
    if is_text:
        peers["datasketches strings"] = lambda: by_datasketches(
            datasketches.frequent_strings_sketch
        )
    race(f"`HeavyHitters`, {name}", lambda: HeavyHitters().fit(items).top(), peers, check, 3)


@pytest.mark.parametrize("name", ["2M int64", "2M str"])
@pytest.mark.parametrize("size", [1000, 20_000])
def test_bloom_in_small_batches(race, name, size):
    items = stream(name)
    batches = [items[start : start + size] for start in range(0, len(items), size)]

    def ours():
        return reduce(BloomFilter.partial_fit, batches, BloomFilter(len(items)))

    def by_abloom():
        seen = abloom.BloomFilter(len(items), 0.01)
        for batch in batches:
            seen.update(as_list(batch))
        return seen

    job = f"`BloomFilter.partial_fit`, {name}, {size:,} at a time"
    race(job, ours, {"abloom": by_abloom}, compare_filters, aim(name))


def own_copy(function):
    """CPython tunes a function's code to the types that it meets, so each contender gets its own."""
    return type(function)(function.__code__.replace(), function.__globals__)


def add_each(sketch, items):
    for item in items:
        sketch.add(item)
    return sketch


def count_found(seen, items):
    n_found = 0
    for item in items:
        if item in seen:
            n_found += 1
    return n_found


@pytest.mark.parametrize("name", ["2M int64", "20k int64", "2M str", "20k str"])
def test_one_add(race, name):
    items, add = as_list(stream(name)), own_copy(add_each)
    peers = {
        peer: lambda new=new: add_each(new(), items)
        for peer, new in new_ablooms(len(items)).items()
    }
    job = f"a loop of `add`, {name.removesuffix('64')}"
    race(job, lambda: add(BloomFilter(len(items)), items), peers, compare_filters, 1)


@pytest.mark.parametrize("share", [0.5, 1])
@pytest.mark.parametrize("name", ["2M int64", "20k int64", "2M str", "20k str"])
def test_one_lookup(race, name, share):
    items, count = as_list(stream(name)), own_copy(count_found)
    members = [items[at] for at in np.random.default_rng(1).permutation(len(items))]
    members = members[: int(share * len(items))]
    ours, theirs = BloomFilter(len(members)).fit(members), abloom.BloomFilter(len(members), 0.01)
    theirs.update(members)

    def check(n_found, peers):
        assert len(members) <= n_found < 1.01 * peers["abloom"]

    job = f"a loop of `in`, {name.removesuffix('64')}, {share:.0%} members"
    race(job, lambda: count(ours, items), {"abloom": lambda: count_found(theirs, items)}, check, 1)
