"""The pages most worth labelling: those whose labels would settle the most doubt."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pageshape.features.arrays import Array
from pageshape.records import Page
from pageshape.similarity import layout
from pageshape.store import pages, verdicts
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.store.verdicts import Doubtful

_TEMPLATES = 300  # that are weighed, at least
_SAMPLE = 12  # of each one's pages, at least
_LEAST_DOUBT, _UNSURE_DOUBT = 0.05, 0.5
_SECOND_LABEL = 0.2  # of a page's doubt, once its template has a label or a suggestion
_OVERLAP = 0.5  # how much of a page's worth goes when one with the same layout is chosen


def worth_labelling(store: Store, count: int) -> list[Page]:
    """Return a typical page of each doubtful template, the large ones first; then other doubtful pages."""
    templates = verdicts.most_doubtful(store, max(_TEMPLATES, count))
    size = max(_SAMPLE, 2 * count // max(1, len(templates)))
    samples = [verdicts.unlabelled(store, template.id, size) for template in templates]
    ids = [row.id for rows in samples for row in rows]
    layouts = {page: layout.from_bytes(data) for page, data in pages.layouts(store, ids).items()}
    worth = dict(pair for one in zip(templates, samples, strict=True) for pair in _worth(*one, layouts))
    best = sorted(worth, key=lambda page: -worth[page])[: max(_TEMPLATES, count)]
    order = _pick_varied([worth[page] for page in best], [layouts[page] for page in best], count)
    rows = pages.by_ids(store, [best[index] for index in order])
    return [pages.to_record(rows[best[index]]) for index in order if best[index] in rows]


def _worth(
    template: Doubtful, rows: Sequence[StoredPage], layouts: Mapping[int, Array]
) -> Iterator[tuple[int, float]]:
    """Yield each page with how many wrong pages a label for it can be expected to put right."""
    doubts = {row.id: _doubt(row) for row in rows if row.id in layouts}
    yield from ((page, _SECOND_LABEL * doubt) for page, doubt in doubts.items())
    if doubts and not template.is_taught:
        sample = [layouts[page] for page in doubts][:_SAMPLE]
        typical = int(np.argmax([layout.similarities(one, sample).sum() for one in sample]))
        yield list(doubts)[typical], template.size * float(np.mean(list(doubts.values())))


def _doubt(row: StoredPage) -> float:
    own = json.loads(row.evidence or "{}").get(row.category, 0)
    return float(max(1 - own, _UNSURE_DOUBT if row.unsure or row.fits_no_kind else _LEAST_DOUBT))


def _pick_varied(worths: Sequence[float], layouts: Sequence[Array], count: int) -> list[int]:
    """Greedily take the best page, then mark down those that resemble it."""
    worth, chosen = np.array(worths), list[int]()
    for _ in range(min(count, len(layouts))):
        chosen.append(best := int(np.argmax(worth)))
        worth *= 1 - _OVERLAP * layout.similarities(layouts[best], layouts) ** 4
        worth[chosen] = -1
    return chosen
