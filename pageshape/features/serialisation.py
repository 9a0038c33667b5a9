"""Finding the tags and attributes in a tree's XML serialisation, all at once.

A Python object for each element costs more than parsing does. In the serialisation, text and attribute values have
their `<` and `>` escaped and every element is closed, so array operations are enough to read it.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pageshape.features.arrays import Ints, Mask, places_of, windows
from pageshape.features.skeleton import order_of, parents_of
from pageshape.features.tags import TAGS

_CLOSING, _SLASH, _QUOTE, _EQUALS, _SPACE = b'>/"= '
_ENDS_NAME = np.isin(np.arange(256), list(b" />"))
_TAG_KEYS = np.array([int.from_bytes(tag[:8].encode(), "little") for tag in TAGS])
_BY_KEY = _TAG_KEYS.argsort()
_SORTED_KEYS = _TAG_KEYS[_BY_KEY]
_TAG_LENGTHS = np.array(list(map(len, TAGS)))
# libxml2 writes a control character, which XML cannot hold, as the first of these. The last has to stay last.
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


class Elements(NamedTuple):
    """Each array has an entry for each element, in document order."""

    opening: Ints  # the number of its start tag
    closing: Ints  # and of its end tag, which for `<br/>` is the same
    depths: Ints
    parents: Ints
    ends: Ints  # of its subtree


class _Attributes(NamedTuple):
    """Each array has an entry for each attribute."""

    owners: Ints
    starts: Ints  # of its value
    stops: Ints
    endings: Ints  # the eight bytes before its opening quote


class Serialisation:
    """Tags are numbered in order, end tags too. `starts` and `stops` are their places in `xml`."""

    def __init__(self, xml: bytes) -> None:
        self.xml, self._bytes, self._windows = xml, np.frombuffer(xml, np.uint8), windows(xml)
        brackets = places_of(self._bytes | 2 == _CLOSING)  # `<` and `>` differ only in that bit
        closing = places_of(self._bytes.take(brackets) == _CLOSING)
        # A broken name may hold a `<` but never a `>`, so a tag starts at the first bracket after the last one's end.
        self.starts: Ints = brackets.take(np.concatenate(([0], closing[:-1] + 1)))
        self.stops: Ints = brackets.take(closing) + 1
        self.elements = self._pair_tags()

    def _pair_tags(self) -> Elements:
        """A running sum gives the depths. At each depth, elements close in the order in which they opened."""
        opens = self._bytes.take(self.starts + 1) != _SLASH
        closes = ~opens | (self._bytes.take(self.stops - 2) == _SLASH)
        opened = opens.cumsum()
        still_open = opened - closes.cumsum()
        opening, closing = places_of(opens), places_of(closes)
        depths = still_open.take(opening) + closes.take(opening) - 1
        by_depth = order_of(depths)
        closing[by_depth] = closing.take(order_of(still_open.take(closing)))
        return Elements(opening, closing, depths, parents_of(depths, by_depth), opened.take(closing))

    def tag_ids(self) -> Ints:
        """Return each element's position in `TAGS`.

        A name is looked up by its first eight bytes, and has to end where the known name does.
        """
        starts = self.starts.take(self.elements.opening) + 1
        eights = self._windows[starts]
        enders = _ENDS_NAME.take(eights.view(np.uint8)).view("<i8")
        keys = eights & ((enders & -enders) - 1)  # the bytes before the first that ends a name
        found = _BY_KEY.take(_SORTED_KEYS[:-1].searchsorted(keys))
        following = self._bytes.take(starts + _TAG_LENGTHS.take(found), mode="clip")
        found *= (_TAG_KEYS.take(found) == keys) & _ENDS_NAME.take(following)
        for index in places_of(_TAG_LENGTHS.take(found) > 8).tolist():
            found[index] *= self.xml.startswith(TAGS[found[index]].encode(), starts[index])
        return np.asarray(found)

    def runs(self) -> tuple[Ints, Ints]:
        """Return the tags that some text follows, and those where that is more than white space."""
        runs = places_of(self.stops[:-1] != self.starts[1:])
        edges = np.array([self.stops.take(runs), self.starts.take(runs + 1)]).T.ravel()
        return runs, runs[np.maximum.reduceat(self._bytes, edges)[::2] > _SPACE]

    def texts_after(self, tags: Ints) -> list[str]:
        """Return the text between each of these tags and the next."""
        return self._strings(self.stops.take(tags), self.starts.take(tags + 1))

    def column(self, name: str, among: Mask | None) -> tuple[Ints, list[str]]:
        """Return the elements that have an attribute, and their values."""
        owners, starts, stops, endings = self._attributes
        spelled = f" {name}=".encode()
        unused_bits = 8 * max(0, 8 - len(spelled))
        found = places_of(endings >> unused_bits == int.from_bytes(spelled[-8:], "little"))
        if not len(found):
            return found, []
        if len(spelled) > 8:
            found = found[[self.xml.endswith(spelled, 0, start - 1) for start in starts[found].tolist()]]
        if among is not None:
            found = found[among.take(owners.take(found))]
        return owners.take(found), self._strings(starts.take(found), stops.take(found))

    @cached_property
    def _attributes(self) -> _Attributes:
        """A value starts after a quote that follows `=` in a tag, and stops at the next quote."""
        quotes, tags = places_of(self._bytes == _QUOTE), self.elements.opening
        opening = places_of(self._bytes.take(quotes[:-1] - 1) == _EQUALS)
        places = quotes.take(opening)
        owners = self.starts.take(tags).searchsorted(places) - 1
        # The others are in text, or in a broken name.
        kept = places_of(quotes.take(opening + 1) < self.stops.take(tags).take(owners))
        # A value may end with `=` too. Of such quotes in a row, every second one opens a value.
        opening = opening.take(kept)
        follows = np.concatenate(([False], opening[1:] - opening[:-1] == 1))[: len(opening)]
        if follows.any():
            is_even = (opening - np.maximum.accumulate(opening * ~follows)) % 2 == 0
            kept, opening = kept[is_even], opening[is_even]
        places = places.take(kept)
        return _Attributes(owners.take(kept), places + 1, quotes.take(opening + 1), self._windows[places - 8])

    def _strings(self, starts: Ints, stops: Ints) -> list[str]:
        """Decode many stretches in one call. The parser never lets a NUL through."""
        xml = self.xml
        parts = [xml[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
        return unescaped(b"\0".join(parts).decode()).split("\0") if parts else []


def unescaped(text: str) -> str:
    """Undo libxml2's few escapes. `html.unescape` calls Python for each one."""
    for escape, character in _ESCAPES.items() if "&" in text else ():
        text = text.replace(escape, character)
    return text
