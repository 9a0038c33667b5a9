"""From a parsed page to its features, its words for the index, and the digests that tell versions apart."""

from __future__ import annotations

import hashlib
import re
import tomllib
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from pageshape.core import urls
from pageshape.features import signals, version
from pageshape.features.arrays import Ints, Mask, hash_text, hash_texts, places_of
from pageshape.features.blocks import BLOCKS
from pageshape.features.document import Document
from pageshape.features.measures import MEASURES
from pageshape.features.names import Names
from pageshape.features.page import PageFeatures, from_slots, to_slots
from pageshape.features.parsed import ParsedPage
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.text import (
    FIELDS,
    LEARNED_FIELDS,
    NO_ANCHORS,
    SearchText,
    Words,
    index_anchors,
    index_terms,
    search_text,
)
from pageshape.features.words import BREAK, NUMBER

_MAX_WORDS = 30  # in a run of text; a longer one is prose
_CLOCK = r"[0-9]:[0-5][0-9]:[0-5][0-9]"
_MONEY = re.compile(r"[$¢£¤¥\u20a0-\u20c0]|\b(?:usd|eur|gbp|chf|kr|zł)\b")
_TARGET_MASK = 0xFFFFFF  # enough to tell whether two pages link to the same one
_SMALL_IMAGES = "avatar gravatar userpic icon icons emoji smilie smiley flag badge"
_PEOPLE = "avatar gravatar user username author poster creator member postprofile lastpost lastposter"
_ICON_ADDRESS = re.compile(r"avatar|icon|emoji|smil|/forum_|status")
_WIDTH = re.compile(r"[0-9]{1,4}(?![0-9%])")
_ICON_PIXELS = 50


@cache
def _phrases() -> list[str]:
    text = resources.files(__package__).joinpath("ticking.toml").read_text("utf-8")
    return [phrase.strip() for line in tomllib.loads(text).values() for phrase in line.split(",")]


@lru_cache(maxsize=256)
def _pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join([_CLOCK, *(rf"(?<![a-z]){re.escape(one)}(?![a-z])" for one in phrases)]))


def ticking_words(words: Words, tree: Skeleton) -> Mask:
    """Mark the words of each short run of text that has a number, and either a clock or a telling phrase.

    The phrase may also open the parent element, as in `Generated at <time>…</time>`. A price never counts.
    """
    sizes = np.bincount(words.runs, minlength=1)
    numbers = places_of(words.terms & NUMBER > 0)
    runs, firsts = np.unique(words.runs[numbers], return_index=True)
    is_short = sizes[runs] <= _MAX_WORDS
    runs, owners = runs[is_short], words.owners[numbers[firsts[is_short]]]
    if not len(runs):
        return np.zeros(len(words.runs), bool)
    owner_of_run = np.full(len(sizes), -1)
    owner_of_run[words.runs] = words.owners
    has_label = (owner_of_run[runs - 1] == tree.parents[owners]) & (sizes[runs - 1] <= _MAX_WORDS)
    pieces = words.pieces
    texts = [
        f"{pieces[run - 1]}  {pieces[run]}" if is_labelled else pieces[run]
        for run, is_labelled in zip(runs.tolist(), has_label.tolist(), strict=True)
    ]
    # Most pages have none of the phrases, and looking for a plain string is far quicker than a pattern.
    lowered = f" {BREAK} ".join(texts).lower()
    pattern = _pattern(tuple(phrase for phrase in _phrases() if phrase in lowered))
    is_ticking = np.zeros(len(sizes), bool)
    if pattern.search(lowered):
        is_ticking[runs] = [
            bool(pattern.search(text)) and not _MONEY.search(text) for text in lowered.split(BREAK)
        ]
    return np.asarray(is_ticking[words.runs])


def measure(page: ParsedPage) -> dict[str, float]:
    """Every declared measure, rounded as it will be stored."""
    return from_slots(to_slots({name: one.compute(page) for name, one in MEASURES.items()}))


def features_of(
    page: ParsedPage, measures: dict[str, float], index: bool
) -> tuple[PageFeatures, SearchText | None]:
    """Without `index` the features serve only to classify, and there is no text."""
    bags = signals.bags({block.name: block.extract(page) for block in BLOCKS if block.extract})
    terms, position, first = index_terms(page.words, page.tree, FIELDS if index else LEARNED_FIELDS)
    anchors, text = NO_ANCHORS, None
    if index:
        add_hints(page.document, page.tree, page.names)
        leaving = page.links.leaving
        targets = hash_texts(leaving.values()) & _TARGET_MASK
        anchors = index_anchors(page.words, position, page.tree, np.array(list(leaving), np.int64), targets)
        text = search_text(page.words, terms, first)
    language = page.words.language
    return PageFeatures(page.url, version.VERSION, language, page.tree, terms, anchors, bags, measures), text


def content_digest(page: ParsedPage) -> int:
    """Of all that is drawn, and where it links."""
    addresses = " ".join(map(urls.without_tokens, page.links.resolved))
    return _digest(page.tree.tags, page.tree.depths, page.words.terms, np.array([hash_text(addresses)]))


def steady_digest(page: ParsedPage) -> int:
    """Hash the page without its clocks, its counters and the random values in its links.

    A page has changed when this and `content_digest` both have. That one stays because stored captures have it.
    """
    targets = (to or "" for href, to in page.links.resolved.items() if not href.startswith("#"))
    addresses = urls.without_random_values(" ".join(targets))
    terms = page.words.terms[~ticking_words(page.words, page.tree)]
    return _digest(page.tree.tags, page.tree.depths, terms, np.array([hash_text(addresses)]))


def wording_digest(features: PageFeatures) -> int:
    """Of the set of words, numbers aside."""
    terms = features.terms.terms
    return _digest(terms[terms & NUMBER == 0])


def _digest(*arrays: Ints) -> int:
    state = hashlib.blake2b(digest_size=7)
    for array in arrays:
        state.update(array.astype("<i4").tobytes())
    return int.from_bytes(state.digest())


def add_hints(document: Document, skeleton: Skeleton, names: Names) -> None:
    """In place, and only where an element has no other role."""
    roles, free = skeleton.roles, skeleton.roles == Role.NONE
    roles[free & names.having(_PEOPLE) & (skeleton.text < 40)] = Role.PERSON
    small = skeleton.inside(names.having(_SMALL_IMAGES) & (skeleton.text < 3))
    images = free & skeleton.where("img")
    widths, sources = document.values("width", images), document.values("src", images & ~small)
    # A width of 1 is as often a lazy picture's placeholder as it is a spacer.
    tiny = (
        i for i, text in widths.items() if (one := _WIDTH.match(text)) and 1 < int(one[0]) <= _ICON_PIXELS
    )
    named = (index for index, source in sources.items() if _ICON_ADDRESS.search(source[:300].lower()))
    roles[[*tiny, *named]] = roles[images & small] = Role.ICON
