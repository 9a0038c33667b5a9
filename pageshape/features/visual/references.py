"""The stylesheets and images that a page and its CSS refer to."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from lxml import etree

from pageshape.core import urls

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_TARGET = r"""\s*+(?:"([^"\n]{1,2048})"|'([^'\n]{1,2048})'|([^\s"'();]{1,2048}))"""
_IMPORT = re.compile(rf"@import\s*+(?:url\()?{_TARGET}\s*+\)?([^;{{]{{0,200}})", re.IGNORECASE)
_URL = re.compile(rf"url\({_TARGET}", re.IGNORECASE)
_NOT_FOR_SCREENS = re.compile(r"\s*(?:only\s+)?(?:print|speech|aural|handheld)\b[^,]*", re.IGNORECASE)
_FONT_SERVICE = re.compile(
    r"https?://(?:fonts\.(?:googleapis\.com|bunny\.net|cdnfonts\.com)|(?:use|p)\.typekit\.net|cloud\.typography\.com"
    r"|fast\.fonts\.net|(?:use|pro)\.fontawesome\.com)/|[^?,]*/font-?awesome(?:\.min)?\.css(?:\?[^,]*)?$"
)
_MAX_REFERENCES = 1000  # of one kind in one file
_PRESENTATION = re.compile(r"class|style|bgcolor|text|background|dir|data-.*(?:theme|mode|scheme|skin).*")
# Whatever may be a picture's address. prepare.js chooses among them.
_SOURCES = """*/@*[name() = 'poster' or starts-with(name(), 'data-') or name() = 'srcset'
    or (name() = 'src' and (parent::img or parent::source))]"""
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)\b", re.IGNORECASE)


@dataclass
class References:
    """URLs are canonical, and in the page's order."""

    stylesheets: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)  # the CSS that the page holds itself
    theme: str = ""  # the attributes of its outermost elements, by which sites switch between sets of rules


def of_page(html: str, url: str) -> References:
    """
    >>> links = "<link rel=stylesheet href=a.css><link rel=stylesheet media=print href=b.css>"
    >>> of_page(links, "http://a.example/").stylesheets
    ['http://a.example/a.css']
    """
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root: Any = etree.fromstring(f"{html}<br>".encode("utf-8", "replace"), parser)
    roots = [root, *root.itersiblings(etree.Element)]

    def select(path: str) -> list[Any]:
        return [found for one in roots for found in one.xpath(f"descendant-or-self::{path}")]

    base = next(iter(_resolved(select("base/@href")[:1], url)), url)
    outermost = root.xpath(
        "(. | body | body/*[not(self::script)] | body/*/*[not(self::script)])[position() <= 20]/@*"
    )
    found = References(
        theme=" ".join(str(value) for value in outermost if _PRESENTATION.fullmatch(value.attrname))
    )
    for element in select("*[self::link or self::style][not(ancestor::template)]")[: 5 * _MAX_REFERENCES]:
        if element.tag == "style":
            found.rules.append(element.text or "")
            found.stylesheets += imports_of(element.text or "", base)
        elif _is_stylesheet(element):
            found.stylesheets += _resolved([element.get("href", "")], base)
    written = [source for attribute in select(_SOURCES) for source in _sources(attribute)]
    found.images = _resolved(written, base) + images_of("\n".join([*select("*/@style"), *found.rules]), base)
    return found


def imports_of(css: str, url: str) -> list[str]:
    """
    >>> imports_of('/* @import "a"; */ @import url(b.css); @import "c" print;', "http://a.example/s/")
    ['http://a.example/s/b.css']
    """
    found = _IMPORT.findall(_COMMENT.sub("", css)) if "@import" in css.lower() else []
    return _resolved(("".join(one[:3]) for one in found if not _NOT_FOR_SCREENS.fullmatch(one[3])), url)


def images_of(css: str, url: str) -> list[str]:
    return _resolved(map("".join, _URL.findall(css)), url)


def is_for_fonts(url: str) -> bool:
    """Web fonts are not loaded, so such a stylesheet is neither fetched nor missed."""
    return bool(_FONT_SERVICE.match(url))


def digest(stylesheets: Iterable[str]) -> int:
    """Of the rules alone, wherever they are served from.

    >>> digest(["a { color: red } /* build 7 */"]) == digest(["a{color:red}"]) != digest(["a{color:tan}"])
    True
    """
    rules = "".join("".join(_COMMENT.sub("", css).split()) for css in stylesheets)
    return int.from_bytes(hashlib.blake2b(rules.encode("utf-8", "replace"), digest_size=7).digest())


def _is_stylesheet(link: Any) -> bool:
    """Also one that a script of the page would switch on once it has loaded."""
    relations = link.get("rel", "").lower().split()
    is_named = "stylesheet" in relations and "alternate" not in relations and link.get("disabled") is None
    if link.get("onload"):
        return is_named or ("preload" in relations and link.get("as") == "style")
    return is_named and not _NOT_FOR_SCREENS.fullmatch(link.get("media", ""))


def _sources(attribute: Any) -> list[str]:
    if not (attribute.attrname.endswith(("src", "srcset", "original")) or _PICTURE.search(attribute[:2048])):
        return []
    value = re.sub(r"""^url\(["']?|["']?\)$""", "", attribute.strip())
    if attribute.attrname.endswith("set"):
        return [one.strip().partition(" ")[0] for one in re.split(r",\s+|(?<=[0-9][wx]),", value)]
    return [value]


def _resolved(written: Iterable[str], base: str) -> list[str]:
    found = []
    for href in islice(dict.fromkeys(filter(None, map(str.strip, written))), _MAX_REFERENCES):
        with suppress(ValueError):
            if not href.startswith(("data:", "#")):
                found.append(urls.normalize(urls.as_requested(base, href)))
    return [url for url in found if url]
