"""The one HTML parser: lxml, corrected where its tree differs from a browser's."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from pageshape.core.items import PageState
from pageshape.core.limits import MAX_ATTRIBUTES, MAX_ELEMENTS
from pageshape.features import attribute_limit, streaming
from pageshape.features.decoding import NotAPageError
from pageshape.features.document import Attributes, Document

# libxml2 takes these void elements for containers.
_VOID = ("source", "wbr", "embed", "track")
_VOID_TAG = re.compile(rf"<((?:{'|'.join(_VOID)})(?=[\s>])[^<>]*)>".encode(), re.IGNORECASE)
_IN_HEAD = frozenset(("title", "meta", "link", "base"))
_UNWRAPPED = "tbody"  # stripped, leaving its children; browsers add it, so it says nothing
# lxml parses these, but lets no text be set to them.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FALLBACK_WORDS = 60
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"([\w:/.]{1,60})"')


@dataclass
class Notes:
    """What the document no longer shows, since it has only the elements that are drawn."""

    doctype: str
    truncated: bool
    is_mended: bool  # it has a body, or a part of one, that lxml alone would not find
    schema_types: list[str] = field(default_factory=list)
    scripts: int = 0
    noscript: str = ""
    other_links: list[Attributes] = field(default_factory=list)  # those in SVG and `noscript`
    fallback_refresh: str = ""  # the content of a refresh that only a browser without scripts would obey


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


def parse(data: bytes) -> tuple[Document, Notes]:
    """Return the drawn elements of HTML in UTF-8, and notes on the rest. Raises `NotAPageError`."""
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
    info = root.getroottree().docinfo
    notes = Notes(info.doctype, truncated, is_mended)
    info.clear()  # or libxml2 would write an XHTML page by that language's rules
    _remove_undrawn(root, notes)
    _complete(root)
    xml = etree.tostring(root, encoding="utf-8")
    del root, info  # the tree is freed far sooner while it is still in the processor's cache
    return Document(xml), notes


def _remove_undrawn(root: Any, notes: Notes) -> None:
    has_noscript = False
    for element in list(root.iter("script", "svg", "math", "template", "noscript", *_VOID)):
        if (tag := element.tag) in _VOID:
            _empty_void(element)
        elif tag == "template":
            if element.get("shadowrootmode") or element.get("shadowroot"):  # a shadow tree, which is drawn
                element.tag = _UNWRAPPED
        elif tag == "noscript":
            has_noscript = True
            notes.other_links += [dict(link.attrib) for link in element.iter("a")]
            for meta in element.iter("meta"):
                if meta.get("http-equiv", "").lower() == "refresh":
                    notes.fallback_refresh = notes.fallback_refresh or meta.get("content", "")
        elif tag != "script":
            notes.other_links += [dict(link.attrib) for link in element.iter("a")]
            element.clear(keep_tail=True)
        elif "ld+json" in element.get("type", "").lower():
            notes.schema_types += _SCHEMA_TYPE.findall(element.text or "")
        else:
            notes.scripts += 1
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    if has_noscript:
        notes.noscript = _remove_fallbacks(root)[:2000]
    etree.strip_tags(root, _UNWRAPPED, "noscript")


def _remove_fallbacks(root: Any) -> str:
    """Return the text of the `noscript` elements. They stay if they are most of the page, as on some forums."""
    outermost = (one for one in root.iter("noscript") if next(one.iterancestors("noscript"), None) is None)
    text = " ".join(piece for element in outermost for piece in element.itertext())
    words = len(text.split())
    if words < _FALLBACK_WORDS or 2 * words < len(" ".join(root.itertext()).split()):
        etree.strip_elements(root, "noscript", with_tail=False)
    return text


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
        strays[0].text, body.tail = _NOT_IN_XML.sub(" ", body.tail), None
    body.extend(strays)
    if strays:
        for again in [child for child in strays if child.tag in ("head", "body")]:
            again.tag = _UNWRAPPED
        etree.strip_tags(root, _UNWRAPPED)


def _empty_void(element: Any) -> None:
    """Turn what a void element has swallowed into its following siblings."""
    if len(element) or element.text:
        element.addprevious(element.makeelement(element.tag))
        element.tag = _UNWRAPPED
