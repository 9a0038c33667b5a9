"""Features to the two sparse vectors that the learner sees: structure and content."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pageshape.classifier.profiles import TagCounts
from pageshape.core import urls
from pageshape.features.arrays import TERM_MASK, Array, Floats, Ints, hash_ints, hash_text, places_of
from pageshape.features.blocks import BLOCKS, Block, Half
from pageshape.features.declarations import Transform
from pageshape.features.measures import MEASURES
from pageshape.features.page import PageFeatures
from pageshape.features.signals import Bag, bags

# Squared lengths of the dense parts of the structure vector, beside the blocks' weights.
_MEASURES_WEIGHT = 1.3
_COMPONENTS_WEIGHT = 1.5
_BIAS = 0.55
_BANDS = 6  # into which each measure's range is cut
# Salts of the dense features. Those of the blocks count up from 0.
_MEASURE_SALT, _COMPONENT_SALT, _STRUCTURE_BIAS_SALT, _PHASE_SALT, _CONTENT_BIAS_SALT = range(101, 106)
_BAND_SALT = 106
_ALL_TERMS_UNTIL = 50  # pages; after that a term must have been seen twice to be learned
_SPACE = TERM_MASK + 1

_WEIGHTS = {block.name: block.weight for block in BLOCKS} | {"bands": 1.5}
# A few pages tell of their kind by their main text, their measures and what they call themselves, and hardly by
# their frame or metadata. Any block that is not named here counts in full.
_EMPHASIS = {
    **dict.fromkeys(("nesting", "declared", "content", "control"), 0.38),
    **dict.fromkeys(("lead", "phrases", "name", "url_end", "wrappers"), 0.8),
    **dict.fromkeys(("main_names", "url_grams", "cues", "url_cues", "measures"), 1.3),
    **dict.fromkeys(("main", "name_cues", "url_end_cues"), 1.8),
    "derived": 0.45,  # from the measures
}
_SALTS = np.array([block.salt for block in BLOCKS])
_POSITIONS = {block.name: place for place, block in enumerate(BLOCKS)}
IS_URL = np.array([block.is_url for block in BLOCKS])
_IS_TEXT = np.array([bool(block.field) for block in BLOCKS])
_STRUCTURE_BLOCKS = sum(block.half is Half.STRUCTURE for block in BLOCKS)
_NO_TERMS = np.zeros(0, np.int64)
_CONTENT_BIAS_ID = hash_ints(np.zeros(1), _CONTENT_BIAS_SALT) & TERM_MASK


@dataclass(frozen=True, eq=False)
class Example:
    """A page as the learner reads it, before any scaling that depends on other pages."""

    ids: Array  # of its terms, block by block
    counts: Array  # sublinear
    blocks: Array  # for each term, its block's position in BLOCKS
    measures: tuple[str, ...]
    values: Floats  # of the measures, transformed
    tags: TagCounts
    origin: str = ""  # empty for a file
    is_entry: bool = False  # of its site
    alone: Example | None = None  # if this is a page as read within its site, the same page without that

    @property
    def frequencies(self) -> Floats:
        return self.tags.frequencies

    @property
    def site(self) -> int:
        """A hash; 0 for a file."""
        return hash_text(urls.site_of(self.origin)) if self.origin else 0

    def without_url(self) -> Example:
        return replace(self.only(~IS_URL[self.blocks]), is_entry=False)

    def only(self, kept: Array) -> Example:
        """With these of its terms."""
        return replace(self, ids=self.ids[kept], counts=self.counts[kept], blocks=self.blocks[kept])

    def extended(self, more: Mapping[str, Array]) -> Example:
        """Return it with the terms of further content blocks, given by name."""
        ids, counts, blocks = _terms({_POSITIONS[name]: one for name, one in bags(more).items()})
        return replace(
            self,
            ids=np.concatenate((self.ids, ids)),
            counts=np.concatenate((self.counts, counts)),
            blocks=np.concatenate((self.blocks, blocks)),
        )


@dataclass(frozen=True, eq=False)
class Vector:
    ids: Array
    rows: Array
    values: Array
    kept: Array  # which of the example's terms these are; the dense entries follow them

    def text_part(self, example: Example) -> Vector:
        """Only the entries that are words of the page."""
        chosen = places_of(_IS_TEXT.take(example.blocks.take(self.kept)))
        return Vector(self.ids[chosen], self.rows[chosen], self.values[chosen], self.kept[chosen])


def term_ids(block: Block, terms: Array) -> Ints:
    return hash_ints(terms, block.salt) & TERM_MASK


def to_example(x: Example | PageFeatures | Mapping[Any, float]) -> Example:
    """A plain mapping of numbers, as river's data sets give, is read as layout measures."""
    if isinstance(x, Example):
        return x
    if not isinstance(x, PageFeatures):
        named = dict(sorted((str(name), float(value)) for name, value in x.items()))
        values = np.array(list(named.values()))
        return Example(_NO_TERMS, _NO_TERMS, _NO_TERMS, tuple(named), values, TagCounts())
    ids, sublinear, blocks = _terms(_bags(x))
    names = tuple(x.measures)
    raw = np.fromiter(x.measures.values(), float)
    values = np.where(_takes_root(names), 4 * np.sqrt(raw), np.log1p(raw))
    origin = urls.origin(x.url) if urls.is_web(x.url) else ""
    is_entry = bool(origin) and urls.is_entry(x.url)
    return Example(ids, sublinear, blocks, names, values, TagCounts.of(x.skeleton), origin, is_entry)


