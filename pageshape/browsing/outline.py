"""What a wireframe should show of a page's boxes: which ones count, how much, and in what style."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pageshape.features.boxes import GuessedBox
from pageshape.features.skeleton import Role

_FRAME = (Role.HEADER, Role.NAVIGATION, Role.FOOTER)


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
