"""How a page is arranged: runs of like siblings, such as cards and posts, and tables that serve as layout."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pageshape.features.arrays import Array, Ints, Mask, places_of
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import HEADING_TAGS, INLINE, tag_set

_NOT_A_UNIT = (INLINE & ~tag_set("a")) | tag_set("p option meta link source input svg col area")
_LEAST_MEMBERS = 3
_SIZE_TOLERANCE = 0.8  # between the log of a member's size and the mean of its siblings'
_MOST_MEMBERS = 0.7  # the share of a group that must hold something, for the group to count as holding it
_BLOCKS = tag_set("table form h1 h2 h3 h4 h5 h6 ul ol center")
_CELLS = tag_set("td th")


@dataclass(frozen=True)
class Groups:
    """Elements, numbered by the run of like siblings that they are in."""

    members: Ints
    group: Ints  # of each member
    sizes: Ints

    def mean(self, values: Array) -> Array:
        return np.bincount(self.group, values[self.members], len(self.sizes)) / self.sizes

    def most(self, values: Array) -> Array:
        largest = np.zeros(len(self.sizes))
        np.maximum.at(largest, self.group, values[self.members])
        return largest


def sibling_groups(skeleton: Skeleton, within: Mask) -> Groups:
    """Siblings with one tag, one first child and about one size, three or more at a time."""
    index = np.arange(len(skeleton))
    span = skeleton.ends - index
    members = places_of(within & ~_NOT_A_UNIT[skeleton.tags] & (span > 1))
    keys = (skeleton.parents[members] * 256 + skeleton.tags[members]) * 256
    keys += skeleton.tags[members + 1]
    order = keys.argsort(kind="stable")
    members, (group, sizes) = members[order], _numbered(keys[order])
    size = np.log(span[members])
    alike = np.abs(size - (np.bincount(group, size) / sizes)[group]) < _SIZE_TOLERANCE
    alike &= np.bincount(group, alike)[group] >= _LEAST_MEMBERS
    return Groups(members[alike], *_numbered(group[alike]))


def _numbered(ordered: Ints) -> tuple[Ints, Ints]:
    """Which run of equal values each one is in, and the runs' sizes."""
    group = np.zeros(len(ordered), np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=group[1:])
    return group, np.bincount(group)


class Repeats:
    """The groups in a page's main region. Each array has one value a group, a mean over its members."""

    def __init__(self, tree: Skeleton, holds_link: Mask, link_text: Ints) -> None:
        groups = sibling_groups(tree, tree.main)
        self.sizes = groups.sizes
        self.elements = groups.mean(tree.ends - np.arange(len(tree)))
        self.words = groups.mean(tree.text)
        self.images = groups.mean(tree.holding("img"))
        self.links = groups.mean(holds_link)
        self.headings = groups.mean(tree.holding(HEADING_TAGS))
        self.buttons = groups.mean(tree.holding("button"))
        self.link_density = groups.mean(link_text) / np.maximum(self.words, 1)

        labelled = (self.images > _MOST_MEMBERS) | (self.headings > _MOST_MEMBERS)
        self.is_cards = (self.links > _MOST_MEMBERS) & labelled & (self.words >= 2) & (self.words < 150)
        self.is_posts = (self.words >= 25) & (self.elements >= 10) & (self.headings < 0.5)
        self.is_gallery = (self.images > 0.9) & (self.words < 8)
        self.card_words = (self.sizes * self.words)[self.is_cards].sum()
        prominence = self.sizes * self.elements * np.log(self.sizes)
        self._largest = int(prominence.argmax()) if len(prominence) else None

    def longest(self, chosen: Mask) -> int:
        """The most members that one of these groups has."""
        return int(self.sizes[chosen].max(initial=0))

    def of_largest(self, values: Array) -> float:
        """The value for the group that takes up most of the page; 0 if there are no groups."""
        return 0.0 if self._largest is None else float(values[self._largest])


def layout_tables(skeleton: Skeleton) -> Mask:
    """All but those with no table inside, and with headers or with regular short cells."""
    tables: Mask = skeleton.where("table")
    if not tables.any():
        return np.zeros(len(skeleton), dtype=bool)
    rows = skeleton.totals(skeleton.where("tr"))
    cells = skeleton.totals(_CELLS[skeleton.tags])
    blocks = skeleton.totals(_BLOCKS[skeleton.tags]) - 1
    headed = skeleton.totals(skeleton.where("th") | skeleton.where("caption")) > 0
    regular = (rows > 1) & (cells >= 2 * rows - 1) & (blocks == 0)
    regular &= (skeleton.text < 40 * cells) & (2 * skeleton.text >= cells)
    data: Mask = (skeleton.totals(tables) == 1) & (headed | regular)
    return np.asarray(tables & ~data)
