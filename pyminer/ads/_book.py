"""Bids and budgets, from the user's tables."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyminer import _arrow
from pyminer._labels import Column, Labels, as_column, concatenate, encode
from pyminer._native.data import group
from pyminer._native.matching import first_seen
from pyminer._paths import names_files
from pyminer._tables import backend_of
from pyminer._types import Codes, Floats, Integers
from pyminer.ads._columns import Keys, find_columns, open_with_roles
from pyminer.data.cells import Field
from pyminer.data.files.options import FileOptions
from pyminer.data.tables import FrameTable, SourceTable

_LARGEST = 1e19


class Book(NamedTuple):
    """The bids on keyword k are offsets[k] to offsets[k + 1], in the order of their advertisers."""

    advertisers: Labels  # as they were first listed
    keywords: Labels
    offsets: Integers
    bidders: Codes
    amounts: Floats
    rates: Floats
    budgets: Floats
    has_rates: bool
    backend: str

    @property
    def bid_keywords(self) -> Integers:
        return np.repeat(np.arange(len(self.keywords)), np.diff(self.offsets))


def read_book(bids: Any, budgets: Any, keys: Keys, options: FileOptions) -> Book:
    table = _as_table(bids, options, keys, 3)
    positions = find_columns(table, keys, ["advertiser", "keyword", "bid"])
    if budgets is not None:
        positions.pop("budget", None)
    elif "budget" not in positions:
        raise TypeError("pass the budgets, or name their column among the bids with budget=")
    columns = _read(table, positions, optional="budget")
    if budgets is None:
        is_given = np.flatnonzero(~np.isnan(columns["budget"]))
        owners, limits = columns["advertiser"].take(is_given), columns["budget"][is_given]
    elif isinstance(budgets, Real | Decimal):
        owners = columns["advertiser"]
        limits = _read(FrameTable(["budget"], [[budgets]]), {"budget": 0})["budget"]
    else:
        owners, limits = _read_budgets(budgets, columns["advertiser"])

    n_bids = len(columns["advertiser"])
    codes, names = encode(concatenate([columns["advertiser"], owners]))
    listed = first_seen(codes, len(names))
    codes, advertisers = np.argsort(listed).astype(np.int32)[codes], Labels(names.take(listed))
    keyword_codes, keywords = encode(columns["keyword"])
    _, by_bidder = group(codes[:n_bids], np.arange(n_bids, dtype=np.int32), len(names))
    offsets, rows = group(keyword_codes[by_bidder], by_bidder, len(keywords))
    bidders = codes[rows]
    repeats = rows[1:][(np.diff(bidders) == 0) & (np.diff(keyword_codes[rows]) == 0)]
    if len(repeats):
        who, what = (
            advertisers.objects[codes[repeats[0]]],
            keywords.objects[keyword_codes[repeats[0]]],
        )
        raise ValueError(f"the advertiser {who!r} bids twice on {what!r}")
    rates = columns["ctr"][rows] if "ctr" in columns else np.ones(n_bids)
    return Book(
        advertisers,
        keywords,
        offsets,
        bidders,
        columns["bid"][rows],
        rates,
        _budget_of_each(advertisers, codes[n_bids:], limits),
        "ctr" in columns,
        backend_of(bids),
    )


def _as_table(data: Any, options: FileOptions, keys: Keys, width: int) -> SourceTable:
    if table := open_with_roles(data, options, keys):
        return table
    if isinstance(data, Mapping):
        return FrameTable(data.keys(), list(data.values()))
    return FrameTable.of_records(data, width)


def _read(table: SourceTable, positions: dict[str, int], optional: str = "") -> dict[str, Any]:
    """Return labels as columns, and amounts as arrays."""
    amounts = {role: at for role, at in positions.items() if role in ("bid", "ctr", "budget")}
    fields = {role: Field(at, "label", required=True) for role, at in positions.items()}
    fields |= {
        role: Field(at, "number", role != optional, minimum=0) for role, at in amounts.items()
    }
    columns = table.read(fields | {f"raw {role}": Field(at, "any") for role, at in amounts.items()})
    for role in amounts:
        raw = columns.pop(f"raw {role}")
        if isinstance(raw, pa.Array):
            is_inexact = raw.type == pa.float32() or pa.types.is_decimal(raw.type)
        else:
            is_inexact = any(isinstance(cell, Decimal) for cell in raw[:1])
            raw = pa.array(
                [None if cell is None else str(cell) for cell in raw] if is_inexact else []
            )
        if is_inexact:  # only its digits lead to the float64 that prints the same
            columns[role] = raw.cast(_arrow.TEXT)
        values = columns[role] = _arrow.to_numpy(columns[role].cast(pa.float64()))
        highest = 1 if role == "ctr" else _LARGEST
        if (too_high := values > highest).any():
            row = too_high.argmax()
            raise ValueError(
                f"a {role} must be at most {highest:g}, but row {row} has {values[row]:g}"
            )
    return columns


def _read_budgets(budgets: Any, bidders: Column) -> tuple[Column, Floats]:
    keys = dict.fromkeys(["advertiser", "budget"])
    if hasattr(budgets, "items") and getattr(budgets, "ndim", 1) == 1:
        pairs = list(budgets.items())
        amounts = budgets if hasattr(budgets, "dtype") else [amount for _, amount in pairs]
        table: SourceTable = FrameTable(keys, [as_column([who for who, _ in pairs]), amounts])
    else:
        are_texts = names_files(budgets) and _arrow.is_text(getattr(bidders, "type", pa.null()))
        table = _as_table(budgets, FileOptions(label_type=str if are_texts else None), keys, 2)
    columns = _read(table, find_columns(table, keys, list(keys)))
    return columns["advertiser"], columns["budget"]


def _budget_of_each(advertisers: Labels, owners: Codes, limits: Floats) -> Floats:
    budgets = np.full(len(advertisers), np.nan)
    budgets[owners] = limits
    if (differs := budgets[owners] != limits).any():
        who = advertisers.objects[owners[differs.argmax()]]
        raise ValueError(f"the advertiser {who!r} has two different budgets")
    if (lacks := np.isnan(budgets)).any():
        raise ValueError(f"the advertiser {advertisers.objects[lacks.argmax()]!r} has no budget")
    return budgets
