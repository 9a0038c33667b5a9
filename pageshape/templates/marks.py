"""A page's marks: hashed facts of its markup and URL, of which its template left most."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import compress

import numpy as np

from pageshape.core import urls
from pageshape.features.arrays import (
    ODD,
    Ints,
    distinct,
    hash_text,
    hash_texts,
    places_of,
)
from pageshape.features.document import Attributes
from pageshape.features.parsed import ParsedPage
from pageshape.features.tags import TAG_ID, TAGS, tag_set
from pageshape.templates.class_names import DIGITS, Sort
from pageshape.templates.markup import Markup

SOURCE_SHIFT = 16  # a mark is a hash of this many bits, with its kind above them
_HASH_MASK = (1 << SOURCE_SHIFT) - 1
_LARGE = 0.4  # of the main region's elements
_MAX_SHAPES = 1500  # distinct pairs of element and parent, in document order
_MAX_LABELS, _LABEL_WORDS = 60, 4
_LABELLING = tag_set("h1 h2 h3 h4 th label button legend dt")
_FIELDS = tag_set("input select textarea button")
_DOTTED = np.array([f"{tag}." for tag in TAGS], object)
_SELECTED = np.array(["", *TAGS[1:]], object)  # a custom element goes by its names alone
_LANDMARKS = ("h1", "main", "article", "time", "form", "table")  # worth watching even without a name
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


def mark(kind: int, text: str) -> int:
    return kind << SOURCE_SHIFT | hash_text(text) & _HASH_MASK


def marks_of(markup: Markup) -> tuple[Ints, list[str]]:
    """Return a page's distinct marks in ascending order, and the text of those that are selectors."""
    page, shapes = markup.page, _Shapes(markup)
    selectors = sorted(shapes.selectors())
    kinds, texts = zip(*_field_marks(markup), *_head_marks(page), *_url_marks(page.url), strict=True)
    found = (*shapes.marks(), (MarkSource.SELECTOR, selectors), (np.array(kinds), texts))
    marks = [kind << SOURCE_SHIFT | hash_texts(own) & _HASH_MASK for kind, own in found]
    return distinct(np.concatenate(marks)), selectors


