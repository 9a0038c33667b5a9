"""Colours as people name them."""

from __future__ import annotations

import colorsys

NAMES = (
    "white",
    "grey",
    "black",
    "red",
    "orange",
    "yellow",
    "green",
    "teal",
    "blue",
    "purple",
    "pink",
    "brown",
    "beige",
)
NEUTRAL = ("white", "grey", "black", "beige")
# The hue in degrees at which each ends.
_HUES = (
    (14, "red"),
    (42, "orange"),
    (66, "yellow"),
    (160, "green"),
    (190, "teal"),
    (252, "blue"),
    (300, "purple"),
    (343, "pink"),
    (361, "red"),
)

RGB = tuple[int, int, int]


def from_hex(colour: str) -> RGB:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


def lightness(colour: RGB) -> float:
    """From 0 to 1, as the eye has it."""
    red, green, blue = colour
    return (0.299 * red + 0.587 * green + 0.114 * blue) / 255


def distance(one: RGB, other: RGB) -> float:
    """From 0 to 1."""
    return max(abs(a - b) for a, b in zip(one, other, strict=True)) / 255


def name(colour: RGB) -> str:
    """
    >>> [name(from_hex(one)) for one in ("#fdfdfd", "#14213d", "#f4ecd8", "#c0392b", "#6b4423", "#1b1d22")]
    ['white', 'blue', 'beige', 'red', 'brown', 'black']
    >>> [name(from_hex(one)) for one in ("#e8f5e9", "#0f1827", "#f0f2f5", "#e6e8ec")]
    ['green', 'blue', 'white', 'grey']
    """
    turn, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in colour))
    hue, chroma = next(word for end, word in _HUES if 360 * turn < end), saturation * value
    is_warm = hue in ("orange", "yellow")
    if is_warm and value > 0.75 and 0.04 < chroma < 0.22:
        return "beige"
    # A tint shows sooner in a pale colour, and in a deep one, than in a grey.
    if chroma < (0.045 if value > 0.88 else 0.07 if saturation > 0.5 else 0.1):
        return "white" if value > 0.93 else "black" if value < 0.25 else "grey"
    if is_warm and value < 0.62:
        return "brown" if turn < 0.15 else "green"
    if hue == "red" and saturation < 0.4 and value > 0.8:
        return "pink"
    return "purple" if hue == "pink" and value < 0.55 else hue
