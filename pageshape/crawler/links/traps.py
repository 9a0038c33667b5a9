"""Rules that make endless URL spaces end, while a site's real pages are still reached."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable

from pageshape import urls

MAX_IDENTICAL = 3  # pages of a site that are the same in every way; more lead nowhere new
MAX_REFINEMENTS = 60  # combinations of filters for one path
_MAX_REPEATS = 3  # of one path segment or query key
_MAX_SEGMENTS = 20
_MAX_PAGES_WITHOUT_NEW_TEXT = 200  # links followed in a row through pages with no new words
_DATED_STEP = 20  # a link to a dated URL counts as this many
_DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d[-/_]?(?:0?[1-9]|1[0-2])(?:[-/_]?[0-3]?\d)?(?!\d)|[?&](?:year|month"
    r"|week|date|day)=|calendar",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(2\d{3})[-/](?:0?[1-9]|1[0-2])(?![\d])|[?&](?:y|year)=(\d{4})")
_FACETS = re.compile(r"(?:/[a-z]+[-_:=,][a-z0-9]+)+/([a-z]+)[-_:=,]([a-z0-9]+)/?$")
_PAGING = re.compile(r"p|pg|page|paged|start|offset|from", re.IGNORECASE)


def is_endless(url: str) -> bool:
    """
    >>> is_endless("http://a.example/products/products/products/products/")
    True
    """
    path, _, query = url.partition("?")
    segments = path.split("/")[3:]
    keys = [pair.partition("=")[0] for pair in query.split("&")]
    if len(segments) <= _MAX_REPEATS and len(keys) <= _MAX_REPEATS:
        return False
    repeats = max(max(Counter(parts).values()) for parts in (segments, keys))
    return len(segments) > _MAX_SEGMENTS or repeats > _MAX_REPEATS


def pages_without_new_text_after(url: str, count: int, has_new_text: bool, this_year: int) -> int | None:
    """The `count` after one more link, or None if that is too many.

    A page has new text if no other page of its site has the same words, numbers aside.
    """
    year = _YEAR.search(url)
    in_future = year is not None and int(year[1] or year[2]) > this_year + 1
    if has_new_text and not in_future:
        return 0
    count += _DATED_STEP if in_future or is_dated(url) else 1
    return count if count <= _MAX_PAGES_WITHOUT_NEW_TEXT else None


def is_dated(url: str) -> bool:
    return bool(_DATED.search(url, len(urls.origin(url))))


def facet_keys(links: Iterable[str]) -> set[str]:
    """The filters that a page offers as path segments, such as `colour-red` and `size-m`."""
    values: dict[str, set[str]] = {}
    for url in links:
        if match := _FACETS.search(url):
            values.setdefault(match[1], set()).add(match[2])
    keys = {key for key, offered in values.items() if len(offered) > 1}
    return keys if len(keys) > 1 else set()


def refined_listing(source: str, url: str, has_new_text: bool, facets: Collection[str]) -> str | None:
    """The listing that a link only filters further, if that is what it does.

    >>> shop = "http://a.example/shop?colour=red"
    >>> [refined_listing(shop, shop + more, True, ()) for more in ("&size=m", "&page=2")]
    ['http://a.example/shop', None]
    """
    if facets and (match := _FACETS.search(url)) and match[1] in facets:
        return url[: match.start()]
    path, _, before = source.partition("?")
    other, _, after = url.partition("?")
    if path != other or not before or not after:
        return None
    old, new = before.split("&"), after.split("&")
    changed = [pair.partition("=") for pair in new if pair not in old]
    if len(changed) != 1 or (changed[0][2].isdigit() and _PAGING.fullmatch(changed[0][0])):
        return None
    is_number = changed[0][2].isdigit() and len(changed[0][2]) < 9
    adds = len(new) > len(old) or (after.startswith(before) and not is_number)
    swaps = len(new) == len(old) > 1 and (len(new) > 3 if is_number else len(new) > 2 or not has_new_text)
    return path if adds or swaps else None


def family(url: str) -> str:
    """URLs of one family are put further back the more of them there are.

    >>> family("http://a.example/details/7"), family("http://a.example/docs/intro")
    ('/details/N', '/docs/*')
    """
    folder, _, last = urls.pattern(url).rpartition("/")
    return f"{folder}/{last if 'N' in last or '?' in last else '*'}"
