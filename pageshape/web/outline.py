"""What a sketch should show of a page's boxes: which ones count, how much, and in what style."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pageshape.features.boxes import Box
from pageshape.features.skeleton import Role

_FRAME = (Role.HEADER, Role.NAVIGATION, Role.FOOTER)


def walk(box: Box, frame: bool = False) -> Iterator[Box]:
    yield box
    for child in box.children:
        if frame or child.role != Role.SIDEBAR:
            yield from walk(child, frame)


def pruned(box: Box) -> Box | None:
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


def weight(box: Box) -> float:
    if box.kind == "heading":
        return box.words + (6 if box.level > 1 else 30)
    if box.kind == "cards":
        return box.words + 22.0 * len(box.children)
    own = {"image": 10, "video": 20, "field": 1, "button": 1}.get(box.kind, box.words - 0.4 * box.linked)
    return sum(map(weight, box.children)) if box.children else own


def is_headline(box: Box) -> bool:
    return box.kind in ("heading", "link") and box.linked >= 4 * max(box.links, 1)


def words_in(box: Box, kinds: tuple[str, ...]) -> int:
    if box.kind in kinds:
        return box.words
    return sum(words_in(child, kinds) for child in box.children)


def is_front_page(content: Box) -> bool:
    """Many headlines and pictures in many groups: such pages are set in columns."""
    boxes = list(walk(content, frame=True))
    titles = list(filter(is_headline, boxes))
    headlines = sum(max(box.links, 1) for box in titles)
    pictures, buttons = (sum(box.kind == kind for box in boxes) for kind in ("image", "button"))
    linked = sum(box.linked for box in titles)
    if headlines < 20 or pictures < 5 or linked < 0.2 * content.words:
        return False
    story = max(
        sum(child.words for child in box.children if child.kind == "text" and child.words > 20)
        for box in boxes
    )
    if story >= 150 or words_in(content, ("topics", "posts", "table")) > 0.4 * content.words:
        return False
    grids = [box.words for box in boxes if box.kind == "cards"]
    is_shop = max(grids, default=0) > 0.4 * content.words or 3 * buttons >= headlines
    return not is_shop or (headlines >= 75 and len(grids) >= 5 and max(grids) < 0.6 * content.words)


def is_thread(table: Box) -> bool:
    """Rows that each put a short author cell beside a longer message."""
    rows = [row.children for row in table.children if row.kind == "row" and len(row.children) == 2]
    posts = sum(cells[0].links > 0 and cells[1].words - cells[1].linked > cells[0].words for cells in rows)
    return posts >= 3 and 4 * posts >= len(table.children)
