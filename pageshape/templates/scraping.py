"""A page's data, from what it declares and from its template's selectors."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, dropwhile, islice, takewhile
from typing import Any, TypeVar

from lxml import etree

from pageshape.core import urls
from pageshape.errors import UsageError
from pageshape.features.decoding import NotAPageError
from pageshape.features.parsed import ParsedPage
from pageshape.features.words import split
from pageshape.templates import elements, matching, values
from pageshape.templates.declared import Declarations
from pageshape.templates.landmarks import Proposal
from pageshape.templates.markup import Markup
from pageshape.templates.parts import ROLES, propose
from pageshape.templates.values import Price

Row = dict[str, Any]
T = TypeVar("T")

PAGE_COLUMNS = ("url", "template", "title", "date", "author", "price", "currency", "text")
RECORD_COLUMNS = ("url", "template", "position", "link", *PAGE_COLUMNS[2:])
SEPARATOR = re.compile(
    r"\s+[|–—·•⋆»«:~/-]+\s+|\s*[|｜]\s*|\s+(?=\[[^]]+\]$)"
)  # between the pieces of a title
_DATE_IN_URL = re.compile(r"/((?:19|20)\d\d[/-]\d\d[/-]\d\d)[/-](?!index\.|page/)\w")
_MAIN_HEADINGS: Callable[[Any], Any] = etree.XPath(
    "(//h1 | //h2 | //h3)[not(ancestor::nav or ancestor::aside or ancestor::footer or ancestor::noscript)]"
)
_NOTICE = 100  # characters, of what stands in for the records of an empty listing
_TRIED = 20  # matches of a selector, for one value
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


class Scraper:
    """Reads the pages of one template. `scrape` uses it, and so do the spiders that `templates --spider` prints.

    Parameters
    ----------
    selectors
        CSS, by the name of a part or of a field of your own.
    template
        The id to put in each row.
    corrected
        The parts whose selector is to be believed before what a page declares.
    site_name
        What the site adds to each title, to be taken off.
    has_slogans
        A heading that is no piece of its page's `title` element may be a slogan, so that element is believed first.
    finds_parts
        On a page where the selector for `main` or `record` matches nothing, use the one that pageshape finds there.

    Examples
    --------
    >>> scraper = Scraper({"title": "h1", "price": "p.price", "sku": "#sku"})
    >>> row = scraper.page("https://a.example/1", "<h1>Pot</h1><p class=price>12,50 €</p><b id=sku>P-1</b>")
    >>> row["title"], row["price"], row["currency"], row["sku"]
    ('Pot', 12.5, 'EUR', 'P-1')
    """

    def __init__(
        self,
        selectors: Mapping[str, str],
        *,
        template: int | None = None,
        corrected: Collection[str] = (),
        site_name: str = "",
        has_slogans: bool = False,
        finds_parts: bool = False,
    ) -> None:
        if not isinstance(selectors, Mapping):
            raise UsageError('give the selectors by name, as in {"title": "h1"}')
        for selector in selectors.values():
            matching.check(selector)
        self.selectors, self.template = dict(selectors), template
        self.corrected, self.site_name, self.has_slogans = sorted(corrected), site_name, has_slogans
        self.finds_parts = finds_parts
        self.own_fields = [name for name in selectors if name not in ROLES]

    def page(self, url: str, html: str) -> Row:
        """Return the page's own row. What it lacks is None."""
        page = self._page(url, html, ("main",))
        found = (
            url,
            self.template,
            page.title(),
            page.date(),
            page.author(),
            *(page.price() or (None, None)),
        )
        row = dict(zip(PAGE_COLUMNS, (*found, page.text()), strict=True))
        return row | {name: _first(elements.value, page.matches(name)) for name in self.own_fields}

    def records(self, url: str, html: str) -> list[Row]:
        """Return a row for each record of a listing, in their order."""
        page, rows = self._page(url, html, ("record", "link"), ("price", "date", "author")), list[Row]()
        for record in page.records:
            rows.append(
                {"url": url, "template": self.template, "position": len(rows) + 1} | page.read(record)
            )
        return rows

    def _page(self, url: str, html: str, needed: Sequence[str], also: Sequence[str] = ()) -> _Page:
        """Parse a page. With `finds_parts`, if it lacks the first of the `needed` parts, look for its own selectors.

        Those are used if it has all the `needed` parts, and then for the parts in `also` too.
        """
        page = _Page(self, url, html)
        if not self.finds_parts or needed[0] in self.corrected or page.matches(needed[0]):
            return page
        if not (own := _parts_of(url, html)).keys() >= set(needed):
            return page
        fitted, roles = copy(self), own.keys() & {*needed, *also} - set(self.corrected)
        fitted.selectors = self.selectors | {role: own[role].selectors[0] for role in roles}
        return _Page(fitted, url, html)


