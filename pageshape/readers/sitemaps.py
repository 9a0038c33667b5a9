"""The URLs in a sitemap: XML, index, plain text, RSS or Atom, gzipped or not."""

from __future__ import annotations

import html.entities
import re
from dataclasses import dataclass
from typing import Any

from lxml import etree
from w3lib.encoding import html_to_unicode

from pageshape.core import codings, urls
from pageshape.core.limits import MAX_SITEMAP_BYTES

_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "rdf": "item", "feed": "entry"}
_ROOT = re.compile(rf"<(?:\w+:)?(?:{'|'.join(_ENTRIES)})[\s>/]", re.IGNORECASE)
_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)(\w+;)?", re.DOTALL
)
TOO_LARGE = f"larger than {MAX_SITEMAP_BYTES >> 20} MB"


@dataclass(frozen=True)
class Sitemap:
    listed: tuple[str, ...]
    problem: str = ""  # why some or all of it is missing
    is_index: bool = False  # it lists other sitemaps


def read_sitemap(body: bytes, url: str) -> Sitemap | None:
    """None if this is no sitemap."""
    try:
        body, is_cut = codings.gunzip(body, MAX_SITEMAP_BYTES)
    except ValueError as error:
        return Sitemap((), str(error))
    text = html_to_unicode(None, body[:MAX_SITEMAP_BYTES])[1].lstrip("\ufeff \t\r\n")
    root = _ROOT.search(text, 0, 4096)
    if root and not re.search(r"<(?:html|body)", text[: root.start()], re.IGNORECASE):
        entries = _xml_entries(text[root.start() :])
    elif (lines := _lines(text)) and urls.is_web(lines[0].lower()):
        entries = lines
        url = ""  # so that only whole URLs count
    else:
        return None
    resolve = urls.resolver(url)
    listed = tuple(filter(None, map(resolve, entries)))
    is_index = root is not None and "sitemapindex" in root[0].lower()
    if len(body) > MAX_SITEMAP_BYTES or is_cut:
        return Sitemap(
            listed[:-1], "it is cut short" if len(body) <= MAX_SITEMAP_BYTES else TOO_LARGE, is_index
        )
    unread = len(entries) - len(listed)
    return Sitemap(listed, f"{unread:,} of its entries are not http(s) URLs" if unread else "", is_index)


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def _xml_entries(text: str) -> list[str]:
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, remove_comments=True)
    root: Any = etree.fromstring(_AMPERSAND.sub(_escaped, text).encode("utf-8", "replace"), parser)
    if root is None or (entry := _ENTRIES.get(_name(root))) is None:
        return []
    addresses = (
        child.get("href") or child.text or ""
        for element in root.iter()
        if _name(element) == entry
        for child in (element if len(element) else [element])  # some leave out <loc>
        if _name(child) in ("loc", "link", entry) and child.get("rel", "alternate") == "alternate"
    )
    return [address for address in addresses if address.strip()]


def _escaped(found: re.Match[str]) -> str:
    """After one bare `&`, or an entity of HTML's, libxml2 drops every later entity too."""
    if found[0].startswith("<"):
        return found[0]
    return html.escape(html.entities.html5.get(found[1] or "", found[0]))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2].lower()
