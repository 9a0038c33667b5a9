"""CSS selectors for an element of one page, the most lasting first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from pageshape.features.arrays import Mask
from pageshape.features.tags import tag_set
from pageshape.templates.class_names import Sort
from pageshape.templates.markup import Markup

_MEANINGFUL = tag_set("main article table form ol ul dl h1 h2 h3 h4 time address header footer")
_ANCESTORS, _NAMES = 6, 3  # how many of each are tried


class Selectors:
    """Works out what a selector matches from the page's arrays, which is far quicker than running it."""

    def __init__(self, markup: Markup) -> None:
        self._markup, self._tree = markup, markup.tree
        self._matches: dict[str, Mask] = {}

    def own(self, index: int, words: frozenset[str] = frozenset()) -> Iterator[tuple[str, Mask]]:
        """Selectors of one step, each with what it matches. Names that hold one of `words` come first."""
        markup = self._markup
        if name := markup.itemprops.get(index):
            matches = np.zeros(len(self._tree), dtype=bool)
            matches[[other for other, value in markup.itemprops.items() if value == name]] = True
            yield f'[itemprop="{name}"]', matches
        last = Sort.STEM if markup.is_anchor[index] else Sort.ID
        endings = [one.ending for one in markup.naming.of(index) if one.sort <= last]
        endings.sort(key=lambda ending: not any(word in ending.lower() for word in words))
        for ending in endings[:_NAMES]:
            yield self._named(index, ending)

    def any(self, index: int, words: frozenset[str] = frozenset()) -> Iterator[tuple[str, Mask]]:
        """Those, then the bare tag, then its last resorts."""
        yield from self.own(index, words)
        yield self.bare(index)
        for ending in [one.ending for one in self._markup.naming.of(index) if one.sort > Sort.ID][:_NAMES]:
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
        tree, document = self._tree, self._markup.document
        at = int(tree.parents[index])
        # A table's rows are in a `tbody` that the tree leaves out.
        is_parent = not document.is_moved[index] and document.tag(at) != "table"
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
                matches &= self._markup.naming.having(self._markup.naming.endings == ending)
            self._matches[selector] = matches
        return selector, self._matches[selector]
