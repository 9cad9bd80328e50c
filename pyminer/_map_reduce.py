"""Map, group by key, and reduce, with the user's own Python functions, on any engine."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import islice
from numbers import Number
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa

from pyminer import _arrow, _config, _monitor, engines
from pyminer._labels import as_column, encode, object_array
from pyminer._native.objects import plain
from pyminer._tables import Table, backend_of, make_table
from pyminer.data.records import read_records

Mapper: TypeAlias = Callable[[Any], Iterable[tuple[Hashable, Any]] | None]
Reducer: TypeAlias = Callable[[Any, list[Any]], Any]
Groups: TypeAlias = dict[Any, list[Any]]


def map_reduce(
    data: Any, mapper: Mapper, reducer: Reducer, *, combiner: Reducer | None = None
) -> Table:
    """Return a table (key, value), sorted by key.

    Parameters
    ----------
    data
        An iterable of records; a frame, on this machine, Spark or Dask, whose records are dicts; or
        files. A record of CSV, JSON Lines or Parquet is a dict, and one of other text is a line.
    mapper
        `mapper(record)` yields (key, value) pairs.
    reducer
        `reducer(key, values)` returns one value. The values come in no promised order.
    combiner
        Like the reducer, but applied to parts of a key's values before they move, any number of
        times. It must not change the reducer's result.

    Examples
    --------
    >>> def words(line):
    ...     return ((word, 1) for word in line.split())
    >>> def total(word, counts):
    ...     return sum(counts)
    >>> map_reduce(["to be", "or not to be"], words, total, combiner=total)
       key  value
    0   be      2
    1  not      1
    2   or      1
    3   to      2
    """
    for name, function in {
        "mapper": mapper,
        "reducer": reducer,
        "combiner": combiner or reducer,
    }.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, got {function!r}")

    def send(records: Iterable[Any]) -> Iterator[pa.RecordBatch]:
        return map(_as_batch, _map(records, mapper, combiner))

    def reduce(partition: engines.Partition) -> list[tuple[Any, Any]]:
        groups: Groups = defaultdict(list)
        for batch in partition:
            for blob in batch["values"].to_pylist():
                key, values = pickle.loads(blob)
                groups[key] += values
        return [(key, reducer(key, values)) for key, values in groups.items()]

    with _monitor.Monitor("map_reduce"):
        if engines.on_cluster(data):
            sent = engines.partitions_of(data).map_partitions(
                lambda partition: send(
                    record for batch in partition for record in batch.to_pylist()
                )
            )
            rows = sent.shuffle(["key"]).reduce(reduce, list.__iadd__)
        else:
            parts = _map(read_records(data), mapper, combiner)
            first = list(islice(parts, 2))
            if len(first) < 2:  # all pairs fit in memory, so none need be pickled
                rows = [
                    (key, reducer(key, values)) for part in first for key, values in part.items()
                ]
            else:
                spilled = engines.FilePartitions(lambda: map(_as_batch, _drain(first, parts)))
                rows = spilled.shuffle(["key"]).reduce(reduce, list.__iadd__)
    return _table(rows, backend_of(data))


def _map(records: Iterable[Any], mapper: Mapper, combiner: Reducer | None) -> Iterator[Groups]:
    """Yield the pairs grouped by key, whenever as many have come together as memory allows."""
    most_pairs = _config.memory_limit() // 1024
    groups: Groups = defaultdict(list)
    n_held = n_combined = 0
    for number, record in enumerate(records):
        for pair in mapper(record) or ():
            if (type(pair) is not tuple and not isinstance(pair, list | tuple)) or len(pair) != 2:
                raise TypeError(f"mapper must yield (key, value) pairs, got {pair!r:.80}")
            groups[pair[0]].append(pair[1])
            n_held += 1
        if combiner and n_held > min(4 * n_combined + 100_000, most_pairs):
            n_held = n_combined = _combine(groups, combiner)
        if 2 * n_combined > most_pairs or n_held > most_pairs:
            yield _merge_missing(groups)
            groups, n_held, n_combined = defaultdict(list), 0, 0
        if number % 4096 == 0:
            _monitor.report(0, 0)
    if combiner:
        _combine(groups, combiner)
    yield _merge_missing(groups)


def _combine(groups: Groups, combiner: Reducer) -> int:
    for key, values in groups.items():
        if len(values) > 1:
            values[:] = [combiner(key, values)]
    return len(groups)


def _merge_missing(groups: Groups) -> Groups:
    """NaN equals nothing, not even itself. As a key it means None, as it does in a frame."""
    for key in [key for key in groups if type(key) not in (str, int, tuple) and key is not None]:
        if plain(key) is None:
            groups[None] += groups.pop(key)
    return groups


def _drain(first: list[Groups], rest: Iterator[Groups]) -> Iterator[Groups]:
    while first:
        yield first.pop(0)
    yield from rest


def _as_batch(groups: Groups) -> pa.RecordBatch:
    keys = pa.array(map(_spelled, groups), _arrow.TEXT)
    return pa.record_batch(
        {"key": keys, "values": pa.array(map(pickle.dumps, groups.items()), _arrow.BINARY)}
    )


def _spelled(key: Any) -> str:
    """Text that equal keys share in every process, unlike their hash() or their pickle."""
    key = plain(key)
    if isinstance(key, str | bytes):
        return ascii(str.__str__(key) if isinstance(key, str) else key)
    if isinstance(key, tuple | frozenset):
        return " ".join(sorted(map(_spelled, key)))
    if isinstance(key, Number | timedelta):
        return str(hash(key))  # 1, 1.0 and Decimal(1) are one key
    if isinstance(key, datetime):
        return str(key.timestamp() if key.tzinfo else key.isoformat())
    # Other objects go by their class, which is right, though all of one class then meet in one place.
    return str(key) if isinstance(key, date | UUID) else type(key).__name__


def _table(rows: list[tuple[Any, Any]], backend: str) -> Table:
    keys = as_column([key for key, _ in rows])
    order = encode(keys)[0].argsort()
    values = [rows[at][1] for at in order.tolist()]
    kinds = {type(value.item() if isinstance(value, np.generic) else value) for value in values}
    if kinds in ({float}, {bool}):
        column = np.array(values)
    else:
        column = as_column(values) if kinds <= {int, str} else object_array(values)
    return make_table({"key": keys.take(order), "value": column}, backend)
