"""The boxes of a drawn page, as the browser measured them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import zstandard

TEXTS = ("text", "link", "heading")
_ICON = 50  # pixels. An image that is no wider or no higher than this is an icon, a rule or a spacer
_STORED = ("kind", "x", "y", "width", "height", "colour", "key")
_MAX_STORED = 1200


class Rect(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    def above(self, line: int) -> Rect:
        return Rect(self.left, min(self.top, line), self.right, min(self.bottom, line))

    def shared_width(self, other: Rect) -> int:
        return min(self.right, other.right) - max(self.left, other.left)

    def shared_height(self, other: Rect) -> int:
        return min(self.bottom, other.bottom) - max(self.top, other.top)


def around(rects: Iterable[Rect]) -> Rect:
    left, top, right, bottom = zip(*rects, strict=True)
    return Rect(min(left), min(top), max(right), max(bottom))


@dataclass(eq=False)
class DrawnBox:
    """Containers are a block or a table (of data). The rest: text, link, heading, image, graphic, field."""

    kind: str
    x: int
    y: int
    width: int
    height: int
    colour: str = ""  # of its text, or of a container's background
    key: int = 0  # a hash of its text, by which it is found again in another drawing
    ink: int = 0  # the area of its lines of text
    font: str = ""  # the CSS font-family
    position: str = ""
    text_columns: int = 1  # that its content flows through, as in a newspaper
    is_framed: bool = False  # by a border or a shadow
    is_backdrop: bool = False  # an image that is its parent's background
    children: list[DrawnBox] = field(default_factory=list)

    @property
    def rect(self) -> Rect:
        return Rect(self.x, self.y, self.x + self.width, self.y + self.height)

    @property
    def is_container(self) -> bool:
        return self.kind in ("block", "table")

    @property
    def is_picture(self) -> bool:
        return self.kind == "image" and min(self.width, self.height) > _ICON

    def walk(self) -> Iterator[DrawnBox]:
        """Itself and all inside it, in the page's order."""
        stack = [self]
        while stack:
            yield (box := stack.pop())
            stack += box.children[::-1]


def to_tree(measured: Iterable[Mapping[str, Any]]) -> DrawnBox:
    """Each has the index of its `parent`, which comes before it."""
    boxes = [root := DrawnBox("block", 0, 0, 0, 0)]
    for fields in measured:
        boxes.append(box := DrawnBox(**{name: value for name, value in fields.items() if name != "parent"}))
        boxes[fields["parent"] + 1].children.append(box)
    return root


def pack(root: DrawnBox) -> bytes:
    """What shows, from the top down: blocks only if they are large and have a colour."""
    shown = (box for box in root.walk() if box.kind != "block" or (box.colour and box.rect.area > 20_000))
    kept = sorted(shown, key=lambda box: box.y)[:_MAX_STORED]
    columns = {name: [getattr(box, name) for box in kept] for name in _STORED}
    return zstandard.compress(json.dumps(columns, separators=(",", ":")).encode(), 9)


def unpack(data: bytes) -> list[DrawnBox]:
    columns = json.loads(zstandard.decompress(data))
    return [DrawnBox(*values) for values in zip(*(columns[name] for name in _STORED), strict=True)]
