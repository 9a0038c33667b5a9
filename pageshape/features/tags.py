"""The tag vocabulary. Stored skeletons hold positions in it, so names are only ever appended."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

TAGS: tuple[str, ...] = tuple(
    """custom html head body title meta link base a abbr acronym address applet area article aside
    audio b bdi bdo big blink blockquote br button canvas caption center cite code col colgroup data
    datalist dd del details dfn dialog dir div dl dt em embed fieldset figcaption figure font footer
    form frame frameset h1 h2 h3 h4 h5 h6 header hgroup hr i iframe img input ins kbd label legend
    li main map mark marquee math menu meter nav nobr noframes object ol optgroup option output p
    param picture pre progress q rp rt ruby s samp search section select small source span strike
    strong sub summary sup svg table td textarea tfoot th thead time tr track tt u ul var video
    wbr""".split()
)
TAG_ID = {tag: position for position, tag in enumerate(TAGS)}


@cache
def tag_set(names: str) -> NDArray[np.bool_]:
    """A look-up table: `tag_set("ul ol")[skeleton.tags]` marks the lists."""
    table = np.zeros(len(TAGS), dtype=bool)
    table[[TAG_ID[name] for name in names.split()]] = True
    table.flags.writeable = False  # it is shared
    return table


# Tombros and Ali, Table 1. Their eighth class, content, holds every tag.
CLASS_TAGS = {
    "title": "title",
    "heading": "h1 h2 h3 h4 h5 h6",
    "table": "table tr td th",
    "list": "li ol ul",
    "anchor": "a",
    "font": "strong b i u",
    "image": "img",
}
TAG_CLASSES = ("content", *CLASS_TAGS)

HEADING_TAGS = CLASS_TAGS["heading"]
HEADINGS = tag_set(HEADING_TAGS)
INLINE = tag_set(
    "a abbr acronym b bdi bdo big blink br cite code data del dfn em font i ins kbd mark nobr q rp"
    " rt ruby s samp small span strike strong sub sup time tt u var wbr"
)


class TagCounter:
    """How many elements have each tag. Python adds a few numbers far quicker than numpy."""

    def __init__(self, tags: NDArray[np.int64]) -> None:
        self._counts: list[int] = np.bincount(tags, minlength=len(TAGS)).tolist()

    def __call__(self, names: str) -> int:
        return sum(map(self._counts.__getitem__, map(TAG_ID.__getitem__, names.split())))
