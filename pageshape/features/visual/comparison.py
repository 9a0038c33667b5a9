"""How two drawings of a page differ, and whether that is a new design.

The content may have changed too, so the judgement rests on the pieces of text that both drawings have.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from pageshape.features.visual import colours
from pageshape.features.visual.boxes import TEXTS, DrawnBox
from pageshape.features.visual.drawings import SCREEN, WIDTH

_FAR = 0.1 * WIDTH  # sideways
_OTHER_COLOUR = 0.25
_MOST = 0.4  # of the shared pieces
_LEAST_SHARED = 4
_RESIZED = 1.9  # times the area, for a typical piece
_FONTS = {"serif": "a serif font", "sans": "a sans-serif font", "mono": "a monospaced font"}
_SIDES = {
    "left": "a sidebar on the left",
    "right": "a sidebar on the right",
    "both": "a sidebar on each side",
}

Pair = tuple[DrawnBox, DrawnBox]


@dataclass(frozen=True)
class Seen:
    traits: Mapping[str, Any]
    boxes: Sequence[DrawnBox]


@dataclass(frozen=True)
class Difference:
    size: float  # the share of the shared pieces that have moved or changed colour; 1 if the page has
    words: list[str]  # the most striking first

    @property
    def is_redesign(self) -> bool:
        return self.size >= _MOST


def compare(before: Seen, after: Seen, is_same_html: bool) -> Difference:
    """With the same HTML, what has come or gone is the stylesheets' doing too."""
    old, new, pairs = before.traits, after.traits, _shared(before.boxes, after.boxes)
    moved = [pair for pair in pairs if _shift(pair) > _FAR]
    recoloured = [pair for pair in pairs if _differ(pair[0].colour, pair[1].colour)]
    size = len({*moved, *recoloured}) / max(len(pairs), _LEAST_SHARED / _MOST)
    if is_same_html and (hidden := _coming_and_going(before.boxes, after.boxes)):
        return Difference(1.0, [*_palette(old, new), hidden])
    if is_same_html:  # a few long paragraphs then count for as much as they cover
        size = max(size, _area({*moved, *recoloured}) / max(_area(pairs), 1))
    scale = median(b.rect.area / a.rect.area for a, b in pairs) if len(pairs) >= _LEAST_SHARED else 1.0
    resized = (
        [] if 1 / _RESIZED < scale < _RESIZED else [f"its text is {'larger' if scale > 1 else 'smaller'}"]
    )
    palette, arrangement = list(_palette(old, new)), list(_arrangement(old, new))
    is_same_text = len(pairs) > 0.9 * max(len(_by_key(side.boxes)) for side in (before, after))
    is_other_page_colour = _page_colour(before.boxes) != _page_colour(after.boxes)
    # What is measured on the whole page can also change with its content, as a long dark advert shows.
    is_repainted = _differ(old["background"], new["background"]) and (
        is_same_html or is_same_text or is_other_page_colour
    )
    has_new_sidebar = old["sidebar"] != new["sidebar"] and (len(moved) >= _LEAST_SHARED or not is_same_text)
    if (
        is_repainted
        or resized
        or (is_same_text and old["font"] != new["font"])
        or ((is_same_html or is_same_text) and has_new_sidebar)
    ):
        size = 1.0
    if not (palette or arrangement) and _is_much(recoloured, pairs):
        palette = _text_colours(recoloured)
    if not arrangement and _is_much(moved, pairs):
        arrangement = [_movement(moved)]
    font = [f"now in {_FONTS[new['font']]}"] if old["font"] != new["font"] else []
    return Difference(round(size, 2), [*palette, *arrangement, *font, *resized])


def _area(pairs: Iterable[Pair]) -> int:
    return sum(old.rect.area for old, _ in pairs)


def _is_much(some: Sequence[Pair], pairs: Sequence[Pair]) -> bool:
    return len(pairs) >= _LEAST_SHARED and (
        len(some) >= _MOST * len(pairs) or _area(some) >= _MOST * _area(pairs)
    )


def _coming_and_going(before: Sequence[DrawnBox], after: Sequence[DrawnBox]) -> str:
    """By the text at the top of one drawing that is nowhere in the other."""
    for one, other, words in ((before, after, "no longer shown"), (after, before, "newly shown")):
        top, keys = [box for box in one if box.kind in TEXTS and box.y < SCREEN], {box.key for box in other}
        if 2 * sum(box.rect.area for box in top if box.key not in keys) > sum(box.rect.area for box in top):
            return f"most of its text is {words}"
    return ""


def _by_key(boxes: Sequence[DrawnBox]) -> dict[tuple[str, int], DrawnBox]:
    """The pieces whose text is on the page only once."""
    texts = [box for box in boxes if box.kind in TEXTS]
    counts = Counter((box.kind, box.key) for box in texts)
    return {(box.kind, box.key): box for box in texts if counts[box.kind, box.key] == 1}


def _shared(before: Sequence[DrawnBox], after: Sequence[DrawnBox]) -> list[Pair]:
    later = _by_key(after)
    return [(box, later[key]) for key, box in _by_key(before).items() if key in later]


def _shift(pair: Pair) -> int:
    """A piece that keeps either edge has only been wrapped or aligned anew."""
    old, new = (box.rect for box in pair)
    return min(abs(new.left - old.left), abs(new.right - old.right))


def _differ(one: str, other: str) -> bool:
    return bool(one and other) and colours.distance(*map(colours.from_hex, (one, other))) > _OTHER_COLOUR


def _page_colour(boxes: Sequence[DrawnBox]) -> str:
    """That of the largest painted block, the innermost of equals."""
    painted = [box for box in reversed(boxes) if box.is_container and box.colour]
    return max(painted, key=lambda box: box.rect.area).colour if painted else ""


def _palette(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    then, now = (colours.name(colours.from_hex(side["background"])) for side in (old, new))
    if old["dark"] != new["dark"]:
        yield "now dark" if new["dark"] else "now light"
    elif _differ(old["background"], new["background"]):
        yield f"the background went from {then} to {now}" if then != now else f"another shade of {now}"


def _arrangement(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    sides = old["sidebar"], new["sidebar"]
    if set(sides) == {"left", "right"}:
        yield f"the sidebar moved {sides[1]}"
    elif sides[0] != sides[1]:
        yield f"now {_SIDES[sides[1]]}" if sides[1] in _SIDES else "no sidebar any more"
    elif old["columns"] != new["columns"]:
        yield f"now {new['columns']} columns" if new["columns"] > 1 else "now a single column"
    if old["grid_columns"] != new["grid_columns"] and old["grid_columns"] and new["grid_columns"]:
        yield f"{new['grid_columns']} cards across, where there were {old['grid_columns']}"
    elif old["grid_columns"] != new["grid_columns"]:
        yield "now a grid of cards" if new["grid_columns"] else "no grid of cards any more"
    if old["top_picture"] != new["top_picture"]:
        yield (
            "now a large picture at the top" if new["top_picture"] else "no large picture at the top any more"
        )


def _text_colours(recoloured: Sequence[Pair]) -> list[str]:
    names = Counter(tuple(colours.name(colours.from_hex(box.colour)) for box in pair) for pair in recoloured)
    then, now = names.most_common(1)[0][0]
    return [f"text that was {then} is now {now}" if then != now else "its text has other colours"]


def _movement(moved: Sequence[Pair]) -> str:
    shifts = [new.x - old.x for old, new in moved]
    if min(shifts) < 0 < max(shifts):
        return "its parts changed places"
    return f"its content moved {'right' if median(shifts) > 0 else 'left'}"
