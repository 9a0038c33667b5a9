"""A page's words, indexed apart for each tag class of Tombros and Ali (section 3.1)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pageshape.features.arrays import Ints, Mask, hash_ints, places_of, run_edges
from pageshape.features.document import Document
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import CLASS_TAGS, TAG_CLASSES, TAG_ID, tag_set
from pageshape.features.words import BREAK, NUMBER, STOP, Tokens, language_of

# Beyond the eight classes: the main region; title, h1 and description; links and buttons.
FIELDS = (*TAG_CLASSES, "main", "lead", "control")
_WINDOW_TERMS = 100
_INDEXED_WORDS = 1000  # for each field of `SearchText`
LEARNED_FIELDS = ("content", "main", "lead", "heading", "control")
_FIELD_TAGS = {
    name: tag_set(tags)
    for name, tags in {**CLASS_TAGS, "lead": "title h1", "control": "a button label"}.items()
}


@dataclass(frozen=True, eq=False)
class Words:
    """Every word of a page with its term and the element directly around it."""

    language: str
    pieces: list[str]  # the runs of text
    source: str  # the same in one
    tokens: Tokens  # with a BREAK after each run of text
    places: Ints  # of each word in `tokens`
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
        present = places_of(counts)
        return self.terms.take(present), counts.take(present)


@dataclass(frozen=True, eq=False)
class Anchors:
    """Anchor text and windows by link target, for comparing pages that link to the same page."""

    targets: Ints  # a hash for each link
    groups: Ints  # for each link, its run of `terms`; links in one paragraph share it
    lengths: Ints
    terms: Ints  # positions in `Terms.terms`


@dataclass(frozen=True)
class SearchText:
    """Distinct words for the full-text index, by where they stand."""

    headings: str = ""
    emphasis: str = ""
    body: str = ""

    @property
    def words(self) -> list[str]:
        return f"{self.headings} {self.emphasis} {self.body}".split()


NO_ANCHORS = Anchors(*[np.zeros(0, np.int64)] * 4)


def read_words(document: Document, description: str) -> Words:
    pieces, owners = document.owned_texts()
    is_filled = list(map(bool, map(str.strip, pieces)))  # a no-break space is no text either
    images, alts = (document.tags == TAG_ID["img"]).nonzero()[0], document.values("alt")
    pieces = list(compress(pieces, is_filled))
    visible = len(pieces)
    pieces += [alts.get(index, "") for index in images.tolist()] + [description]
    owners = np.concatenate((owners[np.frombuffer(bytes(is_filled), bool)], images, [0]))
    source = f" {BREAK} ".join(pieces)
    tokens, root = Tokens(source), document.attributes(0)
    declared = root.get("lang") or root.get("xml:lang") or ""
    step = 1 + len(tokens) // (100 if declared else 250)  # a declaration needs only checking
    language = language_of(declared, tokens.spell(slice(None, None, step)))
    terms = tokens.terms(language)
    places = places_of(terms >= 0)
    run = places - np.arange(len(places))
    owner = owners[run]
    return Words(language, pieces, source, tokens, places, terms[places], owner, run, run < visible)


def index_terms(words: Words, skeleton: Skeleton, fields: Sequence[str]) -> tuple[Terms, Ints, Ints]:
    """The counts in these fields; each word's position in them; and one word for each term."""
    keyed = np.sort(words.terms << 32 | np.arange(len(words.terms)))
    edges, order = run_edges(keyed >> 32), keyed & 0xFFFFFFFF
    starts = edges[:-1]
    distinct, first = keyed[starts] >> 32, order[starts]
    position = np.empty(len(keyed), np.int64)
    position[order] = np.arange(len(starts)).repeat(edges[1:] - starts)
    counts = np.zeros((len(FIELDS), len(distinct)), np.int64)
    for name in fields:
        chosen = words.drawn if name == "content" else _within(skeleton, name)[words.owners]
        if name == "lead":
            chosen = chosen | (~words.drawn & (words.owners == 0))
        elif name != "image":
            chosen = chosen & words.drawn
        counts[FIELDS.index(name)] = np.bincount(position.compress(chosen), minlength=len(distinct))
    counts[FIELDS.index("table"), distinct & NUMBER > 0] = 0
    return Terms(distinct, np.minimum(counts, 255)), position, first


def _within(skeleton: Skeleton, field: str) -> Mask:
    if field == "main":
        return skeleton.main
    within = skeleton.inside(_FIELD_TAGS[field][skeleton.tags])
    if field in ("anchor", "image"):  # the window is the paragraph around the tag
        within |= skeleton.inside(skeleton.where("p") & (skeleton.totals(within) > 0))
    return within


def index_anchors(words: Words, position: Ints, skeleton: Skeleton, links: Ints, targets: Ints) -> Anchors:
    """`links` are the anchor elements that lead to another page, and `targets` their hashes."""
    is_link = np.zeros(len(skeleton), dtype=bool)
    is_link[links] = True
    window = skeleton.where("p") & (skeleton.totals(is_link) > 0)
    scope = skeleton.nearest(window | (is_link & ~skeleton.inside(window)))
    is_scope = np.bincount(scope[links], minlength=len(skeleton)) > 0
    scopes, owner = places_of(is_scope), scope[words.owners]
    groups = scopes.searchsorted(scope[links])
    chosen = places_of(words.drawn & (words.terms & STOP == 0) & is_scope[owner])
    chosen = chosen[np.argsort(owner[chosen], kind="stable")]
    group = np.searchsorted(scopes, owner[chosen])
    kept = np.arange(len(group)) - np.searchsorted(group, group) < _WINDOW_TERMS
    lengths = np.bincount(group[kept], minlength=len(scopes))
    return Anchors(targets, groups, lengths, position[chosen[kept]])


def search_text(words: Words, terms: Terms, first: Ints) -> SearchText:
    """The commonest words, each under the first of the three fields that has it."""
    left = terms.terms & STOP == 0
    parts = []
    for field in ("heading", "font", "content"):
        counts = terms.counts[FIELDS.index(field)] * left
        order = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _INDEXED_WORDS)]
        left[order] = False
        parts.append(" ".join([word[:40] for word in words.tokens.spell(words.places[first[order]])]))
    return SearchText(*parts)


def phrases(words: Words) -> tuple[Ints, Ints]:
    """A hash for each short run of text, numbers blanked ("N replies"), and its element."""
    terms = np.where(words.terms & NUMBER > 0, NUMBER, words.terms)[words.drawn]
    if not len(terms):
        return terms, terms
    edges = run_edges(words.runs[words.drawn])
    starts = edges[:-1]
    short = edges[1:] - starts <= 4
    return np.add.reduceat(hash_ints(terms), starts)[short], words.owners[words.drawn][starts[short]]
