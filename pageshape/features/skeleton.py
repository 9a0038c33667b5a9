"""A page's element tree as flat arrays: all that structure measures and wireframes need."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from pageshape.features.arrays import Array, Floats, Ints, Mask
from pageshape.features.tags import TAG_ID, TAGS


class Role(IntEnum):
    """What an element is for, by its tag, ARIA role or class names."""

    NONE = 0
    HEADER = 1
    NAVIGATION = 2
    FOOTER = 3
    SIDEBAR = 4
    OVERLAY = 5  # consent banners, dialogs and whatever is hidden
    MAIN = 6
    PAGINATION = 7
    COMMENTS = 8


@dataclass(frozen=True, eq=False)
class Skeleton:
    """One entry an element, in document order, so that a subtree is a slice."""

    tags: Ints
    depths: Ints
    words: Ints  # directly inside the element
    roles: Ints
    colspans: Ints  # beyond the first
    rowspans: Ints

    def __len__(self) -> int:
        return len(self.tags)

    @cached_property
    def _links(self) -> tuple[Ints, Ints]:
        # Sorted by depth and then position, an element's parent is the last entry before the
        # place that the element would take one level up.
        size = len(self)
        keys = self.depths * size + np.arange(size)
        order = np.argsort(keys)
        parents = order[np.maximum(np.searchsorted(keys[order], keys - size) - 1, 0)]
        last = np.arange(size)
        np.maximum.at(last, parents[1:], np.arange(1, size))
        while not np.array_equal(deeper := last[last], last):
            last = deeper
        return parents, last + 1

    @property
    def parents(self) -> Ints:
        """The root is its own parent."""
        return self._links[0]

    @property
    def ends(self) -> Ints:
        """Where each element's subtree ends."""
        return self._links[1]

    def where(self, tag: str) -> Mask:
        marks: Mask = self.tags == TAG_ID[tag]
        return marks

    def levels(self, marks: Mask) -> Ints:
        """How many marked elements enclose each element, itself included."""
        closed = np.bincount(self.ends[marks], minlength=len(self) + 1)[:-1]
        return np.cumsum(marks - closed)

    def inside(self, marks: Mask) -> Mask:
        return self.levels(marks) > 0

    def totals(self, values: Array) -> Ints:
        """The sum of `values` over each element's subtree."""
        running = np.concatenate(([0], np.cumsum(values)))
        sums: Ints = running[self.ends] - running[:-1]
        return sums

    def nearest(self, marks: Mask) -> Ints:
        """The innermost marked element around each element (or itself), else the root."""
        found = np.where(marks, np.arange(len(self)), self.parents)
        while not np.array_equal(higher := found[found], found):
            found = higher
        return found

    def children(self, index: int) -> list[int]:
        found, child, ends = [], index + 1, self.ends
        while child < ends[index]:
            found.append(child)
            child = int(ends[child])
        return found

    @cached_property
    def text(self) -> Ints:
        """Words in each subtree."""
        return self.totals(self.words)

    @cached_property
    def body(self) -> Mask:
        return self.inside(self.where("body"))

    @cached_property
    def main(self) -> Mask:
        """The page without its frame: header, navigation, sidebars, footer and overlays."""
        outside = self.body & ~self.inside((self.roles > 0) & (self.roles <= Role.OVERLAY))
        declared = outside & self.inside(self.roles == Role.MAIN)
        if 3 * self.words[declared].sum() > self.words[outside].sum():
            return declared
        return outside

    @cached_property
    def tag_counts(self) -> Ints:
        return np.bincount(self.tags, minlength=len(TAGS))

    @cached_property
    def frequencies(self) -> Floats:
        """Each tag's share of all elements, in percent (Cruz et al., section 2.1)."""
        return np.asarray(self.tag_counts * (100.0 / len(self)), float)
