"""What a page declares about itself for machines: in JSON-LD, then in microdata, then in Open Graph."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pageshape.templates.values import Price, find_price

Item = dict[str, Any]  # a schema.org object, as JSON-LD has it

# The types of what a page is about. Its organisation, breadcrumbs and pictures are not among them.
_SUBJECT = re.compile(
    r"(?:Article|Posting|Report|Product|ProductGroup|Event|Recipe|Book|Movie|Course|Episode|HowTo|Application|Vehicle"
    r"|Dataset|Question|CreativeWork|Festival)$"
)
_PAGE = re.compile(r"Page$")
_DATES = ("datePublished", "datePosted", "startDate", "dateCreated")
_READ = frozenset(
    [
        *_DATES,
        *"name headline author offers price lowPrice priceCurrency priceSpecification mainEntity url".split(),
    ]
)
_WRAPPING = re.compile(r"^[^\[{]*(?:<!\[CDATA\[[^\[{]*)?|(?:\]\]>)?[^\]}]*$")  # comments round the JSON
_DEEPEST = 6  # of nested items
_MOST_ITEMS = 200


class Declarations:
    """Each method yields a field's declared values, the most trusted first.

    Several subjects of one type are a listing's records or recommendations, and none speaks for the page.
    """

    def __init__(self, root: Any, url: str) -> None:
        self._meta: dict[str, str] = {}
        for element in root.iter("meta"):
            if content := element.get("content", "").strip():
                self._meta.setdefault((element.get("property") or element.get("name") or "").lower(), content)
        json_ld, microdata = list(_json_ld(root)), list(_microdata(root))
        self._by_id = {item["@id"]: item for item in json_ld if isinstance(item.get("@id"), str)}
        self._subjects = [*_own(json_ld, url), *_own(microdata, url)]
        self._pages = [item for item in json_ld if _PAGE.search(_type(item))]
        sites = (item.get("name") for item in json_ld if _type(item) == "WebSite")
        self.site_names = list(_texts([self._meta.get("og:site_name"), *sites]))

    def titles(self) -> Iterator[str]:
        for item in self._subjects:
            yield from _texts([item.get("headline"), item.get("name")])
        yield from _texts(self._meta.get("og:title"))

    def dates(self) -> Iterator[str]:
        for item in self._subjects:
            yield from _texts([item.get(name) for name in _DATES])
        yield from _texts(self._meta.get("article:published_time"))
        yield from _texts([item.get("datePublished") for item in self._pages])

    def authors(self) -> Iterator[str]:
        for item in self._subjects:
            people = (
                self._followed(one).get("name") if isinstance(one, dict) else one
                for one in _each(item.get("author"))
            )
            yield ", ".join(dict.fromkeys(_texts(list(people))))
        yield from _texts(self._meta.get("article:author"))

    def site_authors(self) -> Iterator[str]:
        """Those of `<meta name=author>`, which is often the same on every page."""
        yield from _texts(self._meta.get("author"))

    def prices(self) -> Iterator[Price]:
        for item in self._subjects:
            for offer in (*self._items(item.get("offers")), item):
                for one in (offer, *self._items(offer.get("priceSpecification"))):
                    if "priceType" not in one:  # which marks a former or a list price
                        yield from _price(one.get("price", one.get("lowPrice")), one.get("priceCurrency"))
        for prefix in ("product:sale_price", "product:price", "og:price"):
            yield from _price(self._meta.get(f"{prefix}:amount"), self._meta.get(f"{prefix}:currency"))

    def _items(self, value: Any) -> list[Item]:
        return [self._followed(one) for one in _each(value) if isinstance(one, dict)]

    def _followed(self, item: Item) -> Item:
        reference = item.get("@id")
        return self._by_id.get(reference, {}) | item if isinstance(reference, str) else item


def _own(items: list[Item], url: str) -> list[Item]:
    """Return the subjects that are the page's own."""
    subjects = [item for item in items if _SUBJECT.search(_type(item))]
    here = [
        item
        for item in subjects
        if any(_is_same(one, url) for one in _texts([item.get("url"), item.get("@id")]))
    ]
    names: dict[str, set[str]] = {}
    for item in subjects:
        names.setdefault(_type(item), set()).add(next(_texts([item.get("headline"), item.get("name")]), ""))
    return here[:1] + [item for item in subjects if len(names[_type(item)] - {""}) < 2]


def _is_same(declared: str, url: str) -> bool:
    one, other = (re.sub(r"^\w+://[^/]*|#.*", "", text).rstrip("/") for text in (declared, url))
    return bool(one) and one == other


def _json_ld(root: Any) -> Iterator[Item]:
    for script in root.iter("script"):
        if "ld+json" in script.get("type", "").lower():
            with suppress(ValueError, RecursionError):  # a broken block leaves the others good
                text = (script.text or "").strip()
                for top in _each(
                    json.loads(text if text[-1:] in "]}" else _WRAPPING.sub("", text), strict=False)
                ):
                    yield from _with_inner(top)


def _with_inner(top: Any) -> Iterator[Item]:
    for item in _each(top.get("@graph", top)) if isinstance(top, dict) else ():
        if isinstance(item, dict):
            yield item
            if isinstance(item.get("mainEntity"), dict) and _type(item) != "FAQPage":
                yield item["mainEntity"]


def _microdata(root: Any) -> Iterator[Item]:
    scopes = root.xpath(
        "//*[@itemscope][not(@itemprop) or contains(@itemprop, 'mainEntity') or @itemprop='blogPost']"
    )
    for scope in scopes[:_MOST_ITEMS]:
        if _SUBJECT.search(scope.get("itemtype", "").strip()):
            yield _item(scope, _DEEPEST)


def _item(scope: Any, depth: int) -> Item:
    item: Item = {"@type": scope.get("itemtype", "").strip().rpartition("/")[2]}
    for element in scope.iterfind(".//*[@itemprop]"):
        names = _READ.intersection(element.get("itemprop").split())
        if (
            names
            and depth
            and next(one for one in element.iterancestors() if "itemscope" in one.attrib) is scope
        ):
            if "itemscope" in element.attrib:
                value: Any = _item(element, depth - 1)
            else:
                stated = element.get("content") or element.get("datetime")
                value = stated or ("url" in names and element.get("href")) or "".join(element.itertext())
            for name in names:
                item.setdefault(name, []).append(value)
    return item


def _type(item: Item) -> str:
    """Of several types, a subject's comes first."""
    types = list(_texts(item.get("@type")))
    return next(filter(_SUBJECT.search, types), types[0] if types else "")


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: Any, depth: int = _DEEPEST) -> Iterator[str]:
    """Yield the texts in a value or in lists of them. Generators often escape them as if they were HTML."""
    for one in _each(value):
        if isinstance(one, list) and depth:
            yield from _texts(one, depth - 1)
        elif type(one) in (str, int, float) and (text := " ".join(html.unescape(str(one)).split())):
            yield text


def _price(amount: Any, currency: Any) -> Iterator[Price]:
    for text in _texts(amount):
        is_plain = re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text)  # then the point is a decimal one
        if found := Price(float(text), None) if is_plain else find_price(text, is_named=True):
            yield found._replace(currency=next(_texts(currency), "").upper() or found.currency)
