"""Columns and sidebars: parts of the page that run down it side by side.

They are found among the children of one element, so the cells of a list's rows, which only line up, are none.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pageshape.features.visual.boxes import TEXTS, DrawnBox, Rect, around
from pageshape.features.visual.cards import Grid
from pageshape.features.visual.drawings import SCREEN, SHOT_HEIGHT, WIDTH

_LEAST_WIDTH, _LEAST_HEIGHT = 70, 90  # of a column
_PADDING = 50
_LEAST_TEXTS = 3
_TWO_LINES = 50  # pixels. A text that is higher counts twice
_OVERLAP = 20  # pixels by which neighbours may reach into each other
_LEAST_SHARE = 0.31  # of the top of the page, that columns have to run down
_MOST_OF_IT = 0.66  # of a column, that those inside it have to run down
_AT_A_GLANCE = 1.5 * SCREEN  # of a longer column, only so much counts
_SIDEBAR = 0.72  # of the main column's width


@dataclass(frozen=True)
class Columns:
    count: int = 1
    sidebar: str = "none"  # or left, right, both
    strength: float = 0.5  # how plain that is to see


@dataclass(frozen=True)
class _Part:
    """What a box holds. The box itself may be wider, as one beside a float is."""

    box: DrawnBox
    rect: Rect
    texts: int


@dataclass(frozen=True)
class _Column:
    parts: list[_Part]

    @property
    def rect(self) -> Rect:
        return around(part.rect for part in self.parts)

    @property
    def texts(self) -> int:
        return sum(part.texts for part in self.parts)


def find(root: DrawnBox, grids: Sequence[Grid], height: int) -> Columns:
    finder = _Finder(root, grids)
    columns = finder.split(root, height)
    if len(columns) < 2:
        return Columns(strength=1 / (1 + finder.count_rows([root])))
    widths = _widths(columns)
    main = widths.index(max(widths))
    left = main > 0 and _is_sidebar(columns[0], widths[0] / widths[main])
    right = main < len(columns) - 1 and _is_sidebar(columns[-1], widths[-1] / widths[main])
    side = "both" if left and right else "left" if left else "right" if right else "none"
    # Further parts side by side, within the columns or beside them, make the count less plain.
    within = finder.count_rows([part.box for column in columns for part in column.parts])
    return Columns(
        len(columns),
        side,
        min(map(_plainness, columns)) * _share_inside(root, columns) ** 2 / (1 + 0.1 * within),
    )


def _share_inside(root: DrawnBox, columns: Sequence[_Column]) -> float:
    """Of the pieces of text at their height."""
    whole = around(column.rect for column in columns).above(SHOT_HEIGHT)
    level = [box.rect for box in root.walk() if box.kind in TEXTS and box.rect.shared_height(whole) > 0]
    return sum(rect.shared_width(whole) > 0 for rect in level) / max(len(level), 1)


def _plainness(column: _Column) -> float:
    """A column is plain to see if it starts high, is long, and has much in it."""
    rect = column.rect.above(SHOT_HEIGHT)
    return (1 - rect.top / SHOT_HEIGHT) * math.sqrt(min(rect.height / SCREEN, 1) * min(column.texts / 12, 1))


def _widths(columns: Sequence[_Column]) -> list[int]:
    """The room that each has, which its content may not fill."""
    starts = [column.rect.left for column in columns]
    last = max(columns[-1].rect.right, *(part.box.rect.right for part in columns[-1].parts))
    return [end - start for start, end in zip(starts, [*starts[1:], last], strict=True)]


def _is_sidebar(column: _Column, share: float) -> bool:
    """Stories that stand around a lead story are no sidebar: large pictures tell them from one."""
    pictures = [box.rect for part in column.parts for box in part.box.walk() if box.is_picture]
    opening = [
        one for one in pictures if one.top < column.rect.top + 30 and one.width > 0.8 * column.rect.width
    ]
    pictured = sum(one.above(SHOT_HEIGHT).area for one in pictures)
    return share < _SIDEBAR and not (opening and pictured > 0.35 * column.rect.above(SHOT_HEIGHT).area)


class _Finder:
    def __init__(self, root: DrawnBox, grids: Sequence[Grid]) -> None:
        self._tiles = {tile for grid in grids for tile in grid.tiles}
        self._parts: dict[DrawnBox, _Part] = {}
        self._children: dict[DrawnBox, list[DrawnBox]] = {}
        # A panel that is pinned to the window stands beside the page, wherever it is in the markup.
        self._pinned = [box for box in root.walk() if _is_side_panel(box)]
        for box in reversed(list(root.walk())):
            self._measure(box)

    def _measure(self, box: DrawnBox) -> None:
        if not box.is_container:
            is_content = box.kind in TEXTS or box.kind == "field" or (box.is_picture and not box.is_backdrop)
            if is_content and box.y < 2 * SHOT_HEIGHT:
                self._parts[box] = _Part(
                    box, box.rect, 0 if box.kind == "image" else 1 + (box.height > _TWO_LINES)
                )
            return
        children = [
            child for child in box.children
            if child in self._parts and child.position != "fixed" and child not in self._pinned
        ]  # fmt: skip
        fixed = [child for child in box.children if child in self._parts and child.width > 0.5 * WIDTH]
        children = children or fixed  # an application's whole shell may be pinned
        if children:
            inner = [self._parts[child] for child in children]
            self._parts[box] = _Part(
                box, around(part.rect for part in inner), sum(part.texts for part in inner)
            )
            self._children[box] = [] if box.kind == "table" or box in self._tiles else children

    def split(self, root: DrawnBox, height: int) -> list[_Column]:
        """The columns that take up most of the top of the page, if they take up enough."""
        rows = [row for row in self._rows_within(root) if _extent(row) >= _least_extent(row, height)]
        columns = self._refined(_outermost(rows)) if rows else []
        if not columns and root in self._parts:
            columns = [_Column([self._parts[root]])]
        for panel in (_Column([self._parts[box]]) for box in self._pinned if box in self._parts):
            if columns and _is_column(panel):
                columns = [panel, *columns] if panel.rect.left < WIDTH / 2 else [*columns, panel]
        return columns

    def count_rows(self, boxes: Sequence[DrawnBox]) -> int:
        """The places at the top of the page where anything tall stands side by side."""
        return sum(1 for box in boxes for _ in self._rows_within(box))

    def _refined(self, columns: list[_Column]) -> list[_Column]:
        """A wide column may be two, if they run down most of it."""
        found = []
        for column in columns:
            least = _MOST_OF_IT * min(column.rect.above(SHOT_HEIGHT).height, _AT_A_GLANCE)
            rows = [
                row for part in column.parts for row in self._rows_within(part.box) if _extent(row) >= least
            ]
            found += self._refined(_outermost(rows)) if rows and column.rect.width > 0.4 * WIDTH else [column]
        return found

    def _rows_within(self, top: DrawnBox) -> Iterator[list[_Column]]:
        stack = [top]
        while stack:
            children = self._children.get(box := stack.pop(), [])
            if box.text_columns > 1 and children and not self._tiles.intersection(children):
                yield _flowing(self._parts[box])
                continue
            stack += (child for child in children if self._parts[child].rect.top < SHOT_HEIGHT)
            parts = [self._parts[child] for child in children if child not in self._tiles]
            for part in parts[:40]:
                if part.rect.height >= 0.3 * SCREEN:
                    beside = [
                        found for other in parts if other is not part for found in self._beside(other, part)
                    ]
                    if len(row := _row_of(part, beside)) > 1:
                        yield row

    def _beside(self, part: _Part, tall: _Part) -> list[_Part]:
        """What of `part` stands next to `tall`. Around a float, that is only some of it."""
        found, stack = [], [part]
        while stack:
            if (one := stack.pop()).rect.shared_height(tall.rect) <= 0:
                continue
            if one.rect.shared_width(tall.rect) <= _OVERLAP:
                found.append(one)
            elif tall.rect.width < 0.4 * WIDTH:
                stack += (self._parts[child] for child in self._children.get(one.box, ()))
        return found


def _flowing(part: _Part) -> list[_Column]:
    count, rect = part.box.text_columns, part.box.rect
    edges = [rect.left + rect.width * place // count for place in range(count + 1)]
    strips = (DrawnBox("text", left, rect.top, right - left, rect.height) for left, right in pairwise(edges))
    return [_Column([_Part(strip, strip.rect, part.texts)]) for strip in strips]


def _is_side_panel(box: DrawnBox) -> bool:
    is_at_edge = box.x < 0.1 * WIDTH or box.rect.right > 0.9 * WIDTH
    is_tall = box.height > 0.6 * SCREEN and box.y < 0.3 * SCREEN
    return box.position == "fixed" and is_at_edge and is_tall and 100 < box.width < 0.35 * WIDTH


def _row_of(tall: _Part, beside: Sequence[_Part]) -> list[_Column]:
    columns: list[_Column] = []
    for part in sorted([tall, *beside], key=lambda part: part.rect.left):
        if columns and columns[-1].rect.right - part.rect.left > _OVERLAP:
            columns[-1].parts.append(part)
        else:
            columns.append(_Column([part]))
    # A lead story's picture, between two columns of text, is a third.
    inner = [one for one in columns[1:-1] if _is_column(columns[0]) and _is_column(columns[-1])]
    columns = [one for one in columns if _is_column(one) or (one in inner and _is_large(one))]
    return columns if any(tall in column.parts for column in columns) else []


def _is_large(column: _Column) -> bool:
    return column.rect.width > 0.2 * WIDTH and column.rect.height > 0.3 * SCREEN


def _is_column(column: _Column) -> bool:
    rect = column.rect
    # Short words do not fill it.
    room = max(rect.width, *(part.box.width - _PADDING for part in column.parts))
    has_content = column.texts >= _LEAST_TEXTS or (rect.height > 0.5 * SCREEN and column.texts > 0)
    return room >= _LEAST_WIDTH and rect.height >= _LEAST_HEIGHT and rect.top < SHOT_HEIGHT and has_content


def _extent(row: Sequence[_Column]) -> int:
    """How far its two longest columns run down the top of the page, on average."""
    return sum(sorted(column.rect.above(SHOT_HEIGHT).height for column in row)[-2:]) // 2


def _least_extent(row: Sequence[_Column], height: int) -> float:
    """The lower a row begins, the more likely it is only one section, or the footer."""
    top = min(column.rect.top for column in row)
    is_footer = top > 0.55 * height and top > 0.6 * SCREEN
    return (
        math.inf
        if is_footer
        else _LEAST_SHARE * min(height, 1.5 * SCREEN) + 0.35 * max(0, top - 0.75 * SCREEN)
    )


def _outermost(rows: Sequence[list[_Column]]) -> list[_Column]:
    """The longest row, or a wider one that holds it."""
    longest = around(column.rect for column in max(rows, key=_extent))

    def reach(row: list[_Column]) -> tuple[bool, int, int]:
        whole = around(column.rect for column in row)
        holds = (
            whole.shared_height(longest) >= 0.9 * longest.height
            and whole.shared_width(longest) == longest.width
        )
        return holds, whole.width, _extent(row)

    return max(rows, key=reach)
