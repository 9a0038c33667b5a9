"""A page's element tree as flat arrays: all that structure measures and wireframes need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pageshape.features.arrays import Array, Floats, Ints, Mask
from pageshape.features.tags import TAGS, tag_set


class Role:
    """What an element is for, by its tag, ARIA role or class names. numpy compares an enum five times as slowly."""

    NONE = 0
    HEADER = 1
    NAVIGATION = 2
    FOOTER = 3
    SIDEBAR = 4
    OVERLAY = 5  # consent banners, dialogs and whatever is hidden
    MAIN = 6
    PAGINATION = 7
    COMMENTS = 8
    PERSON = 9  # a user's name or portrait
    ICON = 10


def order_of(depths: Ints) -> Ints:
    """Return the positions by depth, and then in order. numpy sorts 16-bit numbers in linear time."""
    return depths.astype(np.uint16).argsort(kind="stable")


def parents_of(depths: Ints, by_depth: Ints) -> Ints:
    """In order of depth, siblings lie together. In the page, the first of them follows its parent."""
    is_first = depths.take(by_depth) > depths.take(by_depth - 1)
    eldest = by_depth.take(np.maximum.accumulate(np.arange(len(depths)) * is_first))
    parents = np.empty(len(depths), np.int64)
    parents[by_depth] = np.maximum(eldest - 1, 0)
    return parents


@dataclass(frozen=True, eq=False)
class Skeleton:
    """One entry an element, in document order, so that a subtree is a slice."""

    tags: Ints
    depths: Ints
    words: Ints  # directly inside the element
    roles: Ints
    colspans: Ints  # beyond the first
    rowspans: Ints
    known_parents: Ints | None = None  # the parser has these two, which saves working them out
    known_ends: Ints | None = None

    def __len__(self) -> int:
        return len(self.tags)

    @cached_property
    def parents(self) -> Ints:
        """The root is its own parent."""
        if self.known_parents is not None:
            return self.known_parents
        return parents_of(self.depths, order_of(self.depths))

    @cached_property
    def ends(self) -> Ints:
        """Where each element's subtree ends."""
        if self.known_ends is not None:
            return self.known_ends
        last = np.arange(len(self))
        np.maximum.at(last, self.parents[1:], np.arange(1, len(self)))
        while ((deeper := last.take(last)) != last).any():
            last = deeper
        return last + 1

    def where(self, tags: str) -> Mask:
        """Marks the elements with any of these tags, as in `where("ul ol")`."""
        return self._once("where", tags, lambda: tag_set(tags).take(self.tags))

    def within(self, tags: str) -> Mask:
        """Marks the elements with any of these tags, and all that is inside them."""
        return self._once("within", tags, lambda: self.inside(self.where(tags)))

    def holding(self, tags: str) -> Mask:
        """Marks the elements with any of these tags, and all that they are inside."""
        return self._once("holding", tags, lambda: self.totals(self.where(tags)) > 0)

    def _once(self, question: str, tags: str, answer: Callable[[], Mask]) -> Mask:
        if (marks := self._masks.get((question, tags))) is None:
            marks = self._masks[question, tags] = answer()
            marks.setflags(write=False)  # it is shared
        return marks

    @cached_property
    def _masks(self) -> dict[tuple[str, str], Mask]:
        return {}

    def levels(self, marks: Mask) -> Ints:
        """How many marked elements enclose each element, itself included."""
        steps: Ints = marks - np.bincount(self.ends[marks], minlength=len(marks) + 1)[:-1]
        return steps.cumsum()

    def inside(self, marks: Mask) -> Mask:
        """An element is inside if a marked subtree that began at or before it ends after it."""
        if not np.count_nonzero(marks):
            return marks.copy()
        found: Mask = np.maximum.accumulate(self.ends * marks) > self._places
        return found

    @cached_property
    def _places(self) -> Ints:
        return np.arange(len(self))

    def totals(self, values: Array) -> Ints:
        """The sum of `values` over each element's subtree."""
        running = np.zeros(len(values) + 1, np.int64)
        if not np.count_nonzero(values):
            return running[1:]
        running[1:] = values
        np.add.accumulate(running, out=running)
        sums: Ints = running.take(self.ends) - running[:-1]
        return sums

    def nearest(self, marks: Mask) -> Ints:
        """The innermost marked element around each element (or itself), else the root."""
        found = np.where(marks, np.arange(len(self)), self.parents)
        while ((higher := found.take(found)) != found).any():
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
    def frame(self) -> Mask:
        """Header, navigation, sidebars, footer and overlays."""
        return self.inside((self.roles > 0) & (self.roles <= Role.OVERLAY))

    @cached_property
    def main(self) -> Mask:
        """The page without its frame."""
        outside = self.body & ~self.frame
        declared = outside & self.inside(self.roles == Role.MAIN)
        if 3 * self.words[declared].sum() > self.words[outside].sum():
            return declared
        return outside

    @cached_property
    def tag_counts(self) -> Ints:
        return np.bincount(self.tags, minlength=len(TAGS))

    @cached_property
    def overlay(self) -> Mask:
        return self.inside(self.roles == Role.OVERLAY)

    @cached_property
    def frequencies(self) -> Floats:
        """Each tag's share of all elements, in percent (Cruz et al., section 2.1)."""
        return np.asarray(self.tag_counts * (100.0 / len(self)), float)
