"""Reading a page within its site.

A sample of the site shows what is frame, which then counts for less; where the page stands among menus and URLs; and
what the links to it say. The pages that are most like it, once the frame is taken out, then have a say in its scores.
"""

from __future__ import annotations

import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pageshape.classifier import sketches
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.margins import joined
from pageshape.classifier.stacking import softmax
from pageshape.classifier.vectors import IS_URL, Example
from pageshape.core import urls
from pageshape.core.items import SiteLinks
from pageshape.features.arrays import Array, Floats, hash_text, hash_texts
from pageshape.features.blocks import BLOCKS
from pageshape.features.signals import step
from pageshape.features.words import split, to_terms

LEAST_PAGES, SAMPLE = 4, 40  # of a site
_FRAME_DISCOUNT = 0.85  # of a term's count, if every other page has it too
_ANCHOR_TEXTS = 8
_CONTENT = next(place for place, block in enumerate(BLOCKS) if block.name == "content")
_LIKE_PAGES_SAY = 0.55  # is added to a category's score if all the like pages are of it
_LIKENESS_TO_HALF_SAY = 0.2  # the sum of the squared cosines
_VOTE_SHARPNESS = 6.0
_WIDTH = 1024  # of the projection in which pages are compared


@dataclass(frozen=True)
class SitePage:
    url: str
    language: str
    example: Example
    links: SiteLinks


class Site:
    """What a sample of a site's pages has in common, and where those link."""

    def __init__(self, sample: Sequence[SitePage]) -> None:
        self._sample = {page.url for page in sample}
        keyed = np.concatenate([_keyed(page.example) for page in sample])
        self._terms, self._pages_with = np.unique(keyed, return_counts=True)
        common = self._terms[(self._pages_with > len(sample) / 2) & (self._terms >> 32 == _CONTENT)]
        self._words = common
        self._texts: dict[str, dict[str, None]] = defaultdict(dict)  # these are all by `urls.place_key`
        self._sources, self._in_menu, self._from_entry = Counter[str](), set[str](), set[str]()
        for page in sample:
            self._add_links(page)
        self._known = {*self._sources, *map(urls.place_key, self._sample)}
        self._children = Counter(key.rpartition("/")[0] for key in self._known)

    def _add_links(self, page: SitePage) -> None:
        own, targets = urls.place_key(page.url), set()
        for links, is_frame in ((page.links.frame, True), (page.links.own, False)):
            for key, text in ((urls.place_key(target), text) for target, text in links):
                if key != own:
                    targets.add(key)
                    self._texts[key][text] = None
                    if is_frame:
                        self._in_menu.add(key)
        self._sources.update(targets)
        if urls.is_entry(page.url):
            self._from_entry |= targets

    def example(self, page: SitePage) -> Example:
        """Return the page with its frame counting for less, and with what the site says of it."""
        alone, itself = page.example, page.url in self._sample
        keyed = _keyed(alone)
        places = np.searchsorted(self._terms[:-1], keyed)
        others = np.where(self._terms[places] == keyed, self._pages_with[places] - itself, 0).clip(0)
        shares = others * ~IS_URL[alone.blocks] / (len(self._sample) - itself)
        own = replace(
            alone, counts=(alone.counts * (1 - _FRAME_DISCOUNT * shares)).astype(np.float32), alone=alone
        )
        texts = sorted(self._texts.get(urls.place_key(page.url), ()), key=len)[:_ANCHOR_TEXTS]
        anchors = to_terms(split(" ".join(texts)), page.language)
        return own.extended(
            {"place": self._place(page, texts), "anchors": anchors, "site_words": self._words}
        )

    def _place(self, page: SitePage, texts: Sequence[str]) -> Array:
        key = urls.place_key(page.url)
        folder = key.rpartition("/")[0]
        targets = {urls.place_key(target) for target, _ in (*page.links.frame, *page.links.own)}
        linking = self._sources[key] / len(self._sample)
        facts = {
            "linked from": sum(linking > share for share in (0, 0.2, 0.6)),
            "in menu": key in self._in_menu,
            "from entry": key in self._from_entry,
            "children": step(self._children[key]),
            "siblings": (step(self._children[folder]), "/" in folder),
            "has parent": (folder in self._known, "/" in folder),
            "shortest anchor": min(6, *(len(text.split()) for text in texts if text), 6 if any(texts) else 0),
            "by picture": "" in texts,
            "own links": step(sum(self._sources[one] <= len(self._sample) / 2 for one in targets - {key})),
        }
        return hash_texts(f"{name} {value}" for name, value in facts.items())


def _keyed(example: Example) -> Array:
    """Return each term's id with its block above it, since ids of different blocks can collide."""
    return np.asarray(example.blocks.astype(np.int64) << 32 | example.ids)


class SiteReader:
    """Gives the margin scores of a site's pages. Lessons have no part in them, so they hold until a rebuild."""

    def __init__(self, model: PageClassifier, sample: Sequence[SitePage]) -> None:
        self._model, self._site = model, Site(sample)
        self._rows = {page.url: row for row, page in enumerate(sample)}
        self._scores, shapes = (np.array(part) for part in zip(*map(self._read, sample), strict=True))
        self._votes = softmax(_VOTE_SHARPNESS * joined(self._scores.transpose(1, 0, 2)))
        self._centre = shapes.mean(axis=0)
        self._shapes = _unit(shapes - self._centre)

    def scores(self, page: SitePage) -> Floats:
        """Return what `PageClassifier.score_one` takes as `in_site`."""
        others = np.ones(len(self._rows))
        if (row := self._rows.get(page.url)) is None:
            scores, shape = self._read(page)
            shape = _unit(shape - self._centre)
        else:
            scores, shape, others[row] = self._scores[row], self._shapes[row], 0
        likeness = others * (self._shapes @ shape).clip(0) ** 2
        votes = _LIKE_PAGES_SAY * likeness @ self._votes / (likeness.sum() + _LIKENESS_TO_HALF_SAY)
        return np.asarray(
            scores + votes - votes.max() / 2
        )  # so that agreeing guesses do not pass for certainty

    def _read(self, page: SitePage) -> tuple[Floats, Floats]:
        halves = self._model.state.vocabulary.vectors(self._site.example(page))
        return self._model.margin_scores(halves), sketches.project(halves[0].ids, halves[0].values, _WIDTH)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9))


def can_read(model: PageClassifier) -> bool:
    """Return True if the model has margins, and is not from before sites were read."""
    return bool(model.state.labelled) and "place" in model.state.vocabulary.block_weights


def pack(model: PageClassifier, scores: Floats) -> bytes:
    return _fingerprint(model) + scores.astype("<f2").tobytes()


def unpack(model: PageClassifier, data: bytes | None) -> Floats | None:
    """Return packed scores; or None if there are none, or they are from other margins than this model's."""
    start = _fingerprint(model) if data else b""
    if not data or not data.startswith(start) or len(data) != len(start) + 4 * len(model.state.labelled):
        return None
    return np.frombuffer(data, "<f2", offset=len(start)).reshape(2, -1).astype(float)


def _fingerprint(model: PageClassifier) -> bytes:
    state = model.state
    return struct.pack(
        "<I", hash_text(f"{state.margins.owners} {state.vocabulary.pages} {state.vocabulary.size}")
    )
