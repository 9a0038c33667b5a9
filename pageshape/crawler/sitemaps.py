"""The URLs in a sitemap: XML, index, plain text, RSS or Atom, gzipped or not."""

from __future__ import annotations

from typing import Any

from lxml import etree

from pageshape import urls
from pageshape.crawler.fetches import Kind
from pageshape.features.decoding import NotAPageError, gunzip
from pageshape.limits import MAX_LINKS

_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "rdf": "item", "feed": "entry"}


def read_sitemap(body: bytes, url: str) -> tuple[tuple[str, Kind], ...] | None:
    """Each URL with its kind, or None if this is no sitemap."""
    try:
        body = gunzip(body).removeprefix(b"\xef\xbb\xbf").lstrip()
    except NotAPageError:
        return None
    if not body.startswith((b"<", b"\xff\xfe<", b"\xfe\xff\x00<")):
        lines = body.decode("utf-8", "replace").splitlines()
        found = [(to, Kind.PAGE) for line in lines[:MAX_LINKS] if (to := urls.normalize(line))]
        return tuple(found) or None
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, remove_comments=True)
    try:
        root: Any = etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        return None
    if root is None or (entry := _ENTRIES.get(_name(root))) is None:
        return None
    resolve, kind = urls.resolver(url), Kind.SITEMAP if entry == "sitemap" else Kind.PAGE
    addresses = (
        child.get("href") or child.text or ""
        for element in root.iter()
        if _name(element) == entry
        for child in (element if len(element) else [element])  # some leave out <loc>
        if _name(child) in ("loc", "link", entry) and child.get("rel", "alternate") == "alternate"
        if child.get("hreflang") is None
    )
    return tuple((to, kind) for text in addresses if text.strip() and (to := resolve(text)))[:MAX_LINKS]


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2].lower()