def _terms(by_block: Mapping[int, Bag]) -> tuple[Array, Array, Array]:
    """Return the ids, sublinear counts and blocks of these bags' terms. A key is a position in `BLOCKS`."""
    terms, counts = zip(*by_block.values(), strict=True)
    blocks = np.array(list(by_block), np.int8).repeat(list(map(len, terms)))
    ids = (hash_ints(np.concatenate(terms), _SALTS.take(blocks)) & TERM_MASK).astype(np.int32)
    return ids, 1 + np.log(np.concatenate(counts), dtype=np.float32), blocks


def _bags(page: PageFeatures) -> dict[int, Bag]:
    """Return the bags by their blocks' positions, in order. A block that was declared later than the page has none."""
    found = page.bags | bags({block.name: block.derive(page) for block in BLOCKS if block.derive})
    found |= {block.name: page.terms.field(block.field) for block in BLOCKS if block.field}
    return {place: found[block.name] for place, block in enumerate(BLOCKS) if block.name in found}


@lru_cache(maxsize=8)
def _takes_root(names: tuple[str, ...]) -> Array:
    return np.array([MEASURES[name].transform is Transform.SQRT for name in names])


@lru_cache(maxsize=8)
def _dense_layout(names: tuple[str, ...], n_components: int) -> tuple[Ints, Array, Array]:
    """The ids of the measures, the components and the bias; and the components' directions and phases.

    All are hashed from the measures' names, so a new measure leaves the others' as they were.
    """
    seeds = np.array([hash_text(name) for name in names], np.int64)
    components = np.arange(n_components)
    signs = (hash_ints(seeds[:, None], components * 7919) & 1) * 2.0 - 1
    phases = hash_ints(components, _PHASE_SALT) * (2 * np.pi / 2**31)
    ids = (
        hash_ints(seeds, _MEASURE_SALT),
        hash_ints(components, _COMPONENT_SALT),
        hash_ints(np.zeros(1), _STRUCTURE_BIAS_SALT),
    )
    return np.concatenate(ids) & TERM_MASK, signs * np.sqrt(2), phases


@lru_cache(maxsize=8)
def _band_ids(names: tuple[str, ...]) -> Ints:
    """A row for each measure."""
    seeds = hash_ints(np.array([hash_text(name) for name in names], np.int64), _BAND_SALT)
    return hash_ints(seeds[:, None], np.arange(_BANDS)) & TERM_MASK


