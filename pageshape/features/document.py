"""A page's elements, with their tags, attributes and texts. Only what is asked for becomes a Python object."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import numpy as np

from pageshape.features.arrays import Ints, Mask, places_of
from pageshape.features.serialisation import Serialisation, unescaped
from pageshape.features.tags import TAG_ID, TAGS, tag_set

Attributes = dict[str, str]

_NAME_END = re.compile("[ />]")
_ATTRIBUTE = re.compile(r' ([^ ][^ =]*)="([^"]*)"')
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

    Examples
    --------
    >>> document = Document(b'<html><p class="lead">Green <b>tea</b> &amp; rice</p></html>')
    >>> document.values("class"), document.texts_in(1), document.parents.tolist()
    ({1: 'lead'}, ['Green ', 'tea', ' & rice'], [0, 0, 1])
    """

    def __init__(self, xml: bytes) -> None:
        self._source = source = Serialisation(xml)
        self._opening, self._closing, depths, parents, self._ends = source.elements
        self._attributes: dict[int, Attributes] = {}
        self._every: dict[str, list[Attributes]] = {}
        self.tags = source.tag_ids()
        self.parents = _as_in_a_browser(self.tags, parents)
        self.is_moved: Mask = self.parents != parents
        self.ends: Ints | None = None if self.is_moved.any() else self._ends
        self.depths: Ints = _depths(self.parents) if self.ends is None else depths

        self._runs, filled = source.runs()
        self.texts = source.texts_after(filled)
        has_text = np.bincount(filled, minlength=len(source.starts))  # after each tag
        self._texts_before = has_text.cumsum() - has_text
        self._has_text = (has_text.take(self._opening) > 0) & (self._opening != self._closing)
        self._has_tail = has_text.take(self._closing) > 0
        self._first_text, self._tail = (
            self._texts_before.take(one) for one in (self._opening, self._closing)
        )

    def __len__(self) -> int:
        return len(self.tags)

    def tag(self, index: int) -> str:
        """Return an element's name, whether `TAGS` has it or not."""
        known = self.tags.item(index)
        return TAGS[known] if known else _NAME_END.split(self._start_tag(index), maxsplit=1)[0][1:]

    def attributes(self, index: int) -> Attributes:
        if index not in self._attributes:
            found = _ATTRIBUTE.findall(tag := self._start_tag(index))
            self._attributes[index] = (
                {name: unescaped(one) for name, one in found} if "&" in tag else dict(found)
            )
        return self._attributes[index]

    def every(self, tags: str) -> list[Attributes]:
        """Return the attributes of each element with any of these tags, as in `every("frame iframe")`."""
        if tags not in self._every:
            self._every[tags] = list(map(self.attributes, places_of(tag_set(tags).take(self.tags)).tolist()))
        return self._every[tags]

    def column(self, name: str, among: Mask | None = None) -> tuple[Ints, list[str]]:
        """Return the elements that have an attribute, and their values."""
        return self._source.column(name, among)

    def values(self, name: str, among: Mask | None = None) -> dict[int, str]:
        """Return an attribute's value for each element that has it."""
        owners, values = self._source.column(name, among)
        return dict(zip(owners.tolist(), values, strict=True))

    def text(self, index: int) -> str:
        """Return the text before an element's first child."""
        return self.texts[self._first_text.item(index)] if self._has_text.item(index) else ""

    def tail(self, index: int) -> str:
        """Return the text between an element's end and the next tag."""
        return self.texts[self._tail.item(index)] if self._has_tail.item(index) else ""

    def texts_in(self, index: int, limit: int | None = None, before: int | None = None) -> list[str]:
        """Return the texts inside an element.

        With a `limit`, only those among its first runs, white space included. `before` is a later element to stop at.
        """
        start, stop, first = self._first_text.item(index), self._tail.item(index), self._opening.item(index)
        if limit and first + limit < self._closing.item(index):
            beyond = self._runs[self._runs.searchsorted(first) + limit :]
            stop = min(stop, self._texts_before.item(beyond[0])) if len(beyond) else stop
        return self.texts[start : stop if before is None else min(stop, self._first_text.item(before))]

    def texts_without(self, index: int, is_left_out: Callable[[int], bool]) -> list[str]:
        """Return the texts inside an element, but for those inside the elements that are left out."""
        found, start, inner = list[str](), self._first_text.item(index), index
        while inner < self._ends.item(index):
            first, tail = self._first_text.item(inner), self._tail.item(inner)
            if first < tail and not is_left_out(inner):
                inner += 1
            else:
                found += self.texts[start:first]
                start, inner = tail, self._ends.item(inner)
        return found + self.texts[start : self._tail.item(index)]

    def owned_texts(self) -> tuple[list[str], Ints]:
        """Return every element's `text` and then every `tail`, and the element that is directly round each."""
        places = np.concatenate((self._first_text[self._has_text], self._tail[self._has_tail]))
        owners = np.concatenate((places_of(self._has_text), self.parents[self._has_tail]))
        return list(map(self.texts.__getitem__, places.tolist())), owners

    def walk(self) -> Iterator[tuple[int, bool, str]]:
        """Yield each element with True where it starts and False where it ends, and the text or space that follows."""
        texts = dict(zip(self._runs.tolist(), self._source.texts_after(self._runs), strict=True))
        tags, size = np.concatenate((self._opening, self._closing)), len(self)
        for place in tags.argsort(kind="stable").tolist():
            is_empty = place < size and tags[place] == tags[place + size]
            yield place % size, place < size, "" if is_empty else texts.get(tags.item(place), "")

    def _start_tag(self, index: int) -> str:
        source, number = self._source, self._opening.item(index)
        return source.xml[source.starts.item(number) : source.stops.item(number)].decode()


def _as_in_a_browser(tags: Ints, parents: Ints) -> Ints:
    """Return the parents as they are once the `p` and `li` that libxml2 leaves open are closed."""
    above = tags.take(parents)
    if not ((_CLOSES_P.take(tags) & (above == _P)) | ((tags == _LI) & (above == _DIV))).any():
        return parents
    names, found = tags.tolist(), parents.tolist()
    closed: dict[int, int] = {}  # where a closed element's later children go
    for index, tag in enumerate(names):
        parent = closed.get(found[index], found[index])
        if names[parent] == _P and _CLOSES_P[tag]:
            closed[parent] = parent = found[parent]
        elif tag == _LI and names[parent] == _DIV and names[item := found[parent]] == _LI:
            closed[item] = closed[parent] = parent = found[item]
        found[index] = parent
    return np.array(found)


def _depths(parents: Ints) -> Ints:
    depths, ancestors = np.minimum(np.arange(len(parents)), 1), parents
    while ancestors.any():  # each round doubles how far up it has counted
        depths, ancestors = depths + depths[ancestors], ancestors[ancestors]
    return depths
