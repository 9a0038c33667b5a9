"""A page's signature: the set of marks that its template left on it, its tags, and its parts."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np

from pageshape.core import urls
from pageshape.features.arrays import Array, Floats, Ints, hash_text, steps
from pageshape.features.parsed import ParsedPage
from pageshape.features.skeleton import Role
from pageshape.features.tags import TAG_ID, TAGS, tag_set
from pageshape.templates.class_names import DIGITS, NAMINGS
from pageshape.templates.markup import Markup
from pageshape.templates.parts import ROLES, Proposal, propose

SOURCE_SHIFT = 16  # a mark is a hash of this many bits, with its kind above them
_HASH_MASK = (1 << SOURCE_SHIFT) - 1
_LARGE = 0.4  # of the main region's elements
_MAX_SHAPES = 1500  # distinct pairs of element and parent, in document order
_MAX_LABELS, _LABEL_WORDS = 60, 4
_LABELLING = tag_set("h1 h2 h3 h4 th label button legend dt")
_FIELDS = tag_set("input select textarea button")
LANDMARKS = ("h1", "main", "article", "time", "form", "table")  # worth watching even without a name
# Primes the compression of stored signatures, so it never changes.
_USUAL_TEXT = (
    b'meta[name=\\"author\\"] a[rel~=\\"next\\"] table tr td span.date time p.price li.item article.post section'
    b' https://www. [["h1","h1.title","div.header > h1"],"The "],'
    b'[["div#content","div.container","main","body"],"],0,0,0,0'
)
_PAGING = re.compile("page|p|lang|sort|offset|start")  # parameters that leave the route as it is


class MarkSource(IntEnum):
    """Where a mark comes from, which decides how much it counts."""

    CLASS = 0  # tag.class
    NESTING = 1  # parent.class > child.class
    BARE = 2  # the same, for a child without a class
    ID = 3
    SPINE = 4  # a class or id of an element that holds much of the page
    PROSE = 5  # any of the first four, inside an author's text
    FRAME = 6  # or inside the header, navigation, sidebars or footer
    FIELD = 7  # a form field's name
    LABEL = 8  # the words of a short heading, label or button
    HEAD = 9  # a meta name, link relation, style sheet or schema.org type
    HABIT = 10  # how the generator writes the top of a page
    URL_SHAPE = 11
    URL_FOLDER = 12
    URL_END = 13
    URL_KEY = 14
    URL_VALUE = 15
    SELECTOR = 16  # a stable name: watched for changes, and not used to place the page


# As plain numbers, for the loop over elements: an enum's members are slow to reach.
_CLASS, _NESTING, _BARE, _ID, _SPINE, _SELECTOR = map(
    int,
    (
        MarkSource.CLASS,
        MarkSource.NESTING,
        MarkSource.BARE,
        MarkSource.ID,
        MarkSource.SPINE,
        MarkSource.SELECTOR,
    ),
)


@dataclass(frozen=True, eq=False)
class Signature:
    marks: Ints  # distinct and ascending
    tag_counts: Array
    parts: dict[str, Proposal]
    is_mended: bool = False  # so a scraper's parser may not find those parts

    @property
    def tags(self) -> Floats:
        """The square roots of the tags' shares, which keep `div` from drowning the rest."""
        roots: Floats = np.sqrt(self.tag_counts / max(self.tag_counts.sum(), 1))
        return roots

    @property
    def selectors(self) -> set[int]:
        return set(self.marks[self.marks >> SOURCE_SHIFT == MarkSource.SELECTOR].tolist())

    @property
    def offered(self) -> set[str]:
        """The selectors of its parts."""
        return {selector for part in self.parts.values() for selector in part.selectors}

    @property
    def matching(self) -> set[str]:
        """The offered selectors that are known to match the page in parsel too."""
        return set() if self.is_mended else self.offered

    def to_bytes(self) -> bytes:
        """Pack it small, since every page stores one: marks as differences, a byte plane at a time."""
        numbers = np.concatenate((self.tag_counts, steps(self.marks))).astype("<u4")
        start = [len(self.tag_counts), self.is_mended, *(self.parts.get(role, 0) for role in ROLES)]
        text = json.dumps(start, separators=(",", ":"), ensure_ascii=False).encode("utf-8", "replace")
        packer = zlib.compressobj(wbits=-15, zdict=_USUAL_TEXT)
        planes = numbers.view(np.uint8).reshape(-1, 4).T.tobytes()
        return (
            packer.compress(text + b"\n")
            + packer.flush(zlib.Z_BLOCK)
            + packer.compress(planes)
            + packer.flush()
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Signature:
        text, _, planes = zlib.decompressobj(-15, _USUAL_TEXT).decompress(data).partition(b"\n")
        tags, is_mended, *parts = json.loads(text)
        numbers = np.frombuffer(planes, np.uint8).reshape(4, -1).T.copy().view("<u4").ravel().astype(np.int64)
        proposals = {role: Proposal(*one) for role, one in zip(ROLES, parts, strict=False) if one}
        return cls(np.cumsum(numbers[tags:]), numbers[:tags], proposals, is_mended)


def mark(kind: int, text: str) -> int:
    return kind << SOURCE_SHIFT | hash_text(text) & _HASH_MASK


def signature_of(page: ParsedPage) -> tuple[Signature, tuple[str, ...]]:
    """Return a page's signature, and the text of its `SELECTOR` marks."""
    markup = Markup(page)
    marks, selectors = _element_marks(markup)
    marks.update(mark(*one) for one in (*_field_marks(markup), *_head_marks(page), *_url_marks(page.url)))
    signature = Signature(
        np.array(sorted(marks)), page.tree.tag_counts, propose(markup), page.document.is_mended
    )
    return signature, tuple(sorted(selectors))


def _element_marks(markup: Markup) -> tuple[set[int], set[str]]:
    tree, names = markup.tree, markup.page.names
    size = tree.totals(tree.main)
    is_overlay = tree.inside(tree.roles == Role.OVERLAY)
    zones = _SPINE * (size >= _LARGE * size[0])
    zones[markup.prose], zones[markup.frame] = MarkSource.PROSE, MarkSource.FRAME
    # Elements that agree in all of these, and in their parents, give the same marks. Only the first is read.
    shape, shapes = names.label_of * 256 + tree.tags, len(names.labels) * 256
    keys = ((shape * shapes + shape[tree.parents]) * 16 + zones) * 4 + 2 * markup.is_anchor + is_overlay
    inside = np.flatnonzero(tree.body)
    chosen = np.sort(inside[np.unique(keys[inside], return_index=True)[1]])[:_MAX_SHAPES]
    parents = tree.parents[chosen]
    columns = (
        *(tree.tags[parents], names.label_of[parents], tree.tags[chosen], names.label_of[chosen]),
        *(zones[chosen], markup.is_anchor[chosen], is_overlay[chosen]),
    )
    marks, selectors = set[int](), set[str]()
    for parent_tag, parent, tag, label, *place in zip(*(one.tolist() for one in columns), strict=True):
        own, stable = _marks_of(
            f"{TAGS[parent_tag]}.{markup.namings[parent].first}", tag, names.labels[label], *place
        )
        marks.update(own)
        selectors.update(stable)
    counts = np.bincount(tree.tags[~is_overlay], minlength=len(TAGS))
    others = [tag for tag in LANDMARKS if counts[TAG_ID[tag]]]
    others += {f'[itemprop="{name}"]' for name in markup.itemprops.values()}
    return marks | {mark(MarkSource.SELECTOR, one) for one in others}, selectors.union(others)


@lru_cache(maxsize=10_000)  # a site's pages have most of their elements in common
def _marks_of(
    parent: str, tag_id: int, label: str, zone: int, is_anchor: bool, is_overlay: bool
) -> tuple[list[int], list[str]]:
    """One element's marks, and the text of those that are selectors."""
    naming, tag = NAMINGS[label], TAGS[tag_id]
    is_spine = zone == _SPINE
    region = 0 if is_spine else zone  # the frame and prose put all their marks under one kind
    names = [f"{tag}.{name}" for name in (*naming.classes, *naming.stems)]
    marks = [mark(region or (_NESTING if naming.first else _BARE), f"{parent}>{tag}.{naming.first}")]
    marks += [mark(region or _CLASS, name) for name in names]
    if naming.id and not is_anchor:
        names.append(f"#{naming.id}")
        marks.append(mark(region or _ID, names[-1]))
    if is_spine:
        marks += [mark(zone, DIGITS.sub("0", name)) for name in names]
    if is_overlay:  # banners and dialogs come and go, so they are not watched
        return marks, []
    start = tag if tag_id else ""
    selectors = [start + ending for ending in naming.stable if ending[0] != "#" or not is_anchor]
    return marks + [mark(_SELECTOR, one) for one in selectors], selectors


def _field_marks(markup: Markup) -> Iterator[tuple[MarkSource, str]]:
    tree = markup.tree
    for index in np.flatnonzero(_FIELDS[tree.tags] & ~markup.frame[tree.parents])[:_MAX_LABELS].tolist():
        yield MarkSource.FIELD, DIGITS.sub("0", markup.elements[index].get("name", ""))
    labels = _LABELLING[tree.tags] & ~markup.frame & ~markup.prose & (tree.text <= _LABEL_WORDS)
    for index in np.flatnonzero(labels)[:_MAX_LABELS].tolist():
        if words := re.sub(r"[\W\d]+", " ", (markup.elements[index].text or "")[:200]).strip():
            yield MarkSource.LABEL, words


def _head_marks(page: ParsedPage) -> Iterator[tuple[MarkSource, str]]:
    root = page.document.root
    yield MarkSource.HABIT, re.split(r"[^a-zA-Z ]", page.meta.get("generator", ""), maxsplit=1)[0].lower()
    yield MarkSource.HABIT, f"{root.getroottree().docinfo.doctype.lower()} {root.get('xmlns')}"
    yield MarkSource.HEAD, " ".join(sorted(root.find("body").keys()))
    for element in root.find("head").iter("meta", "link"):
        if element.get("charset") or element.get("http-equiv", "").lower() == "content-type":
            yield MarkSource.HABIT, f"charset {'charset' in element.attrib}"
        else:
            yield MarkSource.HEAD, _head_name(element)
    for name in page.document.schema_types:
        yield MarkSource.HEAD, name


def _head_name(element: Any) -> str:
    if element.tag == "meta":
        name: str = (element.get("name") or element.get("property") or "").lower()
        return f"{name}={element.get('content')}" if name in ("og:type", "robots") else name
    relation: str = element.get("rel", "").lower()
    if relation == "stylesheet":
        return "sheet " + re.split(r"[^a-zA-Z]", element.get("href", "").rpartition("/")[2])[0]
    return relation


def _url_marks(url: str) -> Iterator[tuple[MarkSource, str]]:
    """The words of a URL that may name a route, and the places of its numbers and slugs."""
    path, _, query = url[len(urls.origin(url)) :].partition("?")
    segments = [segment for segment in path.split("/") if segment]
    if segments and re.fullmatch(r"[a-z]{2}(-[a-z]{2})?", segments[0]):
        del segments[0]  # a language
    shapes = []
    for place, segment in enumerate(segments):
        stem = segment[:100].rpartition(".")[0] or segment[:100]
        if stem.isdigit() or re.search(r"-.*-|\d.*[a-z].*\d|[-_]\d", stem):
            shapes.append("number" if stem.isdigit() else "slug")
            continue
        shapes.append("word")
        word, colon, _ = DIGITS.sub("0", stem).partition(":")
        is_end = 0 < place == len(segments) - 1 and not colon
        yield MarkSource.URL_END if is_end else MarkSource.URL_FOLDER, f"{place} {word}"
    yield MarkSource.URL_SHAPE, str(len(segments))
    yield MarkSource.URL_SHAPE, " ".join(shapes)
    for pair in re.split("[&;]", query):
        key, _, value = pair.partition("=")
        if key and not _PAGING.fullmatch(key):
            yield MarkSource.URL_KEY, key
            if re.fullmatch("[A-Za-z_:]+", value):
                yield MarkSource.URL_VALUE, pair
