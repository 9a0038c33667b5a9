"""A small SVG sketch of a page, drawn from its skeleton. It holds numbers only, never page text.

The page is squeezed into a fixed frame: each region gets height by how much it holds, so what
dominates the page dominates the sketch.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pageshape.features.boxes import Box, page_box
from pageshape.features.skeleton import Role, Skeleton

WIDTH, HEIGHT = 240, 300
_MARGIN, _GAP, _LINE = 10.0, 4.0, 5.0
_WORD = 9.0  # width
_FRAME = (Role.HEADER, Role.NAVIGATION, Role.FOOTER)
_FILLS = {
    "paper": "#fff",
    "band": "#e3e7ee",
    "panel": "#f1f3f7",
    "text": "#b4bac4",
    "link": "#4f86e8",
    "heading": "#252b36",
    "headline": "#1d3f87",
    "image": "#8fcfbd",
    "button": "#f0883e",
    "code": "#39414f",
}


def wireframe(skeleton: Skeleton) -> str:
    page, sheet = page_box(skeleton), _Sheet()
    roles = {box.role for box in _walk(page, frame=True)}
    top, bottom = _MARGIN, HEIGHT - _MARGIN
    sheet.rect("paper", 0, 0, WIDTH, HEIGHT)
    if roles & {Role.HEADER, Role.NAVIGATION}:
        sheet.rect("band", 0, 0, WIDTH, 20)
        sheet.rect("heading", _MARGIN, 6, 34, 8)
        for place in range(5 * (Role.NAVIGATION in roles)):
            sheet.rect("link", 112 + 24 * place, 9, 18, 3)
        top += 18
    if Role.FOOTER in roles:
        sheet.rect("band", 0, HEIGHT - 12, WIDTH, 12)
        bottom -= 8
    content = _pruned(page) or Box("text")
    draw = sheet.front_page if _is_front_page(content) else sheet.draw
    draw(content, _MARGIN, top, WIDTH - 2 * _MARGIN, bottom - top)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img"'
        f' aria-label="Sketch of the page layout">{sheet}</svg>'
    )


def _walk(box: Box, frame: bool = False) -> Iterator[Box]:
    yield box
    for child in box.children:
        if frame or child.role != Role.SIDEBAR:
            yield from _walk(child, frame)


def _pruned(box: Box) -> Box | None:
    """Without the frame, which is drawn as bands, and without spacer cells."""
    if box.role in _FRAME or (box.kind in ("text", "link") and not box.words):
        return None
    if not box.children or box.kind == "table":
        return box
    children = [kept for child in box.children if (kept := _pruned(child))]
    if box.kind in ("row", "frame") and box.words > 20:
        children = [child for child in children if child.words]
    if len(children) < 2 and box.kind != "form":
        return (
            replace(children[0], span=box.span, role=box.role or children[0].role)
            if children
            else None
        )
    totals: dict[str, Any] = {
        name: sum(getattr(child, name) for child in children)
        for name in ("words", "linked", "links")
    }
    return replace(box, children=children, **totals) if children else None


def _weight(box: Box) -> float:
    if box.kind == "heading":
        return box.words + (6 if box.level > 1 else 30)
    if box.kind == "cards":
        return box.words + 22.0 * len(box.children)
    own = {"image": 10, "video": 20, "field": 1, "button": 1}.get(
        box.kind, box.words - 0.4 * box.linked
    )
    return sum(map(_weight, box.children)) if box.children else own


def _is_headline(box: Box) -> bool:
    return box.kind in ("heading", "link") and box.linked >= 4 * max(box.links, 1)


def _is_front_page(content: Box) -> bool:
    """Many headlines and pictures in many groups: such pages are set in columns."""
    boxes = list(_walk(content, frame=True))
    headlines = sum(max(box.links, 1) for box in boxes if _is_headline(box))
    largest = max((box.words for box in boxes if box.kind in ("cards", "table")), default=0)
    pictures, buttons = (sum(box.kind == kind for box in boxes) for kind in ("image", "button"))
    linked = sum(box.linked for box in boxes if _is_headline(box)) > 0.2 * content.words
    grouped = largest < 0.4 * content.words and 3 * buttons < headlines
    return headlines >= 20 and pictures >= 6 and linked and grouped


class _Sheet:
    """Each drawing method takes a place and the most height allowed, and returns the height used."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {fill: [] for fill in _FILLS}
        self._strokes = 0

    def __str__(self) -> str:
        return "".join(
            f'<path fill="{_FILLS[fill]}" d="{"".join(d)}"/>'
            for fill, d in self._paths.items()
            if d
        )

    def rect(self, fill: str, x: float, y: float, width: float, height: float) -> None:
        if width > 0 and height > 0:
            self._paths[fill].append(f"M{x:.0f} {y:.1f}h{width:.0f}v{height:.1f}h-{width:.0f}z")

    def _ragged(self, low: float = 0.45) -> float:
        """An uneven share of a line, the same for the same page."""
        self._strokes += 1
        return low + (1 - low) * (self._strokes * 0.618 % 1)

    def draw(self, box: Box, x: float, y: float, width: float, room: float) -> float:
        if room < _LINE or width < 8:
            return 0
        if not box.children:
            return self._leaf(box, x, y, width, room)
        if box.role == Role.SIDEBAR and width < WIDTH / 2:
            used = self._stack(box.children, x + 3, y + 3, width - 6, room - 6) + 6
            self.rect("panel", x, y, width, used)
            return used
        if box.kind == "frame" and _is_thread(box):
            return self._posts(box, x, y, width, room)
        method = {
            "row": self._row,
            "cards": self._cards,
            "posts": self._posts,
            "table": self._table,
        }.get(box.kind)
        return (
            method(box, x, y, width, room)
            if method
            else self._stack(box.children, x, y, width, room)
        )

    def _leaf(self, box: Box, x: float, y: float, width: float, room: float) -> float:
        if box.kind == "text" and box.links and box.linked > 0.12 * box.words:  # links with notes
            rows = min(box.links, int(room // _LINE))
            for row in range(rows):
                lead = min(width * 0.6, 20 + _WORD * 1.5 * box.linked / box.links) * self._ragged(
                    0.6
                )
                note = min(width - lead - 3, _WORD * (box.words - box.linked) / box.links)
                self.rect("link", x, y + row * _LINE, lead, 2.4)
                self.rect("text", x + lead + 3, y + row * _LINE, note * self._ragged(), 2.4)
            return rows * _LINE
        if box.kind == "text":
            return self._lines("text", box.words, x, y, width, min(room, 9 * _LINE)) + 2
        if box.kind == "link":
            rows = min(max(box.links, 1), int(room // _LINE))
            for row in range(rows):
                self.rect("link", x, y + row * _LINE, 2, 2.4)
                length = min(
                    width - 5,
                    (14 + _WORD * 1.6 * box.words / max(box.links, 1)) * self._ragged(0.6),
                )
                self.rect("link", x + 5, y + row * _LINE, length, 2.4)
            return rows * _LINE
        if box.kind == "heading":
            thickness = min(room - 2, 8 if box.level == 1 else 4.5)
            self.rect(
                "headline" if box.linked else "heading",
                x,
                y + 1,
                min(width * 0.9, 16 + box.words * thickness * 2.8),
                thickness,
            )
            return thickness + 5
        if box.kind == "code":
            height = min(room - 2, 10 + box.words / 2, 30)
            self.rect("code", x, y, width, height)
            return height + 3
        wide, high = {"field": (70, 6), "button": (28, 6)}.get(
            box.kind, (min(width, 96), min(width * 0.5, 40))
        )
        self.rect(
            {"field": "band", "button": "button"}.get(box.kind, "image"),
            x,
            y,
            min(wide, width),
            min(high, room - 2),
        )
        return min(high + 3, room)

    def _lines(self, fill: str, words: int, x: float, y: float, width: float, room: float) -> float:
        length = words * _WORD
        rows = min(math.ceil(length / width), int(room // _LINE))
        for row in range(rows):
            self.rect(
                fill,
                x,
                y + row * _LINE,
                width if row < rows - 1 else min(length, width) * self._ragged(),
                2.4,
            )
        return rows * _LINE

    def _stack(
        self, children: Sequence[Box], x: float, y: float, width: float, room: float
    ) -> float:
        total = sum(map(_weight, children)) or 1
        runs: list[list[Box]] = []  # a large child alone, or small ones together
        for child in children:
            if runs and max(_weight(child), _weight(runs[-1][0])) < 0.12 * total:
                runs[-1].append(child)
            else:
                runs.append([child])
        used, left = 0.0, total
        for run in runs:
            weight = sum(map(_weight, run))
            allowed = (room - used) * weight / max(left, weight, 1e-9)
            title = next((b for box in run for b in _walk(box) if b.level == 1), None)
            left -= weight
            if title and allowed < 40 and left:
                used += self.draw(title, x, y + used, width, room - used)
                run = [box for box in run if box.kind == "image"][:1]
                allowed = min(43, room - used)
            elif total < room:  # a small page fits whole
                allowed = room - used
            end = used + allowed
            for place, box in enumerate(run):
                if not (
                    box.kind in ("image", "field", "button")
                    and place
                    and run[place - 1].kind == box.kind
                ):
                    used += self.draw(
                        box,
                        x,
                        y + used,
                        width,
                        end - used if len(run) == 1 else min(end - used, 70),
                    )
        return used

    def _row(self, box: Box, x: float, y: float, width: float, room: float) -> float:
        cells = sorted(box.children, key=lambda cell: -_weight(cell))[: max(1, int(width // 45))]
        cells = [cell for cell in box.children if any(cell is kept for kept in cells)]
        beside = any(cell.role == Role.SIDEBAR for cell in cells)
        shares = [cell.span if beside else math.sqrt(_weight(cell) + 5) for cell in cells]
        used, free = 0.0, width - _GAP * (len(cells) - 1)
        for cell, share in zip(cells, shares, strict=True):
            used = max(used, self.draw(cell, x, y, free * share / sum(shares), room))
            x += free * share / sum(shares) + _GAP
        return used

    def _cards(self, box: Box, x: float, y: float, width: float, room: float) -> float:
        sample = box.children[0]
        columns = max(1, min(len(box.children), int(width // 50)))
        wide, pictured = (width + _GAP) / columns - _GAP, bool(sample.count("image"))
        high = min(room - _GAP, (min(wide * 0.85, 44) if pictured else 8) + 18 * bool(box.words))
        rows = (
            min(math.ceil(len(box.children) / columns), int(room // (high + _GAP)))
            if high > 14
            else 0
        )
        for place in range(min(len(box.children), rows * columns)):
            left, top = x + place % columns * (wide + _GAP), y + place // columns * (high + _GAP)
            caption = min(18, high) * bool(box.words)
            self.rect("panel", left, top, wide, high)
            self.rect("image", left, top, wide, (high - caption) * pictured)
            if caption:
                self.rect(
                    "link" if sample.linked else "heading",
                    left + 3,
                    top + high - 14,
                    (wide - 6) * self._ragged(0.6),
                    3,
                )
                self.rect(
                    "button" if sample.count("button") else "text",
                    left + 3,
                    top + high - 8,
                    wide * 0.4,
                    3.5,
                )
        return rows * (high + _GAP)

    def _posts(self, box: Box, x: float, y: float, width: float, room: float) -> float:
        used = 0.0
        for post in box.children:
            high = min(22 + post.words / 6, 44, room - used - _GAP)
            if high < 20:
                break
            self.rect("panel", x, y + used, width, high)
            self.rect("image" if post.count("image") else "text", x + 4, y + used + 4, 12, 12)
            self.rect("link", x + 22, y + used + 4, min(30, width - 26), 3)
            self._lines("text", post.words, x + 22, y + used + 11, max(width - 27, 1), high - 12)
            used += high + _GAP
        return used

    def _table(self, box: Box, x: float, y: float, width: float, room: float) -> float:
        rows = box.children[: int(room // 9)]
        for number, row in enumerate(rows):
            cells = row.children[:6]
            self.rect("band" if number == 0 else "panel", x, y + 9 * number, width, 8)
            for place, cell in enumerate(cells):
                fill, wide = "link" if cell.linked else "text", width / len(cells)
                self.rect(
                    fill,
                    x + 3 + place * wide,
                    y + 9 * number + 3,
                    min(wide - 6, 5 + cell.words * _WORD),
                    2.4,
                )
        return 9 * len(rows) + 2

    def front_page(self, content: Box, x: float, y: float, width: float, room: float) -> float:
        """A lead picture, then pictures, headlines and summaries flowing down three columns."""
        leaves = [
            b
            for b in _walk(content, frame=True)
            if b.kind == "image" or _is_headline(b) or (b.kind == "text" and b.words > 9)
        ]
        wide = (width - 2 * 7) / 3
        self.rect("image", x, y, 2 * wide + 7, 62)
        self.rect("headline", x, y + 66, 2 * wide - 6, 7)
        heights, column, previous = [80.0, 80.0, 0.0], 2, ""
        for leaf in leaves:
            if leaf.kind == previous != "link" and previous != "heading":
                continue
            if leaf.kind == "image" or (previous != "image" and leaf.kind != "text"):
                column = heights.index(min(heights))
            left, top, free, previous = (
                x + column * (wide + 7),
                y + heights[column],
                room - heights[column],
                leaf.kind,
            )
            if leaf.kind == "image" and free > 44:
                self.rect("image", left, top, wide, 27)
                heights[column] += 30
            elif leaf.kind != "image":
                fill = "text" if leaf.kind == "text" else "headline"
                heights[column] += (
                    self._lines(fill, leaf.words + 3, left, top, wide, min(free, 3 * _LINE)) + 4
                )
        return room


def _is_thread(table: Box) -> bool:
    """Rows that each put a short author cell beside a longer message."""
    rows = [row.children for row in table.children if row.kind == "row" and len(row.children) == 2]
    posts = sum(
        cells[0].links > 0 and cells[1].words - cells[1].linked > cells[0].words for cells in rows
    )
    return posts >= 3 and 4 * posts >= len(table.children)
