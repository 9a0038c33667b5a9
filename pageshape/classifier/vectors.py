"""Features to the two sparse vectors that the learner sees: structure and content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pageshape.features import signals
from pageshape.features.arrays import TERM_MASK, Array, Floats, Ints, hash_ints, hash_text
from pageshape.features.page import PageFeatures
from pageshape.features.tags import TAGS
from pageshape.features.text import LEARNED_FIELDS

# Each block is scaled to this squared length. Structure comes first.
STRUCTURE_BLOCKS = {"nesting": 0.7, "main_names": 1.0, "names": 0.8, "declared": 0.5}
CONTENT_BLOCKS = {
    "content": 1.0,
    "main": 1.0,
    "lead": 1.5,
    "heading": 0.3,
    "control": 1.0,
    "phrases": 1.0,
    "links": 0.5,
    "url": 0.9,
    "url_grams": 0.4,
}
BLOCKS = {**STRUCTURE_BLOCKS, **CONTENT_BLOCKS}
MEASURES_LENGTH = 1.3
N_COMPONENTS = 384  # random Fourier features: they let a linear learner bend around the measures
COMPONENTS_LENGTH = 1.5
_BIAS = 0.55
_BLOCK_LENGTHS = np.sqrt(list(BLOCKS.values()))
_FIRST_URL_BLOCK = list(BLOCKS).index("url")
_ALL_TERMS_UNTIL = 50  # pages; after that a term must have been seen twice to be learned
_SPACE = TERM_MASK + 1


@dataclass(frozen=True, eq=False)
class Example:
    """A page as the learner reads it, before any scaling that depends on other pages."""

    ids: Array  # in block order
    counts: Array  # sublinear
    blocks: Array
    measures: tuple[str, ...]
    values: Floats
    frequencies: Floats
    language: str = ""

    def without_url(self) -> Example:
        end = int(np.searchsorted(self.blocks, _FIRST_URL_BLOCK))
        return replace(self, ids=self.ids[:end], counts=self.counts[:end], blocks=self.blocks[:end])


@dataclass(frozen=True, eq=False)
class Vector:
    ids: Array
    rows: Array
    values: Array
    kept: Array  # which of the example's terms these are; the dense entries follow them


def term_ids(block: str, terms: Array) -> Ints:
    return hash_ints(terms, list(BLOCKS).index(block)) & TERM_MASK


def to_example(x: Example | PageFeatures | Mapping[Any, float]) -> Example:
    """A plain mapping of numbers, as river's data sets give, is read as layout measures."""
    if isinstance(x, Example):
        return x
    if not isinstance(x, PageFeatures):
        named = dict(sorted((str(name), float(value)) for name, value in x.items()))
        none = np.zeros(0, np.int64)
        values = np.array(list(named.values()))
        return Example(none, none, none, tuple(named), values, np.zeros(len(TAGS)))
    tags = x.skeleton.tags
    tokens = signals.url_tokens(x.url)
    path = f"/{x.url.split('/', 3)[-1][:100].lower()}$" if tokens else ""
    bags = {
        **x.bags,
        **{name: x.terms.field(name) for name in LEARNED_FIELDS},
        "nesting": signals.bag(tags[x.skeleton.parents] * 256 + tags),
        "url": signals.bag_of(tokens),
        "url_grams": signals.bag_of(path[i : i + 4] for i in range(len(path) - 3)),
    }
    terms, counts = zip(*(bags[name] for name in BLOCKS), strict=True)
    blocks = np.repeat(np.arange(len(BLOCKS), dtype=np.int8), list(map(len, terms)))
    ids = (hash_ints(np.concatenate(terms), blocks) & TERM_MASK).astype(np.int32)
    names = tuple(x.measures)
    raw = np.fromiter(x.measures.values(), float)
    values = np.where(_is_share(names), 4 * np.sqrt(raw), np.log1p(raw))
    sublinear = 1 + np.log(np.concatenate(counts), dtype=np.float32)
    return Example(ids, sublinear, blocks, names, values, x.skeleton.frequencies, x.language)


@lru_cache(maxsize=8)
def _is_share(names: tuple[str, ...]) -> Array:
    return np.array([name.endswith(("share", "density")) for name in names])


