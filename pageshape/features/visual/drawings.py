"""What a worker is given to draw, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from pageshape.core.messages import Message

WIDTH, SCREEN = 1280, 800  # the window, in CSS pixels
SHOT_HEIGHT = 2 * SCREEN  # of the page, that a screenshot shows
SHOT_SCALE = 0.4
MAX_HEIGHT = 10 * SCREEN  # boxes below this are not measured

Traits = dict[str, float | str | None]


@dataclass(frozen=True)
class Limits:
    """For one page."""

    seconds: float = 60.0
    memory: int = 2 << 30  # bytes, in the browser's largest process


@dataclass(frozen=True)
class Job:
    """A page with all that it may load. The browser has no other source."""

    url: str
    html: str
    resources: Mapping[str, Message]  # by canonical URL
    # If so, a page that shows images which it was not given comes back with only their URLs.
    may_ask: bool = False
    tried: frozenset[str] = frozenset()  # images that are known not to be had


@dataclass(frozen=True)
class Drawing:
    screenshot: bytes = b""  # WebP
    boxes: bytes = b""  # packed
    vector: bytes = b""
    traits: Traits = field(default_factory=dict)
    looks_unstyled: bool = False  # its links and text are as the browser draws them by itself
    wanted: tuple[str, ...] = ()  # images to fetch before drawing it again, the largest first
    problem: str = ""  # why it could not be drawn
    is_fatal: bool = False  # nor will any other page be
    note: str = ""  # for the user, once in a run
