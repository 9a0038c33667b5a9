"""What the search for each of a page's parts starts from: its heading, its records, and selectors for its elements."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from pageshape.core import urls
from pageshape.features.arrays import Ints, Mask, places_of
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADING_TAGS
from pageshape.features.words import own_title
from pageshape.templates import listings
from pageshape.templates.markup import Markup
from pageshape.templates.selectors import Selectors

SAMPLE_LENGTH, READ_LENGTH = 48, 160  # characters
SCANNED = 150  # elements whose text is read, for one part
KEPT, _TRIED = 3, 24  # selectors for one part


class Proposal(NamedTuple):
    selectors: list[str]  # the best first. Each one's first match is the part
    sample: str
    records: int = 0  # how many the page has, if this is the first of them


class Landmarks:
    """Each mask has one entry an element, in document order."""

    def __init__(self, markup: Markup) -> None:
        self._markup, self._tree, self._page = markup, markup.tree, markup.page
        self.selectors = Selectors(markup)
        self.records, self.record_selectors = listings.find(markup, self.selectors)
        self.is_record = self.marks(self.records)
        self.in_record = self._tree.inside(self.is_record)
        self.is_shown = self._tree.body & ~self._tree.overlay

    @cached_property
    def heading(self) -> int | None:
        """The element that is most likely to be the page's own title."""
        tree, markup, page = self._tree, self._markup, self._page
        is_titled = markup.where_called("title headline")
        aside = tree.inside(markup.frame & (tree.roles > Role.HEADER) & (tree.roles <= Role.OVERLAY))
        allowed = self.is_shown & ~aside & ~self.in_record & (tree.text > 0) & (tree.text < 40)
        # A heading that links to the front page, or that is a link in the header, is the site's name.
        leaving = page.links.leaving
        home = self.marks(
            [i for i, to in leaving.items() if markup.frame[i] or (to.count("/") < 5 and urls.is_entry(to))]
        )
        is_logo = tree.inside(home) | (tree.totals(tree.words * tree.inside(home)) * 2 > tree.text)
        is_logo |= tree.inside(markup.where_called("logo banner brand") & (tree.text < 30))
        scores = 3 * tree.where("h1") + tree.where("h2") + is_titled + 2 * tree.main

        def score(index: int) -> int:
            text = markup.text(index, READ_LENGTH).lower().rstrip("¶# ")
            place = page.title.lower().find(text[:30])
            return (
                int(scores[index])
                + 3 * (place >= 0)
                + (place == 0)
                + 3 * (text == own_title(page.title).lower())
            )

        candidates = places_of(allowed & ~is_logo & (tree.where(HEADING_TAGS) | is_titled))[:12].tolist()
        best = max(candidates, key=score, default=None)
        return best if best is not None and (score(best) >= 4 or markup.tag(best) == "h1") else None

    @cached_property
    def holds_title(self) -> Mask:
        return self._tree.totals(self.marks([] if self.heading is None else [self.heading])) > 0

    @cached_property
    def in_comments(self) -> Mask:
        """Marks the readers' comments. A block that has the page's title is none, whatever it is called."""
        sections = self._tree.roles == Role.COMMENTS
        return self._tree.inside(sections & ~self.holds_title)

    def first_match(self, index: int, words: frozenset[str]) -> Proposal:
        """Selectors that match nothing else; failing that, those that match it first."""
        selectors = self.selectors
        alone = list(selectors.own(index, words))
        if self._markup.tag(index) in (
            "h1",
            "time",
        ):  # the tag says more than a name that is about something else
            about = [one for one in alone if any(word in one[0].lower() for word in words)]
            alone = [*about, selectors.bare(index), *alone]
        fitting: dict[str, bool] = {}  # whether each matches nothing else
        for options in (
            chain(alone[:2], selectors.inside_ancestors(index, words)),
            selectors.scoped(index, words),
        ):
            if not any(fitting.values()):
                found = (
                    (text, one.sum() == 1) for text, one in islice(options, _TRIED) if one.argmax() == index
                )
                fitting |= dict(found)
        best = [text for text, is_only in fitting.items() if is_only] or list(fitting)
        return Proposal(best[: KEPT + 1], self._markup.text(index, SAMPLE_LENGTH))

    def in_each_record(self, index: int, words: frozenset[str]) -> list[str]:
        """Selectors that begin with the record's, and find this element first within its own record."""
        tree = self._tree
        record = int(self.records[np.searchsorted(self.records, index, "right") - 1])
        outer = self.record_selectors[:2]
        if index == record:
            return outer

        def inner_selectors() -> Iterator[tuple[str, Mask]]:
            yield from self.selectors.own(index, words)
            at = int(tree.parents[index])
            own, matches = next(self.selectors.any(index, words))
            while at > record:
                for text, around in islice(self.selectors.any(at, words), 1):
                    if text != "div":
                        yield (
                            f"{text} {own}",
                            matches & tree.inside(around[tree.parents] & (tree.parents > record)),
                        )
                at = int(tree.parents[at])
            yield from self.selectors.any(index, words)

        options = islice(inner_selectors(), _TRIED)
        inner = (text for text, matches in options if record + 1 + matches[record + 1 :].argmax() == index)
        return [f"{first} {second}" for second in islice(inner, 2) for first in outer][:KEPT]

    def marks(self, indices: Ints | list[int]) -> Mask:
        marks = np.zeros(len(self._tree), dtype=bool)
        marks[indices] = True
        return marks
