"""The parts of one page that a scraper wants, each with the selectors that find it there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from pageshape.core import urls
from pageshape.features.arrays import Ints, Mask, places_of
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADING_TAGS
from pageshape.features.words import NUMBER, own_title
from pageshape.templates import elements, listings, values
from pageshape.templates.markup import Markup
from pageshape.templates.selectors import Selectors

# Stored signatures hold positions in this, so roles are only ever appended.
ROLES = ("title", "main", "record", "link", "next", "price", "date", "author")
SAMPLE_LENGTH, _READ_LENGTH, _HREF_LENGTH = 48, 160, 200
_KEPT, _TRIED = 3, 24  # selectors for one part
_MAIN_SHARE = 0.55  # of the main region's words and elements
_SCANNED = 150  # elements whose text is read, for one part
_NEXT_WORDS = re.compile(
    r"(?:next|older|weiter|nächste|suivante?|siguiente|próxim[ao]|далее|次|下一)(?: ?\w+)?\W*|[›»>→]",
    re.IGNORECASE,
)
_NOT_THE_ITEM = frozenset(  # in the name of a link
    "author avatar username reply like share timeline cart basket wishlist compare".split()
)
_LINKED = 0.7  # the share of the records that have a link, if they lead anywhere
_NEAR_TITLE = 40  # elements
_TEASER_WORDS, _HEADLINE_WORDS = 60, 3


class Proposal(NamedTuple):
    selectors: list[str]  # the best first. Each one's first match is the part
    sample: str
    records: int = 0  # how many the page has, if this is the first of them


class _Value(NamedTuple):
    """How a short value is recognised."""

    names: frozenset[str]  # words of a class, id or itemprop
    wrong: frozenset[str]  # words that show it to be about something else
    lesser: frozenset[str]  # and those of one that will do if there is no other
    max_words: int
    meta: tuple[str, ...]  # the names of `meta` elements, as a last resort


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VALUES = {
    "price": _Value(
        _words("price amount cost preis prix precio"),
        elements.FORMER | {"label"},
        _words("unit total subtotal cart basket"),
        8,
        ("price", "product:price:amount", "og:price:amount"),
    ),
    "date": _Value(
        _words("date published timestamp time posted datetime created pubdate datum"),
        _words("label joined registered copyright datepicker picker"),
        _words("modified updated lastmod edited next prev previous comment comments related recent"),
        20,
        ("datePublished", "article:published_time", "date"),
    ),
    "author": _Value(
        _words("author byline writer username poster creator reporter autor auteur"),
        _words("label joined registered"),
        _words("related recent bio description"),
        12,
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
        self._records, self._record_selectors = listings.find(markup, self._selectors)
        self._is_record = self._marks(self._records)
        self._in_record = self._tree.inside(self._is_record)
        self._is_shown = self._tree.body & ~self._tree.overlay

    def title(self) -> Proposal | None:
        if self._heading is None:
            return Proposal(["title"], self._page.title[:SAMPLE_LENGTH]) if self._page.title else None
        tree, words = self._tree, frozenset(["title", "head"])
        inner = tree.children(self._heading)
        is_trim = self._page.where(" ".join(elements.TRIM_TAGS)) | self._page.names.having(
            " ".join(elements.TRIM_NAMES)
        )
        own = [
            one
            for one in inner
            if tree.text[one] and not is_trim[one] and not self._holds(one, "date", False)
        ]
        if len(own) == np.count_nonzero(tree.text[inner]):
            return self._first_match(self._heading, words)
        # A date or a badge is attached to it.
        if len(own) == 1 and not tree.words[self._heading]:
            return self._first_match(own[0], words)
        found, text = self._first_match(self._heading, words), self._markup.document.text(self._heading)
        if own or not text.strip():
            return found
        return Proposal([f"{one}::text" for one in found.selectors], " ".join(text.split())[:SAMPLE_LENGTH])

    @cached_property
    def _heading(self) -> int | None:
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
            text = markup.text(index, _READ_LENGTH).lower().rstrip("¶# ")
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

    def main(self) -> Proposal | None:
        """The innermost elements that hold most of the main region's words and can be named."""
        tree = self._tree
        in_field = tree.within("select textarea datalist")
        content = tree.totals((tree.main & ~in_field & ~self._in_comments) * (tree.words + 1))
        holds_it = (content >= _MAIN_SHARE * content[0]) & tree.body & ~self._markup.prose & ~self._in_record
        holders = places_of(holds_it & ~self._page.where("table tr ul ol dl pre form"))[::-1].tolist()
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
            list(found)[: _KEPT + 1], self._markup.text(next(iter(found.values())), SAMPLE_LENGTH)
        )

    def record(self) -> Proposal | None:
        if not len(self._records):
            return None
        first = int(self._records[0])
        return Proposal(
            self._record_selectors,
            self._markup.text(first, SAMPLE_LENGTH),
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
        in_heading = tree.within(HEADING_TAGS) | tree.holding(HEADING_TAGS)
        is_named = self._markup.where_called("title name subject summary")
        is_named |= is_named[tree.parents]
        best = max(inside, key=lambda index: (in_heading[index], is_named[index], min(tree.text[index], 3)))
        leading = self._marks(
            [index for index in links.leaving if not (is_aside[index] or self._markup.prose[index])]
        )
        if (
            not (in_heading[best] or is_named[best])
            and (tree.totals(leading)[self._records] > 0).mean() < _LINKED
        ):
            return None  # as where a few posts have an attachment
        return Proposal(self._in_each_record(best, frozenset(["title"])), links.hrefs[best][:_HREF_LENGTH])

    def next_page(self) -> Proposal | None:
        markup, links, tree = self._markup, self._page.links, self._tree
        for tag in ("a", "link"):
            for index, relations in markup.document.values("rel", tree.where(tag)).items():
                if "next" in relations.split() and (href := markup.document.attributes(index).get("href")):
                    return Proposal([f'{tag}[rel~="next"]'], href[:_HREF_LENGTH])
        is_next = markup.where_called("next") & ~markup.where_called("prev previous")
        for index in places_of(links.mask & (is_next | is_next[tree.parents])).tolist():
            if index in links.leaving:
                return self._first_match(index, frozenset(["next"]))._replace(
                    sample=links.hrefs[index][:_HREF_LENGTH]
                )
        in_pager = tree.inside(tree.roles == Role.PAGINATION)
        short = places_of(links.mask & (tree.text <= 2) & (in_pager | tree.main))
        for index in [*short[in_pager[short]][:_SCANNED].tolist(), *short[-20:].tolist()]:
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
            scope = next((f"{one.split()[0]} " for one, _ in self._selectors.scoped(index)), "")
            return f'{scope}a:contains("{word}")'
        return None

    def value(self, role: str) -> Proposal | None:
        """The likeliest element whose text is such a value: the page's own, and then its first record's."""
        kind = _VALUES[role]
        found = (index for index, is_named in self._candidates(role) if self._holds(index, role, is_named))
        if (first := next(found, None)) is None:
            return self._in_meta(role)
        if role == "price" and self._is_labelled_former(first):
            following = next((one for one in islice(found, 3) if not self._is_labelled_former(one)), first)
            first = following if self._value_at(following, kind).selectors else first
        if not self._in_record[first]:
            return self._in_meta(role, "itemprop") if self._in_teaser[first] else self._value_at(first, kind)
        return self._in_meta(role, "itemprop") or self._with_other_form(first, found, kind)

    def _candidates(self, role: str) -> list[tuple[int, bool]]:
        """Return the elements that may hold a value, the likeliest first, each with whether its name says so."""
        tree, markup, page, kind = self._tree, self._markup, self._page, _VALUES[role]
        is_declared = self._marks([i for i, name in markup.itemprops.items() if _is_about(name, kind.names)])
        is_named = is_declared | markup.where_called(kind.names)
        if role == "date":
            is_named |= tree.where("time")
        elif role == "author":
            is_named |= page.links.mask & (tree.roles == Role.PERSON)
        is_short = self._is_shown & (tree.text > 0) & (tree.text <= kind.max_words)
        is_wrong = (markup.where_called(kind.wrong) & is_short) | page.where(
            "del s strike th thead label select"
        )
        allowed = is_short & ~tree.inside(is_wrong) & ~tree.holding("input select textarea")
        allowed &= tree.main | self._in_record | self._is_near_title | tree.within("article main")
        allowed &= self._in_record | ~self._in_comments
        is_named &= allowed
        is_named &= (tree.totals(is_named) == 1) | is_declared  # the innermost
        # Without a name, it is the innermost element with a number; or its parent, if the value is in pieces.
        unnamed = allowed & (tree.words > 0) & (~markup.prose | self._is_near_title) & ~tree.inside(is_named)
        unnamed &= self._has_number if role != "author" else self._in_record | self._is_near_title
        unnamed &= ~self._page.where("h1") & ~self._in_code
        if role == "price":
            unnamed &= ~tree.inside(tree.where(HEADING_TAGS) & (tree.text >= elements.HEADLINE_WORDS))
        is_pieced = self._marks(tree.parents[places_of(unnamed | is_named)]) & allowed & (role != "author")
        places = places_of(is_named | unnamed | is_pieced)
        if not len(places):
            return []
        is_lesser = tree.inside(markup.where_called(kind.lesser) & (tree.text <= _TEASER_WORDS))
        ranks = (
            places,
            ~self._is_near_title[places] & ~self._in_record[places],
            ~(is_named | unnamed)[places],
            ~is_named[places],
            is_lesser[places],
            self._in_record[places],
            self._in_teaser[places],
        )  # the last counts most
        places = places[np.lexsort(ranks)][:_SCANNED]
        return list(zip(places.tolist(), is_named[places].tolist(), strict=True))

    def _holds(self, index: int, role: str, is_named: bool) -> bool:
        text = self._markup.text(index, _READ_LENGTH)
        if role == "author":
            return (is_named or values.is_byline(text)) and bool(values.find_author(text))
        has_one = self._holds_date if role == "date" else self._holds_price
        lead = "" if is_named else self._lead(index)
        return has_one(index, text, is_named) and not values.is_aside(role, lead + text)

    def _lead(self, index: int) -> str:
        """Return the words with which an element's parent begins, if they come just before it."""
        return self._markup.document.text(index - 1) if self._tree.parents[index] == index - 1 else ""

    def _is_labelled_former(self, index: int) -> bool:
        return values.is_aside("former", self._lead(index) + self._markup.text(index, _READ_LENGTH))

    def _holds_date(self, index: int, text: str, is_named: bool) -> bool:
        attributes, inside = self._markup.document.attributes, range(index + 1, self._tree.ends[index])
        stated = elements.stated(attributes(index), map(attributes, inside[:_SCANNED])) if is_named else []
        return any(map(values.find_date, (*stated, text)))

    def _holds_price(self, index: int, text: str, is_named: bool) -> bool:
        document = self._markup.document
        is_named = is_named and (index in self._markup.itemprops or bool(self._is_called_price[index]))
        if not values.find_price(text, is_named) or self._holds_no_price[index]:
            return False
        shown = document.texts_without(
            index, lambda one: elements.hides_price(document.tag(one), document.attributes(one))
        )
        price = values.find_price(document.attributes(index).get("content") or " ".join(shown), is_named)
        if price is None or price.amount:
            return price is not None
        return (
            is_named and not self._markup.where_called(_VALUES["price"].lesser)[index]
        )  # not an empty basket

    def _in_meta(self, role: str, *attributes: str) -> Proposal | None:
        """A `meta` element of the page's own. Several with one name are those of records."""
        named = [
            (f'meta[{attribute}="{name}"]', element.get("content", ""))
            for element in self._page.document.every("meta")
            for attribute in attributes or ("itemprop", "property", "name")
            if (name := element.get(attribute)) in _VALUES[role].meta
        ]
        for selector, content in named:
            if values.is_one(role, content) and not (
                len(self._records) and sum(one == selector for one, _ in named) > 1
            ):
                return Proposal([selector], content[:SAMPLE_LENGTH])
        return None

    @cached_property
    def _in_comments(self) -> Mask:
        """Marks the readers' comments. A block that has the page's title is none, whatever it is called."""
        sections = self._tree.roles == Role.COMMENTS
        return self._tree.inside(sections & ~self._holds_title)

    @cached_property
    def _holds_title(self) -> Mask:
        return self._tree.totals(self._marks([] if self._heading is None else [self._heading])) > 0

    @cached_property
    def _is_called_price(self) -> Mask:
        return self._markup.where_called(_VALUES["price"].names - {"amount"})  # a score is an amount too

    @cached_property
    def _holds_no_price(self) -> Mask:
        return self._tree.within(" ".join(elements.CODE + elements.STRUCK_OUT))

    @cached_property
    def _in_code(self) -> Mask:
        """Marks what is in a code example. A directory listing is in `pre` too, but holds links."""
        tree = self._tree
        return tree.inside(self._page.where("pre code") & ~self._page.links.is_around)

    @cached_property
    def _has_number(self) -> Mask:
        words = self._page.words
        return self._marks(words.owners[words.drawn & (words.terms & NUMBER > 0)])

    @cached_property
    def _is_near_title(self) -> Mask:
        if self._heading is None:
            return self._marks([])
        distances = np.arange(len(self._tree)) - self._heading
        is_in_frame = self._markup.frame & ~self._markup.frame[self._heading]
        called = self._markup.where_called
        is_byline = called("byline") | (called("meta") & called("entry post article"))
        is_near = (distances > -_NEAR_TITLE / 2) & (distances < _NEAR_TITLE) & ~is_in_frame
        if (main := self._tree.where("main") & self._holds_title).any():  # a banner above it is the site's
            is_near &= self._tree.inside(main)
        return np.asarray(is_near | (self._tree.inside(is_byline) & (is_byline.sum() == 1)))

    @cached_property
    def _in_teaser(self) -> Mask:
        """Marks what is in a small box round another page's headline, outside the records."""
        tree = self._tree
        headlines = self._marks(list(self._page.links.leaving)) & (tree.text >= _HEADLINE_WORDS)
        headlines &= tree.within(HEADING_TAGS) | tree.holding(HEADING_TAGS)
        is_own = self._holds_title
        boxes = (tree.totals(headlines & ~tree.inside(is_own & tree.where(HEADING_TAGS))) == 1) & ~is_own
        return np.asarray(tree.inside(boxes & (tree.text <= _TEASER_WORDS)) & ~self._in_record)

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
            return Proposal(self._in_each_record(index, kind.names), self._markup.text(index, SAMPLE_LENGTH))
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
        return Proposal(best[: _KEPT + 1], self._markup.text(index, SAMPLE_LENGTH))

    def _in_each_record(self, index: int, words: frozenset[str]) -> list[str]:
        """Selectors that begin with the record's, and find this element first within its own record."""
        tree = self._tree
        record = int(self._records[np.searchsorted(self._records, index, "right") - 1])
        outer = self._record_selectors[:2]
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
