"""A small SVG wireframe of a page, guessed from its skeleton, and captioned as such. It holds no page text.

The page is squeezed into a fixed frame, in its own order: each region gets height by how much it holds, so what
dominates the page dominates the wireframe.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pageshape.features.boxes import GuessedBox, page_box
from pageshape.features.skeleton import Role, Skeleton

_FRAME = (Role.HEADER, Role.NAVIGATION, Role.FOOTER)
WIDTH, HEIGHT = 240, 300
_MARGIN, _GAP, _LINE = 10.0, 4.0, 5.0
_BAND, _CAPTION = 14.0, 24.0  # heights
_WORD = 9.0  # width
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
KEY = {
    "text": _FILLS["text"],
    "links": _FILLS["link"],
    "headings": _FILLS["heading"],
    "linked headlines": _FILLS["headline"],
    "pictures": _FILLS["image"],
    "buttons": _FILLS["button"],
    "program code": _FILLS["code"],
    "menus, at the top and bottom": _FILLS["band"],
}


def walk(box: GuessedBox, frame: bool = False) -> Iterator[GuessedBox]:
    yield box
    for child in box.children:
        if frame or child.role != Role.SIDEBAR:
            yield from walk(child, frame)


def pruned(box: GuessedBox) -> GuessedBox | None:
    """Without the frame, which is drawn as bands, and without spacer cells."""
    if box.role in _FRAME or (box.kind in ("text", "link") and not box.words):
        return None
    if not box.children or box.kind == "table":
        return box
    children = [kept for child in box.children if (kept := pruned(child))]
    if box.kind in ("row", "frame") and box.words > 20:
        children = [child for child in children if child.words]
    if len(children) < 2 and box.kind != "form":
        return replace(children[0], span=box.span, role=box.role or children[0].role) if children else None
    totals: dict[str, Any] = {
        name: sum(getattr(child, name) for child in children) for name in ("words", "linked", "links")
    }
    return replace(box, children=children, **totals) if children else None


def weight(box: GuessedBox) -> float:
    if box.kind == "heading":
        return box.words + (6 if box.level > 1 else 30)
    if box.kind == "cards":
        return box.words + 22.0 * len(box.children)
    own = {"image": 10, "video": 20, "field": 1, "button": 1}.get(box.kind, box.words - 0.4 * box.linked)
    return sum(map(weight, box.children)) if box.children else own


def is_thread(table: GuessedBox) -> bool:
    """Rows that each put a short author cell beside a longer message."""
    rows = [row.children for row in table.children if row.kind == "row" and len(row.children) == 2]
    posts = sum(cells[0].links > 0 and cells[1].words - cells[1].linked > cells[0].words for cells in rows)
    return posts >= 3 and 4 * posts >= len(table.children)


def wireframe(skeleton: Skeleton) -> str:
    page, sheet = page_box(skeleton), _Sheet()
    top, bottom = _MARGIN, HEIGHT - _MARGIN - _CAPTION
    sheet.rect("paper", 0, 0, WIDTH, HEIGHT)
    if header := [box for box in walk(page, frame=True) if box.role in (Role.HEADER, Role.NAVIGATION)]:
        sheet.band(header[0], 0)
        top += _BAND
    if footer := [box for box in walk(page, frame=True) if box.role == Role.FOOTER]:
        sheet.band(footer[-1], HEIGHT - _CAPTION - _BAND)
        bottom -= _BAND
    sheet.draw(pruned(page) or GuessedBox("text"), _MARGIN, top, WIDTH - 2 * _MARGIN, bottom - top)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img"'
        f' aria-label="A guess at the layout, from the HTML alone">{sheet}'
        f'<text x="{WIDTH // 2}" y="{HEIGHT - 7}" text-anchor="middle" font-size="16" font-style="italic"'
        ' font-family="system-ui, sans-serif"'
        ' fill="#5d6677">a guess from the HTML</text></svg>'
    )


class _Sheet:
    """Each drawing method takes a place and the most height allowed, and returns the height used."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {fill: [] for fill in _FILLS}
        self._strokes = 0

    def __str__(self) -> str:
        return "".join(
            f'<path fill="{_FILLS[fill]}" d="{"".join(d)}"/>' for fill, d in self._paths.items() if d
        )

    def rect(self, fill: str, x: float, y: float, width: float, height: float) -> None:
        if width > 0 and height > 0:
            self._paths[fill].append(f"M{x:.0f} {y:.1f}h{width:.0f}v{height:.1f}h-{width:.0f}z")

    def band(self, box: GuessedBox, y: float) -> None:
        """A header or a footer, with as many of its links as fit."""
        self.rect("band", 0, y, WIDTH, _BAND)
        for place in range(min(box.links, 9)):
            self.rect("link", _MARGIN + 25 * place, y + 6, 19 * self._ragged(0.6), 2.4)

    def _ragged(self, low: float = 0.45) -> float:
        """An uneven share of a line, the same for the same page."""
        self._strokes += 1
        return low + (1 - low) * (self._strokes * 0.618 % 1)

    def draw(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        if room < _LINE or width < 8:
            return 0
        if not box.children:
            return self._leaf(box, x, y, width, room)
        if box.role == Role.SIDEBAR and width < WIDTH / 2:
            used = self._stack(box.children, x + 3, y + 3, width - 6, room - 6) + 6
            self.rect("panel", x, y, width, used)
            return used
        if box.kind == "frame" and is_thread(box):
            return self._posts(box, x, y, width, room)
        method = {
            "row": self._row,
            "cards": self._cards,
            "posts": self._posts,
            "topics": self._topics,
            "table": self._table,
        }.get(box.kind)
        return method(box, x, y, width, room) if method else self._stack(box.children, x, y, width, room)

    def _leaf(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        if box.kind == "text" and box.links and box.linked > 0.12 * box.words:  # links with notes
            rows = min(box.links, int(room // _LINE))
            for row in range(rows):
                lead = min(width * 0.6, 20 + _WORD * 1.5 * box.linked / box.links) * self._ragged(0.6)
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
                    width - 5, (14 + _WORD * 1.6 * box.words / max(box.links, 1)) * self._ragged(0.6)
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

    def _stack(self, children: Sequence[GuessedBox], x: float, y: float, width: float, room: float) -> float:
        total = sum(map(weight, children)) or 1
        runs: list[list[GuessedBox]] = []  # a large child alone, or small ones together
        for child in children:
            if runs and max(weight(child), weight(runs[-1][0])) < 0.12 * total:
                runs[-1].append(child)
            else:
                runs.append([child])
        used, left = 0.0, total
        for run in runs:
            held = sum(map(weight, run))
            allowed = (room - used) * held / max(left, held, 1e-9)
            title = next((b for box in run for b in walk(box) if b.level == 1), None)
            left -= held
            if title and allowed < 40 and left:
                used += self.draw(title, x, y + used, width, room - used)
                run = [box for box in run if box.kind == "image"][:1]
                allowed = min(43, room - used)
            elif total < room:  # a small page fits whole
                allowed = room - used
            end = used + allowed
            for place, box in enumerate(run):
                if not (
                    box.kind in ("image", "field", "button") and place and run[place - 1].kind == box.kind
                ):
                    used += self.draw(
                        box, x, y + used, width, end - used if len(run) == 1 else min(end - used, 70)
                    )
        return used

    def _row(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        cells = sorted(box.children, key=lambda cell: -weight(cell))[: max(1, int(width // 45))]
        cells = [cell for cell in box.children if any(cell is kept for kept in cells)]
        beside = any(cell.role == Role.SIDEBAR for cell in cells)
        shares = [cell.span if beside else math.sqrt(weight(cell) + 5) for cell in cells]
        used, free = 0.0, width - _GAP * (len(cells) - 1)
        for cell, share in zip(cells, shares, strict=True):
            used = max(used, self.draw(cell, x, y, free * share / sum(shares), room))
            x += free * share / sum(shares) + _GAP
        return used

    def _cards(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        sample = box.children[0]
        columns = max(1, min(len(box.children), int(width // 50)))
        wide, pictured = (width + _GAP) / columns - _GAP, bool(sample.count("image"))
        high = min(room - _GAP, (min(wide * 0.85, 44) if pictured else 8) + 18 * bool(box.words))
        rows = min(math.ceil(len(box.children) / columns), int(room // (high + _GAP))) if high > 14 else 0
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
                    "button" if sample.count("button") else "text", left + 3, top + high - 8, wide * 0.4, 3.5
                )
        return rows * (high + _GAP)

    def _posts(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        used = 0.0
        for post in box.children:
            high = min(22 + post.words / 6, max(44, room / len(box.children)), room - used - _GAP)
            if high < 20:
                break
            self.rect("panel", x, y + used, width, high)
            self.rect("image", x + 4, y + used + 4, 12, 12)
            self.rect("link", x + 22, y + used + 4, min(30, width - 26), 3)
            self._lines("text", post.words, x + 22, y + used + 11, max(width - 27, 1), high - 12)
            used += high + _GAP
        return used

    def _topics(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        rows = box.children[: int(room // 16)]
        for number, row in enumerate(rows):
            top, free = y + 16 * number, max(width - 22, 1)
            self.rect("panel", x, top, width, 14)
            self.rect("image", x + 3, top + 3, 8, 8)
            self.rect("link", x + 15, top + 3, min(free, 20 + _WORD * row.linked) * self._ragged(), 3)
            self.rect("text", x + 15, top + 9, free * 0.3, 2)
        return 16 * len(rows)

    def _table(self, box: GuessedBox, x: float, y: float, width: float, room: float) -> float:
        rows = box.children[: int(room // 9)]
        for number, row in enumerate(rows):
            cells = row.children[:6]
            self.rect("band" if number == 0 else "panel", x, y + 9 * number, width, 8)
            for place, cell in enumerate(cells):
                fill, wide = "link" if cell.linked else "text", width / len(cells)
                self.rect(
                    fill, x + 3 + place * wide, y + 9 * number + 3, min(wide - 6, 5 + cell.words * _WORD), 2.4
                )
        return 9 * len(rows) + 2
