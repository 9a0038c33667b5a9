"""Where a browser could go from a page: its links, frames and refreshes, and what it asks of robots."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from pageshape.core import robots_tags, urls
from pageshape.core.items import ICON, Link, Navigation, SiteLinks
from pageshape.core.limits import MAX_LINKS
from pageshape.features.decoding import NotAPageError
from pageshape.features.document import Attributes
from pageshape.features.parsed import ANCHOR_CHARACTERS, ParsedPage
from pageshape.features.parsing import parse

# HTML's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+(?=[0-9.])([0-9]*+)[0-9.]*+(?![^\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(?:'([^']*)|"([^"]*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)
_REDIRECT_WORDS = 50  # a page with more is content, even if it also refreshes
_REDIRECT_SECONDS = 30  # a later refresh ends a session or turns a slide
_SEQUENCE = {"next", "prev", "previous"}


def parse_refresh(content: str) -> tuple[int, str]:
    """The seconds and the link of a refresh. The link is empty if it leads nowhere else.

    >>> [parse_refresh(text) for text in ("0; url=/it's", "5,URL='/a b'x", "30", "soon; url=/a")]
    [(0, "/it's"), (5, '/a b'), (30, ''), (0, '')]
    """
    found = _REFRESH.match(content)
    return (int(found[1][:9] or 0), found[found.lastindex or 0]) if found else (0, "")


def redirect_by(page: ParsedPage, refresh: str) -> tuple[int, str] | None:
    """The seconds and the target, if the page is no more than a notice that this refresh takes away."""
    seconds, href = parse_refresh(refresh)
    if not href or not _is_mere_notice(page, seconds):
        return None
    target = page.links.resolve(href)
    return (seconds, target) if target and target != page.url else None


def canonical_url(page: ParsedPage) -> str:
    """The URL that the page names as its original, if that is another."""
    hrefs = (link.get("href", "") for link in page.document.every("link") if "canonical" in _rel(link))
    named = page.links.resolve(next(hrefs, ""))
    return named if named and named != page.url else ""


def navigation(page: ParsedPage, refresh_header: str) -> Navigation:
    found: dict[str, str] = {}
    followable = set()
    for target, text, is_nofollow in _links(page, refresh_header):
        if target and target != page.url:
            found[target] = text if found.get(target, ICON).startswith(ICON) else found[target] or text
            if not is_nofollow:
                followable.add(target)
    unread = len(set(page.links.hrefs.values())) - len(page.links.resolved)
    feeds = (
        page.links.resolve(link.get("href", ""))
        for link in page.document.every("link")
        if re.search(r"(rss|atom)\+xml", link.get("type", ""))
    )
    return Navigation(
        links=tuple(islice(found.items(), MAX_LINKS)),
        nofollow=frozenset(found.keys() - followable),
        confirmed=frozenset(filter(None, map(page.links.resolve, _confirmed(page)))),
        nofollow_for=robots_told(page, "nofollow"),
        feeds=tuple(filter(None, islice(feeds, 1))),
        reloads=_reloads(page, refresh_header or page.meta.get("refresh", "")),
        unread=unread + max(0, len(found) - MAX_LINKS),
    )


def site_links(page: ParsedPage) -> SiteLinks:
    """Return the links that stay on the page's site. A menu's link to the page itself is kept, so menus are alike."""
    if not urls.is_web(page.url):
        return SiteLinks()
    home, site, in_frame = f"{urls.origin(page.url)}/", urls.site_of(page.url), page.tree.frame.tolist()
    frame, own = dict[Link, None](), dict[Link, None]()
    for index, href in page.links.hrefs.items():
        target = None if href.startswith("#") else page.links.resolved.get(href)
        if target and (target.startswith(home) or (site in target and urls.site_of(target) == site)):
            link = urls.without_session(target), page.links.texts[index]
            (frame if in_frame[index] else own)[link] = None
    return SiteLinks(tuple(islice(frame, MAX_LINKS)), tuple(islice(own, MAX_LINKS)))


def _confirmed(page: ParsedPage) -> Iterator[str]:
    """Yield the links that ask before they act, or that a script sends as another method."""
    hrefs, values = page.links.hrefs, partial(page.document.values, among=page.links.mask)
    yield from (hrefs[index] for index, script in values("onclick").items() if "onfirm" in script)
    for prefix in ("data-", "data-turbo-"):
        yield from map(hrefs.__getitem__, values(f"{prefix}confirm"))
        yield from (hrefs[index] for index, method in values(f"{prefix}method").items() if method != "get")


def _name_of(page: ParsedPage, anchor: int) -> str:
    """Return a link's text, or what it is called if that has no words, or else `ICON` and its icon's markup."""
    if any(map(str.isalnum, text := page.links.texts[anchor])):
        return text
    inner = list(map(page.document.attributes, range(anchor, page.tree.ends[anchor])[:3]))
    stated = (one.get(name, "") for one in inner for name in ("aria-label", "title", "alt"))
    marks = (
        one.get(name, "")[-40:] for one in inner[::-1] for name in ("class", "src", "data-testid", "rel")
    )
    return (next(filter(None, stated), "") or ICON + " ".join(filter(None, (text, *marks))))[
        :ANCHOR_CHARACTERS
    ]


def _reloads(page: ParsedPage, refresh: str) -> bool:
    seconds, href = parse_refresh(refresh)
    if not (_REFRESH.match(refresh) and _is_mere_notice(page, seconds)):
        return False
    return not href or page.links.resolve(href) == page.url


def _is_mere_notice(page: ParsedPage, refresh_seconds: int) -> bool:
    return refresh_seconds <= _REDIRECT_SECONDS and page.shown_words < _REDIRECT_WORDS


def _links(page: ParsedPage, refresh_header: str) -> Iterator[tuple[str | None, str, bool]]:
    """Each target with its text, and whether it is marked `nofollow`."""
    document, resolve = page.document, page.links.resolve
    relations = document.values("rel", page.links.mask)
    for index, target in page.links.leaving.items():
        yield target, _name_of(page, index), "nofollow" in relations.get(index, "").lower()
    for element in (*document.every("frame iframe area"), *page.notes.other_links):
        href = element.get("src") or element.get("href") or element.get("xlink:href")
        yield href and resolve(href), "", "nofollow" in _rel(element)
    for element in document.every("object iframe"):
        if (href := element.get("data")) and element.get("type", "text/html") == "text/html":
            yield resolve(href), "", False
        with suppress(NotAPageError):
            inner = parse(element.get("srcdoc", "").encode())[0].every("a")
            yield from ((resolve(link.get("href", "")), "", "nofollow" in _rel(link)) for link in inner)
    for link in document.every("link"):
        rel = _rel(link)
        if rel & _SEQUENCE or ("alternate" in rel and link.get("hreflang")):
            yield resolve(link.get("href", "")), "", "nofollow" in rel
    for refresh in (refresh_header, page.meta.get("refresh", ""), page.notes.fallback_refresh):
        href = parse_refresh(refresh)[1]
        yield href and resolve(href), "", False


def robots_told(page: ParsedPage, directive: str) -> frozenset[str]:
    """Return the robots to which a meta tag says "nofollow" or "noindex"."""
    return frozenset(
        (meta.get("name") or meta.get("http-equiv") or "").strip().lower()
        for meta in page.document.every("meta")
        if "no" in (content := meta.get("content", ""))[:200].lower() and robots_tags.says(directive, content)
    )


def _rel(element: Attributes) -> set[str]:
    return set(element.get("rel", "").lower().replace(",", " ").split())