class _Shapes:
    """The elements that leave marks. Of those that agree in tag, names, zone and parent, only the first is read."""

    def __init__(self, markup: Markup) -> None:
        self._markup, tree, naming = markup, markup.tree, markup.naming
        size = tree.totals(tree.main)
        self._zones = zones = (size >= _LARGE * size[0]) * int(MarkSource.SPINE)
        zones[markup.prose], zones[markup.frame] = MarkSource.PROSE, MarkSource.FRAME
        # One number for all in which two elements may differ. It overflows, and so serves as a hash.
        shape = naming.keys * 256 + tree.tags
        keys = ((shape * ODD + shape[tree.parents]) * 16 + zones) * 4 + 2 * markup.is_anchor + tree.overlay
        inside = tree.body.nonzero()[0]
        self._chosen = np.sort(inside[np.unique(keys[inside], return_index=True)[1]])[:_MAX_SHAPES]
        # The uses of names by those elements, without the ids that are only there to be linked to.
        is_chosen = np.zeros(len(tree), dtype=bool)
        is_chosen[self._chosen] = True
        is_id = naming.sorts.take(naming.used) == Sort.ID
        counts = is_chosen.take(naming.owners) & ~(is_id & markup.is_anchor.take(naming.owners))
        self._owners, self._names = naming.owners[counts], naming.used[counts]

    def marks(self) -> Iterator[tuple[Ints | int, Iterable[str]]]:
        """Yield the marks' texts with their kinds. The frame and prose put all of theirs under one kind."""
        tree, naming, chosen = self._markup.tree, self._markup.naming, self._chosen
        # Each element within its parent, as in `ul.menu>li.item`.
        regions = self._zones * (self._zones != MarkSource.SPINE.value)
        parents, own = (
            _DOTTED[tree.tags[one]] + naming.forms[naming.first[one]]
            for one in (tree.parents[chosen], chosen)
        )
        kinds = np.where(naming.forms[naming.first[chosen]] != "", MarkSource.NESTING, MarkSource.BARE)
        yield np.where(regions[chosen], regions[chosen], kinds), parents + ">" + own

        # Each distinct written name, with its tag and zone, as in `li.item` or `#menu`.
        is_written = naming.sorts.take(self._names) <= Sort.STYLING
        owners, names = self._owners[is_written], self._names[is_written]
        keys = distinct((names * 256 + tree.tags.take(owners)) * 16 + self._zones.take(owners))
        names, tags, zones = keys // (256 * 16), keys // 16 % 256, keys % 16
        is_id, is_spine = naming.sorts.take(names) == Sort.ID, zones == MarkSource.SPINE.value
        texts = np.where(is_id, "#", _DOTTED[tags]) + naming.texts[names]
        kinds = np.where(is_id, MarkSource.ID, MarkSource.CLASS)
        yield np.where(is_spine | (zones == 0), kinds, zones), texts
        yield MarkSource.SPINE, [DIGITS.sub("0", text) for text in texts[is_spine]]

    def selectors(self) -> set[str]:
        """Return the stable names. Banners and dialogs come and go, so theirs are not watched."""
        markup, tree, naming = self._markup, self._markup.tree, self._markup.naming
        is_watched = (naming.sorts.take(self._names) <= Sort.ID) & ~tree.overlay.take(self._owners)
        keys = distinct((self._names * 256 + tree.tags.take(self._owners))[is_watched])
        counts = np.bincount(tree.tags[~tree.overlay], minlength=len(TAGS))
        return {
            *(_SELECTED[keys % 256] + naming.endings[keys // 256]),
            *(tag for tag in _LANDMARKS if counts[TAG_ID[tag]]),
            *(f'[itemprop="{name}"]' for name in markup.itemprops.values()),
        }


def _field_marks(markup: Markup) -> Iterator[tuple[MarkSource, str]]:
    tree, names = markup.tree, markup.document.values("name", _FIELDS[markup.tree.tags])
    for index in places_of(_FIELDS[tree.tags] & ~markup.frame[tree.parents])[:_MAX_LABELS].tolist():
        yield MarkSource.FIELD, DIGITS.sub("0", names.get(index, ""))
    labels = _LABELLING[tree.tags] & ~markup.frame & ~markup.prose & (tree.text <= _LABEL_WORDS)
    for index in places_of(labels)[:_MAX_LABELS].tolist():
        if words := re.sub(r"[\W\d]+", " ", markup.document.text(index)[:200]).strip():
            yield MarkSource.LABEL, words


def _head_marks(page: ParsedPage) -> Iterator[tuple[MarkSource, str]]:
    document, tree = page.document, page.tree
    yield MarkSource.HABIT, re.split(r"[^a-zA-Z ]", page.meta.get("generator", ""), maxsplit=1)[0].lower()
    yield MarkSource.HABIT, f"{page.notes.doctype.lower()} {document.every('html')[0].get('xmlns')}"
    yield MarkSource.HEAD, " ".join(sorted(document.every("body")[0]))
    for tag in ("meta", "link"):
        for element in compress(document.every(tag), (~tree.body[tree.where(tag)]).tolist()):
            if element.get("charset") or element.get("http-equiv", "").lower() == "content-type":
                yield MarkSource.HABIT, f"charset {'charset' in element}"
            else:
                yield MarkSource.HEAD, _head_name(tag, element)
    for name in page.notes.schema_types:
        yield MarkSource.HEAD, name


def _head_name(tag: str, element: Attributes) -> str:
    if tag == "meta":
        name = (element.get("name") or element.get("property") or "").lower()
        return f"{name}={element.get('content')}" if name in ("og:type", "robots") else name
    relation = element.get("rel", "").lower()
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
