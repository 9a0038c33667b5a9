"""The one HTML parser: lxml, corrected where its tree differs from a browser's."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from lxml import etree

from pageshape.core.items import PageState
from pageshape.core.limits import MAX_ATTRIBUTES, MAX_ELEMENTS
from pageshape.features import attribute_limit, streaming
from pageshape.features.arrays import Ints
from pageshape.features.decoding import NotAPageError
from pageshape.features.tags import TAG_ID, tag_set

# libxml2 takes these void elements for containers.
_VOID = ("source", "wbr", "embed", "track")
_VOID_TAG = re.compile(rf"<((?:{'|'.join(_VOID)})(?=[\s>])[^<>]*)>".encode(), re.IGNORECASE)
_IN_HEAD = frozenset(("title", "meta", "link", "base"))
_CLOSES_P = tag_set(
    "article aside details dialog figcaption figure footer header hgroup main menu nav search section"
)
_P, _LI, _DIV = TAG_ID["p"], TAG_ID["li"], TAG_ID["div"]
_UNWRAPPED = "tbody"  # stripped, leaving its children; browsers add it, so it says nothing
_FALLBACK_WORDS = 60
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"([\w:/.]{1,60})"')


@dataclass(frozen=True)
class Document:
    """The drawn elements in document order, and what was noted of the others before they went."""

    root: Any
    elements: list[Any]
    tags: Ints
    parents: Ints
    depths: Ints
    schema_types: list[str]
    scripts: int
    noscript: str
    truncated: bool
    encoding: str
    other_links: list[dict[str, str]]  # the attributes of links in SVG and `noscript`
    fallback_refresh: str  # the content of a refresh that only a browser without scripts would obey
    is_mended: bool  # it has a body, or a part of one, that lxml alone would not find
    _by_tag: dict[str, list[Any]] = field(default_factory=dict, init=False)

    def every(self, tag: str) -> list[Any]:
        """Quicker than walking the tree again."""
        if tag not in self._by_tag:
            self._by_tag[tag] = [self.elements[i] for i in (self.tags == TAG_ID[tag]).nonzero()[0].tolist()]
        return self._by_tag[tag]


def _read(data: bytes, is_streamed: bool) -> tuple[Any, bool]:
    parser = etree.HTMLParser(
        encoding="utf-8",
        huge_tree=True,
        remove_comments=not is_streamed,
        remove_pis=True,
        remove_blank_text=True,
        collect_ids=False,
    )
    if (root := etree.fromstring(data, parser)) is None:
        raise NotAPageError(PageState.EMPTY, "no elements")
    if is_streamed:
        streaming.put_in_place(root)
        for one in (root, *root.itersiblings("html")):
            etree.strip_tags(one, etree.Comment)
    return root, any(entry.level_name == "FATAL" for entry in parser.error_log)


def parse(data: bytes, encoding: str = "utf-8") -> Document:
    """`data` is UTF-8, whichever `encoding` it was served in."""
    large = len(data) > 3 * MAX_ELEMENTS and (marks := data.count(b"<")) > MAX_ELEMENTS
    if large and marks - data.count(b"</") > MAX_ELEMENTS:
        raise NotAPageError(PageState.TOO_LARGE, f"more than {MAX_ELEMENTS:,} elements")
    if b"<" not in data:
        raise NotAPageError(PageState.NOT_HTML, "plain text, not HTML")
    if attribute_limit.is_exceeded(data):
        raise NotAPageError(PageState.TOO_LARGE, f"an element has more than {MAX_ATTRIBUTES:,} attributes")
    root, truncated = _read(data, is_streamed := streaming.is_streamed(data))
    if truncated:  # perhaps only by thousands of void elements, each inside the last
        root, truncated = _read(_VOID_TAG.sub(rb"<\1 />", data), is_streamed)
    extras = list(root.itersiblings("html"))  # what follows </html> becomes a second root
    is_mended = is_streamed or bool(extras) or root.find("body") is None
    for extra in extras:
        root.append(extra)
        extra.tag = _UNWRAPPED

    schema_types, scripts, other_links, refresh = [], 0, [], ""
    for element in list(root.iter("script", "svg", "math", "template", "noscript", *_VOID)):
        if element.tag in _VOID:
            _empty_void(element)
        elif element.tag == "template":
            if element.get("shadowrootmode") or element.get("shadowroot"):  # a shadow tree, which is drawn
                element.tag = _UNWRAPPED
        elif element.tag == "noscript":
            other_links += [dict(link.attrib) for link in element.iter("a")]
            for meta in element.iter("meta"):
                if meta.get("http-equiv", "").lower() == "refresh":
                    refresh = refresh or meta.get("content", "")
        elif element.tag != "script":
            other_links += [dict(link.attrib) for link in element.iter("a")]
            element.clear(keep_tail=True)
        elif "ld+json" in element.get("type", "").lower():
            schema_types += _SCHEMA_TYPE.findall(element.text or "")
        else:
            scripts += 1
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    hint = " ".join(
        text
        for element in root.iter("noscript")
        if next(element.iterancestors("noscript"), None) is None
        for text in element.itertext()
    )
    # Some applications, forums above all, serve their whole content as the fallback for no scripts.
    fallback = len(hint.split())
    if fallback < _FALLBACK_WORDS or 2 * fallback < len(" ".join(root.itertext()).split()):
        etree.strip_elements(root, "noscript", with_tail=False)
    etree.strip_tags(root, _UNWRAPPED, "noscript")
    _complete(root)
    elements = list(root.iter())
    tags = np.frombuffer(
        bytes(map(TAG_ID.get, map(attrgetter("tag"), elements), repeat(0))), np.uint8
    ).astype(np.int64)
    parents, depths = _nest(elements, tags)
    noted = schema_types, scripts, hint[:2000], truncated, encoding, other_links, refresh, is_mended
    return Document(root, elements, tags, parents, depths, *noted)


def _complete(root: Any) -> None:
    """Give the page a head and a body, with all that is drawn in the body."""
    head, body = root.find("head"), root.find("body")
    if head is None:
        head = root.makeelement("head")
        root.insert(0, head)
    if body is None:
        body = etree.SubElement(root, "body")
    body[:0] = [child for child in head if child.tag not in _IN_HEAD]
    strays = [child for child in root if child is not head and child is not body]
    if body.tail and not body.tail.isspace():
        strays.insert(0, root.makeelement(_UNWRAPPED))
        strays[0].text, body.tail = body.tail, None
    body.extend(strays)
    if strays:
        for again in [child for child in strays if child.tag in ("head", "body")]:
            again.tag = _UNWRAPPED
        etree.strip_tags(root, _UNWRAPPED)


def _empty_void(element: Any) -> None:
    """Turn what a void element has swallowed into its following siblings."""
    if len(element) or element.text:
        element.insert(0, own := element.makeelement(element.tag))
        own.tail, element.text, element.tag = element.text, None, _UNWRAPPED


def _nest(elements: list[Any], tags: Ints) -> tuple[Ints, Ints]:
    """Parent and depth of each element, closing the `p` and `li` that libxml2 leaves open."""
    size = len(elements)
    position = dict(zip(elements, range(size), strict=True))
    position[None] = 0
    parents = np.fromiter(
        map(position.__getitem__, map(type(elements[0]).getparent, elements)), np.int64, size
    )
    above = tags[parents]
    if (_CLOSES_P[tags] & (above == _P)).any() or ((tags == _LI) & (above == _DIV)).any():
        parents = np.array(_close_open(tags.tolist(), parents.tolist()))
    depths, ancestors = np.minimum(np.arange(size), 1), parents
    while ancestors.any():  # each round doubles how far up it has counted
        depths, ancestors = depths + depths[ancestors], ancestors[ancestors]
    return parents, depths


def _close_open(tags: list[int], parents: list[int]) -> list[int]:
    closed: dict[int, int] = {}  # where a closed element's later children go
    for index, tag in enumerate(tags):
        parent = closed.get(parents[index], parents[index])
        if tags[parent] == _P and _CLOSES_P[tag]:
            closed[parent] = parent = parents[parent]
        elif tag == _LI and tags[parent] == _DIV and tags[item := parents[parent]] == _LI:
            closed[item] = closed[parent] = parent = parents[item]
        parents[index] = parent
    return parents
