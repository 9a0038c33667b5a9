"""The parts of one page that a scraper wants, each with the selectors that find it there."""

from __future__ import annotations

import re

import numpy as np

from pageshape.features.arrays import places_of
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADING_TAGS
from pageshape.templates import elements
from pageshape.templates.landmarks import KEPT, SAMPLE_LENGTH, SCANNED, Landmarks, Proposal
from pageshape.templates.markup import Markup
from pageshape.templates.value_parts import VALUES, ValueFinder

# Stored signatures hold positions in this, so roles are only ever appended.
ROLES = ("title", "main", "record", "link", "next", "price", "date", "author")
_HREF_LENGTH = 200
_MAIN_SHARE = 0.55  # of the main region's words and elements
_NEXT_WORDS = re.compile(
    r"(?:next|older|weiter|nächste|suivante?|siguiente|próxim[ao]|далее|次|下一)(?: ?\w+)?\W*|[›»>→]",
    re.IGNORECASE,
)
_NOT_THE_ITEM = frozenset(  # in the name of a link
    "author avatar username reply like share timeline cart basket wishlist compare".split()
)
_LINKED = 0.7  # the share of the records that have a link, if they lead anywhere


def propose(markup: Markup) -> dict[str, Proposal]:
    finder = _Finder(markup)
    found = {
        "title": finder.title(),
        "main": finder.main(),
        "record": finder.record(),
        "link": finder.link(),
        "next": finder.next_page(),
        **{role: finder.values.value(role) for role in VALUES},
    }
    return {role: one for role, one in found.items() if one and one.selectors}


class _Finder:
    def __init__(self, markup: Markup) -> None:
        self._markup, self._tree, self._page = markup, markup.tree, markup.page
        self._known = Landmarks(markup)
        self.values = ValueFinder(markup, self._known)

    def title(self) -> Proposal | None:
        if self._known.heading is None:
            return Proposal(["title"], self._page.title[:SAMPLE_LENGTH]) if self._page.title else None
        tree, words = self._tree, frozenset(["title", "head"])
        inner = tree.children(self._known.heading)
        is_trim = self._page.where(" ".join(elements.TRIM_TAGS)) | self._page.names.having(
            " ".join(elements.TRIM_NAMES)
        )
        own = [
            one
            for one in inner
            if tree.text[one] and not is_trim[one] and not self.values.holds(one, "date", False)
        ]
        if len(own) == np.count_nonzero(tree.text[inner]):
            return self._known.first_match(self._known.heading, words)
        # A date or a badge is attached to it.
        if len(own) == 1 and not tree.words[self._known.heading]:
            return self._known.first_match(own[0], words)
        found, text = (
            self._known.first_match(self._known.heading, words),
            self._markup.document.text(self._known.heading),
        )
        if own or not text.strip():
            return found
        return Proposal([f"{one}::text" for one in found.selectors], " ".join(text.split())[:SAMPLE_LENGTH])

    def main(self) -> Proposal | None:
        """The innermost elements that hold most of the main region's words and can be named."""
        tree = self._tree
        in_field = tree.within("select textarea datalist")
        content = tree.totals((tree.main & ~in_field & ~self._known.in_comments) * (tree.words + 1))
        holds_it = (
            (content >= _MAIN_SHARE * content[0]) & tree.body & ~self._markup.prose & ~self._known.in_record
        )
        holders = places_of(holds_it & ~self._page.where("table tr ul ol dl pre form"))[::-1].tolist()
        found: dict[str, int] = {}
        for index in holders[:12]:
            tag, words = self._markup.tag(index), frozenset(["content", "main"])
            options = (
                self._known.selectors.any if tag in ("main", "article") else self._known.selectors.own
            )(index, words)
            if tag == "body":
                found[tag] = index
            elif selector := next((text for text, matches in options if matches.sum() == 1), None):
                found[selector] = index
        if not found:
            return None
        return Proposal(list(found)[: KEPT + 1], self._markup.text(next(iter(found.values())), SAMPLE_LENGTH))

    def record(self) -> Proposal | None:
        if not len(self._known.records):
            return None
        first = int(self._known.records[0])
        return Proposal(
            self._known.record_selectors,
            self._markup.text(first, SAMPLE_LENGTH),
            len(self._known.records),
        )

    def link(self) -> Proposal | None:
        """The first record's link in a heading, or else its link with most words."""
        tree, links = self._tree, self._page.links
        if not len(self._known.records):
            return None
        first = int(self._known.records[0])
        is_aside = self._markup.where_called(_NOT_THE_ITEM)
        inside = [
            i for i in range(first, tree.ends[first])[:SCANNED] if i in links.leaving and not is_aside[i]
        ]
        if not inside:
            return None
        in_heading = tree.within(HEADING_TAGS) | tree.holding(HEADING_TAGS)
        is_named = self._markup.where_called("title name subject summary")
        is_named |= is_named[tree.parents]
        best = max(inside, key=lambda index: (in_heading[index], is_named[index], min(tree.text[index], 3)))
        leading = self._known.marks(
            [index for index in links.leaving if not (is_aside[index] or self._markup.prose[index])]
        )
        if (
            not (in_heading[best] or is_named[best])
            and (tree.totals(leading)[self._known.records] > 0).mean() < _LINKED
        ):
            return None  # as where a few posts have an attachment
        return Proposal(
            self._known.in_each_record(best, frozenset(["title"])), links.hrefs[best][:_HREF_LENGTH]
        )

    def next_page(self) -> Proposal | None:
        markup, links, tree = self._markup, self._page.links, self._tree
        for tag in ("a", "link"):
            for index, relations in markup.document.values("rel", tree.where(tag)).items():
                if "next" in relations.split() and (href := markup.document.attributes(index).get("href")):
                    return Proposal([f'{tag}[rel~="next"]'], href[:_HREF_LENGTH])
        is_next = markup.where_called("next") & ~markup.where_called("prev previous")
        for index in places_of(links.mask & (is_next | is_next[tree.parents])).tolist():
            if index in links.leaving:
                return self._known.first_match(index, frozenset(["next"]))._replace(
                    sample=links.hrefs[index][:_HREF_LENGTH]
                )
        in_pager = tree.inside(tree.roles == Role.PAGINATION)
        short = places_of(links.mask & (tree.text <= 2) & (in_pager | tree.main))
        for index in [*short[in_pager[short]][:SCANNED].tolist(), *short[-20:].tolist()]:
            if index in links.leaving and (selector := self._next_by_text(index, bool(in_pager[index]))):
                return Proposal([selector], links.hrefs[index][:_HREF_LENGTH])
        return None

    def _next_by_text(self, index: int, in_pager: bool) -> str | None:
        element = self._markup.document.attributes(index)
        for name in ("aria-label", "title"):
            if _NEXT_WORDS.fullmatch(value := element.get(name, "")) and re.fullmatch(r"[\w ]+", value):
                return f'a[{name}="{value}"]'
        text = self._markup.text(index, 30)
        if _NEXT_WORDS.fullmatch(text) and (in_pager or text[0].isalpha()):
            word = re.split(r"[^\w›»>→]", text)[0]
            scope = next((f"{one.split()[0]} " for one, _ in self._known.selectors.scoped(index)), "")
            return f'{scope}a:contains("{word}")'
        return None
