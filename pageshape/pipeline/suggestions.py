"""The pages most worth labelling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pageshape.records import Page
from pageshape.similarity import layout
from pageshape.store import pages
from pageshape.store.connection import Store


def pick_varied(
    doubt: Sequence[float], layouts: Sequence[bytes], sites: Sequence[str], count: int
) -> list[int]:
    """Greedily take the most doubtful page, then mark down those that resemble it."""
    sets = [layout.from_bytes(data) for data in layouts]
    worth, chosen = np.array(doubt) + 1e-6, []
    for _ in range(min(count, len(sets))):
        chosen.append(best := int(np.argmax(worth)))
        same_site = np.array(sites) == sites[best]
        worth *= (1.02 - layout.similarities(sets[best], sets)) * np.where(same_site, 0.5, 1)
        worth[chosen] = -1
    return chosen


def worth_labelling(store: Store, count: int) -> list[Page]:
    """Unlabelled pages that the model doubts and that are unlike one another."""
    rows = pages.least_confident(store, max(1000, count))
    layouts = pages.layouts(store, [row["id"] for row in rows])
    doubt = [1 - row["confidence"] + 0.1 * row["unsure"] for row in rows]
    order = pick_varied(doubt, [layouts[row["id"]] for row in rows], [row["site"] for row in rows], count)
    return [pages.to_record(rows[index]) for index in order]