@lru_cache(maxsize=8)
def _dense_layout(names: tuple[str, ...]) -> tuple[Ints, Array, Array]:
    """Ids for the measures, waves and bias; and the waves, derived from the names by hashing."""
    seeds = np.array([hash_text(name) for name in names], np.int64)
    waves = np.arange(N_COMPONENTS)
    directions = (hash_ints(seeds[:, None], waves * 7919) & 1) * 2.0 - 1
    ids = (
        np.concatenate((hash_ints(seeds, 101), hash_ints(waves, 102), hash_ints(np.zeros(1), 103)))
        & TERM_MASK
    )
    return ids, directions * np.sqrt(2), hash_ints(waves, 104) * (2 * np.pi / 2**31)


CONTENT_BIAS = hash_ints(np.zeros(1), 105) & TERM_MASK


class Vocabulary:
    """Document frequencies and measure scales, learned online, and a table row for each term."""

    def __init__(self) -> None:
        self.pages = 0
        self.size = 1  # row 0 stands for every term that has none
        self.row = np.zeros(_SPACE, np.int32)
        self.seen = np.zeros(_SPACE, np.int32)
        self.scales: dict[str, list[float]] = {}  # count, mean, squared deviations
        self.languages: Counter[str] = Counter()
        self._scaling: tuple[tuple[str, ...], Floats, Floats] | None = None

    def observe(self, example: Example) -> None:
        self.pages += 1
        self.languages[example.language] += 1
        self.seen[example.ids] += 1
        common = self.seen[example.ids] >= (1 if self.pages <= _ALL_TERMS_UNTIL else 2)
        ids = np.concatenate((example.ids[common], _dense_layout(example.measures)[0], CONTENT_BIAS))
        self.assign_rows(np.unique(ids[self.row[ids] == 0]))
        for name, value in zip(example.measures, example.values.tolist(), strict=True):
            count, mean, squares = self.scales.get(name, (0, 0.0, 0.0))
            moved = mean + (value - mean) / (count + 1)
            self.scales[name] = [count + 1, moved, squares + (value - mean) * (value - moved)]
        self._scaling = None

    def assign_rows(self, ids: Array) -> None:
        self.row[ids] = np.arange(self.size, self.size + len(ids))
        self.size += len(ids)

    def is_foreign(self, language: str) -> bool:
        """Whether too few pages were in this language for its words to be trusted."""
        return bool(language) and self.languages[language] < min(0.1 * self.pages, 300)

    def dense_ids(self) -> Ints:
        return np.concatenate((_dense_layout(tuple(self.scales))[0], CONTENT_BIAS))

    def idf(self, ids: Array) -> Floats:
        weights: Floats = np.log((1 + self.pages) / (1 + self.seen[ids])) + 1
        return weights

    def standardised(self, example: Example) -> Floats:
        if self._scaling is None or self._scaling[0] != example.measures:
            known = [self.scales.get(name, (1, 0.0, np.inf)) for name in example.measures]
            count, mean, squares = np.array(known, float).reshape(-1, 3).T
            # The pseudo-count keeps a measure that has barely varied from counting for too much.
            self._scaling = (example.measures, mean, np.sqrt((squares + 0.1) / count))
        scores: Floats = np.clip((example.values - self._scaling[1]) / self._scaling[2], -3, 3)
        return scores

    def vectors(self, example: Example) -> tuple[Vector, Vector]:
        rows = self.row[example.ids]
        kept = np.flatnonzero(rows)
        blocks = example.blocks[kept]
        values = example.counts[kept] * self.idf(example.ids[kept])
        lengths = np.sqrt(np.bincount(blocks, values**2, len(BLOCKS))) + 1e-12
        values *= (_BLOCK_LENGTHS / lengths)[blocks]

        ids, directions, phases = _dense_layout(example.measures)
        scores = self.standardised(example) / np.sqrt(max(1, len(example.measures)))
        waves = np.cos(scores @ directions + phases) * np.sqrt(2 * COMPONENTS_LENGTH / N_COMPONENTS)
        dense = (scores * np.sqrt(MEASURES_LENGTH), waves, [_BIAS])
        cut = int(np.searchsorted(blocks, len(STRUCTURE_BLOCKS)))

        def vector(part: slice, more_ids: Array, *more: Any) -> Vector:
            all_rows = np.concatenate((rows[kept[part]], self.row[more_ids]), dtype=np.intp)
            all_values = np.concatenate((values[part], *more), dtype=np.float32)
            all_ids = np.concatenate((example.ids[kept[part]], more_ids))
            return Vector(all_ids, all_rows, all_values * (all_rows > 0), kept[part])

        return vector(slice(cut), ids, *dense), vector(slice(cut, None), CONTENT_BIAS, [_BIAS])
