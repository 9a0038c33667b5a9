"""A screenshot as a coarse grid, by which pages are found that look alike.

It comes from the picture alone, so a screenshot that was taken elsewhere can be compared too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pageshape.features.arrays import Array, Floats
from pageshape.features.visual.drawings import SHOT_HEIGHT, WIDTH

if TYPE_CHECKING:
    from PIL.Image import Image

_COLUMNS = 16
_ROWS = _COLUMNS * SHOT_HEIGHT // WIDTH
_CELL = 16  # pixels on a side, in the reduced picture
_TEXT, _FILLED, _LIGHT, _RED, _BLUE = range(5)  # the channels
_EDGE = 14  # a step in lightness, out of 255


def of_image(image: Image) -> bytes:
    """For each cell: how much fine detail it has, how much is not background, and its mean colour.

    A picture that is shorter than a whole screenshot gives fewer rows.
    """
    from PIL.Image import Resampling

    side = image.width / _COLUMNS
    rows = max(1, min(_ROWS, round(image.height / side)))
    box = (0, 0, image.width, min(image.height, rows * side))
    small = image.convert("RGB").resize((_COLUMNS * _CELL, rows * _CELL), Resampling.BOX, box)
    colour = np.asarray(small.convert("YCbCr")).astype(int)
    light = colour[..., 0]
    background = np.bincount(light.ravel() // 4).argmax() * 4 + 2
    detail = np.abs(np.diff(light, axis=0, prepend=light[:1])) > _EDGE
    layers = [255 * detail, 255 * (np.abs(light - background) > _EDGE), light, colour[..., 2], colour[..., 1]]
    means = np.stack(layers, axis=2).reshape(rows, _CELL, _COLUMNS, _CELL, -1).mean(axis=(1, 3))
    return bytes(means.round().astype(np.uint8).tobytes())


def similarities(wanted: bytes, others: Sequence[bytes]) -> Floats:
    """From 0 to 1, over the rows that `wanted` has."""
    own = _grid(wanted)[None]
    rows = own.shape[1]
    theirs = np.stack([_padded(_grid(other), rows) for other in others])
    ours, theirs = own.astype(np.float32) / 255, theirs.astype(np.float32) / 255

    def apart(reduce: tuple[int, ...], channels: slice) -> Array:
        """The mean difference that is left after averaging over these axes."""
        first, second = (side[..., channels].mean(axis=reduce, keepdims=True) for side in (ours, theirs))
        return np.asarray(np.abs(first - second).mean(axis=(1, 2, 3)))

    shapes, tints = slice(_TEXT, _FILLED + 1), slice(_RED, _BLUE + 1)
    # Columns say more than rows do, which move down with the content.
    distance = 2.2 * apart((1,), shapes) + 0.6 * apart((2,), shapes) + 1.2 * apart((), shapes)
    distance += 1.2 * apart((1, 2), slice(_LIGHT, _LIGHT + 1)) + 4 * apart((2,), tints)
    return np.asarray(np.exp(-distance), float)


def _grid(vector: bytes) -> Array:
    return np.frombuffer(vector, np.uint8).reshape(-1, _COLUMNS, _BLUE + 1)


def _padded(grid: Array, rows: int) -> Array:
    """Below a short page there is nothing, in its usual colour."""
    if len(grid) >= rows:
        return grid[:rows]
    empty = np.median(grid, axis=(0, 1)).astype(np.uint8)
    empty[[_TEXT, _FILLED]] = 0
    return np.concatenate((grid, np.broadcast_to(empty, (rows - len(grid), *grid.shape[1:]))))
