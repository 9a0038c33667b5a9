"""Rules that make endless URL spaces end, while a site's real pages are still reached."""

from __future__ import annotations

import re
from collections import Counter

from pageshape import urls

MAX_REDIRECTS = 10
MAX_IDENTICAL = 3  # pages of a site that are the same in every way; more lead nowhere new
MAX_REFINEMENTS = 60  # combinations of filters for one path
_MAX_REPEATS = 3  # of one path segment or query key
_MAX_SEGMENTS = 20
_MAX_BARREN = 200  # links followed in a row through pages with no new words
_DATED_STEP = 20  # a link to a dated URL counts as this many
_DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d[-/_]?(?:0?[1-9]|1[0-2])(?:[-/_]?[0-3]?\d)?(?!\d)|[?&](?:year|month"
    r"|week|date|day)=|calendar",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(2\d{3})[-/](?:0?[1-9]|1[0-2])(?![\d])|[?&](?:y|year)=(\d{4})")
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


def barren_after(url: str, barren: int, novel: bool, this_year: int) -> int | None:
    """The count for a link from a page, or None if the trail has run dry.

    A page is novel if no other page of its site has the same words, numbers aside.
    """
    year = _YEAR.search(url)
    in_future = year is not None and int(year[1] or year[2]) > this_year + 1
    if novel and not in_future:
        return 0
    barren += _DATED_STEP if in_future or _DATED.search(url, len(urls.origin(url))) else 1
    return barren if barren <= _MAX_BARREN else None


def is_refinement(source: str, url: str) -> bool:
    """Whether a link only adds to, or swaps a filter in, the query of the page that it is on.

    >>> shop = "http://a.example/shop?colour=red"
    >>> is_refinement(shop, shop + "&size=m"), is_refinement(shop, shop + "&page=2")
    (True, False)
    """
    path, _, before = source.partition("?")
    other, _, after = url.partition("?")
    if path != other or not before or not after:
        return False
    old, new = before.split("&"), after.split("&")
    changed = [pair.partition("=") for pair in new if pair not in old]
    if changed and all(
        value.isdigit() and len(value) < 9 and (len(new) == len(old) or _PAGING.fullmatch(key))
        for key, _, value in changed
    ):
        return len(new) > 3 or (len(new) == 3 and not _PAGING.fullmatch(changed[0][0]))
    return len(new) > 1 or after.startswith(before)


def family(url: str) -> str:
    """URLs of one family are put further back the more of them there are.

    >>> family("http://a.example/details/7"), family("http://a.example/docs/intro")
    ('/details/N', '/docs/*')
    """
    folder, _, last = urls.pattern(url).rpartition("/")
    return f"{folder}/{last if 'N' in last or '?' in last else '*'}"
