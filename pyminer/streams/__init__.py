"""Sketches: small summaries of a stream that answer one question within a stated error."""

from typing import TYPE_CHECKING

from pyminer._lazy import export_lazily

if TYPE_CHECKING:
    from pyminer.streams.ams import AMS as AMS
    from pyminer.streams.bloom import BloomFilter as BloomFilter
    from pyminer.streams.count_min import CountMin as CountMin
    from pyminer.streams.distinct import FlajoletMartin as FlajoletMartin
    from pyminer.streams.distinct import HyperLogLog as HyperLogLog
    from pyminer.streams.heavy_hitters import HeavyHitters as HeavyHitters

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "ams": ["AMS"],
        "bloom": ["BloomFilter"],
        "count_min": ["CountMin"],
        "distinct": ["FlajoletMartin", "HyperLogLog"],
        "heavy_hitters": ["HeavyHitters"],
    },
)
