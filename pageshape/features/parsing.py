"""The one HTML parser: lxml, corrected where its tree differs from a browser's."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from lxml import etree

from pageshape.features.decoding import NoPage
from pageshape.features.tags import TAG_ID
from pageshape.limits import MAX_ELEMENTS

# libxml2 takes four void elements for containers, and starts a second root after </html>.
_MISREAD = re.compile(
    rb"<(?:(?=[sweSWEtT])((?i:source|wbr|embed|track))(?=[\s>])([^<>]*)>|/(?i:html|body)\s*>)"
)
_IN_HEAD = frozenset(("title", "meta", "link", "base"))
_CLOSES_P = frozenset(
    TAG_ID[tag]
    for tag in "article aside details dialog figcaption figure footer header hgroup main menu nav"
    " search section".split()
)
_P, _LI, _DIV = TAG_ID["p"], TAG_ID["li"], TAG_ID["div"]
_FALLBACK_WORDS = 60
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"([\w:/.]{1,60})"')


@dataclass(frozen=True)
class Document:
    """The drawn elements in document order, and what was noted of the others before they went."""

    root: Any
    elements: list[Any]
    tags: list[int]
    parents: list[int]
    depths: list[int]
    schema_types: list[str]
    scripts: int
    noscript: str
    truncated: bool


def parse(text: str) -> Document:
    data = text.encode("utf-8", "replace")
    if len(data) > 3 * MAX_ELEMENTS and data.count(b"<") - data.count(b"</") > MAX_ELEMENTS:
        raise NoPage("too-large", f"more than {MAX_ELEMENTS:,} elements")
    if b"<" not in data:
        raise NoPage("not-html", "plain text, not HTML")
    data = _MISREAD.sub(lambda m: b"<%b%b />" % m.groups() if m[1] else b"", data)
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    root: Any = etree.fromstring(data, parser)
    if root is None:
        raise NoPage("empty", "no elements")
    truncated = any(entry.level_name == "FATAL" for entry in parser.error_log)

    schema_types, scripts = [], 0
    for element in list(root.iter("script", "svg", "math")):
        if element.tag != "script":
            element.clear(keep_tail=True)
        elif "ld+json" in element.get("type", "").lower():
            schema_types += _SCHEMA_TYPE.findall(element.text or "")
        else:
            scripts += 1
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    hint = " ".join(
        text
        for element in root.xpath("descendant::noscript[not(ancestor::noscript)]")
        for text in element.itertext()
    )
    # Some applications, forums above all, serve their whole content as the fallback for no scripts.
    fallback = len(hint.split())
    if fallback < _FALLBACK_WORDS or 2 * fallback < len(" ".join(root.itertext()).split()):
        etree.strip_elements(root, "noscript", with_tail=False)
    etree.strip_tags(root, "tbody", "noscript")
    _complete(root)
    elements = list(root.iter())
    tag_of = TAG_ID.get
    tags = [tag_of(element.tag, 0) for element in elements]
    parents, depths = _nest(elements, tags)
    hint = hint[:2000]
    return Document(root, elements, tags, parents, depths, schema_types, scripts, hint, truncated)


def _complete(root: Any) -> None:
    """Give the page a head and a body, with all that is drawn in the body."""
    head, body = root.find("head"), root.find("body")
    if head is None:
        head = root.makeelement("head")
        root.insert(0, head)
    if body is None:
        body = etree.SubElement(root, "body")
    body[:0] = [child for child in head if child.tag not in _IN_HEAD]
    body.extend([child for child in root if child is not head and child is not body])


def _nest(elements: list[Any], tags: list[int]) -> tuple[list[int], list[int]]:
    """Parent and depth of each element, closing the `p` and `li` that libxml2 leaves open."""
    position = {element: index for index, element in enumerate(elements)}
    parents, depths = [0], [0]
    for index in range(1, len(elements)):
        parent = position[elements[index].getparent()]
        tag = tags[index]
        if tag in _CLOSES_P and tags[parent] == _P:
            position[elements[parent]] = parent = parents[parent]
        elif tag == _LI and tags[parent] == _DIV and tags[item := parents[parent]] == _LI:
            position[elements[item]] = position[elements[parent]] = parent = parents[item]
        parents.append(parent)
        depths.append(depths[parent] + 1)
    return parents, depths
