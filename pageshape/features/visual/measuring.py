"""From a page's boxes and screenshot to its look traits. `traits.py` says what each one means."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from pageshape.features.arrays import Array, Mask
from pageshape.features.visual import boxes, cards, colours, columns, vectors
from pageshape.features.visual.boxes import TEXTS, DrawnBox, Rect
from pageshape.features.visual.drawings import SCREEN, SHOT_HEIGHT, SHOT_SCALE, WIDTH, Drawing, Traits

_CELL = 8  # pixels on a side, of the cells that areas are counted in
_SOME_TEXT, _MUCH_TEXT = (
    200,
    1000,
)  # characters. A page that shows much is sound, whatever its tabs hide
_LEAST_PLACED, _LEAST_SHOWN = 0.1, 0.4  # shares of its text
_LEAST_CONTRAST = 16  # of 255
_FLAT, _FAR_DOWN = (
    0.05,
    10,
)  # the share of a blank screenshot that has anything; and the text below for each piece in it
_DARK = 0.33  # lightness
_TOP_PICTURE = 0.16  # of a screen
_MAIN_COLOUR, _ACCENT = 0.15, 0.015  # of the screenshot: for white, grey and the like, and for the others
_BROWSERS_LINK, _BROWSERS_FONT = "#0000ee", '"Times New Roman"'
_FONTS = {
    "mono": r"mono|courier|consolas|menlo",
    "sans": r"sans|arial|helvetica|verdana|tahoma|system|segoe|roboto|gothic|grotes",
    "serif": r"serif|times|georgia|garamond|palatino|baskerville|cambria|merriweather|playfair|caslon|mincho",
}


def to_drawing(measured: Mapping[str, Any], screenshot: bytes) -> Drawing:
    """`measured` is what measure.js returns, with prepare.js's counts of the page's text."""
    root, image = boxes.to_tree(measured["boxes"]), Image.open(io.BytesIO(screenshot)).convert("RGB")
    shown = list(root.walk())
    texts, pictures = [box for box in shown if box.kind in TEXTS], [box for box in shown if box.is_picture]
    cells = _cells(image)
    palette = _palette(cells, [box for box in pictures if not _is_wallpaper(box)])
    pictures = [box for box in pictures if not _is_blank(box, cells, str(palette["background"]))]
    grids = cards.card_grids(root)
    layout = columns.find(root, grids, measured["height"])
    in_sight = [grid for grid in grids if sum(tile.y < SHOT_HEIGHT - 100 for tile in grid.tiles) > 2]
    grid = max(in_sight, key=lambda one: one.rect.above(SHOT_HEIGHT).area, default=None)
    rows, across = max(measured["tables"], key=lambda size: size[0] * size[1], default=(0, 0))
    in_cards = {box for one in grids for tile in one.tiles for box in tile.walk()}
    top_picture = _top_picture([box for box in pictures if box not in in_cards])
    traits: Traits = {
        "columns": layout.count,
        "sidebar": layout.sidebar,
        "fixed_header": int(any(map(_is_fixed_header, shown))),
        "font": _font(texts),
        **palette,
        "top_picture": int(top_picture >= _TOP_PICTURE),
        "grid_columns": grid.across if grid else 0,
        "text_density": _text_density(texts),
        "screens": round(measured["height"] / SCREEN, 1),
        "picture_share": round(float(_covered((box.rect for box in pictures), SCREEN).mean()), 3),
        "shown_pictures": len({box.rect for box in pictures}),
        "gallery_pictures": cards.largest_gallery(root),
        "table_rows": rows,
        "table_columns": across,
        "columns_strength": round(layout.strength, 2),
        "top_picture_strength": round(min(top_picture, 1.0), 2),
        "grid_strength": round(grid.rect.above(SHOT_HEIGHT).area / (WIDTH * SHOT_HEIGHT), 2) if grid else 0,
    }
    drawing = Drawing(screenshot, boxes.pack(root), vectors.of_image(image), traits, _looks_unstyled(texts))
    return replace(drawing, problem=_what_is_amiss(measured, texts, image))


def _what_is_amiss(measured: Mapping[str, Any], texts: Sequence[DrawnBox], image: Image.Image) -> str:
    """Check a drawing against its page: its text must have a place in it, and that at the top must show."""
    held, placed = measured["held_text"], measured["placed_text"]
    if held > _SOME_TEXT and placed < min(_LEAST_PLACED * held, _MUCH_TEXT):
        return f"only {placed / held:.0%} of its text could be seen"
    grey = np.asarray(image.convert("L"))
    at_top = [box for box in texts if box.rect.bottom * SHOT_SCALE <= len(grey)]

    def shows(box: DrawnBox) -> bool:
        left, top, right, bottom = (int(edge * SHOT_SCALE) for edge in box.rect)
        patch = grey[top : bottom + 1, left : right + 1]
        return patch.size > 0 and int(np.ptp(patch)) > _LEAST_CONTRAST

    ink, shown = sum(box.ink for box in at_top), sum(box.ink for box in at_top if shows(box))
    if shown < _LEAST_SHOWN * ink:
        return f"only {shown / ink:.0%} of the text at its top could be seen"
    is_flat = np.mean(np.abs(grey - np.median(grey)) > _LEAST_CONTRAST) < _FLAT
    is_far_down = sum(box.ink for box in texts) > _FAR_DOWN * max(shown, 1)
    return "its top is blank, and its text lies far below" if is_flat and is_far_down else ""


def _covered(rects: Iterable[Rect], height: int) -> Mask:
    cells = np.zeros((height // _CELL, WIDTH // _CELL), bool)
    for rect in rects:
        left, top, right, bottom = (round(edge / _CELL) for edge in rect)
        cells[top:bottom, left:right] = True
    return cells


def _cells(image: Image.Image) -> Array:
    """One colour for each cell. The median leaves out the strokes of letters."""
    size = (WIDTH // _CELL, round(image.height * WIDTH / image.width) // _CELL)
    return np.asarray(image.resize(size, Image.Resampling.NEAREST).filter(ImageFilter.MedianFilter(3)))


def _is_wallpaper(picture: DrawnBox) -> bool:
    return picture.width > 0.9 * WIDTH and picture.height > 1.2 * SCREEN


def _is_blank(picture: DrawnBox, cells: Array, background: str) -> bool:
    """Whether only the page's background shows in its place, as with a stretched spacer."""
    left, top, right, bottom = (edge // _CELL for edge in picture.rect)
    differences = np.abs(cells[top:bottom, left:right].astype(int) - colours.from_hex(background))
    is_in_sight = top + (bottom - top) / 2 < len(cells)
    return is_in_sight and bool((differences.max(axis=2) < 8).mean() > 0.85)


def _palette(cells: Array, pictures: Sequence[DrawnBox]) -> Traits:
    """From the screenshot, since gradients and layers decide it. Pictures are content, and are left out."""
    is_design = ~_covered((box.rect for box in pictures), len(cells) * _CELL)
    pixels: Array = cells[is_design] if is_design.mean() > 0.1 else cells.reshape(-1, 3)
    _, first, group, counts = np.unique(
        pixels // 12 @ np.array([1, 32, 1024]), return_index=True, return_inverse=True, return_counts=True
    )
    shares: Counter[str] = Counter()
    dark = 0.0
    for colour, share in zip(pixels[first].tolist(), (counts / len(pixels)).tolist(), strict=True):
        shares[colours.name(colour)] += share
        dark += share * (colours.lightness(colour) < _DARK)
    main = [
        name
        for name, share in shares.most_common()
        if share >= (_MAIN_COLOUR if name in colours.NEUTRAL else _ACCENT)
    ]
    background = np.median(pixels[group == counts.argmax()], axis=0).astype(np.uint8)
    return {
        "dark": int(dark > 0.5),
        "dark_strength": round(dark, 2),
        "hues": len(set(main).difference(colours.NEUTRAL)),
        "background": f"#{background.tobytes().hex()}",
        "colours": " ".join(main[:5]),
    }


def _top_picture(pictures: Sequence[DrawnBox]) -> float:
    """The area of the largest that begins high enough and is no mere strip, in screens."""
    high = (box.rect.area for box in pictures if box.y < 0.65 * SCREEN and box.height >= 0.25 * SCREEN)
    return max(high, default=0) / (WIDTH * SCREEN)


def _is_fixed_header(box: DrawnBox) -> bool:
    is_bar = box.width > 0.7 * WIDTH and 20 < box.height < 0.3 * SCREEN
    is_pinned = (box.position == "fixed" and box.y < 60) or (
        box.position == "sticky" and box.y < 0.4 * SCREEN
    )
    return is_bar and is_pinned and any(not inner.is_container for inner in box.walk())


def _text_density(texts: Sequence[DrawnBox]) -> float:
    """The share of the top of the page that lines of text cover."""
    ink = sum(box.ink * box.rect.above(SHOT_HEIGHT).height / max(box.height, 1) for box in texts)
    bottom = min(max([SCREEN, *(box.rect.bottom for box in texts)]), SHOT_HEIGHT)
    return round(min(ink / (WIDTH * bottom), 1.0), 3)


def font_class(family: str) -> str:
    """By the first name in a CSS font-family that tells. Web fonts that tell nothing are mostly sans.

    >>> [font_class(one) for one in ("Tiempos, Georgia, serif", '"PT Sans", serif', "Brand", "Menlo")]
    ['serif', 'sans', 'sans', 'mono']
    """
    names = family.lower().split(",")
    return next(
        (kind for name in names for kind, pattern in _FONTS.items() if re.search(pattern, name)), "sans"
    )


def _font(texts: Sequence[DrawnBox]) -> str:
    families: Counter[str] = Counter()
    for box in texts:
        families[box.font] += box.ink
    kinds: Counter[str] = Counter()
    for family, ink in families.items():
        kinds[font_class(family)] += ink
    return kinds.most_common(1)[0][0] if kinds else "sans"


def _looks_unstyled(texts: Sequence[DrawnBox]) -> bool:
    links = [box for box in texts if box.kind == "link"]
    if links:
        return 2 * sum(box.colour == _BROWSERS_LINK for box in links) > len(links)
    return 2 * sum(box.font == _BROWSERS_FONT for box in texts) > len(texts)
