"""The parts of one page that a scraper wants, each with the selectors that find it there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from pageshape.core import urls
from pageshape.features.arrays import Ints, Mask
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADINGS
from pageshape.features.words import NUMBER
from pageshape.templates.markup import Markup
from pageshape.templates.selectors import Selectors, find_records

# Stored signatures hold positions in this, so roles are only ever appended.
ROLES = ("title", "main", "record", "link", "next", "price", "date", "author")
_SAMPLE_LENGTH, _HREF_LENGTH = 48, 200
_KEPT, _TRIED = 3, 24  # selectors for one part
_MAIN_SHARE = 0.55  # of the main region's words and elements
_SCANNED = 150  # elements whose text is read, for one part
_NEXT_WORDS = re.compile(
    r"(?:next|older|weiter|nächste|suivante?|siguiente|próxim[ao]|далее|次|下一)(?: ?\w+)?\W*|[›»>→]",
    re.IGNORECASE,
)
_ITEM = frozenset("post product item comment result entry topic article story teaser".split())
# Words in the names of links that lead elsewhere, and of values that are about something else.
_NOT_THE_ITEM = frozenset("author avatar username reply like share timeline".split())
_NOT_THE_VALUE = frozenset("old was label joined registered".split())


class Proposal(NamedTuple):
    selectors: list[str]  # the best first. Each one's first match is the part
    sample: str
    records: int = 0  # how many the page has, if this is the first of them


class _Value(NamedTuple):
    """How a short value is recognised."""

    names: frozenset[str]  # words of a class, id or itemprop
    text: re.Pattern[str]  # what it must hold, if it has such a name
    unnamed: re.Pattern[str] | None  # and if it has none
    max_words: int
    meta: tuple[str, ...]  # in the head, as a last resort


_MONEY = r"[$€£¥₹₽]|\b(?:USD|EUR|GBP|CHF|kr|zł|руб)\b|円|元"
_VALUES = {
    "price": _Value(
        frozenset("price amount cost preis prix precio".split()),
        re.compile(r"\d"),
        re.compile(rf"(?:{_MONEY})\s?\d|\d\s?(?:{_MONEY})"),
        6,
        ("product:price:amount", "og:price:amount"),
    ),
    "date": _Value(
        frozenset("date published timestamp time posted datetime created pubdate datum".split()),
        re.compile(r"\d"),
        re.compile(
            r"\b\d{4}[-/年]\d\d?[-/月]\d|\b\d\d?[./]\d\d?[./]\d{4}|\b\d\d?[ -][A-Z][a-z]{2,8},?[ -]\d{4}"
            r"|\b[A-Z][a-z]{2,8}\.? \d\d?, \d{4}"
        ),
        16,
        ("article:published_time", "date"),
    ),
    "author": _Value(
        frozenset("author byline writer username poster creator reporter autor auteur".split()),
        re.compile(r"\w"),
        None,
        8,
        ("author", "article:author"),
    ),
}


def propose(markup: Markup) -> dict[str, Proposal]:
    finder = _Finder(markup)
    found = {
        "title": finder.title(),
        "main": finder.main(),
        "record": finder.record(),
        "link": finder.link(),
        "next": finder.next_page(),
        **{role: finder.value(role) for role in _VALUES},
    }
    return {role: one for role, one in found.items() if one and one.selectors}


class _Finder:
    def __init__(self, markup: Markup) -> None:
        self._markup, self._tree, self._page = markup, markup.tree, markup.page
        self._selectors = Selectors(markup)
        self._records = find_records(markup)
        self._is_record = self._marks(self._records)
        self._in_record = self._tree.inside(self._is_record)
        self._is_shown = self._tree.body & ~self._tree.inside(self._tree.roles == Role.OVERLAY)

    def title(self) -> Proposal | None:
        tree, markup, page = self._tree, self._markup, self._page
        is_titled = markup.where_called("title headline")
        aside = tree.inside(markup.frame & (tree.roles > Role.HEADER) & (tree.roles <= Role.OVERLAY))
        allowed = self._is_shown & ~aside & ~self._in_record & (tree.text > 0) & (tree.text < 40)
        # A heading that links to the front page, or that is a link in the header, is the site's name.
        leaving = page.links.leaving
        home = self._marks(
            [i for i, to in leaving.items() if markup.frame[i] or (to.count("/") < 5 and urls.is_entry(to))]
        )
        is_logo = tree.inside(home) | (tree.totals(tree.words * tree.inside(home)) * 2 > tree.text)
        is_logo |= tree.inside(markup.where_called("logo banner brand") & (tree.text < 30))
        scores = 3 * tree.where("h1") + tree.where("h2") + is_titled + 2 * tree.main

        def score(index: int) -> int:
            place = page.title.lower().find(markup.text(index, 30).lower().rstrip("¶# "))
            return int(scores[index]) + 3 * (place >= 0) + (place == 0)

        candidates = np.flatnonzero(allowed & ~is_logo & (HEADINGS[tree.tags] | is_titled))[:12].tolist()
        best = max(candidates, key=score, default=None)
        if best is not None and (score(best) >= 4 or markup.tag(best) == "h1"):
            return self._first_match(best, frozenset(["title", "head"]))
        return Proposal(["title"], page.title[:_SAMPLE_LENGTH]) if page.title else None

    def main(self) -> Proposal | None:
        """The innermost elements that hold most of the main region's words and can be named."""
        tree = self._tree
        content = tree.totals(tree.main * (tree.words + 1))
        holds_it = (content >= _MAIN_SHARE * content[0]) & tree.body & ~self._markup.prose & ~self._in_record
        holders = np.flatnonzero(holds_it & ~self._page.where("table tr ul ol dl pre form"))[::-1].tolist()
        found: dict[str, int] = {}
        for index in holders[:12]:
            tag, words = self._markup.tag(index), frozenset(["content", "main"])
            options = (self._selectors.any if tag in ("main", "article") else self._selectors.own)(
                index, words
            )
            if tag == "body":
                found[tag] = index
            elif selector := next((text for text, matches in options if matches.sum() == 1), None):
                found[selector] = index
        if not found:
            return None
        return Proposal(
            list(found)[: _KEPT + 1], self._markup.text(next(iter(found.values())), _SAMPLE_LENGTH)
        )

    def record(self) -> Proposal | None:
        if not len(self._records):
            return None
        first = int(self._records[0])
        return Proposal(
            [text for text, _ in self._record_selectors],
            self._markup.text(first, _SAMPLE_LENGTH),
            len(self._records),
        )

    def link(self) -> Proposal | None:
        """The first record's link in a heading, or else its link with most words."""
        tree, links = self._tree, self._page.links
        if not len(self._records):
            return None
        first = int(self._records[0])
        is_aside = self._markup.where_called(_NOT_THE_ITEM)
        inside = [
            i for i in range(first, tree.ends[first])[:_SCANNED] if i in links.leaving and not is_aside[i]
        ]
        if not inside:
            return None
        in_heading = tree.inside(HEADINGS[tree.tags]) | (tree.totals(HEADINGS[tree.tags]) > 0)
        is_named = self._markup.where_called("title name subject summary")
        is_named |= is_named[tree.parents]
        best = max(inside, key=lambda index: (in_heading[index], is_named[index], min(tree.text[index], 3)))
        return Proposal(self._in_each_record(best, frozenset(["title"])), links.hrefs[best][:_HREF_LENGTH])

    def next_page(self) -> Proposal | None:
        markup, links, tree = self._markup, self._page.links, self._tree
        for tag in ("a", "link"):
            for element in self._page.document.every(tag):
                if "next" in element.get("rel", "").split() and (href := element.get("href")):
                    return Proposal([f'{tag}[rel~="next"]'], href[:_HREF_LENGTH])
        is_next = markup.where_called("next") & ~markup.where_called("prev previous")
        for index in np.flatnonzero(links.mask & (is_next | is_next[tree.parents])).tolist():
            if index in links.leaving:
                return self._first_match(index, frozenset(["next"]))._replace(
                    sample=links.hrefs[index][:_HREF_LENGTH]
                )
        in_pager = tree.inside(tree.roles == Role.PAGINATION)
        short = np.flatnonzero(links.mask & (tree.text <= 2) & (in_pager | tree.main))
        for index in [*short[in_pager[short]][:_SCANNED].tolist(), *short[-20:].tolist()]:
            if index in links.leaving and (selector := self._next_by_text(index, bool(in_pager[index]))):
                return Proposal([selector], links.hrefs[index][:_HREF_LENGTH])
        return None

    def _next_by_text(self, index: int, in_pager: bool) -> str | None:
        element = self._markup.elements[index]
        for name in ("aria-label", "title"):
            if _NEXT_WORDS.fullmatch(value := element.get(name, "")) and re.fullmatch(r"[\w ]+", value):
                return f'a[{name}="{value}"]'
        text = self._markup.text(index, 30)
        if _NEXT_WORDS.fullmatch(text) and (in_pager or text[0].isalpha()):
            word = re.split(r"[^\w›»>→]", text)[0]
            scope = next((f"{one.split()[0]} " for one, _ in self._selectors.scoped(index)), "")
            return f'{scope}a:contains("{word}")'
        return None

    def value(self, role: str) -> Proposal | None:
        tree, markup, kind = self._tree, self._markup, _VALUES[role]
        is_declared = self._marks([i for i, name in markup.itemprops.items() if _is_about(name, kind.names)])
        is_named = is_declared | markup.where_called(kind.names)
        if role == "date":
            is_named |= tree.where("time")
        elif role == "author":
            is_named |= self._page.links.mask & (tree.roles == Role.PERSON)
        allowed = self._is_shown & (tree.text > 0) & (tree.text <= kind.max_words)
        allowed &= ~tree.inside(self._page.where("del s strike th thead label select"))
        allowed &= tree.main | self._in_record | tree.inside(self._page.where("article main"))
        is_named &= allowed & ~tree.inside(markup.where_called(_NOT_THE_VALUE) & allowed)
        is_named &= (tree.totals(is_named) == 1) | is_declared  # the innermost
        named = (
            i
            for i in self._outside_records_first(is_named)
            if kind.text.search(markup.text(i, _SAMPLE_LENGTH))
        )
        if (first := next(named, None)) is not None:
            return (
                self._with_other_form(first, named, kind)
                if self._in_record[first]
                else self._value_at(first, kind)
            )
        if kind.unnamed:
            for index in self._outside_records_first(allowed & self._has_number & ~markup.prose):
                if kind.unnamed.search(markup.text(index, 2 * _SAMPLE_LENGTH)):
                    return self._value_at(index, kind)
        for element in self._page.document.every("meta"):
            for attribute in ("property", "name"):
                if (name := element.get(attribute)) in kind.meta and (content := element.get("content")):
                    return Proposal([f'meta[{attribute}="{name}"]'], content[:_SAMPLE_LENGTH])
        return None

    @cached_property
    def _has_number(self) -> Mask:
        words = self._page.words
        return self._marks(words.owners[words.drawn & (words.terms & NUMBER > 0)])

    def _outside_records_first(self, marks: Mask) -> list[int]:
        """A product's own price comes before those of the products that it recommends."""
        found = np.flatnonzero(marks)
        return list(found[np.argsort(self._in_record[found], kind="stable")][:_SCANNED].tolist())

    def _with_other_form(self, first: int, others: Iterator[int], kind: _Value) -> Proposal:
        """Some records may have it in another form, as a price on sale."""
        found, (_, matches) = self._value_at(first, kind), next(self._selectors.any(first, kind.names))
        records = self._tree.nearest(self._is_record)
        covered = set(records[matches].tolist())
        other = next((index for index in others if records[index] not in covered), None)
        if other is None or not found.selectors or not (second := self._in_each_record(other, kind.names)):
            return found
        return found._replace(selectors=[", ".join(sorted((found.selectors[0], second[0])))])

    def _value_at(self, index: int, kind: _Value) -> Proposal:
        if self._in_record[index]:
            return Proposal(self._in_each_record(index, kind.names), self._markup.text(index, _SAMPLE_LENGTH))
        return self._first_match(index, kind.names)

    def _first_match(self, index: int, words: frozenset[str]) -> Proposal:
        """Selectors that match nothing else; failing that, those that match it first."""
        selectors = self._selectors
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
        return Proposal(best[: _KEPT + 1], self._markup.text(index, _SAMPLE_LENGTH))

    @cached_property
    def _record_selectors(self) -> list[tuple[str, Mask]]:
        """Those that match every record, and few other elements."""
        first, count = int(self._records[0]), len(self._records)
        options = chain(
            self._selectors.own(first, _ITEM), self._selectors.scoped(first), self._selectors.any(first)
        )
        fitting = (
            (text, matches)
            for text, matches in islice(options, 2 * _TRIED)
            if matches[self._records].all() and matches.sum() <= 1.3 * count + 1
        )
        return list(dict(islice(fitting, _KEPT)).items())

    def _in_each_record(self, index: int, words: frozenset[str]) -> list[str]:
        """Selectors that begin with the record's, and find this element first within its own record."""
        tree = self._tree
        record = int(self._records[np.searchsorted(self._records, index, "right") - 1])
        outer = [text for text, _ in self._record_selectors][:2]
        if index == record:
            return outer

        def inner_selectors() -> Iterator[tuple[str, Mask]]:
            yield from self._selectors.own(index, words)
            at = int(tree.parents[index])
            own, matches = next(self._selectors.any(index, words))
            while at > record:
                for text, around in islice(self._selectors.any(at, words), 1):
                    if text != "div":
                        yield (
                            f"{text} {own}",
                            matches & tree.inside(around[tree.parents] & (tree.parents > record)),
                        )
                at = int(tree.parents[at])
            yield from self._selectors.any(index, words)

        options = islice(inner_selectors(), _TRIED)
        inner = (text for text, matches in options if record + 1 + matches[record + 1 :].argmax() == index)
        return [f"{first} {second}" for second in islice(inner, 2) for first in outer][:_KEPT]

    def _marks(self, indices: Ints | list[int]) -> Mask:
        marks = np.zeros(len(self._tree), dtype=bool)
        marks[indices] = True
        return marks


def _is_about(itemprop: str, names: frozenset[str]) -> bool:
    return itemprop in names or (itemprop == "datePublished" and "date" in names)
