"""Finding the price, the date and the author that are a page's own, or else its records'."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from pageshape.features.arrays import Mask, places_of
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADING_TAGS
from pageshape.features.words import NUMBER
from pageshape.templates import elements, values
from pageshape.templates.landmarks import READ_LENGTH, SAMPLE_LENGTH, SCANNED, Landmarks, Proposal
from pageshape.templates.markup import Markup

_NEAR_TITLE = 40  # elements
_TEASER_WORDS, _HEADLINE_WORDS = 60, 3


class _Value(NamedTuple):
    """How a short value is recognised."""

    names: frozenset[str]  # words of a class, id or itemprop
    wrong: frozenset[str]  # words that show it to be about something else
    lesser: frozenset[str]  # and those of one that will do if there is no other
    max_words: int
    meta: tuple[str, ...]  # the names of `meta` elements, as a last resort


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


VALUES = {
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


class ValueFinder:
    def __init__(self, markup: Markup, landmarks: Landmarks) -> None:
        self._markup, self._tree, self._page, self._known = markup, markup.tree, markup.page, landmarks

    def value(self, role: str) -> Proposal | None:
        """The likeliest element whose text is such a value: the page's own, and then its first record's."""
        kind = VALUES[role]
        found = (index for index, is_named in self._candidates(role) if self.holds(index, role, is_named))
        if (first := next(found, None)) is None:
            return self._in_meta(role)
        if role == "price" and self._is_labelled_former(first):
            following = next((one for one in islice(found, 3) if not self._is_labelled_former(one)), first)
            first = following if self._value_at(following, kind).selectors else first
        if not self._known.in_record[first]:
            return self._in_meta(role, "itemprop") if self._in_teaser[first] else self._value_at(first, kind)
        return self._in_meta(role, "itemprop") or self._with_other_form(first, found, kind)

    def _candidates(self, role: str) -> list[tuple[int, bool]]:
        """Return the elements that may hold a value, the likeliest first, each with whether its name says so."""
        tree, markup, page, kind = self._tree, self._markup, self._page, VALUES[role]
        is_declared = self._known.marks(
            [i for i, name in markup.itemprops.items() if _is_about(name, kind.names)]
        )
        is_named = is_declared | markup.where_called(kind.names)
        if role == "date":
            is_named |= tree.where("time")
        elif role == "author":
            is_named |= page.links.mask & (tree.roles == Role.PERSON)
        is_short = self._known.is_shown & (tree.text > 0) & (tree.text <= kind.max_words)
        is_wrong = (markup.where_called(kind.wrong) & is_short) | page.where(
            "del s strike th thead label select"
        )
        allowed = is_short & ~tree.inside(is_wrong) & ~tree.holding("input select textarea")
        allowed &= tree.main | self._known.in_record | self._is_near_title | tree.within("article main")
        allowed &= self._known.in_record | ~self._known.in_comments
        is_named &= allowed
        is_named &= (tree.totals(is_named) == 1) | is_declared  # the innermost
        # Without a name, it is the innermost element with a number; or its parent, if the value is in pieces.
        unnamed = allowed & (tree.words > 0) & (~markup.prose | self._is_near_title) & ~tree.inside(is_named)
        unnamed &= self._has_number if role != "author" else self._known.in_record | self._is_near_title
        unnamed &= ~self._page.where("h1") & ~self._in_code
        if role == "price":
            unnamed &= ~tree.inside(tree.where(HEADING_TAGS) & (tree.text >= elements.HEADLINE_WORDS))
        is_pieced = (
            self._known.marks(tree.parents[places_of(unnamed | is_named)]) & allowed & (role != "author")
        )
        places = places_of(is_named | unnamed | is_pieced)
        if not len(places):
            return []
        is_lesser = tree.inside(markup.where_called(kind.lesser) & (tree.text <= _TEASER_WORDS))
        ranks = (
            places,
            ~self._is_near_title[places] & ~self._known.in_record[places],
            ~(is_named | unnamed)[places],
            ~is_named[places],
            is_lesser[places],
            self._known.in_record[places],
            self._in_teaser[places],
        )  # the last counts most
        places = places[np.lexsort(ranks)][:SCANNED]
        return list(zip(places.tolist(), is_named[places].tolist(), strict=True))

    def holds(self, index: int, role: str, is_named: bool) -> bool:
        text = self._markup.text(index, READ_LENGTH)
        if role == "author":
            return (is_named or values.is_byline(text)) and bool(values.find_author(text))
        has_one = self._holds_date if role == "date" else self._holds_price
        lead = "" if is_named else self._lead(index)
        return has_one(index, text, is_named) and not values.is_aside(role, lead + text)

    def _lead(self, index: int) -> str:
        """Return the words with which an element's parent begins, if they come just before it."""
        return self._markup.document.text(index - 1) if self._tree.parents[index] == index - 1 else ""

    def _is_labelled_former(self, index: int) -> bool:
        return values.is_aside("former", self._lead(index) + self._markup.text(index, READ_LENGTH))

    def _holds_date(self, index: int, text: str, is_named: bool) -> bool:
        attributes, inside = self._markup.document.attributes, range(index + 1, self._tree.ends[index])
        stated = elements.stated(attributes(index), map(attributes, inside[:SCANNED])) if is_named else []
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
        is_of_a_basket = self._markup.where_called(VALUES["price"].lesser)[index]
        return is_named and not is_of_a_basket

    def _in_meta(self, role: str, *attributes: str) -> Proposal | None:
        """A `meta` element of the page's own. Several with one name are those of records."""
        named = [
            (f'meta[{attribute}="{name}"]', element.get("content", ""))
            for element in self._page.document.every("meta")
            for attribute in attributes or ("itemprop", "property", "name")
            if (name := element.get(attribute)) in VALUES[role].meta
        ]
        for selector, content in named:
            if values.is_one(role, content) and not (
                len(self._known.records) and sum(one == selector for one, _ in named) > 1
            ):
                return Proposal([selector], content[:SAMPLE_LENGTH])
        return None

    @cached_property
    def _is_called_price(self) -> Mask:
        return self._markup.where_called(VALUES["price"].names - {"amount"})  # a score is an amount too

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
        return self._known.marks(words.owners[words.drawn & (words.terms & NUMBER > 0)])

    @cached_property
    def _is_near_title(self) -> Mask:
        if self._known.heading is None:
            return self._known.marks([])
        distances = np.arange(len(self._tree)) - self._known.heading
        is_in_frame = self._markup.frame & ~self._markup.frame[self._known.heading]
        called = self._markup.where_called
        is_byline = called("byline") | (called("meta") & called("entry post article"))
        is_near = (distances > -_NEAR_TITLE / 2) & (distances < _NEAR_TITLE) & ~is_in_frame
        main = self._tree.where("main") & self._known.holds_title
        if main.any():  # a banner above it is the site's
            is_near &= self._tree.inside(main)
        return np.asarray(is_near | (self._tree.inside(is_byline) & (is_byline.sum() == 1)))

    @cached_property
    def _in_teaser(self) -> Mask:
        """Marks what is in a small box round another page's headline, outside the records."""
        tree = self._tree
        headlines = self._known.marks(list(self._page.links.leaving)) & (tree.text >= _HEADLINE_WORDS)
        headlines &= tree.within(HEADING_TAGS) | tree.holding(HEADING_TAGS)
        is_own = self._known.holds_title
        boxes = (tree.totals(headlines & ~tree.inside(is_own & tree.where(HEADING_TAGS))) == 1) & ~is_own
        return np.asarray(tree.inside(boxes & (tree.text <= _TEASER_WORDS)) & ~self._known.in_record)

    def _with_other_form(self, first: int, others: Iterator[int], kind: _Value) -> Proposal:
        """Some records may have it in another form, as a price on sale."""
        found, (_, matches) = self._value_at(first, kind), next(self._known.selectors.any(first, kind.names))
        records = self._tree.nearest(self._known.is_record)
        covered = set(records[matches].tolist())
        other = next((index for index in others if records[index] not in covered), None)
        if (
            other is None
            or not found.selectors
            or not (second := self._known.in_each_record(other, kind.names))
        ):
            return found
        return found._replace(selectors=[", ".join(sorted((found.selectors[0], second[0])))])

    def _value_at(self, index: int, kind: _Value) -> Proposal:
        if self._known.in_record[index]:
            return Proposal(
                self._known.in_each_record(index, kind.names), self._markup.text(index, SAMPLE_LENGTH)
            )
        return self._known.first_match(index, kind.names)


def _is_about(itemprop: str, names: frozenset[str]) -> bool:
    return itemprop in names or (itemprop == "datePublished" and "date" in names)
