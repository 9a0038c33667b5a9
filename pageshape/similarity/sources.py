"""Similarity from tag classes, tag frequencies and queries (Tombros and Ali 2005, section 3.1)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from pageshape.errors import UsageError
from pageshape.features.arrays import Array, Floats, Ints
from pageshape.features.page import PageFeatures
from pageshape.features.tags import CLASS_TAGS, TAG_CLASSES, TAGS, tag_set
from pageshape.features.words import STOP, split, to_terms
from pageshape.similarity import layout, tfda

TAG_GROUPS = {
    **{f"tags-{name}": [name] for name in CLASS_TAGS},
    "tags-a": ["anchor", "list", "table", "image"],
    "tags-b": ["title", "heading", "font"],
}
SOURCES = ("layout", *TAG_CLASSES, "tags", *TAG_GROUPS, "query", "query-product")


def tag_similarity(first: Floats, second: Floats) -> Floats:
    """Equation 1, for frequencies from 0 to 1. A tag's weight follows its share of both pages.

    >>> float(tag_similarity(np.array([0.5, 0.0]), np.array([0.0, 0.5])))
    0.75
    """
    return 1 - tfda.distance(first, second, tfda.normalised(first + second))


def query_similarity(common: Floats, query: Floats) -> float:
    """Equation 2: the cosine between the query and the terms that two pages have in common.

    >>> query_similarity(np.array([3.0, 4.0]), np.array([1.0, 0.0]))
    0.6
    """
    length = float(np.linalg.norm(common) * np.linalg.norm(query))
    return float(common @ query) / length if length else 0.0


def class_terms(page: PageFeatures, name: str) -> tuple[Ints, Ints]:
    """A tag class's terms and counts. An anchor term is tied to the page that it links to."""
    if name != "anchor":
        terms, counts = page.terms.field(name)
        return terms[terms & STOP == 0], counts[terms & STOP == 0]
    anchors = page.anchors
    sizes = anchors.lengths[anchors.groups]
    shift = (np.cumsum(anchors.lengths) - anchors.lengths)[anchors.groups] - (np.cumsum(sizes) - sizes)
    terms = page.terms.terms[anchors.terms[np.arange(sizes.sum()) + np.repeat(shift, sizes)]]
    return np.unique(np.repeat(anchors.targets, sizes) << 20 | terms, return_counts=True)


class _Index:
    """One tag class of every page as unit tf-idf vectors."""

    def __init__(self, pages: Sequence[PageFeatures], name: str) -> None:
        terms, counts = zip(*(class_terms(page, name) for page in pages), strict=True)
        self.size = len(pages)
        self.owners = np.repeat(np.arange(self.size), list(map(len, terms)))
        self.vocabulary, self.columns, seen = np.unique(
            np.concatenate(terms), return_inverse=True, return_counts=True
        )
        self.idf = np.log((1 + self.size) / (1 + seen)) + 1
        values = (1 + np.log(np.concatenate(counts))) * self.idf[self.columns]
        self.values = values / np.sqrt(self.total(values**2))[self.owners]

    def total(self, values: Array) -> Floats:
        return np.bincount(self.owners, values, self.size).astype(float)

    def dense(self, page: int) -> Floats:
        vector, own = np.zeros(len(self.vocabulary)), self.owners == page
        vector[self.columns[own]] = self.values[own]
        return vector


class Collection:
    """Pages that are compared with one another, and that supply the idf."""

    def __init__(self, pages: Sequence[PageFeatures]) -> None:
        self.pages = pages
        self._indexes: dict[str, _Index] = {}

    def mixed(
        self, page: int, weights: Mapping[str, float], query: str = "", layouts: Floats | None = None
    ) -> Floats:
        """A linear mix of sources (section 4.2); the weights are scaled to sum to 1.

        `layouts` are the scores by layout, where more is known of the pages than their markup.
        """
        check_weights(weights, query)
        parts = [
            weight
            * (layouts if name == "layout" and layouts is not None else self.similarities(page, name, query))
            for name, weight in weights.items()
            if weight
        ]
        mixed: Floats = np.sum(parts, axis=0) / sum(weights.values())
        return mixed

    def similarities(self, page: int, source: str, query: str = "") -> Floats:
        """From one page to each page, between 0 and 1."""
        if source == "layout":
            return layout.similarities(self._layouts[page], self._layouts)
        if source == "tags":
            return tag_similarity(self._frequencies[page], self._frequencies)
        if source in TAG_GROUPS:
            columns = [self._frequencies[:, tag_set(CLASS_TAGS[name])] for name in TAG_GROUPS[source]]
            return np.mean([tag_similarity(part[page], part) for part in columns], axis=0)  # type: ignore[no-any-return]
        if source == "query":
            return self._by_query(page, query)
        if source == "query-product":  # equation 3, as a product
            return self._by_query(page, query) * self.similarities(page, "content")
        index = self._index(source)
        return np.minimum(index.total(index.dense(page)[index.columns] * index.values), 1.0)

    def _by_query(self, page: int, query: str) -> Floats:
        """Equation 2 for all pages at once. A common term weighs the geometric mean of its two weights."""
        index = self._index("content")
        asked = to_terms(split(query.replace("\x00", " ")), self.pages[page].language)
        vector = np.isin(index.vocabulary, asked) * index.idf
        common = np.sqrt(index.dense(page)[index.columns] * index.values)
        lengths = np.sqrt(index.total(common**2)) * np.linalg.norm(vector)
        cosines: Floats = index.total(common * vector[index.columns]) / np.maximum(lengths, 1e-12)
        return np.minimum(cosines, 1.0)

    def _index(self, name: str) -> _Index:
        if name not in self._indexes:
            self._indexes[name] = _Index(self.pages, name)
        return self._indexes[name]

    @cached_property
    def _layouts(self) -> list[Array]:
        return [layout.shingles(page.skeleton) for page in self.pages]

    @cached_property
    def _frequencies(self) -> Floats:
        return np.array([page.skeleton.frequencies for page in self.pages]).reshape(-1, len(TAGS)) / 100


def check_weights(weights: Mapping[str, float], query: str) -> None:
    for name, weight in weights.items():
        if name not in SOURCES or not 0 <= weight < 1e9:
            raise UsageError(f"{name}={weight}: weights are 0 or more, for {', '.join(SOURCES)}")
        if weight and name.startswith("query") and not query.strip():
            raise UsageError(f"the {name} source needs a query")
    if not any(weights.values()):
        raise UsageError("at least one source needs a weight above 0")
