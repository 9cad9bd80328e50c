"""The five metrics: how each plans and builds its native index."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from scipy.special import erf

from pyminer._native import similarity as native
from pyminer._types import Floats
from pyminer.similarity import _inputs
from pyminer.similarity._items import Items
from pyminer.similarity._planning import (
    MOST_BANDS,
    SCAN,
    Chances,
    Costs,
    Option,
    Plan,
    banded_options,
    cheapest,
    probing_options,
)
from pyminer.similarity.curves import MOST_HASHES, MOST_ROWS, all_agree, bands_needed, minhash_bands

NO_KEYS = np.empty(0, np.uint32)
_FEWEST_HASHED = 64


@dataclass(frozen=True)
class Metric(ABC):
    radius: float
    recall: float
    bands: int | None
    rows: int | None
    seed: int
    width: int = 0  # of vectors, or of codes in bits

    farthest: ClassVar[float] = math.inf
    is_whole: ClassVar[bool] = False
    dtypes: ClassVar[tuple[Any, ...]] = (np.int64,)
    reader: ClassVar[_inputs.Reader]

    @abstractmethod
    def build(self, items: Items, plan: Plan) -> native.Index: ...

    @abstractmethod
    def costs(self, length: float) -> Costs: ...

    def chance(self, distance: Any) -> Any:
        """That one hash agrees."""
        raise NotImplementedError

    def plan(self, items: Items, n_queries: float) -> Plan:
        if self.bands or self.rows:
            return self._given_plan() if items.size else SCAN
        if items.size < _FEWEST_HASHED or self.radius >= self.farthest:
            return SCAN
        return cheapest(self._options(items), self.costs(items.mean_length), items.size, n_queries)

    def _band_chance(self, chance: Any, rows: int) -> Any:
        return chance**rows

    def _bands_for(self, rows: int, most: int) -> int | None:
        return bands_needed(self._band_chance(self.chance(self.radius), rows), self.recall, most)

    def _plans(self, most_bands: int = MOST_BANDS) -> Iterator[Plan]:
        for rows in range(1, MOST_ROWS + 1):
            if (bands := self._bands_for(rows, most_bands)) is None:
                return
            yield Plan(bands, rows)

    def _given_plan(self) -> Plan:
        bands, rows = self.bands, self.rows
        if rows is None:
            rows = max((plan.rows for plan in self._plans(bands or 1)), default=None)
        elif bands is None:
            bands = self._bands_for(rows, MOST_HASHES // rows)
        if bands is None or rows is None:
            raise ValueError(
                f"recall={self.recall} cannot be reached with bands={self.bands} and rows={self.rows}"
            )
        if bands * rows > MOST_HASHES:
            raise ValueError(f"bands times rows must be at most {MOST_HASHES:,}")
        return Plan(bands, rows)

    def _sample(self, items: Items, size: float) -> Items:
        random = np.random.default_rng(self.seed)
        return items.take(random.choice(items.size, min(int(size), items.size), replace=False))

    def _sampled_chances(self, items: Items) -> Chances:
        sample = self._sample(items, np.clip(math.sqrt(items.size / 2), 16, 256))
        distances = replace(self, radius=self.farthest).build(sample, SCAN).join()[2]
        chances = np.zeros(
            math.comb(sample.size, 2)
        )  # empty sets and zero vectors give no distance
        chances[: len(distances)] = self.chance(distances)
        return Chances.of(chances, self.chance(self.radius))

    def _options(self, items: Items) -> Iterable[Option]:
        return banded_options(self._plans(), self._sampled_chances(items), self._band_chance)


class Jaccard(Metric):
    farthest = 1.0
    reader = _inputs.Sets()

    def build(self, items: Items, plan: Plan) -> native.Index:
        if plan.bands and not plan.rows:
            return native.prefix_index(items, self.radius, False)
        return native.minhash_index(items, self.radius, False, *plan[:2], self.seed, NO_KEYS)

    def costs(self, length: float) -> Costs:
        return Costs(0.5 + 0.01 * length, 100 + 1.5 * length, 15 + length)

    def chance(self, distance: Any) -> Any:
        return 1 - distance

    def _bands_for(self, rows: int, most: int) -> int | None:
        return minhash_bands(1 - self.radius, rows, self.recall, most)

    def _options(self, items: Items) -> Iterable[Option]:
        return list(super()._options(items)) or [Option(Plan(1, 0), 0, 1)]


class Cosine(Metric):
    """A query may look up many keys in each band: as many as it takes to reach the recall."""

    farthest = 2.0
    dtypes = (np.float32, np.float64)
    reader = _inputs.Vectors()

    def build(self, items: Items, plan: Plan) -> native.Index:
        recall = 0 if (self.bands and self.rows) or not self._can_probe else self.recall
        cells = self._cells(items, plan)
        return native.vector_index(
            items, self.width, self.radius, recall, *plan[:2], *cells, self.seed
        )

    def costs(self, length: float) -> Costs:
        return Costs(0.25, 20 + 0.25 * length, 4 + 0.06 * length, probe=70)

    def chance(self, distance: Any) -> Any:
        return 1 - np.arccos(1 - distance) / np.pi

    @property
    def _can_probe(self) -> bool:
        return 0 < self.radius < 0.9

    def _cells(self, items: Items, plan: Plan) -> tuple[float, bool]:
        """The size of a cell, and whether placing a vector in one takes float64."""
        return 0, False

    def _band_chance(self, chance: Any, rows: int) -> Any:
        # The projections of one rotation are orthogonal, and so not quite independent.
        return (1 if self.radius == 0 else 0.95) * chance**rows

    def _options(self, items: Items) -> Iterable[Option]:
        if not self._can_probe:
            return super()._options(items)
        return probing_options(self._sampled_chances(items), self.chance(self.radius), self.recall)


class Euclidean(Cosine):
    farthest = math.inf
    _CELL_RADII = 4

    def chance(self, distance: Any) -> Any:
        cell = max(self._CELL_RADII * min(self.radius, 1e150), 1e-150)
        ratio = np.maximum(cell / np.maximum(distance, 1e-20 * cell), 1e-20)
        return erf(ratio / 2**0.5) + np.expm1(-(ratio**2) / 2) * (2 / np.pi) ** 0.5 / ratio

    @property
    def _can_probe(self) -> bool:
        return self.radius > 0

    def _cells(self, items: Items, plan: Plan) -> tuple[float, bool]:
        reach = 0.0  # no projection is larger
        if plan.bands:
            reach = (
                native.largest_magnitude(items.values, items.values[:0].copy()) * self.width**0.5
            )
        # Cells too fine for the floats would part close vectors. Wider ones only add candidates.
        cell = max(self._CELL_RADII * self.radius, 1e-12 * reach, 1e-300)
        return cell, reach > 1e4 * cell


class Hamming(Metric):
    is_whole = True
    reader = _inputs.Bits()

    def build(self, items: Items, plan: Plan) -> native.Index:
        n_words = -(-self.width // 64)
        random = np.random.default_rng(self.seed)
        bits = np.zeros((plan.bands, 64 * n_words), bool)
        if plan.blocks:
            blocks = random.permutation(self.width) % plan.blocks
            left_out = combinations(range(plan.blocks), int(self.radius))
            for mask, unused in zip(bits, left_out, strict=True):
                mask[: self.width] = ~np.isin(blocks, unused)
        else:
            for mask in bits:
                mask[random.permutation(self.width)[: plan.rows]] = True
        masks = np.packbits(bits, axis=1).view(np.uint64)
        return native.hamming_index(items, n_words, self.radius, masks)

    def costs(self, length: float) -> Costs:
        return Costs(0.01, 8 + length, 0.5 + 0.5 * length)

    def chance(self, distance: Any) -> Any:
        return 1 - np.floor(np.minimum(distance, self.width)) / self.width

    def _band_chance(self, chance: Any, rows: int) -> Floats:
        return all_agree(chance, min(rows, self.width), self.width)

    def _plans(self, most_bands: int = MOST_BANDS) -> Iterator[Plan]:
        yield from super()._plans(most_bands)
        # With more blocks than wrong bits, some choice of blocks is free of them: none is missed.
        radius = int(min(self.radius, self.width))
        for blocks in range(radius + 1, min(self.width, 2 * radius + 1) + 1):
            if self.bands is None and (bands := math.comb(blocks, radius)) <= most_bands:
                yield Plan(bands, self.width * (blocks - radius) // blocks, blocks)
            else:
                return


class Edit(Metric):
    is_whole = True
    dtypes = (np.int32,)
    reader = _inputs.Texts()
    _MOST_PROBED_RADIUS = 24  # probes grow with the cube of the radius

    def build(self, items: Items, plan: Plan) -> native.Index:
        return native.edit_index(items, self.radius, plan.bands)

    def costs(self, length: float) -> Costs:
        # Long strings have all the characters, and so pass the quick test on those.
        measuring = min(length / 30, 1) ** 3 * (10 + 5 * min(self.radius, length) ** 2)
        return Costs(0, 4 + measuring, 1.5 + measuring)

    def _given_plan(self) -> Plan:
        if self.rows is not None:
            raise ValueError("rows does not apply to metric='edit', whose bands are pieces of text")
        if not self.bands or self.bands <= self.radius or self.radius > self._MOST_PROBED_RADIUS:
            raise ValueError(
                f"bands must be above the radius for metric='edit', and the radius at most "
                f"{self._MOST_PROBED_RADIUS}"
            )
        return Plan(self.bands)

    def _options(self, items: Items) -> Iterator[Option]:
        if self.radius > self._MOST_PROBED_RADIUS:
            return
        sample = self._sample(items, np.clip(items.size / 16, _FEWEST_HASHED, 2500))
        n_queries = min(sample.size // 4, 200)
        queries, held = map(sample.take, np.split(np.arange(sample.size), [n_queries]))
        radius = int(self.radius)
        for n_spare in (0, 1, radius + 1, 2 * radius + 2, 4 * radius + 4):
            plan = Plan(radius + 1 + n_spare)
            n_probes, n_found = self.build(held, plan).workload(queries)
            all_probes = n_probes / n_queries * plan.bands / (radius + 1)
            yield Option(plan, n_found / n_queries / held.size, all_probes)
            if n_found == 0:
                return


METRICS: dict[str, type[Metric]] = {
    kind.__name__.lower(): kind for kind in (Jaccard, Cosine, Euclidean, Hamming, Edit)
}
