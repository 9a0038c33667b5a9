"""Grids of cards: like tiles in rows, each with a picture or a frame, and with some text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pageshape.features.visual.boxes import TEXTS, DrawnBox, Rect, around

_LEAST_WIDTH, _MOST_WIDTH = 90, 660
_LEAST_HEIGHT, _MOST_HEIGHT = 80, 800
_SLACK = 6  # pixels by which like things may differ


@dataclass(frozen=True)
class Grid:
    tiles: list[DrawnBox]

    @property
    def across(self) -> int:
        """The tiles in its fullest row."""
        return max(
            len({other.x for other in self.tiles if abs(other.y - tile.y) < tile.height / 2})
            for tile in self.tiles[:20]
        )

    @property
    def rect(self) -> Rect:
        return around(tile.rect for tile in self.tiles)


def card_grids(root: DrawnBox) -> list[Grid]:
    return [grid for grid in _grids(root) if _is_cards(grid)]


def largest_gallery(root: DrawnBox) -> int:
    """The most pictures that stand in rows together, with little else between them."""
    groups = [list(filter(_is_mostly_picture, grid.tiles)) for grid in _grids(root)]
    groups += [[box for box in parent.children if box.is_picture] for parent in root.walk()]
    return max((len(tiles) for tiles in groups if len(tiles) > 2 and Grid(tiles).across > 1), default=0)


def _is_mostly_picture(tile: DrawnBox) -> bool:
    pictured = max((box.rect.area for box in tile.walk() if box.is_picture), default=0)
    return pictured > 0.3 * tile.rect.area and sum(box.ink for box in tile.walk()) < 0.15 * pictured


def _grids(root: DrawnBox) -> Iterator[Grid]:
    """Siblings of one width. Rows that are wrapped one by one are taken together."""
    stack = [root]
    while stack:
        if (parent := stack.pop()).kind == "table":
            continue
        stack += parent.children
        children = [child for child in parent.children if child.is_container]
        rows = [child for child in children if len(child.children) > 1 and child.width > 0.8 * parent.width]
        for candidates in (children, [inner for row in rows for inner in row.children if inner.is_container]):
            by_width: dict[int, list[DrawnBox]] = defaultdict(list)
            for box in candidates:
                if _LEAST_WIDTH <= box.width <= _MOST_WIDTH and _LEAST_HEIGHT <= box.height <= _MOST_HEIGHT:
                    like = next((width for width in by_width if abs(width - box.width) <= _SLACK), box.width)
                    by_width[like].append(box)
            yield from (
                Grid(tiles) for tiles in by_width.values() if len(tiles) > 2 and Grid(tiles).across > 1
            )


def _is_cards(grid: Grid) -> bool:
    cards = sum(map(_is_card, grid.tiles))
    return cards >= max(3 if grid.across > 2 else 4, 0.7 * len(grid.tiles))


def _is_card(tile: DrawnBox) -> bool:
    inside = list(tile.walk())
    texts = [box for box in inside if box.kind in TEXTS]
    is_pictured = any(box.is_picture and box.rect.area > 0.08 * tile.rect.area for box in inside)
    is_framed = any(
        (box.is_framed or box.colour) and box.is_container and box.rect.area > 0.6 * tile.rect.area
        for box in inside
    )
    has_table = any(box.kind == "table" for box in inside)
    return bool(texts) and not has_table and (is_pictured or (is_framed and len(texts) > 1))