def _parts_of(url: str, html: str) -> dict[str, Proposal]:
    try:
        return propose(Markup(ParsedPage(html.encode("utf-8", "replace"), url)))
    except NotAPageError:
        return {}


class _Page:
    def __init__(self, scraper: Scraper, url: str, html: str) -> None:
        if not isinstance(html, str):
            raise UsageError("give the page's HTML as text, such as Scrapy's `response.text`")
        self._scraper, self._url, self._root = scraper, url, matching.parse_text(html).root
        self._matches: dict[str, list[Any]] = {}
        self._by_record: dict[str, dict[Any, list[Any]]] = {}
        language, _, region = self._root.get("lang", "").strip()[:20].replace("_", "-").partition("-")
        self._language = language.lower() + (f"-{region.upper()}" if region else "")

    def matches(self, name: str) -> list[Any]:
        if name not in self._matches:
            selector = self._scraper.selectors.get(name)
            self._matches[name] = matching.compiled(selector)(self._root) if selector else []
        return self._matches[name]

    # The page's own values

    def title(self) -> str | None:
        if "title" in self._scraper.corrected:
            return _first(elements.value, self.matches("title"))
        shown = _first(elements.heading, self.matches("title"))
        in_head = " ".join((self._root.findtext(".//title") or "").split())
        if self._is_front and (whole := next(self._declared.titles(), in_head)) and self._scraper.has_slogans:
            return whole
        is_slogan = self._scraper.has_slogans and shown not in SEPARATOR.split(in_head)
        titles = chain(self._declared.titles(), [in_head] if is_slogan else [], [shown or "", in_head])
        own = _first(lambda title: self._without_site_name(title, shown), titles)
        return (
            own
            or _first(
                lambda one: self._without_site_name(elements.heading(one), None), _MAIN_HEADINGS(self._root)
            )
            or shown
            or in_head
            or None
        )

    @cached_property
    def _is_front(self) -> bool:
        return urls.is_web(self._url) and urls.is_entry(self._url)

    def date(self) -> str | None:
        return _first(self._as_date, self._sources("date", self._declared.dates(), [self._date_in_url]))

    @cached_property
    def _date_in_url(self) -> str:
        return next(iter(_DATE_IN_URL.findall(self._url)), "").replace("/", "-")

    def author(self) -> str | None:
        return _first(
            _as_author, self._sources("author", self._declared.authors(), self._declared.site_authors())
        )

    def price(self) -> Price | None:
        shown = _first(_as_price, sorted(self._own("price"), key=elements.is_labelled_former))
        found = shown if "price" in self._scraper.corrected else next(self._declared.prices(), shown)
        return found and found._replace(currency=found.currency or (shown and shown.currency))

    def text(self) -> str | None:
        found = self.matches("main")
        if "main" in self._scraper.corrected:
            return _first(elements.paragraphs, found)
        return _first(elements.paragraphs, [self._with_heading(found[0])] if found else [self._root])

    def _with_heading(self, main: Any) -> Any:
        """Where the largest block is mostly links, as related products are, the page's own text is by its heading."""
        headings = [elements.holder(one) for one in self.matches("title")[:1]]
        around = {*headings, *(one for heading in headings for one in heading.iterancestors())}
        if not headings or headings[0].tag == "title" or main in around:
            return main
        if 2 * sum(len(elements.line(one)) for one in main.iter("a")) < len(elements.line(main)):
            return main
        return next(one for one in (main, *main.iterancestors()) if one in around)

    @cached_property
    def _declared(self) -> Declarations:
        return Declarations(self._root, self._url)

    def _sources(self, name: str, declared: Iterable[str], last: Iterable[str] = ()) -> Iterable[Any]:
        return self._own(name) if name in self._scraper.corrected else chain(declared, self._own(name), last)

    def _own(self, name: str) -> list[Any]:
        """Return a part's matches, but none in comments or in records that lead away. A thread keeps its posts'."""
        found = self.matches(name)[:_TRIED]
        if name in self._scraper.corrected:
            return found
        found = [one for one in found if not elements.is_in_comments(one)]
        if not found or not self.records:
            return found
        if name != "price" and not self._is_listing:
            return found
        return [one for one in found if self._record_of(one) is None]

    @cached_property
    def _is_listing(self) -> bool:
        here = self._url.partition("?")[0]
        targets = {self._link(record) for record in self.records[:_TRIED]} - {None}
        return any(not str(one).startswith(here) or "?" not in str(one)[len(here) :] for one in targets)

    def _without_site_name(self, title: str, heading: str | None) -> str:
        """Return a title up to the piece that names the site, or after it if that comes first."""
        names = [self._scraper.site_name, *self._declared.site_names]
        known = {"".join(split(piece)) for name in names for piece in (name, *SEPARATOR.split(name))}
        labels = (
            (urls.hostname(self._url) if urls.is_web(self._url) else "").removeprefix("www.").replace("-", "")
        )
        known |= {labels.replace(".", ""), labels.partition(".")[0]}
        known.discard("")
        starts, ends = zip((0, 0), *(one.span() for one in SEPARATOR.finditer(title)), strict=True)
        spans = list(zip(ends, (*starts[1:], len(title)), strict=True))
        pieces = dropwhile(lambda span: "".join(split(title[slice(*span)])) in known, spans)
        own = list(takewhile(lambda span: "".join(split(title[slice(*span)])) not in known, pieces))
        title = title[own[0][0] : own[-1][1]] if own else ""
        return heading if heading and title.startswith(f"{heading} | ") else title

    # Its records

    @cached_property
    def records(self) -> list[Any]:
        """A table's heading row is none, nor is a match that is empty, holds the others, or says "No results"."""
        found = [one for one in self.matches("record") if not isinstance(one, str) and _may_be_record(one)]
        if (
            len(found) == 1
            and "link" in self._scraper.selectors
            and not found[0].xpath("descendant-or-self::a")
            and len(elements.line(found[0])) < _NOTICE
        ):
            return []
        holders = {outer for one in found for outer in one.iterancestors()}
        return found if len(holders.intersection(found)) > 1 else [one for one in found if one not in holders]

    def read(self, record: Any) -> Row:
        """Where the template's selector is for the page's own value, a record's is known by its form."""
        links = [one for one in self._links(record) if not isinstance(one, str)]
        named = [*self._inside(record, "title", only_corrected=True), *record.iter(*_HEADINGS), *links[:1]]
        extent = elements.extent(record)

        def value(name: str, read: Callable[[Any], T | None], by_form: Callable[[Any], T | None]) -> T | None:
            if self._inside(record, name) or name in self._scraper.corrected or self._is_of_records(name):
                return _first(read, self._inside(record, name))
            return next(filter(None, map(by_form, elements.short_texts(extent))), None)

        price = value("price", _as_price, _as_unnamed_price)
        row = {
            "link": self._link(record),
            "title": _first(_as_title, named),
            "date": value("date", self._as_date, self._as_date),
            "author": value(
                "author", _as_author, lambda one: _as_author(one) if elements.is_byline(one) else None
            ),
            "price": price and price.amount,
            "currency": price and price.currency,
            "text": "\n".join(filter(None, map(elements.paragraphs, extent))) or None,
        }
        return row | {
            name: _first(elements.value, self._inside(record, name)) for name in self._scraper.own_fields
        }

    def _is_of_records(self, name: str) -> bool:
        return any(record is not None for record in self._by_record[name])

    def _links(self, record: Any) -> list[Any]:
        if (found := self._inside(record, "link")) or "link" in self._scraper.corrected:
            return found
        links = record.xpath("descendant-or-self::a[@href][not(starts-with(@href, '#'))]")
        in_heading = [one for heading in record.iter(*_HEADINGS) for one in heading.iter("a") if one in links]
        if "link" not in self._scraper.selectors and "record" not in self._scraper.corrected:
            return in_heading  # any other link is one in a post's text
        return in_heading or sorted(links, key=lambda one: not elements.line(one))

    def _link(self, record: Any) -> str | None:
        hrefs = (one if isinstance(one, str) else one.get("href") for one in self._links(record))
        return _first(self._resolve, filter(None, hrefs))

    @cached_property
    def _resolve(self) -> Callable[[str], str | None]:
        base = self._root.xpath("string(//base/@href)")
        return urls.resolver((base and urls.resolver(self._url)(base)) or self._url)

    def _inside(self, record: Any, name: str, only_corrected: bool = False) -> list[Any]:
        if only_corrected and name not in self._scraper.corrected:
            return []
        if name not in self._by_record:
            self._by_record[name] = {}
            for match in self.matches(name):
                self._by_record[name].setdefault(self._record_of(match), []).append(match)
        return self._by_record[name].get(record, [])

    def _record_of(self, match: Any) -> Any:
        element = elements.holder(match)
        return next((one for one in (element, *element.iterancestors()) if one in self._record_set), None)

    @cached_property
    def _record_set(self) -> set[Any]:
        return set(self.records)

    def _as_date(self, match: Any) -> str | None:
        host = urls.hostname(self._url) if urls.is_web(self._url) else ""
        found = _first(
            lambda text: values.find_date(text, self._language, host), elements.stated_and_shown(match)
        )
        if found and f"{found.year}-{found.day:02}-{found.month:02}" == self._date_in_url:
            return self._date_in_url  # which shows whether the day or the month comes first
        return found.isoformat() if found else None


