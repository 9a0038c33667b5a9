"""Telling tables that arrange a page from tables that hold data."""

from __future__ import annotations

import numpy as np

from pageshape.features.arrays import Mask
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import tag_set

_BLOCKS = tag_set("table form h1 h2 h3 h4 h5 h6 ul ol center")
_CELLS = tag_set("td th")


def layout_tables(skeleton: Skeleton) -> Mask:
    """All but those with no table inside, and with headers or with regular short cells."""
    tables: Mask = skeleton.where("table")
    if not tables.any():
        return np.zeros(len(skeleton), dtype=bool)
    rows = skeleton.totals(skeleton.where("tr"))
    cells = skeleton.totals(_CELLS[skeleton.tags])
    blocks = skeleton.totals(_BLOCKS[skeleton.tags]) - 1
    headed = skeleton.totals(skeleton.where("th") | skeleton.where("caption")) > 0
    regular = (rows > 1) & (cells >= 2 * rows - 1) & (blocks == 0)
    regular &= (skeleton.text < 40 * cells) & (2 * skeleton.text >= cells)
    data: Mask = (skeleton.totals(tables) == 1) & (headed | regular)
    return np.asarray(tables & ~data)