class Vocabulary:
    """Document frequencies and measure scales, learned online, and a table row for each term.

    `emphasis` multiplies each block in the model's sketches. `block_weights` names the blocks that the model was
    trained with. It ignores any declared since, whose terms would only collide with those that it knows. The terms of
    a block of weight 0 are only counted.
    """

    def __init__(
        self,
        n_components: int,
        block_weights: Mapping[str, float] | None = None,
        emphasis: Mapping[str, float] | None = None,
    ) -> None:
        self.n_components = n_components
        self.emphasis = dict(emphasis or _EMPHASIS)
        self.block_weights = dict(block_weights or _WEIGHTS)
        self._lengths = np.sqrt([self.block_weights.get(block.name, 0.0) for block in BLOCKS])
        self._is_counted = np.array([block.name in self.block_weights for block in BLOCKS])
        self.pages = 0
        self.size = 1  # row 0 stands for every term that has none
        self.row = np.zeros(_SPACE, np.int32)
        self.seen = np.zeros(_SPACE, np.int32)
        self.scales: dict[str, list[float]] = {}  # count, mean, squared deviations
        self._scaling: tuple[tuple[str, ...], Floats, Floats] | None = None

    def observe(self, example: Example) -> None:
        self.pages += 1
        self.seen[example.ids[self._is_counted[example.blocks]]] += 1
        terms = example.ids[self._lengths[example.blocks] > 0]
        common = self.seen[terms] >= (1 if self.pages <= _ALL_TERMS_UNTIL else 2)
        ids = np.concatenate((terms[common], self.dense_ids(example.measures)))
        self.assign_rows(np.unique(ids[self.row[ids] == 0]))
        for name, value in zip(example.measures, example.values.tolist(), strict=True):
            count, mean, squares = self.scales.get(name, (0, 0.0, 0.0))
            moved = mean + (value - mean) / (count + 1)
            self.scales[name] = [count + 1, moved, squares + (value - mean) * (value - moved)]
        self._scaling = None

    def assign_rows(self, ids: Array) -> None:
        self.row[ids] = np.arange(self.size, self.size + len(ids))
        self.size += len(ids)

    def dense_ids(self, measures: tuple[str, ...]) -> Ints:
        ids = _dense_layout(measures, self.n_components)[0]
        return np.concatenate((ids, _band_ids(measures).ravel(), _CONTENT_BIAS_ID))

    def idf(self, ids: Array) -> Floats:
        weights: Floats = np.log((1 + self.pages) / (1 + self.seen.take(ids))) + 1
        return weights

    def standardised(self, example: Example) -> Floats:
        if self._scaling is None or self._scaling[0] != example.measures:
            known = [self.scales.get(name, (1, 0.0, np.inf)) for name in example.measures]
            count, mean, squares = np.array(known, float).reshape(-1, 3).T
            # The pseudo-count keeps a measure that has barely varied from counting for too much.
            self._scaling = (example.measures, mean, np.sqrt((squares + 0.1) / count))
        scores: Floats = ((example.values - self._scaling[1]) / self._scaling[2]).clip(-3, 3)
        return scores

    def weighted(self, example: Example, weights: Mapping[str, float]) -> tuple[Array, Floats]:
        """The ids and tf-idf of the terms of these blocks, known or not, with each block scaled to its weight."""
        wanted = np.sqrt([weights.get(block.name, 0.0) for block in BLOCKS])
        kept = places_of(wanted[example.blocks])
        return example.ids[kept], self._scaled(example, kept, wanted)

    def _scaled(self, example: Example, kept: Array, wanted: Floats) -> Floats:
        blocks = example.blocks.take(kept).astype(np.intp)
        values: Floats = example.counts[kept] * self.idf(example.ids[kept])
        values *= (wanted / (np.sqrt(np.bincount(blocks, values**2, len(BLOCKS))) + 1e-12)).take(blocks)
        return values

    def vectors(self, example: Example) -> tuple[Vector, Vector]:
        """The structure vector and the content vector: tf-idf, with each block scaled to its weight."""
        rows = self.row.take(example.ids)
        kept = places_of((rows > 0) & (self._lengths > 0).take(example.blocks))
        blocks, values = example.blocks[kept], self._scaled(example, kept, self._lengths)

        # Random Fourier features of the measures, and the band that each is in, let a linear learner bend.
        ids, directions, phases = _dense_layout(example.measures, self.n_components)
        standard, count = self.standardised(example), len(example.measures)
        scores = standard / np.sqrt(max(1, count))
        bands = _band_ids(example.measures)[np.arange(count), ((standard + 3) * _BANDS / 6.001).astype(int)]
        in_band = np.full(count, np.sqrt(self.block_weights.get("bands", 0) / max(1, count)))
        components = np.cos(scores @ directions + phases) * np.sqrt(
            2 * _COMPONENTS_WEIGHT / self.n_components
        )
        dense = (scores * np.sqrt(_MEASURES_WEIGHT), components, [_BIAS], in_band)
        cut = int(np.searchsorted(blocks, _STRUCTURE_BLOCKS))

        def vector(part: slice, more_ids: Array, *more: Any) -> Vector:
            all_rows = np.concatenate((rows[kept[part]], self.row[more_ids]), dtype=np.intp)
            all_values = np.concatenate((values[part], *more), dtype=np.float32)
            all_ids = np.concatenate((example.ids[kept[part]], more_ids))
            return Vector(all_ids, all_rows, all_values * (all_rows > 0), kept[part])

        structure = vector(slice(cut), np.concatenate((ids, bands)), *dense)
        return structure, vector(slice(cut, None), _CONTENT_BIAS_ID, [_BIAS])