def _may_be_record(element: Any) -> bool:
    if element.tag == "tr" and (element.find("td") is None or element.getparent().tag in ("thead", "tfoot")):
        return False
    if (
        (anchor := element.find(".//a")) is not None
        and anchor.get("href", "").startswith("#")
        and elements.line(anchor) == elements.line(element) != ""
    ):
        return False  # a line of a table of contents
    return any(map(str.strip, element.itertext())) or element.find(".//img") is not None


def _as_title(match: Any) -> str | None:
    """A link's text may be cut short, or be a picture."""
    text = elements.heading(match)
    if isinstance(match, str) or (text and not text.endswith(("...", "…"))):
        return text
    stated = match.xpath("descendant-or-self::*/@title | descendant::img/@alt")
    return next((" ".join(one.split()) for one in stated if one.startswith(text.rstrip(".… "))), text)


def _as_price(match: Any) -> Price | None:
    return values.find_price(elements.price_text(match), is_named=True)


def _as_unnamed_price(match: Any) -> Price | None:
    found = values.find_price(elements.price_text(match))
    return None if found is None or elements.is_in_headline(match) else found


def _as_author(match: Any) -> str | None:
    is_meta = not isinstance(match, str) and match.tag == "meta"
    return values.find_author(match.get("content", "") if is_meta else elements.line(match))


def _first(read: Callable[[Any], T | None], matches: Iterable[Any]) -> T | None:
    found: Iterator[T | None] = map(read, islice(matches, _TRIED))
    return next(filter(None, found), None)
