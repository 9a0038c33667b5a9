"""What a bare screenshot shows of its page, with no boxes to go by."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pageshape.features.arrays import Mask

if TYPE_CHECKING:
    from PIL.Image import Image

_WIDTH, _HEADER, _WINDOW, _BAND = 512, 128, 320, 16  # pixels, of the reduced picture
_GUTTER, _COLUMN = 3, 56  # the least width of each
_EDGE, _DARK = 10, 100  # a step in lightness, and a lightness, out of 255


def traits(image: Image) -> dict[str, int]:
    """Return `dark` and `columns`, of which the second is right two times in three. Nothing for a blank or a photo."""
    height = min(image.height, _WINDOW * image.width // _WIDTH)
    size = _WIDTH, max(_BAND + 1, height * _WIDTH // image.width)
    light = np.asarray(image.crop((0, 0, image.width, height)).convert("L").resize(size)).astype(int)
    ink = np.abs(np.diff(light, axis=0)) > _EDGE
    bands = _bands(ink)
    cells = bands.reshape(len(bands), -1, _BAND).any(axis=2)
    if not 0.01 < cells.mean() < 0.99:
        return {}
    return {"dark": int(np.median(light) < _DARK), "columns": _columns(ink[_HEADER:])}


def _bands(ink: Mask) -> Mask:
    """For each strip across the picture, where it has any detail."""
    return np.asarray(ink[: len(ink) // _BAND * _BAND].reshape(-1, _BAND, _WIDTH).sum(axis=1) > 2)


def _columns(ink: Mask) -> int:
    """Count the stretches between gutters. Three or more of one width are a grid of cards, which is one column."""
    bands = _bands(ink[ink.mean(axis=1) < 0.6])  # without rules
    if not len(bands := bands[bands.any(axis=1)]):
        return 1
    used = np.flatnonzero(bands.mean(axis=0) > 0.1 * bands.mean(axis=0).max())
    stretches = np.split(used, np.flatnonzero(np.diff(used) > _GUTTER) + 1)
    widths = [
        one[-1] - one[0]
        for one in stretches
        if one[-1] - one[0] >= _COLUMN and bands[:, one].any(axis=1).mean() > 0.3
    ]
    return 1 if not widths or (len(widths) > 2 and max(widths) < 1.25 * min(widths)) else min(3, len(widths))
