"""A tree's tags, attributes and texts, as places in its XML serialisation.

A Python object for each element costs more than parsing does. In the serialisation, text and attribute values have
their `<` and `>` escaped, so numpy can find every tag at once, and only what is asked for becomes a string.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from lxml import etree

from pageshape.features.arrays import Ints, Mask, windows
from pageshape.features.skeleton import parents_of
from pageshape.features.tags import TAG_ID, TAGS, tag_set

Attributes = dict[str, str]

_OPENING, _CLOSING, _SLASH, _QUOTE, _EQUALS = b'<>/"='
_ENDS_NAME = np.isin(np.arange(256), list(b" />"))
_TAG_KEYS = np.array([int.from_bytes(tag[:8].encode(), "little") for tag in TAGS])
_BY_KEY = _TAG_KEYS.argsort()
_SORTED_KEYS = _TAG_KEYS[_BY_KEY]
_TAG_LENGTHS = np.array(list(map(len, TAGS)))
_TAG_NAME = re.compile(rb"[^ />]*")
_ATTRIBUTE = re.compile(r' ([^ ][^ =]*)="([^"]*)"')
# libxml2 writes a control character, which XML cannot hold, as the first of these.
_ESCAPES = {
    "&#xFFFD;": " ",
    "&#10;": "\n",
    "&#9;": "\t",
    "&#13;": "\r",
    "&quot;": '"',
    "&lt;": "<",
    "&gt;": ">",
    "&amp;": "&",
}
_ESCAPE = re.compile(f"({'|'.join(_ESCAPES)})")
_CLOSES_P = tag_set(
    "article aside details dialog figcaption figure footer header hgroup main menu nav search section"
)
_P, _LI, _DIV = TAG_ID["p"], TAG_ID["li"], TAG_ID["div"]


class Document:
    """An element is known by its position in document order, which indexes every array.

    Attributes
    ----------
    tags
        Positions in `TAGS`.
    parents, depths
        As a browser nests the elements. The root is its own parent.
    is_moved
        Marks the elements that lxml has under another parent.
    ends
        Where each subtree ends; None if any element is moved.
    texts
        Each run of text between two tags, in order, unless it is only white space.
    """

    def __init__(self, xml: bytes) -> None:
        self._xml, self._bytes, self._windows = xml, np.frombuffer(xml, np.uint8), windows(xml)
        self._every: dict[str, list[Attributes]] = {}
        # A broken name may hold a `<` but never a `>`, so a tag starts at the first bracket after the last one's end.
        brackets = (self._bytes | 2 == _CLOSING).nonzero()[0]  # the two differ in that one bit
        last = (self._bytes.take(brackets) == _CLOSING).nonzero()[0]
        starts, stops = brackets.take(np.concatenate(([0], last[:-1] + 1))), brackets.take(last) + 1

        opens = self._bytes.take(starts + 1) != _SLASH
        closes = ~opens | (self._bytes.take(stops - 2) == _SLASH)
        opened = opens.cumsum()
        levels = opened - closes.cumsum()
        first, last = opens.nonzero()[0], closes.nonzero()[0]
        self.depths: Ints = levels.take(first) + closes.take(first) - 1
        # At each depth, elements close in the order in which they opened.
        by_depth, closing = (
            one.astype(np.uint16).argsort(kind="stable") for one in (self.depths, levels.take(last))
        )
        last[by_depth] = last.take(closing)
        self._starts, self._inner_starts, self._stops = (
            starts.take(first),
            stops.take(first),
            stops.take(last),
        )
        self.tags = self._tag_ids()
        self._nest(parents_of(self.depths, by_depth), opened.take(last))

        self._edges, self._gaps = (first, last), (stops[:-1], starts[1:])
        self._read_texts()

    def __len__(self) -> int:
        return len(self.tags)

    def tag(self, index: int) -> str:
        """Return an element's name, whether `TAGS` has it or not."""
        if known := self.tags.item(index):
            return TAGS[known]
        name = _TAG_NAME.match(self._xml, self._starts.item(index) + 1)
        return name[0].decode() if name else ""

    def attributes(self, index: int) -> Attributes:
        tag = self._xml[self._starts.item(index) : self._inner_starts.item(index)].decode()
        found = _ATTRIBUTE.findall(tag)
        return {name: _unescaped(value) for name, value in found} if "&" in tag else dict(found)

    def every(self, tag: str) -> list[Attributes]:
        """Return the attributes of each element with this tag."""
        if tag not in self._every:
            self._every[tag] = list(map(self.attributes, (self.tags == TAG_ID[tag]).nonzero()[0].tolist()))
        return self._every[tag]

    def values(self, name: str, among: Mask | None = None) -> dict[int, str]:
        """Return one attribute's value for each element that has it."""
        owners, values = self.column(name, among)
        return dict(zip(owners.tolist(), values, strict=True))

    def column(self, name: str, among: Mask | None = None) -> tuple[Ints, list[str]]:
        """Return the same as the elements and their values."""
        owners, starts, stops, endings = self._attribute_places
        spelled = f" {name}=".encode()
        unused = 8 * max(0, 8 - len(spelled))
        found = (endings >> unused == int.from_bytes(spelled[-8:], "little")).nonzero()[0]
        if not len(found):
            return found, []
        if len(spelled) > 8:
            found = found[
                [self._xml.endswith(spelled, 0, start - 1) for start in starts.take(found).tolist()]
            ]
        if among is not None:
            found = found[among.take(owners.take(found))]
        return owners.take(found), self._strings(starts.take(found), stops.take(found))

    def text(self, index: int) -> str:
        """Return the text before an element's first child."""
        return self.texts[self._first_text.item(index)] if self._has_text.item(index) else ""

    def tail(self, index: int) -> str:
        """Return the text between an element's end and the next tag."""
        return self.texts[self._tail.item(index)] if self._has_tail.item(index) else ""

    def texts_in(self, index: int, limit: int | None = None) -> list[str]:
        """Return the texts inside an element; with a `limit`, those among its first runs, white space included."""
        start, stop = self._first_text.item(index), self._tail.item(index)
        if (
            limit
            and stop > start
            and (gap := self._edges[0].item(index)) + limit < self._edges[1].item(index)
        ):
            beyond = self._runs[self._runs.searchsorted(gap) + limit :]
            stop = min(stop, self._texts_before.item(beyond[0])) if len(beyond) else stop
        return self.texts[start:stop]

    def runs(self) -> tuple[Ints, Ints]:
        """Return the place in `texts` of every element's `text` and then `tail`, and the element round each."""
        places = np.concatenate((self._first_text[self._has_text], self._tail[self._has_tail]))
        return places, np.concatenate((self._has_text.nonzero()[0], self.parents[self._has_tail]))

    def walk(self) -> Iterator[tuple[int, bool, str]]:
        """Yield each element with True where it starts and False where it ends, and the text or space that follows."""
        (first, last), gaps = self._edges, [*self._strings(*self._gaps), ""]
        for place in np.concatenate((first, last)).argsort(kind="stable").tolist():
            if place < len(self):
                yield place, True, "" if first[place] == last[place] else gaps[first[place]]
            else:
                yield place - len(self), False, gaps[last[place - len(self)]]

    def element(self, index: int) -> Any:
        """Return a copy of one element as lxml's."""
        root, tag = etree.HTML(self._xml[self._starts[index] : self._stops[index]].decode()), self.tag(index)
        return next((one for one in root.iter() if one.tag == tag), root)

    def _read_texts(self) -> None:
        """Gap `n` follows tag `n`. A run is a gap that is not empty, and most runs are only white space."""
        (first, last), (starts, stops) = self._edges, self._gaps
        is_run = np.append(starts != stops, False)
        runs, is_text = is_run.nonzero()[0], is_run.copy()
        if len(runs):
            edges = np.array([starts.take(runs), stops.take(runs)]).T.ravel()
            is_text[runs] = np.maximum.reduceat(self._bytes, edges)[::2] > ord(" ")
        texts = is_text.nonzero()[0]
        self.texts = self._strings(starts.take(texts), stops.take(texts))
        self._runs, self._texts_before = runs, is_text.cumsum() - is_text
        self._has_text, self._has_tail = is_text.take(first) & (first != last), is_text.take(last)
        self._first_text, self._tail = self._texts_before.take(first), self._texts_before.take(last)

    def _strings(self, starts: Ints, stops: Ints) -> list[str]:
        """Decode many stretches at once. The parser never lets a NUL through."""
        xml = self._xml
        parts = [xml[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
        return _unescaped(b"\0".join(parts).decode()).split("\0") if parts else []

    def _tag_ids(self) -> Ints:
        """Look each name up by its first eight bytes, and check that it ends where that tag's does."""
        names = self._windows[self._starts + 1]
        ends = _ENDS_NAME.take(names.view(np.uint8)).view("<i8")
        keys = names & ((ends & -ends) - 1)  # the bytes before the first that ends a name
        found = _BY_KEY.take(_SORTED_KEYS[:-1].searchsorted(keys))
        after = self._bytes.take(self._starts + 1 + _TAG_LENGTHS.take(found), mode="clip")
        return np.asarray(found * ((_TAG_KEYS.take(found) == keys) & _ENDS_NAME.take(after)))

    @cached_property
    def _attribute_places(self) -> tuple[Ints, Ints, Ints, Ints]:
        """For each attribute: its element, where its value starts and stops, and the eight bytes before the quote."""
        quotes = (self._bytes == _QUOTE).nonzero()[0]
        opening = (self._bytes.take(quotes[:-1] - 1) == _EQUALS).nonzero()[0]
        places = quotes.take(opening)
        owners = self._starts.searchsorted(places) - 1
        kept = (places < self._inner_starts.take(owners)).nonzero()[0]  # the others are in text
        # A value may end with `=` too. Of such quotes in a row, every second one opens a value.
        opening = opening.take(kept)
        follows = np.concatenate(([False], opening[1:] - opening[:-1] == 1))[: len(opening)]
        if follows.any():
            is_odd = (opening - np.maximum.accumulate(opening * ~follows)) & 1
            kept, opening = kept[is_odd == 0], opening[is_odd == 0]
        places = places.take(kept)
        return owners.take(kept), places + 1, quotes.take(opening + 1), self._windows[places - 8]

    def _nest(self, parents: Ints, ends: Ints) -> None:
        """Close the `p` and `li` that libxml2 leaves open."""
        tags, above = self.tags, self.tags.take(parents)
        self.parents = parents
        if ((_CLOSES_P.take(tags) & (above == _P)) | ((tags == _LI) & (above == _DIV))).any():
            self.parents = np.array(_close_open(tags.tolist(), parents.tolist()))
        self.is_moved: Mask = self.parents != parents
        self.ends = None if self.is_moved.any() else ends
        if self.ends is None:
            self.depths, ancestors = np.minimum(np.arange(len(tags)), 1), self.parents
            while ancestors.any():  # each round doubles how far up it has counted
                self.depths, ancestors = self.depths + self.depths[ancestors], ancestors[ancestors]


def _unescaped(text: str) -> str:
    if "&" not in text:
        return text
    pieces = _ESCAPE.split(text)
    pieces[1::2] = map(_ESCAPES.__getitem__, pieces[1::2])
    return "".join(pieces)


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
