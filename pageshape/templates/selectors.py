"""Finding things in one page: CSS selectors for an element, the most lasting first, and the page's repeated record."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, repeat
from operator import contains

import numpy as np

from pageshape.features.arrays import Ints, Mask, hash_text
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADINGS, INLINE, tag_set
from pageshape.templates.markup import Markup

_MEANINGFUL = tag_set("main article table form ol ul dl h1 h2 h3 h4 time address header footer")
_ANCESTORS, _NAMES = 6, 3  # how many of each are tried
_NEVER = (
    (INLINE & ~tag_set("a")) | HEADINGS | tag_set("body p option td th thead label select pre form fieldset")
)
_LEAST_SHARE = 0.25  # of the main region, in elements or in words
_OUTERMOST = 0.8  # of the best share, which a run with more members must reach to be preferred
_POST_WORDS = 8


class Selectors:
    """Works out what a selector matches from the page's arrays, which is far quicker than running it."""

    def __init__(self, markup: Markup) -> None:
        self._markup, self._tree = markup, markup.tree
        self._endings = [naming.stable + naming.styling for naming in markup.namings]
        self._matches: dict[str, Mask] = {}

    def own(self, index: int, words: frozenset[str] = frozenset()) -> Iterator[tuple[str, Mask]]:
        """Selectors of one step, each with what it matches. Names that hold one of `words` come first."""
        markup = self._markup
        if name := markup.itemprops.get(index):
            matches = np.zeros(len(self._tree), dtype=bool)
            matches[[other for other, value in markup.itemprops.items() if value == name]] = True
            yield f'[itemprop="{name}"]', matches
        endings = [one for one in markup.naming(index).stable if one[0] != "#" or not markup.is_anchor[index]]
        endings.sort(key=lambda ending: not any(word in ending.lower() for word in words))
        for ending in endings[:_NAMES]:
            yield self._named(index, ending)

    def any(self, index: int, words: frozenset[str] = frozenset()) -> Iterator[tuple[str, Mask]]:
        """Those, then the bare tag, then its last resorts."""
        yield from self.own(index, words)
        yield self.bare(index)
        for ending in self._markup.naming(index).styling[:_NAMES]:
            yield self._named(index, ending)

    def bare(self, index: int) -> tuple[str, Mask]:
        return self._named(index, "")

    def inside_ancestors(self, index: int, words: frozenset[str]) -> Iterator[tuple[str, Mask]]:
        """Its best selector, inside each of its nearest ancestors that has a name."""
        inner, matches = next(self.any(index, words))
        for outer, outer_matches, _ in islice(self._ancestors(index), _NAMES):
            yield f"{outer} {inner}", matches & self._tree.inside(outer_matches[self._tree.parents])

    def scoped(self, index: int, words: frozenset[str] = frozenset()) -> Iterator[tuple[str, Mask]]:
        """More such: further up, as a child, and by its other names."""
        steps = list(islice(self.any(index, words), 3))
        for outer, outer_matches, is_parent in islice(self._ancestors(index), _ANCESTORS):
            is_child = outer_matches[self._tree.parents]
            is_inside = self._tree.inside(is_child)
            for inner, matches in steps:
                yield f"{outer} {inner}", matches & is_inside
                if is_parent:
                    yield f"{outer} > {inner}", matches & is_child

    def _ancestors(self, index: int) -> Iterator[tuple[str, Mask, bool]]:
        tree, elements = self._tree, self._markup.elements
        at = int(tree.parents[index])
        # A table's rows are in a `tbody` that the tree leaves out.
        is_parent = elements[index].getparent() is elements[at] and elements[at].tag != "table"
        while at:
            named = next(self.own(at), None)
            if named or _MEANINGFUL[tree.tags[at]]:
                yield *(named or self.bare(at)), is_parent
            elif is_parent and (styled := list(self.any(at))[1:]):
                yield *styled[0], is_parent
            at, is_parent = int(tree.parents[at]), False

    def _named(self, index: int, ending: str) -> tuple[str, Mask]:
        selector = self._markup.tag(index) + ending
        if selector not in self._matches:
            matches = self._tree.tags == self._tree.tags[index]
            if ending:
                labels = np.fromiter(map(contains, self._endings, repeat(ending)), bool, len(self._endings))
                matches &= labels[self._markup.page.names.label_of]
            self._matches[selector] = matches
        return selector, self._matches[selector]


def find_records(markup: Markup) -> Ints:
    """The members of the run of like elements that makes up most of the main region; empty if none does."""
    tree, label_of = markup.tree, markup.page.names.label_of
    sizes = tree.ends - np.arange(len(tree))
    has_link = tree.totals(markup.page.links.mask) > 0
    is_told = markup.where_named(lambda naming: len(naming.stable) > bool(naming.id)) | tree.where("article")
    # A list in an author's text is a record only if it is nearly all links, as in an index.
    is_index = tree.totals(markup.page.links.words) > 0.5 * tree.text
    allowed = tree.main & ~_NEVER[tree.tags] & (sizes > 1) & (~markup.prose | is_index)
    allowed &= ~tree.inside((tree.roles == Role.PAGINATION) | tree.where("thead"))
    allowed |= markup.page.links.mask & tree.where("pre")[tree.parents]  # a directory listing
    after_heading = np.zeros(len(tree) + 1, dtype=bool)
    after_heading[tree.ends[HEADINGS[tree.tags]]] = True
    # A text's sections.
    allowed &= ~(after_heading[:-1] & tree.where("div") & (tree.totals(markup.prose) * 2 > sizes))
    members = np.flatnonzero(allowed & ((tree.text > 0) | (tree.totals(tree.where("img")) > 0)))
    if len(members) < 2:
        return members[:0]

    # Like elements have one tag, class and depth, and the same parent and first child by tag and class.
    names = np.array([hash_text(naming.first) for naming in markup.namings])[label_of] * 256 + tree.tags
    is_item = tree.where("li") | tree.where("tr")
    names[is_item] = tree.tags[is_item]  # their classes often stripe or rank them
    keys = (names[members] * 31 + names[tree.parents[members]]) * 31 + names[members + (sizes[members] > 1)]
    _, run, counts = np.unique(keys * 64 + tree.depths[members], return_inverse=True, return_counts=True)

    def mean(values: Ints) -> Ints:
        return np.asarray(np.bincount(run, values[members]) / counts)

    main = markup.page.main
    shares = counts * np.maximum(mean(sizes) / main.size, mean(tree.text) / main.words)
    is_even = mean(sizes**2) < 1.5 * mean(sizes) ** 2
    is_named = mean(is_told * 1) > 0.5
    is_listed = mean(is_item * 1) > 0.5
    is_run = (counts >= np.where(is_named | is_listed, 2, 3)) & (is_even | is_named | is_listed)
    is_run &= (mean(has_link * 1) > 0.6) | (is_named & (mean(tree.text) >= _POST_WORDS))
    shares = shares * is_run
    if shares.max() < _LEAST_SHARE:
        return members[:0]
    # Of the runs that cover about as much, the one with most members, and then the outermost with a name.
    close = np.flatnonzero(shares >= _OUTERMOST * shares.max())
    best = max(close.tolist(), key=lambda one: (counts[one], is_named[one], mean(sizes)[one]))
    found: Ints = members[run == best]
    return found
