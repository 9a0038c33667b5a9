"""A page's words, indexed apart for each tag class of Tombros and Ali (section 3.1)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pageshape.features.arrays import Ints, Mask, mix
from pageshape.features.languages import language_of
from pageshape.features.parsing import Document
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import CLASS_TAGS, TAG_CLASSES, tag_set
from pageshape.features.words import BREAK, NUMBER, STOP, split, to_terms

# Beyond the eight classes: the main region; title, h1 and description; links and buttons.
FIELDS = (*TAG_CLASSES, "main", "lead", "control")
_WINDOW_TERMS = 100
_CLASS_SETS = {name: tag_set(tags) for name, tags in CLASS_TAGS.items()}
_CONTROLS = tag_set("a button label")


@dataclass(frozen=True, eq=False)
class Words:
    """Every word of a page with its term and the element directly around it."""

    language: str
    source: str
    spellings: list[str]  # with a BREAK after each run of text
    places: Ints  # of each word in `spellings`
    terms: Ints
    owners: Ints
    runs: Ints
    drawn: Mask  # false for `alt` text and the description


@dataclass(frozen=True, eq=False)
class Terms:
    """The page's distinct terms, and how often each occurs in each of FIELDS."""

    terms: Ints
    counts: Ints

    def field(self, name: str) -> tuple[Ints, Ints]:
        counts = self.counts[FIELDS.index(name)]
        present = counts > 0
        return self.terms[present], counts[present]


@dataclass(frozen=True, eq=False)
class Anchors:
    """Anchor text and windows by link target, for comparing pages that link to the same page."""

    targets: Ints  # a hash for each link
    groups: Ints  # for each link, its run of `terms`; links in one paragraph share it
    lengths: Ints
    terms: Ints  # positions in `Terms.terms`


def read_words(document: Document, description: str) -> Words:
    elements, parents = document.elements, document.parents
    runs, owners = [], []
    for index, element in enumerate(elements):
        if (text := element.text) and not text.isspace():
            runs.append(text)
            owners.append(index)
        if (text := element.tail) and not text.isspace():
            runs.append(text)
            owners.append(parents[index])
    visible = len(runs)
    for index, element in enumerate(elements):
        if document.tags[index] == _IMG and (text := element.get("alt")):
            runs.append(text)
            owners.append(index)
    source = f" {BREAK} ".join([*runs, description])
    spellings = split(source)
    root = document.root
    sample = spellings[:: 1 + len(spellings) // 500]
    language = language_of(root.get("lang") or root.get("xml:lang") or "", sample)
    terms = to_terms(spellings, language)
    places = np.flatnonzero(terms >= 0)
    run = places - np.arange(len(places))
    owner = np.array([*owners, 0])[run]
    return Words(language, source, spellings, places, terms[places], owner, run, run < visible)


_IMG = int(np.argmax(_CLASS_SETS["image"]))


def index_terms(words: Words, skeleton: Skeleton) -> tuple[Terms, Ints, Ints]:
    """The counts by field; each word's position in them; and one word for each term."""
    distinct, first, position = np.unique(words.terms, return_index=True, return_inverse=True)
    within = {name: skeleton.inside(tags[skeleton.tags]) for name, tags in _CLASS_SETS.items()}
    paragraphs = skeleton.where("p")
    for name in ("anchor", "image"):  # the window is the paragraph around the tag
        within[name] |= skeleton.inside(paragraphs & (skeleton.totals(within[name]) > 0))
    within["main"] = skeleton.main
    within["lead"] = within["title"] | skeleton.inside(skeleton.where("h1"))
    within["control"] = skeleton.inside(_CONTROLS[skeleton.tags])
    counts = np.empty((len(FIELDS), len(distinct)), np.int64)
    for row, name in enumerate(FIELDS):
        chosen = words.drawn if name == "content" else within[name][words.owners]
        if name == "lead":
            chosen = chosen | (~words.drawn & (words.owners == 0))
        elif name != "image":
            chosen = chosen & words.drawn
        counts[row] = np.bincount(position[chosen], minlength=len(distinct))
    counts[FIELDS.index("table"), distinct & NUMBER > 0] = 0
    return Terms(distinct, np.minimum(counts, 255)), position, first


def index_anchors(
    words: Words, position: Ints, skeleton: Skeleton, links: Ints, targets: Ints
) -> Anchors:
    """`links` are the anchor elements that lead to another page, and `targets` their hashes."""
    is_link = np.zeros(len(skeleton), dtype=bool)
    is_link[links] = True
    window = skeleton.where("p") & (skeleton.totals(is_link) > 0)
    scope = skeleton.nearest(window | (is_link & ~skeleton.inside(window)))
    scopes, groups = np.unique(scope[links], return_inverse=True)
    owner = scope[words.owners]
    chosen = np.flatnonzero(words.drawn & (words.terms & STOP == 0) & np.isin(owner, scopes))
    chosen = chosen[np.argsort(owner[chosen], kind="stable")]
    group = np.searchsorted(scopes, owner[chosen])
    kept = np.arange(len(group)) - np.searchsorted(group, group) < _WINDOW_TERMS
    lengths = np.bincount(group[kept], minlength=len(scopes))
    return Anchors(targets, groups, lengths, position[chosen[kept]])


def phrases(words: Words) -> tuple[Ints, Ints]:
    """A hash for each short run of text, numbers blanked ("N replies"), and its element."""
    terms = np.where(words.terms & NUMBER > 0, NUMBER, words.terms)[words.drawn]
    if not len(terms):
        return terms, terms
    runs = words.runs[words.drawn]
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    short = np.diff(starts, append=len(runs)) <= 4
    return np.add.reduceat(mix(terms), starts)[short], words.owners[words.drawn][starts[short]]
