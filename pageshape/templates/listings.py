"""A page's records: the run of like elements that makes up most of its main region."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from statistics import median
from typing import NamedTuple

import numpy as np

from pageshape.features.arrays import Floats, Ints, Mask, distinct, hash_texts, places_of
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADING_TAGS, HEADINGS, INLINE, tag_set
from pageshape.templates.class_names import Sort
from pageshape.templates.markup import Markup
from pageshape.templates.selectors import Selectors

_NEVER = (
    (INLINE & ~tag_set("a")) | HEADINGS | tag_set("body p option td th thead label select pre form fieldset")
)
_ITEM = frozenset("post product item comment result entry topic article story teaser".split())
_LEAST_SHARE = 0.25  # of the main region, in elements or in words
_AS_MUCH = 0.8  # of the best share, which a run with more items must reach to be preferred
_NEARLY_ALL = 0.85  # of a run's members have links, and then one without is a heading or a gap
_POST_WORDS, _LEAD_WORDS = 8, 16  # at least in a post; and at most before a teaser's heading
_SECTIONS = 6  # of a page, at most
_RUNS_TRIED, _SELECTORS_TRIED, _KEPT = 3, 48, 3


class Listing(NamedTuple):
    records: Ints
    selectors: list[str]  # that match every record and few other elements, the best first


def find(markup: Markup, selectors: Selectors) -> Listing:
    """Return the likeliest run that a selector can name. It is empty if the page has none."""
    finder = _Runs(markup)
    for run in chain(finder.lone_teaser(), islice(finder.likeliest(), _RUNS_TRIED)):
        if found := finder.selectors_of(run, selectors):
            return Listing(run, found)
    return Listing(np.zeros(0, np.int64), [])


class _Runs:
    def __init__(self, markup: Markup) -> None:
        self._markup, self._tree = markup, markup.tree
        tree, leaving = markup.tree, markup.page.links.leaving
        self._sizes = tree.ends - np.arange(len(tree))
        # A term's definition follows it, and counts as a part of it.
        terms = places_of(tree.where("dt") & np.append(tree.where("dd"), False)[tree.ends])
        self._words = tree.text.copy()
        self._words[terms] += tree.text[tree.ends[terms]]
        self._is_link = np.zeros(len(tree), dtype=bool)  # to another page, which a line number is not
        self._is_link[list(leaving)] = True
        self._has_link = tree.totals(self._is_link) > 0
        # Where each element's first link leads, as a number.
        numbers: dict[str, int] = {}
        targets = np.array([*(numbers.setdefault(to, len(numbers)) for to in leaving.values()), -1])
        self._targets = np.where(self._has_link, targets[self._is_link.cumsum() - self._is_link], -1)
        # Like elements have one tag and class. The classes of rows often stripe or rank them.
        self._is_row = tree.where("li") | tree.where("tr")
        classes = hash_texts(markup.naming.forms).take(markup.naming.first)
        self._names = np.where(self._is_row, 0, classes) * 256 + tree.tags

    def likeliest(self) -> Iterator[Ints]:
        tree, names, sizes = self._tree, self._names, self._sizes
        members = places_of(self._allowed())
        if len(members) < 2:
            return
        # A run's members also have one depth, and the same parent and first child by tag and class.
        keys = (names[members] * 31 + names[tree.parents[members]]) * 31 + names[
            members + (sizes[members] > 1)
        ]
        _, run, counts = np.unique(keys * 64 + tree.depths[members], return_inverse=True, return_counts=True)

        def mean(values: Ints | Mask) -> Floats:
            return np.asarray(np.bincount(run, values[members]) / counts)

        main = self._markup.page.main
        mean_size = mean(sizes)
        shares = counts * np.maximum(mean_size / main.size, mean(self._words) / main.words) * (counts > 1)
        if shares.max() < _LEAST_SHARE:
            return
        is_told = self._markup.naming.having(self._markup.naming.sorts <= Sort.STEM)
        is_named, is_listed = mean(is_told | tree.where("article")) > 0.5, mean(self._is_row) > 0.5
        is_even = mean(sizes**2) < 1.5 * mean_size**2
        is_run = (counts >= np.where(is_named | is_listed, 2, 3)) & (is_even | is_named | is_listed)
        unlinked = tree.text - self._markup.page.links.text  # a table of contents has none
        is_run &= (mean(self._has_link) > 0.6) | (is_named & (mean(unlinked) >= _POST_WORDS))
        # The picture and the text of one card are two like elements, but they lead to one place.
        places = np.bincount(distinct(run * 2**20 + self._targets[members] + 1) // 2**20)
        items = np.where(mean(self._markup.where_called("post comment message")) > 0.5, counts, places)
        # Two or three uneven blocks are more likely to be the page's columns than its items.
        shares = shares * is_run * np.where(is_even | (counts > 4), 1, 0.5)
        while shares.max() >= _LEAST_SHARE:
            close = places_of(shares >= _AS_MUCH * shares.max()).tolist()
            most = max(items[close])
            best = max(close, key=lambda one: (items[one] >= 0.9 * most, is_named[one], mean_size[one]))
            shares[best] = 0
            found = self._completed(members[run == best], members)
            # A few blocks, of which one has the page's only title, are its sections.
            titles = tree.totals(tree.where("h1"))
            if len(found) > _SECTIONS or titles[0] != 1 or not titles[found].any():
                yield found

    def _allowed(self) -> Mask:
        markup, tree, sizes = self._markup, self._tree, self._sizes
        # A list in an author's text is a record only if it is nearly all links, as in an index.
        is_index = markup.page.links.text > 0.5 * tree.text
        is_named_row = self._is_row & markup.is_named
        allowed = tree.main & ~_NEVER[tree.tags] & (sizes > 1) & (~markup.prose | is_index | is_named_row)
        allowed &= ~tree.inside((tree.roles == Role.PAGINATION) | tree.where("thead"))
        allowed |= self._is_link & tree.where("pre")[tree.parents]  # a directory listing
        after_heading = np.zeros(len(tree) + 1, dtype=bool)
        after_heading[tree.ends[tree.where(HEADING_TAGS)]] = True
        is_section_of_text = after_heading[:-1] & tree.where("div") & (tree.totals(markup.prose) * 2 > sizes)
        has_content = (tree.text > 0) | tree.holding("img")
        return np.asarray(allowed & ~is_section_of_text & has_content)

    def _completed(self, run: Ints, allowed: Ints) -> Ints:
        """Add the like siblings that only begin otherwise. Of a linked run, drop the few without a link."""
        parents = self._tree.parents
        in_run, is_parent = np.zeros((2, len(parents)), dtype=bool)
        in_run[run] = is_parent[parents[run]] = True
        is_like = (self._names[allowed] == self._names[run[0]]) & is_parent[parents[allowed]]
        is_like &= self._sizes[allowed] * 3 > median(self._sizes[run].tolist())
        found: Ints = allowed[is_like | in_run[allowed]]
        return found[self._has_link[found]] if self._has_link[run].mean() >= _NEARLY_ALL else found

    def lone_teaser(self) -> Iterator[Ints]:
        """Yield a listing's only item: most of the main region, under a heading that leads to another page."""
        tree, markup = self._tree, self._markup
        headings = tree.where(HEADING_TAGS) & tree.main & (tree.text > 0)
        if not markup.page.main.linked_headings:
            return
        is_item = (tree.where("article") | markup.where_called("post product teaser hentry")) & tree.main
        is_item &= ~_NEVER[tree.tags] & (2 * tree.text > markup.page.main.words) & (tree.totals(headings) > 0)
        if not is_item.any() or (tree.where("article") & tree.main).sum() > 1:
            return
        item = int(
            (is_item & tree.where("article") if (is_item & tree.where("article")).any() else is_item).argmax()
        )
        heading = item + int(headings[item:].argmax())
        linked = headings & (tree.totals(markup.page.links.words * tree.inside(self._is_link)) == tree.text)
        is_own_title = markup.text(heading, 40).lower() in markup.page.title.lower()
        if (
            linked[heading]
            and linked.sum() == 1
            and not is_own_title
            and tree.words[item:heading].sum() < _LEAD_WORDS
        ):
            yield np.array([item])

    def selectors_of(self, run: Ints, selectors: Selectors) -> list[str]:
        """Those that match nothing else come first. What a record holds can tell it from a heading or a gap."""
        first, tree = int(run[0]), self._tree
        options = chain(selectors.own(first, _ITEM), selectors.scoped(first), selectors.any(first))
        fitting = {text: found for text, found in islice(options, _SELECTORS_TRIED) if found[run].all()}
        extras = {text: int(found.sum()) - len(run) for text, found in fitting.items()}
        if extras and min(extras.values()) > 0:
            inside = range(first + 1, tree.ends[first])
            inner = chain(
                [selectors.bare(one) for one in inside[:40] if self._markup.tag(one) in ("td", "a")][:3],
                (one for index in inside[:40] for one in islice(selectors.own(index), 1)),
            )
            outer = min(extras, key=extras.__getitem__)
            for text, found in inner:
                holds_it = fitting[outer] & (tree.totals(found) > found)
                if holds_it[run].all() and holds_it.sum() - len(run) < min(extras.values()):
                    extras[f"{outer}:has({text})"] = int(holds_it.sum()) - len(run)
        good = [text for text, count in extras.items() if count <= 0.3 * len(run) + (len(run) > 1)]
        return sorted(good, key=extras.__getitem__)[:_KEPT]
